//! `ods trust`: shows a project's `.ods` folder, and lets it take effect.

use std::io::{self, Write};

use bytesize::ByteSize;

use super::Status;
use crate::config::{Contents, Paths, Project};
use crate::contract::{Error, Result};
use crate::host::{mcp, private};
use crate::ui::text::escape;
use crate::ui::tty::{Key, Tty};

#[derive(clap::Args)]
pub struct Args {
    /// Trust it without asking
    #[arg(short, long)]
    yes: bool,
    /// Stop trusting it
    #[arg(long, conflicts_with = "yes")]
    revoke: bool,
}

pub async fn run(args: Args) -> Status {
    let project = Project::find(&Paths::find()?).ok_or_else(|| {
        Error::new("there is no .ods folder here or above").hint("run this inside a project that has one")
    })?;
    let folder = project.folder.display();
    if args.revoke {
        say(&format!("{folder} {}.", if project.revoke()? { "is no longer trusted" } else { "was not trusted" }))?;
        return Ok(0);
    }
    let contents = project.read()?;
    say(&format!("{folder} holds:"))?;
    show(&contents)?;
    let servers = project.folder.join(mcp::FILE);
    for (name, server) in mcp::definitions(&servers, &private::read(&servers)?)? {
        say(&format!(
            "It adds the MCP server {name}: {}",
            if server.url.is_empty() { server.command_line() } else { server.url }
        ))?;
    }
    if project.trusted().is_some() {
        say("It is already trusted.")?;
        return Ok(0);
    }
    if !args.yes && !confirm().await? {
        return Ok(1);
    }
    project.trust(&contents)?;
    say("Trusted, until anything in it changes.")?;
    Ok(0)
}

fn show(contents: &Contents) -> Result<()> {
    for entry in &contents.entries {
        let about = match entry.bytes {
            None => "/".into(),
            Some(bytes) if entry.mode & 0o111 == 0 => format!(" ({})", ByteSize(bytes).display().si()),
            Some(bytes) => format!(" ({}, executable)", ByteSize(bytes).display().si()),
        };
        let link = entry.link.as_ref().map(|target| format!(" -> {}", target.display())).unwrap_or_default();
        say(&format!("  {}{about}{link}", entry.name.display()))?;
    }
    let settings = contents.settings()?;
    say(if settings.is_empty() { "It changes no setting." } else { "It sets:" })?;
    settings.iter().try_for_each(|(key, value)| say(&format!("  {key} = {value}")))
}

/// One line, whatever a file is named.
fn say(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", escape(line).replace('\n', "␊"))?)
}

async fn confirm() -> Result<bool> {
    let tty = Tty::open().ok_or_else(|| {
        Error::new("there is no terminal to ask on").hint("read the files, then run \"ods trust --yes\"")
    })?;
    let mut keys = tty.keys()?;
    tty.write("It can redirect your prompts and run programs as you. Trust it? [y]es [N]o ")?;
    let answer = keys.next().await.map(|key| key == Key::Char('y'));
    tty.write(if matches!(answer, Ok(true)) { "yes\n" } else { "no\n" })?;
    answer
}
