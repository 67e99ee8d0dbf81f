//! What is on the machine: listening ports, services, packages, users, cron jobs and containers.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use crate::contract::{Context, Error, Result};
use crate::host::{process, secrets};

/// Each thing's name, with its version or owner.
pub type Items = BTreeMap<String, String>;

/// The kind of thing, and a command that prints one a line. The program's name tells sources of one kind apart.
pub const LISTERS: [(&str, &[&str]); 10] = [
    ("package", &["dpkg-query", "--show", "--showformat=${db:Status-Status} ${binary:Package} ${Version}\\n"]),
    ("package", &["rpm", "-qa", "--queryformat", "%{NAME}.%{ARCH} %{VERSION}-%{RELEASE}\\n"]),
    ("package", &["pacman", "-Q"]),
    ("package", &["apk", "info"]),
    ("package", &["brew", "list", "--versions"]),
    ("service", &["systemctl", "list-units", "--type=service", "--state=running,failed", "--no-legend", "--plain"]),
    ("service", &["launchctl", "list"]),
    ("user", &["dscl", ".", "-list", "/Users"]),
    ("container", &["docker", "ps", "--format", "{{.Names}} {{.Image}}"]),
    ("container", &["podman", "ps", "--format", "{{.Names}} {{.Image}}"]),
];

pub struct Listing {
    pub kind: &'static str,
    pub source: &'static str,
    pub items: Result<Items>,
}

pub async fn run(words: &[&str]) -> Result<String> {
    let mut command = process::from_words(words);
    command.env("LC_ALL", "C").env("HOMEBREW_NO_AUTO_UPDATE", "1").env("HOMEBREW_NO_ANALYTICS", "1");
    // These would name another machine's containers.
    command.env_remove("DOCKER_HOST").env("DOCKER_CONTEXT", "default").env_remove("CONTAINER_HOST");
    process::output(command, None, Duration::from_secs(20)).await
}

/// The user's cron table. Having none is no failure.
pub async fn crontab() -> Result<String> {
    run(&["crontab", "-l"]).await.or_else(|error| {
        let is_absent =
            error.message.contains("no crontab") || error.message.contains("No such file") && error.hint.is_none();
        if is_absent { Ok(String::new()) } else { Err(error) }
    })
}

pub async fn take() -> Vec<Listing> {
    let present = LISTERS.iter().filter(|(_, words)| which::which(words[0]).is_ok());
    let listed = present.map(|&(kind, words)| async move {
        Listing { kind, source: words[0], items: run(words).await.map(|text| parse(words[0], &text)) }
    });
    let mut all = futures_util::future::join_all(listed).await;
    let passwd = fs::read_to_string("/etc/passwd").context("cannot read /etc/passwd");
    let user = |line: &str| Some((line.split_once(':')?.0.into(), line.rsplit(':').next()?.into()));
    all.push(Listing {
        kind: "user",
        source: "passwd",
        items: passwd.map(|text| lines(&text).filter_map(user).collect()),
    });
    all.push(Listing { kind: "port", source: "tcp", items: ports().await });
    let jobs = |text: &str| lines(text).map(|line| (secrets::mask(line).into(), String::new())).collect();
    if which::which("crontab").is_ok() {
        all.push(Listing { kind: "cron job", source: "crontab", items: crontab().await.map(|text| jobs(&text)) });
    }
    let tables = fs::read_dir("/etc/cron.d")
        .into_iter()
        .flatten()
        .flatten()
        .map(|table| table.path())
        .chain(["/etc/crontab".into()]);
    let shared: Vec<_> = tables.filter_map(|table| fs::read_to_string(table).ok()).collect();
    all.push(Listing { kind: "cron job", source: "/etc", items: Ok(jobs(&shared.join("\n"))) });
    all
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn parse(program: &str, text: &str) -> Items {
    let mut items = Items::new();
    for line in lines(text) {
        let (name, value) = match (program, &line.split_whitespace().collect::<Vec<_>>()[..]) {
            ("dpkg-query", ["installed", name, version]) => (*name, version.to_string()),
            ("systemctl", [unit, _, _, state, ..]) => (*unit, state.to_string()),
            // The system's own agents and the open applications come and go all day.
            ("launchctl", [_, _, label])
                if !["com.apple.", "application.", "Label"].iter().any(|start| label.starts_with(start)) =>
            {
                (*label, String::new())
            }
            ("dpkg-query" | "systemctl" | "launchctl", _) | (_, []) => continue,
            (_, [name, rest @ ..]) => (*name, rest.join(" ")),
        };
        // Several versions of a kernel can be installed.
        items.entry(name.into()).and_modify(|known| *known += &format!(" {value}")).or_insert(value);
    }
    items
}

/// Each listening address, with the program behind it where this user may see that.
async fn ports() -> Result<Items> {
    if !cfg!(target_os = "linux") {
        // lsof fails, with nothing to say, when it finds none.
        let found = run(&["lsof", "-nPw", "-iTCP", "-sTCP:LISTEN", "-Fcn"]).await;
        let found =
            found.or_else(|error| if error.message.ends_with("failed: ") { Ok(String::new()) } else { Err(error) })?;
        let mut owner = "";
        let port = |line| {
            owner = str::strip_prefix(line, 'c').unwrap_or(owner);
            Some((str::strip_prefix(line, 'n')?.into(), owner.into()))
        };
        return Ok(found.lines().filter_map(port).collect());
    }
    const LISTENING: &str = "0A";
    let tables = fs::read_to_string("/proc/net/tcp")? + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let mut sockets = HashMap::new();
    for fields in tables.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()) {
        if let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] {
            let address = address(local).ok_or_else(|| Error::new(format!("cannot read the address {local}")))?;
            sockets.insert(format!("socket:[{inode}]"), address.to_string());
        }
    }
    let mut items: Items = sockets.values().map(|address| (address.clone(), String::new())).collect();
    for process in fs::read_dir("/proc")?.flatten().map(|entry| entry.path()) {
        let open = fs::read_dir(process.join("fd"))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|file| file.path().read_link().ok());
        for address in open.filter_map(|target| sockets.get(Path::to_str(&target)?)) {
            items.insert(address.clone(), fs::read_to_string(process.join("comm")).unwrap_or_default().trim().into());
        }
    }
    Ok(items)
}

/// The kernel prints an address as words of 32 bits, each in the machine's own byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let words =
        (0..host.len()).step_by(8).map(|at| Some(u32::from_str_radix(host.get(at..at + 8)?, 16).ok()?.to_ne_bytes()));
    let bytes = words.collect::<Option<Vec<_>>>()?.concat();
    let host = <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some((host.ok()?, u16::from_str_radix(port, 16).ok()?).into())
}
