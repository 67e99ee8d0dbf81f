//! `ods undo`: takes back a change, or lists the journal.

use std::io::Write;

use super::{Global, Status};
use crate::contract::Context;
use crate::host::changes::{Entry, Pick, real_path};
use crate::ui::text::{clip, escape};

#[derive(clap::Args)]
pub struct Args {
    /// Show the journal
    #[arg(short, long, conflicts_with_all = ["id", "turn", "redo"])]
    list: bool,
    /// With --list: as JSON
    #[arg(long, requires = "list")]
    json: bool,
    /// Also take back the other changes of the same turn
    #[arg(short, long)]
    turn: bool,
    /// Take back the last undo
    #[arg(short, long, conflicts_with = "id")]
    redo: bool,
    /// A number from --list; the default is the last change in this folder
    id: Option<u64>,
}

pub fn run(global: &Global, args: Args) -> Status {
    let (app, mut stdout) = (global.app()?, std::io::stdout());
    if !args.list {
        let here = real_path(&app.folder);
        let pick = args.id.map_or(if args.redo { Pick::LastUndo(&here) } else { Pick::Last(&here) }, Pick::Id);
        writeln!(stdout, "{}", describe(&app.journal.undo(pick, args.turn)?))?;
        return Ok(0);
    }
    let entries = app.journal.entries();
    if args.json {
        writeln!(stdout, "{}", serde_json::to_string_pretty(&entries).context("cannot list the journal")?)?;
        return Ok(0);
    }
    for entry in &entries {
        let kind = match (entry.backwards, entry.undoes.is_empty()) {
            (true, _) => "undo of ",
            (false, false) => "redo of ",
            (false, true) => "",
        };
        let state = if entry.is_undone(&entries) { " (undone)" } else { "" };
        let (when, title, folder) =
            (crate::host::when::local_time(entry.at), clip(&entry.title, 60), entry.folder.to_string_lossy());
        writeln!(
            stdout,
            "{:>4}  {when}  {kind}{title}{state}\n      {}, in {}",
            entry.id,
            entry.summary,
            escape(&folder)
        )?;
    }
    let limits = &app.config.settings.undo;
    let empty = if entries.is_empty() { "No changes yet. " } else { "" };
    writeln!(
        stdout,
        "{empty}The journal keeps 500 changes, for up to {} days and {} MB.",
        limits.days, limits.megabytes
    )?;
    Ok(0)
}

pub fn describe(entry: &Entry) -> String {
    let summary = if entry.backwards { entry.summary.replace("created", "restored") } else { entry.summary.clone() };
    format!("{} {}: {}", if entry.backwards { "undid" } else { "redid" }, clip(&entry.title, 60), summary)
}
