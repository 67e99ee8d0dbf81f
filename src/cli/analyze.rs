//! `ods analyze`: a question about data, answered by code that can be checked.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::{Global, Status, config};

use crate::app::App;
use crate::contract::{Error, ErrorKind, Event, Frontend, Model, Result};
use crate::host::data::Lab;
use crate::host::private;
use crate::ui::signals::interruptible;
use crate::ui::tty::{Key, Tty};
use crate::ui::{Terminal, text};
use crate::workflows::analyze::{Analysis, Host, Input, ROLES, Record, Setup};

#[derive(clap::Args)]
pub struct Args {
    /// CSV, TSV, Excel, Parquet, Feather, JSON, JSON Lines or SQLite; with none, the data is read from stdin
    #[arg(conflicts_with = "resume")]
    files: Vec<PathBuf>,
    #[arg(short, long, required_unless_present = "resume", conflicts_with = "resume", alias = "query")]
    question: Option<String>,
    /// The most steps to plan; 0 allows only the single query or script [default: 4]
    #[arg(long)]
    rounds: Option<usize>,
    /// Plan even a simple question
    #[arg(long)]
    plan: bool,
    /// A model for one of planner, coder, debugger, verifier, router and finalizer
    #[arg(long, value_name = "ROLE=MODEL")]
    role: Vec<String>,
    /// Show each script, and ask before it runs
    #[arg(short, long)]
    interactive: bool,
    /// Continue the run whose id starts with this
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Edit the run's last script in $EDITOR, and go on from there
    #[arg(long, requires = "resume")]
    edit_last: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Run scripts without asking, even where there is no sandbox
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let app = global.app()?;
    let (terminal, runs) = (Terminal::configured(&app.config), app.config.paths.data.join("runs"));
    if args.interactive && Tty::open().is_none() {
        return Err(Error::usage("--interactive needs a terminal"));
    }
    let mut record = match &args.resume {
        Some(prefix) => Record::open(&runs, prefix)?,
        None => begin(&runs, &args)?,
    };
    record.setup.rounds = args.rounds.unwrap_or(record.setup.rounds);
    record.setup.models.extend(roles(&args.role)?);
    record.save_setup()?;
    if args.edit_last {
        config::open_editor(&record.rewind_to_last_script()?)?;
    }
    let (lab, id) = (
        app.lab_writing_to(record.folder.join("output")),
        record.folder.file_name().unwrap_or_default().display().to_string(),
    );
    terminal.note(&format!("run {id}"));
    let host = Console { app: &app, terminal: &terminal, lab: &lab, args: &args };
    let outcome = interruptible(Analysis::run(record, &lab, &host, &terminal)).await.inspect_err(|error| {
        if matches!(error.kind, ErrorKind::Interrupted | ErrorKind::Declined) && terminal.settle().is_ok() {
            terminal.note(&format!("to go on: ods analyze --resume {id}"));
        }
    })?;
    terminal.settle()?;
    match (&outcome.answer, args.json) {
        (_, true) => writeln!(std::io::stdout(), "{:#}", serde_json::json!(outcome))?,
        (Some(answer), _) => writeln!(std::io::stdout(), "{}", text::escape(answer))?,
        (None, _) => {}
    }
    outcome.plots.into_iter().try_for_each(|path| terminal.show(Event::Plot { path }))?;
    terminal.note(&format!("report: {}", outcome.folder.join("report.html").display()));
    let hint = format!(
        "reword the question, choose a stronger model with -m, or mend the code: ods analyze --resume {id} --edit-last"
    );
    outcome.reason.map_or(Ok(0), |reason| Err(Error::new(format!("there is no verified answer: {reason}")).hint(hint)))
}

fn roles(choices: &[String]) -> Result<Vec<(String, String)>> {
    let parse = |choice: &String| {
        let (role, model) =
            choice.split_once('=').map(|(role, model)| (role.to_lowercase(), model.to_owned())).unwrap_or_default();
        let unknown = || {
            Error::usage(format!("{choice:?} is not ROLE=MODEL")).hint(format!("the roles are {}", ROLES.join(", ")))
        };
        ROLES.contains(&role.as_str()).then_some((role, model)).ok_or_else(unknown)
    };
    choices.iter().map(parse).collect()
}

fn begin(runs: &Path, args: &Args) -> Result<Record> {
    roles(&args.role)?;
    let id = crate::workflows::new_run_id();
    let (folder, mut inputs) =
        (runs.join(id), args.files.iter().map(|file| Input::of(file)).collect::<Result<Vec<_>>>()?);
    if inputs.is_empty() {
        if std::io::stdin().is_terminal() {
            return Err(
                Error::usage("there is no data").hint("try: ods analyze sales.csv -q \"which region sold most?\"")
            );
        }
        private::create_folder(&folder)?;
        std::io::copy(&mut std::io::stdin(), &mut std::fs::File::create(folder.join("data"))?)?;
        inputs.push(Input::of(&folder.join("data"))?);
    }
    Record::create(
        folder,
        Setup {
            question: args.question.clone().unwrap_or_default(),
            inputs,
            rounds: 4,
            plan: args.plan,
            models: Vec::new(),
        },
    )
}

struct Console<'a> {
    app: &'a App,
    terminal: &'a Terminal,
    lab: &'a Lab,
    args: &'a Args,
}

#[async_trait]
impl Host for Console<'_> {
    async fn model(&self, name: Option<&str>) -> Result<Arc<dyn Model>> {
        self.app.model_named(name, self.terminal).await
    }

    async fn review(&self, script: &Path) -> Result<()> {
        let stopped = || Error::new("stopped before the script ran").of_kind(ErrorKind::Declined);
        while let Some(tty) = Tty::open().filter(|_| self.args.interactive) {
            self.terminal.settle()?;
            let mut keys = tty.keys()?;
            tty.write(&format!("{}Run it? [Y]es [e]dit [s]top ", text::escape(&std::fs::read_to_string(script)?)))?;
            let key = keys.next().await.inspect(|_| drop(tty.write("\n")))?;
            drop(keys);
            match key {
                Key::Enter | Key::Char('y') => break,
                Key::Escape | Key::Char('s' | 'n') => return Err(stopped()),
                Key::Char('e') => config::open_editor(script)?,
                Key::Char(_) => {}
            }
        }
        let code = std::fs::read_to_string(script)?;
        self.app.permit(&code, &self.lab.effects(&code), self.args.yes, self.terminal).await
    }
}
