//! `ods mcp`: manages the servers that `ods` uses, and makes `ods` one.

mod add;
mod list;
mod login;
mod serve;

use std::io::Write;
use std::path::PathBuf;

use super::{Global, Status};
use crate::contract::{Error, Result};
use crate::host::mcp::{self, Server, Servers};
use crate::ui::signals::interruptible;
use crate::ui::text::escape;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Connect to a server, and save it if that works
    #[command(override_usage = "ods mcp add [OPTIONS] NAME -- COMMAND...\n       ods mcp add [OPTIONS] NAME URL")]
    Add(add::Args),
    /// List the servers, or start one and list what it offers
    List {
        name: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a server, with its tokens and what you allowed it
    Remove { name: String },
    /// Add the servers of another client's mcp.json
    Import { file: PathBuf },
    /// Let a server's tools, or one of them, run without a question
    Allow {
        name: String,
        tool: Option<String>,
        /// Ask again
        #[arg(long)]
        revoke: bool,
    },
    /// Let the tools that a server marks as read-only run without a question
    Trust {
        name: String,
        /// Stop trusting it
        #[arg(long)]
        revoke: bool,
    },
    /// Sign in to a server, in your browser
    Login { name: String },
    /// Delete a server's tokens
    Logout { name: String },
    /// Offer the tools of ods to another client, on stdin and stdout
    Serve {
        /// Approve whatever would be asked
        #[arg(short, long)]
        yes: bool,
    },
}

pub async fn run(global: &Global, command: Command) -> Status {
    let app = global.app()?;
    let servers = &*app.mcp;
    interruptible(async {
        match command {
            Command::Add(args) => add::add(&app, args).await?,
            Command::List { name: None, json } => list::servers(servers, json)?,
            Command::List { name: Some(name), json } => list::offers(&*servers.named(&name)?, json).await?,
            Command::Remove { name } => remove(servers, &name)?,
            Command::Import { file } => return add::import(&app, &file).await,
            Command::Allow { name, tool, revoke } => allow(&*servers.named(&name)?, tool, revoke).await?,
            Command::Trust { name, revoke } => trust(&*servers.named(&name)?, revoke).await?,
            Command::Login { name } => login::again(&*servers.named(&name)?).await?,
            Command::Logout { name } if servers.named(&name)?.log_out() => say(&format!("Signed out of {name}."))?,
            Command::Logout { name } => say(&format!("You were not signed in to {name}."))?,
            Command::Serve { yes } => serve::run(&app, yes).await?,
        }
        Ok(0)
    })
    .await
}

fn say(line: &str) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", escape(line))?)
}

fn remove(servers: &Servers, name: &str) -> Result<()> {
    let removed = mcp::edit(&servers.file, |table| {
        let key = table.keys().find(|key| mcp::label(key) == mcp::label(name)).cloned();
        Ok(key.and_then(|key| table.shift_remove(&key)))
    })?;
    let Some(removed) = removed else {
        let file = servers.named(name)?.project_file.clone().unwrap_or_default();
        return Err(Error::new(format!("{name} belongs to this project"))
            .hint(format!("take it out of {}, then run \"ods trust\"", file.display())));
    };
    if let Ok(definition) = serde_json::from_value(removed) {
        servers.unsaved(mcp::label(name), definition).forget();
    }
    say(&format!("Removed {name}."))
}

async fn allow(server: &Server, tool: Option<String>, revoke: bool) -> Result<()> {
    let name = &server.name;
    let Some(tool) = tool else {
        server.change_grants(|grants| {
            grants.every_tool = !revoke;
            grants.tools.retain(|_| !revoke);
        })?;
        let outcome = if revoke { "is no longer allowed" } else { "now runs without a question" };
        return say(&format!("Every tool of {name} {outcome}."));
    };
    let catalog = match server.catalog() {
        Some(catalog) => catalog,
        None => server.start().await?,
    };
    let find = |wanted: fn(&mcp::Listed) -> &String| catalog.tools.iter().find(|listed| *wanted(listed) == tool);
    let listed = find(|listed| &listed.own_name).or(find(|listed| &listed.name)).ok_or_else(|| {
        Error::usage(format!("{name} has no tool \"{tool}\"")).hint(format!("see \"ods mcp list {name}\""))
    })?;
    server.change_grants(|grants| {
        if !revoke {
            grants.tools.insert(listed.own_name.clone());
            return;
        }
        if std::mem::take(&mut grants.every_tool) {
            grants.tools.extend(catalog.tools.iter().map(|other| other.own_name.clone()));
        }
        grants.tools.remove(&listed.own_name);
    })?;
    say(&format!("{} {}.", listed.name, if revoke { "is no longer allowed" } else { "now runs without a question" }))
}

async fn trust(server: &Server, revoke: bool) -> Result<()> {
    if revoke {
        server.change_grants(|grants| grants.trusted = false)?;
        return say(&format!("{} is no longer trusted.", server.name));
    }
    let catalog = server.start().await?;
    server.change_grants(|grants| grants.trusted = true)?;
    let reading: Vec<_> = catalog.tools.iter().filter(|tool| tool.read_only).map(|tool| tool.name.as_str()).collect();
    say(&match reading.as_slice() {
        [] => format!("Trusted {}, but it marks none of its tools as read-only.", server.name),
        _ => format!("Trusted {}. These now run without a question: {}", server.name, reading.join(", ")),
    })
}
