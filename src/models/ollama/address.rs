//! Reads `OLLAMA_HOST` the way Ollama's own client does.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

pub fn parse_host(text: &str) -> Option<Url> {
    let text = text.trim().trim_matches(['"', '\'']).trim();
    let (scheme, rest, default_port) = match text.split_once("://") {
        Some(("https", rest)) => ("https", rest, "443"),
        Some((scheme, rest)) => (scheme, rest, "80"),
        None if text == "ollama.com" => ("https", text, "443"),
        None => ("http", text, "11434"),
    };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (login, address) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let (host, port) = match address.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
        Ok(bare) => (format!("[{bare}]"), ""),
        Err(_) => address.rsplit_once(':').map_or((address.into(), ""), |(host, port)| (host.into(), port)),
    };
    let host = if host.is_empty() { "127.0.0.1" } else { &host };
    let port = if port.is_empty() { default_port } else { port };
    let mut url = Url::parse(&format!("{scheme}://{login}{host}:{port}/{path}")).ok()?;
    // A server told to listen everywhere is reached on loopback.
    if let Some(Host::Ipv4(Ipv4Addr::UNSPECIFIED) | Host::Ipv6(Ipv6Addr::UNSPECIFIED)) = url.host() {
        url.set_ip_host(IpAddr::V4(Ipv4Addr::LOCALHOST)).ok()?;
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_form_names_the_server_that_ollama_means() {
        for (text, url) in [
            ("", "http://127.0.0.1:11434/"),
            (":1234", "http://127.0.0.1:1234/"),
            ("box", "http://box:11434/"),
            (" \"box:1\" ", "http://box:1/"),
            ("http://box", "http://box/"),
            ("https://box/llm", "https://box/llm"),
            ("https://me:pw@box", "https://me:pw@box/"),
            ("0.0.0.0", "http://127.0.0.1:11434/"),
            ("::", "http://127.0.0.1:11434/"),
            ("[::]:5", "http://127.0.0.1:5/"),
            ("::1", "http://[::1]:11434/"),
            ("[::1]", "http://[::1]:11434/"),
            ("[::1]:5/llm", "http://[::1]:5/llm"),
        ] {
            assert_eq!(parse_host(text).map(String::from).as_deref(), Some(url), "{text:?}");
        }
        assert_eq!(parse_host("box:99999"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_address_that_was_read_reads_the_same_again(text in "(https?://)?(box|::|1|:|\\[|\\]|@|0.0.0.0|é){0,4}(/x)?") {
            let first = parse_host(&text);
            prop_assert_eq!(first.as_ref().and_then(|url| parse_host(url.as_str())), first);
        }
    }
}
