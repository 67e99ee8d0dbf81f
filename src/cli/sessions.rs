//! `ods sessions`: the saved conversations.

use std::fmt::Write as _;
use std::io::{IsTerminal, Write};

use serde_json::json;

use super::Status;
use crate::app::App;
use crate::contract::Role;
use crate::host::store::{Entry, SessionHead};
use crate::ui::{self, text};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// List this many at most [default: 20 on a terminal, else all]
    #[arg(short = 'n', long, global = true)]
    limit: Option<u32>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List them, the last used first (the default)
    List,
    /// List those that contain all of these words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Print one as Markdown; the default is the last used
    #[command(alias = "show")]
    Export { id: Option<String> },
    /// Delete some for good
    #[command(alias = "rm")]
    Delete {
        #[arg(required_unless_present = "all")]
        ids: Vec<String>,
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

pub fn run(app: &App, args: Args) -> Status {
    let (store, mut stdout) = (&app.store, std::io::stdout());
    let words = match args.action.unwrap_or(Action::List) {
        Action::List => Vec::new(),
        Action::Search { words } => words,
        Action::Export { id } => {
            let head = store.find_session(id.as_deref())?;
            let entries = store.entries(&head.id)?;
            let export = if args.json {
                text::escape_json(&format!("{:#}", json!({"session": head, "messages": entries})))
            } else {
                text::escape(&markdown(&head, &entries)).into()
            };
            return Ok(writeln!(stdout, "{}", export.trim_end()).map(|()| 0)?);
        }
        Action::Delete { ids, all } => {
            // Every id is looked up before any session goes.
            let heads = ids.iter().map(|id| store.find_session(Some(id))).collect::<Result<Vec<_>, _>>()?;
            let targets = heads.iter().map(|head| Some(head.id.as_str())).chain(all.then_some(None));
            let count = targets.map(|id| store.delete_sessions(id)).sum::<Result<usize, _>>()?;
            return Ok(writeln!(stdout, "deleted {count}").map(|()| 0)?);
        }
    };
    let heads = store.sessions("", &words, args.limit.unwrap_or(if stdout.is_terminal() { 20 } else { u32::MAX }))?;
    if args.json {
        writeln!(stdout, "{:#}", json!(heads))?;
    } else if heads.is_empty() {
        ui::report("no sessions");
    } else {
        let mut stdout = std::io::BufWriter::new(stdout);
        heads.iter().try_for_each(|head| {
            writeln!(
                stdout,
                "{}  {}  {}",
                &head.id[..8],
                crate::host::when::local_time(head.updated),
                text::clip(&head.title, 100)
            )
        })?;
        stdout.flush()?;
    }
    Ok((heads.is_empty() && !words.is_empty()).into())
}

pub fn markdown(head: &SessionHead, entries: &[Entry]) -> String {
    // Longer than any run of backticks inside, so that the text cannot end its own block.
    let fenced = |text: &str| {
        let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        format!("{fence}\n{}\n{fence}\n\n", text.trim_end())
    };
    let mut page = format!("# {}\n\n", head.title);
    for Entry { message, typed, .. } in entries {
        let _ = match (message.role, typed) {
            (Role::User, Some(typed)) if *typed == message.text => write!(page, "## You\n\n{typed}\n\n"),
            (Role::User, Some(typed)) => write!(page, "## You\n\n{typed}\n\nSent as:\n\n{}", fenced(&message.text)),
            (Role::Assistant, _) => {
                let calls: String =
                    message.calls.iter().map(|call| fenced(&format!("{} {}", call.name, call.args))).collect();
                write!(page, "## ods\n\n{}{}{calls}", message.text, if message.text.is_empty() { "" } else { "\n\n" })
            }
            _ => write!(page, "{}", fenced(&message.text)),
        };
    }
    page
}
