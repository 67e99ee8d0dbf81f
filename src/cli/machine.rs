//! `ods machine`: what is normal here, and what has changed.

use std::io::Write;

use super::{Global, Status};
use crate::contract::Result;
use crate::host::machine::timer;
use crate::host::when;
use crate::ui::text::escape;

/// Holds the day on which the REPL last told of the night's changes. Without it, the REPL does not look for any.
pub const TOLD: &str = "overnight";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take a sample every five minutes, with a timer of your own user's
    Enable,
    /// Remove the timer
    Disable {
        /// Delete the history too
        #[arg(long)]
        forget: bool,
    },
    /// Take one sample now
    Sample,
    /// Say whether the machine is as it usually is at this hour, with the last day as sparklines
    #[command(alias = "normal")]
    Status {
        /// Print the present sample as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what is usual at this hour
    Baseline,
    /// List the ports, services, packages, users, cron jobs and containers that have changed
    Diff {
        /// As in 2h, yesterday, tuesday or 2025-03-31 [default: 24h]
        #[arg(value_name = "SINCE")]
        words: Vec<String>,
        #[arg(long, hide = true, conflicts_with = "words")]
        since: Option<String>,
        #[arg(long)]
        json: bool,
    },
}

pub async fn run(global: &Global, command: Command) -> Status {
    let app = global.app()?;
    let memory = app.machine();
    let sample = async || -> Result<()> {
        memory.look(true).await?;
        Ok(std::fs::File::options().append(true).create(true).open(app.config.paths.data.join(TOLD)).map(drop)?)
    };
    let text = match command {
        Command::Enable => {
            let timer = timer::enable().await?;
            sample().await?;
            format!("{timer} will take a sample every five minutes; \"ods machine disable\" stops that")
        }
        Command::Disable { forget } => {
            let timer = if timer::disable().await? { "the timer is removed" } else { "there was no timer" };
            forget.then(|| memory.history.forget()).transpose()?;
            format!("{timer}, and the history is {}", if forget { "deleted" } else { "kept" })
        }
        Command::Sample => return sample().await.map(|()| 0),
        Command::Status { json: true } => format!("{:#}", serde_json::json!(memory.look(false).await?)),
        Command::Status { .. } => memory.status(&memory.look(false).await?, true)?,
        Command::Baseline => memory.baseline()?,
        Command::Diff { words, since, json } => {
            let since = since.or(Some(words.join(" ")).filter(|words| !words.is_empty()));
            let since = when::moment(since.as_deref().unwrap_or("24h"), &jiff::Zoned::now())?;
            memory.take_stock().await?;
            if json { format!("{:#}", memory.changes_as_json(&since)?) } else { memory.changes(&since, usize::MAX)? }
        }
    };
    Ok(writeln!(std::io::stdout(), "{}", escape(&text)).map(|()| 0)?)
}
