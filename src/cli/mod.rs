//! The command line: one file for each subcommand, and the exit status decided here.

mod analyze;
mod ask;
mod completions;
mod config;
mod data;
mod digest;
mod r#do;
mod doctor;
mod evolve;
mod explain;
mod finetune;
mod fix;
mod init;
mod knowledge;
mod machine;
mod man;
mod mcp;
mod memory;
mod models;
mod offer;
mod privacy;
mod repl;
mod sessions;
mod setup;
mod stdin;
mod tools;
mod trust;
mod undo;
mod worker;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::app::App;
use crate::config::Config;
use crate::contract::{Error, ErrorKind, Result};
use crate::ui::signals::terminable;

/// A local-first shell assistant. With no command, opens the REPL.
#[derive(Parser)]
#[command(name = "ods", version)]
pub struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(flatten)]
    repl: repl::Args,
    #[command(subcommand)]
    command: Option<Command>,
}

/// Options that every subcommand takes.
#[derive(clap::Args, Clone, Default)]
pub struct Global {
    /// The model: a bare name for Ollama, or PROVIDER/MODEL
    #[arg(short, long, global = true)]
    pub model: Option<String>,
    /// Let nothing leave this machine
    #[arg(long, global = true)]
    pub offline: bool,
    /// What may happen without a question
    #[arg(long, global = true, value_parser = ["ask", "read-only", "apply"])]
    pub mode: Option<String>,
}

impl Global {
    /// The one way that a subcommand gets its settings.
    fn config(&self) -> Result<Config> {
        let flags = [
            // One line for each flag that stands for a setting.
            self.model.as_deref().map(|model| ("--model", "model", model.into())),
            self.mode.as_deref().map(|mode| ("--mode", "mode", mode.into())),
            self.offline.then(|| ("--offline", "offline", true.into())),
        ];
        Config::load(flags.into_iter().flatten().collect())
    }

    fn with_model(&self, name: &str) -> Self {
        let mut global = self.clone();
        global.model = Some(name.into());
        global
    }

    fn app(&self) -> Result<App> {
        let app = App::new(self.config()?)?;
        match app.journal.recover() {
            Ok(notice) => notice.into_iter().for_each(|notice| crate::ui::report(&crate::ui::text::escape(&notice))),
            Err(error) => crate::ui::report_error(&error),
        }
        Ok(app)
    }
}

// Deferred: only the subcommand that is used has its arguments set up.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Ask one question, with piped input as context
    Ask(ask::Args),
    /// Turn words into one command, and run it if you agree
    Do(r#do::Args),
    /// Repair the last failed command
    Fix(fix::Args),
    /// Explain a command
    Explain(explain::Args),
    /// Answer a question about data files with code that can be checked
    Analyze(analyze::Args),
    /// Improve a program's score by searching for better code
    #[command(subcommand)]
    Evolve(evolve::Command),
    /// Train a LoRA adapter with MLX
    #[command(subcommand)]
    Finetune(finetune::Command),
    /// Remember what is normal for this machine, and what changes on it
    #[command(subcommand)]
    Machine(machine::Command),
    /// Set up the Python environment for data work
    #[command(subcommand)]
    Data(data::Command),
    /// Open the REPL on a saved conversation
    Resume(repl::ResumeArgs),
    /// List, search, export and delete saved conversations
    Sessions(sessions::Args),
    /// Show and change what ods remembers about you
    Memory(memory::Args),
    /// Take back a change that ods made
    Undo(undo::Args),
    /// List the agent's tools, or call one without a model
    #[command(subcommand)]
    Tools(tools::Command),
    /// Index your documents, and search them
    #[command(subcommand)]
    Knowledge(knowledge::Command),
    /// Add MCP servers, or be one
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Print what the model would be shown of a large input
    Digest(digest::Args),
    /// Print the shell integration: Ctrl+G, and what `ods fix` needs
    Init(init::Args),
    /// Print tab completion for a shell
    Completions(completions::Args),
    /// Write the manual pages
    Man(man::Args),
    /// Get a model serving that suits this machine
    Setup,
    /// Check the set-up, and say how to fix what is wrong
    Doctor(doctor::Args),
    /// List, fetch and choose models
    Models(models::Args),
    /// Show and change settings
    Config(config::Args),
    /// List what left this machine
    Privacy(privacy::Args),
    /// Let this project's .ods folder take effect
    Trust(trust::Args),
}

/// A subcommand's exit status, when it has said all there is to say.
type Status = Result<u8>;

pub fn main() -> ExitCode {
    if let Some(status) = worker::run_if_asked() {
        return status;
    }
    let cli = Cli::parse();
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(run(cli));
            runtime.block_on(crate::host::mcp::finish());
            // A thread may still be blocked on stdin.
            runtime.shutdown_background();
            outcome
        });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let status = match error.kind {
            ErrorKind::OutputClosed => return 0,
            ErrorKind::Interrupted => return 130,
            ErrorKind::Usage => 2,
            ErrorKind::Failed | ErrorKind::Declined | ErrorKind::Overflow { .. } => 1,
        };
        crate::ui::report_error(&error);
        status
    }))
}

async fn run(cli: Cli) -> Status {
    match cli.command {
        None => terminable(repl::run(&cli.global, cli.repl)).await,
        Some(_) if cli.repl.yes => Err(Error::usage("--yes stands before the subcommand, where it is the REPL's")
            .hint("put it after the subcommand, as in: ods do --yes TASK")),
        Some(command) => match command {
            Command::Ask(args) => terminable(ask::run(&cli.global, args)).await,
            Command::Do(args) => terminable(r#do::run(&cli.global, args)).await,
            Command::Fix(args) => terminable(fix::run(&cli.global, args)).await,
            Command::Analyze(args) => terminable(analyze::run(&cli.global, args)).await,
            // It hears signals itself, to cancel its jobs.
            Command::Evolve(command) => evolve::run(&cli.global, command).await,
            Command::Finetune(command) => finetune::run(&cli.global, command).await,
            Command::Machine(command) => machine::run(&cli.global, command).await,
            Command::Data(command) => terminable(data::run(&cli.global, command)).await,
            Command::Resume(args) => terminable(repl::resume(&cli.global, args)).await,
            Command::Sessions(args) => sessions::run(&cli.global.app()?, args),
            Command::Memory(args) => memory::run(&cli.global.app()?, args),
            Command::Undo(args) => undo::run(&cli.global, args),
            Command::Explain(args) => explain::run(&cli.global, args).await,
            Command::Tools(command) => terminable(tools::run(&cli.global, command)).await,
            Command::Knowledge(command) => terminable(knowledge::run(&cli.global, command)).await,
            Command::Mcp(command) => terminable(mcp::run(&cli.global, command)).await,
            Command::Digest(args) => digest::run(args),
            Command::Init(args) => init::run(args),
            Command::Completions(args) => completions::run(args),
            Command::Man(args) => man::run(args),
            Command::Setup => setup::run(&cli.global).await,
            Command::Doctor(args) => doctor::run(&cli.global, args).await,
            Command::Models(args) => models::run(&cli.global, args).await,
            Command::Config(args) => config::run(&cli.global, args),
            Command::Privacy(args) => privacy::run(&cli.global, args).await,
            Command::Trust(args) => trust::run(args).await,
        },
    }
}
