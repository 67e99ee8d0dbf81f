//! `ods memory`: the facts that `ods` keeps about the user.

use std::io::Write;

use super::Status;
use crate::app::App;
use crate::ui::{self, text::escape};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the facts, oldest first (the default)
    List,
    /// List the facts that bear on these words, best first
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Remember a fact
    Add {
        #[arg(required = true)]
        fact: Vec<String>,
    },
    /// Reword a fact
    Edit {
        id: i64,
        #[arg(required = true)]
        fact: Vec<String>,
    },
    /// Delete a fact for good
    #[command(aliases = ["remove", "delete"])]
    Forget {
        #[arg(required_unless_present = "all")]
        id: Option<i64>,
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}

pub fn run(app: &App, args: Args) -> Status {
    let (store, mut stdout) = (&app.store, std::io::BufWriter::new(std::io::stdout()));
    let facts = match args.action.unwrap_or(Action::List) {
        Action::List => store.facts(u32::MAX)?.into_iter().rev().collect(),
        Action::Search { words } => store.recall(&words.join(" "), 20)?,
        Action::Add { fact } => vec![store.remember(&fact.join(" "), None)?],
        Action::Edit { id, fact } => vec![store.remember(&fact.join(" "), Some(id))?],
        Action::Forget { id, .. } => {
            writeln!(stdout, "forgot {}", store.forget(id)?)?;
            return Ok(stdout.flush().map(|()| 0)?);
        }
    };
    if args.json {
        writeln!(stdout, "{:#}", serde_json::json!(facts))?;
    } else if facts.is_empty() {
        ui::report("no facts");
    } else {
        facts.iter().try_for_each(|known| writeln!(stdout, "{:>4}  {}", known.id, escape(&known.fact)))?;
    }
    Ok(stdout.flush().map(|()| 0)?)
}
