//! `ods privacy`: what left this machine, and what would now.

use std::io::{self, Write};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::{Global, Status};
use crate::config::Config;
use crate::contract::{Result, Silent};
use crate::host::net;
use crate::host::store::Store;
use crate::models;
use crate::ui::text::escape;

#[derive(clap::Args)]
pub struct Args {
    /// Print the record as JSON
    #[arg(long)]
    json: bool,
    /// Erase the record
    #[arg(long)]
    clear: bool,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let config = global.config()?;
    let store = Store::in_folder(&config.paths.data);
    if args.clear {
        store.clear_privacy_record()?;
    }
    let (requests, commands) = (store.sent()?, store.unconfined()?);
    let (server, hosted) = model_place(&config).await?;
    let offline = config.settings.offline;
    let mut out = io::stdout();
    if args.json {
        let model = json!({ "server": server, "hosted": hosted });
        writeln!(
            out,
            "{:#}",
            json!({ "offline": offline, "model": model, "requests": requests, "commands": commands })
        )?;
        return Ok(0);
    }
    let place = match hosted {
        Some(true) if offline => "hosted, and so out of reach",
        Some(true) => "hosted: prompts leave this machine, with secrets masked",
        Some(false) => "local",
        None => "its server is local, but did not confirm that the model is",
    };
    writeln!(out, "Model: {place} ({server})")?;
    let switch = if offline { format!("yes, set by {}", config.source("offline")) } else { "no".into() };
    writeln!(out, "Offline: {}", escape(&switch))?;

    writeln!(out, "\nRequests sent off this machine: {}", requests.len())?;
    for sent in &requests {
        let row = format!("{}  {}  {}  {} bytes", local_time(&sent.at), sent.origin, sent.purpose, sent.bytes);
        writeln!(out, "  {}", escape(&row))?;
    }
    writeln!(out, "\nApproved commands that ran unconfined: {}", commands.len())?;
    for ran in &commands {
        let need = if ran.asked_for_network { "network" } else { "other  " };
        writeln!(out, "  {}  {need}  {}", local_time(&ran.at), escape(&ran.command).replace('\n', "␊"))?;
    }
    Ok(0)
}

/// The server's origin and whether the model is hosted, found without sending anything off the machine.
async fn model_place(config: &Config) -> Result<(String, Option<bool>)> {
    let options = models::Options { start_server: false, silence: Duration::from_secs(5), ..config.model_options() };
    let (provider, address) = models::address(&options)?;
    let hosted = match options.choice() {
        _ if models::is_hosted_provider(provider) || !net::is_loopback(&address) => Some(true),
        // A local Ollama passes some models on to its cloud, but such a model is never picked unless it is named.
        (_, Some(_)) if provider == models::OLLAMA => {
            models::connect(&options, &Silent).await.ok().map(|model| model.info().hosted)
        }
        _ => Some(false),
    };
    Ok((net::origin(&address), hosted))
}

fn local_time(at: &str) -> String {
    at.parse::<Timestamp>().map_or(at.into(), |at| crate::host::when::local_time(at.as_second()))
}
