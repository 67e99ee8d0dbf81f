//! `ods ask`: one turn, with piped input as context.

use std::sync::Arc;

use super::{Global, Status, stdin};
use crate::agent::Session;
use crate::contract::{Error, Event, Frontend, Message};
use crate::host::tokens;
use crate::tools::SearchInput;
use crate::ui::signals::interruptible;
use crate::ui::{JsonLines, Terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Print each event of the turn as a line of JSON
    #[arg(long)]
    json: bool,
    /// Do not read stdin
    #[arg(long)]
    no_stdin: bool,
    /// Approve every command and change without asking
    #[arg(short, long)]
    yes: bool,
    /// The question; without one, the piped text is the question
    question: Vec<String>,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let app = global.app()?;
    let frontend: Arc<dyn Frontend> = if args.json { Arc::new(JsonLines) } else { Arc::new(Terminal::new()) };
    let mut question = args.question.join(" ");
    let input = if args.no_stdin { None } else { stdin::read(&app, &question, &*frontend).await? };
    if question.trim().is_empty() && input.as_ref().is_none_or(|input| input.scan.is_empty()) {
        return Err(Error::usage("there is no question").hint("try: cat app.log | ods ask \"why did it crash?\""));
    }

    interruptible(async {
        let model = app.model(&*frontend).await?;
        let mut agent = app.agent(model.clone(), app.registry(), args.yes);
        let mut message = question.clone();
        match input {
            Some(input) if input.scan.is_empty() => frontend.show(Event::notice("the piped input is empty"))?,
            Some(input) => {
                let room = agent.room().saturating_sub(tokens::estimate(&question) + 80);
                let mut shown = input.scan.render(room);
                if shown.condensed.is_some() {
                    // A short digest is read sooner, and a small model is distracted less by it.
                    shown = input.scan.render(room.min(app.config.settings.digest_tokens));
                    frontend.show(Event::notice(format!("condensed {}", shown.condensed.unwrap_or_default())))?;
                    let mut registry = app.registry();
                    registry.register(Arc::new(SearchInput::new(input.full)));
                    agent = app.agent(model, registry, args.yes);
                }
                if question.trim().is_empty() {
                    question = shown.text.clone();
                    message = shown.text;
                } else {
                    message = format!("<input>\n{}\n</input>\n{question}", shown.text.trim_end());
                }
            }
            None => {}
        }
        let outcome = agent.turn(&mut Session::default(), &question, Message::user(message), frontend.clone()).await?;
        Ok(outcome.declined.into())
    })
    .await
}
