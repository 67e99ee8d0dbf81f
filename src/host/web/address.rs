//! Reads addresses, and tells those on the internet from those of this machine and its local networks.

use std::net::IpAddr;

use url::{Host, Url};

use crate::contract::{Error, Result};
use crate::host::secrets;

pub fn parse(text: &str) -> Option<Url> {
    let text = text.trim();
    let mut url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) }.ok()?;
    url.set_fragment(None);
    ["http", "https"].contains(&url.scheme()).then_some(url)
}

/// The address that a model asks for, and whether the user `said` it or it is otherwise `known`. Any other has its
/// secrets masked.
pub fn requested(text: &str, said: &str, known: impl Fn(&Url) -> bool) -> Result<(Url, bool)> {
    let url = parse(text).ok_or_else(|| Error::usage(format!("{text:?} is not an http or https address")))?;
    let mut typed = said.split(|c: char| c.is_whitespace() || "<>\"'`".contains(c));
    let is_it = |word: &str| {
        [word, word.trim_start_matches('(').trim_end_matches(['.', ',', '?', '!', ')', ':', ';'])]
            .into_iter()
            .any(|word| parse(word).as_ref() == Some(&url))
    };
    // A file's name, such as notes.md, also reads as a host.
    let is_address =
        |word: &str| word.contains("://") || word.contains('.') && word.contains('/') || word.starts_with("www.");
    if typed.any(|word| is_address(word) && is_it(word)) || known(&url) {
        return Ok((url, true));
    }
    Ok((parse(&secrets::mask(url.as_str())).ok_or_else(|| Error::new("the address holds a secret"))?, false))
}

pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let [first, second, ..] = address.octets();
            // 100.64.0.0/10 is used by carriers and by mesh VPNs.
            address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || first == 0
                || first >= 224
                || first == 100 && second & 0xc0 == 64
        }
        IpAddr::V6(address) => match address.segments() {
            // These carry an IPv4 address: NAT64, and 6to4.
            [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
                is_private(IpAddr::V4((u32::from(high) << 16 | u32::from(low)).into()))
            }
            // Only 2000::/3 is routed on the internet.
            [first, ..] => first & 0xe000 != 0x2000,
        },
    }
}

/// What can be told without a look-up, which would itself send the name out.
pub fn is_private_by_name(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_private(address.into()),
        Some(Host::Ipv6(address)) => is_private(address.into()),
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            !name.contains('.')
                || [".localhost", ".local", ".internal", ".lan", ".home.arpa"]
                    .iter()
                    .any(|ending| name.ends_with(ending))
        }
        None => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_local_address_is_private() {
        let private = |host: &str| is_private_by_name(&format!("http://{host}/").parse().unwrap());
        for host in [
            "127.1",
            "2130706433",
            "0x7f.0.0.1",
            "0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.0.1",
            "169.254.0.9",
            "100.100.1.1",
            "[::1]",
            "[::]",
            "[::ffff:10.0.0.1]",
            "[fe80::1]",
            "[fd00::1]",
            "[64:ff9b::a00:1]",
            "LOCALHOST.",
            "a.localhost",
            "printer",
            "x@127.0.0.1",
        ] {
            assert!(private(host), "{host}");
        }
        for host in ["example.com", "192.0.2.1", "172.32.0.1", "[2001:db8::1]", "localhost.example.com"] {
            assert!(!private(host), "{host}");
        }
    }
}
