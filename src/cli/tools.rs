//! `ods tools`: the registry, without a model.

use std::io::Write;
use std::sync::Arc;

use super::{Global, Status};

use crate::agent::Registry;
use crate::contract::{Context, Error, Result};
use crate::ui::signals::interruptible;
use crate::ui::{Terminal, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the tools
    List {
        /// With their schemas, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Call one tool, under the same policy as the agent
    Call {
        /// Approve the call without asking
        #[arg(short, long)]
        yes: bool,
        name: String,
        /// The arguments, as a JSON object; - reads them from stdin
        #[arg(default_value = "{}")]
        json: String,
    },
}

pub fn list(registry: &Registry) -> Result<()> {
    let lines = registry.specs().into_iter().map(|spec| format!("{:<38} {}", spec.signature(), spec.description));
    lines.map(|line| text::clip(&line, 200)).try_for_each(|line| Ok(writeln!(std::io::stdout(), "{line}")?))
}

pub async fn run(global: &Global, command: Command) -> Status {
    let app = global.app()?;
    let mut stdout = std::io::stdout();
    match command {
        Command::List { json: true } => {
            writeln!(
                stdout,
                "{}",
                serde_json::to_string_pretty(&app.registry().specs()).context("cannot list the tools")?
            )?;
        }
        Command::List { json: false } => list(&app.registry())?,
        Command::Call { yes, name, json } => {
            let json = if json == "-" { std::io::read_to_string(std::io::stdin())? } else { json };
            let args = serde_json::from_str(&json).map_err(|cause| {
                Error::usage(format!("the arguments are not JSON: {cause}"))
                    .hint(r#"try: ods tools call read_file '{"path": "notes.txt"}'"#)
            })?;
            let dispatcher = app.dispatcher(app.registry(), yes);
            let terminal = Arc::new(Terminal::configured(&app.config));
            let scope = app.scope(terminal.clone());
            let output = interruptible(dispatcher.call(&name, &args, &scope)).await?;
            terminal.settle()?;
            writeln!(stdout, "{}", text::escape(output.text.trim_end_matches('\n')))?;
            return Ok(output.status);
        }
    }
    Ok(0)
}
