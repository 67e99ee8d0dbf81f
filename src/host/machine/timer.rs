//! The user's own timer that takes a sample every five minutes: systemd's, launchd's, or else cron's.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::inventory::{LISTERS, crontab, run};
use crate::contract::{Context, Error, Result};
use crate::host::authoring::html_text;
use crate::host::{private, process};

const UNIT: &str = "ods-machine.timer";
const AGENT: &str = "ods.machine";
const CRON_MARK: &str = "# ods machine memory";

fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

fn unit_file() -> PathBuf {
    let config = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    config.map_or(home().join(".config"), PathBuf::from).join("systemd/user").join(UNIT)
}

fn agent_file() -> PathBuf {
    home().join(format!("Library/LaunchAgents/{AGENT}.plist"))
}

fn launchd_domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

/// A timer starts with next to no environment, so the command carries what decides where things are.
fn command() -> Result<Vec<String>> {
    let programs = LISTERS.iter().filter_map(|(_, words)| which::which(words[0]).ok());
    let mut path: Vec<_> = programs.filter_map(|program| Some(program.parent()?.display().to_string())).collect();
    path.sort_unstable();
    path.dedup();
    path.extend(["/usr/bin", "/bin", "/usr/sbin"].map(String::from));
    let mut words = vec!["/usr/bin/env".into(), format!("PATH={}", path.join(":"))];
    for name in ["ODS_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
        let folder = std::env::var_os(name).and_then(|folder| std::path::absolute(folder).ok());
        words.extend(folder.map(|folder| format!("{name}={}", folder.display())));
    }
    words.extend([std::env::current_exe()?.display().to_string(), "machine".into(), "sample".into()]);
    match words.iter().find(|word| word.contains(char::is_control)) {
        Some(word) => Err(Error::new(format!("a timer cannot hold {word:?}")).hint("use a folder with a plainer name")),
        None => Ok(words),
    }
}

/// The table keeps every line but ours, which becomes `line`.
async fn set_cron(line: Option<String>) -> Result<()> {
    let table = crontab().await?;
    let lines = table.lines().filter(|line| !line.ends_with(CRON_MARK)).map(String::from).chain(line);
    let table: String = lines.map(|line| line + "\n").collect();
    process::output(process::from_words(&["crontab", "-"]), Some(&table), Duration::from_secs(20)).await.map(drop)
}

/// Which timer is installed.
pub async fn installed() -> Option<&'static str> {
    match () {
        () if unit_file().exists() => Some("systemd"),
        () if agent_file().exists() => Some("launchd"),
        () => crontab().await.is_ok_and(|table| table.contains(CRON_MARK)).then_some("cron"),
    }
}

pub async fn enable() -> Result<&'static str> {
    let words = command()?;
    disable().await?;
    if cfg!(target_os = "macos") {
        let arguments: String = words.iter().map(|word| format!("<string>{}</string>", html_text(word))).collect();
        private::replace(
            &agent_file(),
            format!(include_str!("agent.plist"), label = AGENT, arguments = arguments).as_bytes(),
        )?;
        run(&["launchctl", "bootstrap", &launchd_domain(), &agent_file().to_string_lossy()]).await.map(|_| "launchd")
    } else if run(&["systemctl", "--user", "show-environment"]).await.is_ok() {
        let quote = |word: &String| {
            format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('$', "$$"))
        };
        let line = words.iter().map(quote).collect::<Vec<_>>().join(" ");
        let service =
            format!("[Unit]\nDescription=ods machine sample\n\n[Service]\nType=oneshot\nNice=10\nExecStart={line}\n");
        private::replace(&unit_file().with_extension("service"), service.as_bytes())?;
        private::replace(&unit_file(), b"[Timer]\nOnCalendar=*:0/5\n\n[Install]\nWantedBy=timers.target\n")?;
        run(&["systemctl", "--user", "daemon-reload"]).await?;
        run(&["systemctl", "--user", "enable", "--now", UNIT]).await.map(|_| "systemd")
    } else if which::which("crontab").is_ok() {
        let line = shlex::try_join(words.iter().map(String::as_str)).context("cannot quote the command")?;
        // To cron, a percent sign ends the line.
        set_cron(Some(format!("*/5 * * * * {} >/dev/null 2>&1 {CRON_MARK}", line.replace('%', "\\%"))))
            .await
            .map(|()| "cron")
    } else {
        Err(Error::new("there is no systemd user session and no cron")
            .hint("install cron, or run \"ods machine sample\" every few minutes yourself"))
    }
}

/// Whether there was a timer to remove.
pub async fn disable() -> Result<bool> {
    // One that is not loaded cannot be stopped, and is gone with its file.
    match installed().await {
        None => return Ok(false),
        Some("systemd") => {
            let _ = run(&["systemctl", "--user", "disable", "--now", UNIT]).await;
            let _ = fs::remove_file(unit_file().with_extension("service"));
            fs::remove_file(unit_file())?;
        }
        Some("launchd") => {
            let _ = run(&["launchctl", "bootout", &format!("{}/{AGENT}", launchd_domain())]).await;
            fs::remove_file(agent_file())?;
        }
        Some(_) => set_cron(None).await?,
    }
    Ok(true)
}
