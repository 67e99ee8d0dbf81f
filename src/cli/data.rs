//! `ods data`: the Python environment for data work.

use std::io::Write;

use super::{Global, Status};
use crate::ui::Terminal;
use crate::ui::signals::interruptible;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build the environment now, rather than on first use, and print its Python
    Setup,
    /// Add packages, or the extras boosting, deep-learning and finance
    Install {
        #[arg(required = true)]
        packages: Vec<String>,
    },
}

pub async fn run(global: &Global, command: Command) -> Status {
    let app = global.app()?;
    let (terminal, environment) = (Terminal::configured(&app.config), &app.lab.environment);
    match command {
        Command::Setup => interruptible(environment.ensure(&terminal)).await?,
        Command::Install { packages } => interruptible(environment.install(&packages, &terminal)).await?,
    }
    terminal.settle()?;
    Ok(writeln!(std::io::stdout(), "{}", environment.python().display()).map(|()| 0)?)
}
