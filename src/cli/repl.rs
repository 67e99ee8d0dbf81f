//! `ods` with no command: the conversation.

use std::sync::Arc;

use super::{Global, Status};
use crate::agent::Session;
use crate::contract::{ErrorKind, Event, Frontend, Message};
use crate::ui::repl::Editor;
use crate::ui::signals::interruptible;
use crate::ui::{self, Terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Approve every command and change without asking
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let (app, terminal) = (global.app()?, Arc::new(Terminal::new()));
    let model = interruptible(app.model(&*terminal)).await?;
    terminal.show(Event::notice(format!(
        "ods {} · {}",
        env!("CARGO_PKG_VERSION"),
        app.posture(model.info(), args.yes)
    )))?;
    let agent = app.agent(model, app.registry(), args.yes);
    let (mut session, mut editor) = (Session::default(), Editor::new());
    while let Some(line) = editor.read().await? {
        if line == "/exit" {
            break;
        }
        if line == "/undo" {
            let undone = app.journal.undo(crate::host::changes::Pick::OfSession(&session.id), true);
            undone.map_or_else(|error| ui::report_error(&error), |entry| ui::report(&super::undo::describe(&entry)));
            continue;
        }
        let outcome = interruptible(agent.turn(&mut session, &line, Message::user(&line), terminal.clone())).await;
        terminal.settle()?;
        match outcome {
            Err(error) if error.kind == ErrorKind::OutputClosed => return Err(error),
            Err(error) if error.kind == ErrorKind::Interrupted => terminal.show(Event::notice("interrupted"))?,
            Err(error) => ui::report_error(&error),
            Ok(_) => {}
        }
    }
    Ok(0)
}
