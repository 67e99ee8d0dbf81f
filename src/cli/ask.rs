//! `ods ask`: one turn, with piped input as context.

use std::sync::Arc;

use super::{Global, Status, stdin};
use crate::app::{Attachment, Conversation};
use crate::contract::{Error, Event, Frontend};
use crate::ui::signals::interruptible;
use crate::ui::{JsonLines, Terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Continue the last conversation
    #[arg(short, long)]
    r#continue: bool,
    /// Print each event of the turn as a line of JSON
    #[arg(long)]
    json: bool,
    /// Do not read stdin
    #[arg(long)]
    no_stdin: bool,
    /// Approve every command and change without asking
    #[arg(short, long)]
    yes: bool,
    /// The question, which may be a /command and may name @files; without one, the piped text is the question
    question: Vec<String>,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let app = Arc::new(global.app()?);

    let frontend: Arc<dyn Frontend> =
        if args.json { Arc::new(JsonLines) } else { Arc::new(Terminal::configured(&app.config)) };
    let question = args.question.join(" ");
    let mut conversation = Conversation::new(app.clone(), args.yes);
    // These get ready while the server is asked for its models.
    let (store, registry) = (app.store.clone(), conversation.dispatcher.registry.clone());
    std::thread::spawn(move || (registry.specs(), store.warm()));
    if args.r#continue {
        conversation.resume(None)?;
    }
    match if args.no_stdin { None } else { stdin::read(&app, &question, &*frontend).await? } {
        Some(input) if input.scan.is_empty() => frontend.show(Event::notice("the piped input is empty"))?,
        input => conversation.attachments.extend(input.map(Attachment::Piped)),
    }
    if question.trim().is_empty() && conversation.attachments.is_empty() {
        return Err(Error::usage("there is no question").hint("try: cat app.log | ods ask \"why did it crash?\""));
    }
    interruptible(async {
        let mut outcome = conversation.say(&question, frontend.clone()).await?;
        while conversation.workers.is_busy() {
            outcome = conversation.hear_workers(frontend.clone()).await?;
        }
        Ok(outcome.declined.into())
    })
    .await
}
