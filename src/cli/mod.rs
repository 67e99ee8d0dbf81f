//! The command line: one file for each subcommand, and the exit status decided here.

mod init;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::contract::{ErrorKind, Result};

/// A local-first shell assistant. With no command, opens the REPL.
#[derive(Parser)]
#[command(name = "ods", version)]
pub struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

/// Options that every subcommand takes.
#[derive(clap::Args)]
pub struct Global {
    /// The model: a bare name for Ollama, or PROVIDER/MODEL
    #[arg(short, long, global = true)]
    pub model: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the shell integration: Ctrl+G, and what `ods fix` needs
    Init(init::Args),
}

/// A subcommand's exit status, when it has said all there is to say.
type Status = Result<u8>;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(run(cli));
            // A thread may still be blocked on stdin.
            runtime.shutdown_background();
            outcome
        });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let status = match error.kind {
            ErrorKind::OutputClosed => return 0,
            ErrorKind::Interrupted => return 130,
            ErrorKind::Usage => 2,
            ErrorKind::Failed | ErrorKind::Overflow { .. } => 1,
        };
        eprintln!("error: {error}");
        if let Some(hint) = error.hint {
            eprintln!("hint: {hint}");
        }
        status
    }))
}

async fn run(cli: Cli) -> Status {
    match cli.command {
        None => Ok(0),
        Some(command) => match command {
            Command::Init(args) => init::run(args),
        },
    }
}
