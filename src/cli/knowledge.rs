//! `ods knowledge`: index documents, and search them.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::{Global, Status};
use crate::app::App;
use crate::contract::{Context, Frontend, Result};
use crate::host::knowledge::{Download, Hit, Knowledge, Only};
use crate::ui::signals::interruptible;
use crate::ui::text::escape;
use crate::ui::theme::Theme;
use crate::ui::{self, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Index files and folders; with no path, catch up with all that were added
    Add {
        paths: Vec<PathBuf>,
        /// Print the counts as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the passages that best match a question or some words
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// How many passages to print
        #[arg(short = 'n', long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=100))]
        limit: u8,
        /// Use one kind of search instead of both
        #[arg(long, value_parser = PossibleValuesParser::new(["keyword", "vector"])
            .map(|kind| if kind == "keyword" { Only::Keyword } else { Only::Vector }))]
        only: Option<Only>,
        /// Print the passages as JSON
        #[arg(long)]
        json: bool,
    },
    /// List what was added
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Take files and folders out of the index; the files themselves stay
    Remove {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
}

pub async fn run(global: &Global, command: Command) -> Status {
    let app = App::new(global.config()?)?;
    let knowledge = Knowledge::new(&app.config.paths.data, &app.config.paths.cache);
    let terminal = Arc::new(Terminal::configured(&app.config));
    let absolute = |paths: Vec<PathBuf>| paths.iter().map(|path| app.folder.join(path)).collect::<Vec<_>>();
    match command {
        Command::Add { paths, json } => {
            let download = Download::Within(Duration::from_secs(app.config.settings.silence_timeout));
            let (paths, frontend): (_, Arc<dyn Frontend>) = (absolute(paths), terminal.clone());
            let added =
                interruptible(knowledge.add(&paths, app.shell.sandbox.credentials(), download, &frontend)).await;
            terminal.settle()?;
            let added = added?;
            if json {
                print_json(&added)?
            } else {
                writeln!(io::stdout(), "{}", escape(&added.to_string()))?
            }
            return Ok(u8::from(added.unreadable > 0));
        }
        Command::Search { query, limit, only, json } => {
            let found = knowledge.search(&query.join(" "), limit.into(), only)?;
            if let Some(trouble) = found.trouble {
                ui::report(&escape(&format!("searched by keyword only, because {trouble:#}")));
            }
            let theme = if io::stdout().is_terminal() { terminal.theme } else { Theme::plain() };
            if json { print_json(&found.hits)? } else { print_hits(&found.hits, &app, theme)? }
        }
        Command::List { json: true } => print_json(&knowledge.contents()?)?,
        Command::List { json: false } => list(&knowledge)?,
        Command::Remove { paths } => {
            let files = knowledge.remove(&absolute(paths), &*terminal).await?;
            writeln!(io::stdout(), "Removed {} from the index.", crate::host::words::counted(files as u64, "file"))?;
        }
    }
    Ok(0)
}

fn print_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value).context("cannot write JSON")?)?)
}

fn print_hits(hits: &[Hit], app: &App, theme: Theme) -> Result<()> {
    let mut out = io::stdout().lock();
    for (nth, hit) in hits.iter().enumerate() {
        let gap = if nth == 0 { "" } else { "\n" };
        writeln!(out, "{gap}{}", theme.accent.paint(escape(&hit.citation(&app.folder))))?;
        for line in hit.passage.text.lines().filter(|line| !line.trim().is_empty()) {
            writeln!(out, "  {}", escape(line))?;
        }
    }
    if hits.is_empty() {
        ui::report("no passage matches");
    }
    Ok(())
}

fn list(knowledge: &Knowledge) -> Result<()> {
    let contents = knowledge.contents()?;
    if contents.sources.is_empty() {
        ui::report("nothing is indexed; run \"ods knowledge add PATH\"");
        return Ok(());
    }
    writeln!(io::stdout(), "{:>7}  {:>8}  path", "files", "passages")?;
    for source in &contents.sources {
        let path = source.path.to_string_lossy();
        writeln!(io::stdout(), "{:>7}  {:>8}  {}", source.files, source.passages, escape(&path))?;
    }
    if contents.without_vectors > 0 {
        let (lacking, all) = (contents.without_vectors, contents.passages);
        ui::report(&format!("{lacking} of {all} passages have no vector yet; run \"ods knowledge add\""));
    }
    Ok(())
}
