//! Embeds the agent with a tool of its own: `cargo run --example embed -- "how many words are in 'to be or not'?"`

use std::process::ExitCode;
use std::sync::Arc;

use ods::app::{App, Conversation};
use ods::config::Config;
use ods::contract::{Action, Answer, Event, Frontend, Question, Result, Scope, TypedTool};

struct CountWords;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {
    text: String,
}

#[async_trait::async_trait]
impl TypedTool for CountWords {
    const NAME: &str = "count_words";
    const DESCRIPTION: &str = "Count the words in a text";
    type Args = Args;

    async fn prepare(&self, args: Args, _: &Scope) -> Result<Action> {
        // With no effects, nobody is asked.
        Ok(Action::new(Vec::new(), async move { Ok(args.text.split_whitespace().count().to_string().into()) }))
    }
}

struct Printer;

#[async_trait::async_trait]
impl Frontend for Printer {
    fn show(&self, event: Event) -> Result<()> {
        match event {
            Event::Text { text } => print!("{text}"),
            Event::ToolFinished { name, output, .. } => println!("[{name}: {output}]"),
            Event::Done { .. } => println!(),
            _ => {}
        }
        Ok(())
    }

    async fn approve(&self, _: Question<'_>) -> Result<Answer> {
        Ok(Answer::No(Some("this program only looks".into())))
    }
}

fn main() -> ExitCode {
    // The library starts this program again to read PDFs and web pages, and to embed text.
    if std::env::args().nth(1).is_some_and(|first| first == "--worker") {
        return ods::cli::main();
    }
    ExitCode::from(u8::from(ask().inspect_err(|error| eprintln!("error: {error:#}")).is_err()))
}

#[tokio::main(flavor = "current_thread")]
async fn ask() -> Result<()> {
    let question = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
    let mut conversation = Conversation::new(Arc::new(App::new(Config::load(Vec::new())?)?), false);
    conversation.register(CountWords);
    conversation.say(&question, Arc::new(Printer)).await.map(drop)
}
