//! One turn: the model replies and calls tools until it has an answer.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;

use super::selection::Offered;
use super::{Dispatcher, Session, Workers, stall};
use crate::contract::{ErrorKind, Event, Frontend, Message, Model, Output, Result, Scope, ToolCall, Usage};
use crate::host::store::Entry;

pub type Connect = Arc<dyn Fn() -> BoxFuture<'static, Result<Arc<dyn Model>>> + Send + Sync>;

pub struct Agent {
    pub model: Arc<dyn Model>,
    /// Connects to the model for small jobs, if that is another.
    pub secondary: Option<Connect>,
    pub dispatcher: Dispatcher,
    /// Of the tools in the registry's toolboxes.
    pub index: String,
    pub workers: Arc<Workers>,
    /// The system prompt. Nothing in it changes during a session.
    pub instructions: String,
    /// A question and its answer, which follow the instructions to show the form of a reply.
    pub example: Vec<Message>,
    pub limits: Limits,
    /// What the user has typed, in which tools find their cues.
    pub said: String,
    /// Worked out when the turn first needs them, after which they stay as they are.
    pub offered: OnceLock<Offered>,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub rounds: usize,
    pub reply_tokens: usize,
    /// For one tool's output.
    pub output_tokens: usize,
    pub think: bool,
    /// Sample freely, for an answer unlike the last.
    pub vary: bool,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub answer: String,
    /// Whether the last call of the turn was refused.
    pub declined: bool,
}

impl Agent {
    pub fn instructions_for(folder: &Path) -> String {
        let text =
            format!(include_str!("prompts/instructions.md"), os = std::env::consts::OS, folder = folder.display());
        text.trim_end().to_owned()
    }

    /// Makes it a reader with no tools. `prompt` has its instructions, a question and an answer, with `---` between.
    pub fn only_reads(&mut self, prompt: &str) {
        let mut parts = prompt.trim_end().split("\n---\n");
        (self.offered, self.instructions) = (Offered::default().into(), parts.next().unwrap_or_default().into());
        self.example =
            parts.next().map(Message::user).into_iter().chain(parts.next().map(Message::assistant)).collect();
    }

    /// Dropping the future interrupts the turn and leaves the session usable.
    pub async fn turn(&self, session: &mut Session, request: Entry, frontend: Arc<dyn Frontend>) -> Result<Outcome> {
        let typed = request.typed.clone().unwrap_or_default();
        session.begin_turn(request);
        let (tokens, turn) = (self.limits.output_tokens.min(self.room() / 2), session.name_turn());
        let mut scope = Scope { request: typed, said: session.said(), tainted: true, tokens, turn, frontend };
        let mut tools = self.offered().tools.as_slice();
        let mut outcome = Outcome::default();
        let mut total = Usage::default();
        let mut results: Vec<(ToolCall, String)> = Vec::new();
        let (mut nudged, mut worked) = (false, false);

        for round in 1.. {
            self.workers.take_reports().into_iter().for_each(|reports| session.push(reports));
            let (reply, usage) = self.reply(session, tools, &scope).await?;
            total += usage;
            if reply.calls.is_empty() || tools.is_empty() {
                if !tools.is_empty() && stall::stalled(&reply.text, worked) {
                    let cause =
                        if worked || results.is_empty() { "the model made no call" } else { "no call went through" };
                    scope.frontend.show(Event::notice(format!("{cause}, so nothing ran")))?;
                    if !outcome.declined && !std::mem::replace(&mut nudged, true) {
                        session.push(Message::user(include_str!("prompts/nudge.md").trim_end()));
                        continue;
                    }
                }
                let unverified = session.unprinted(&reply.text).join(", ");
                if !unverified.is_empty() {
                    scope
                        .frontend
                        .show(Event::Text { text: format!("\n\n(Unverified: no code printed {unverified}.)") })?;
                }
                outcome.answer = reply.text;
                break;
            }

            let mut looping = false;
            scope.tainted = session.is_tainted();
            for call in reply.calls {
                let same = |(earlier, _): &&(ToolCall, String)| earlier.name == call.name && earlier.args == call.args;
                looping |= results.last().filter(same).is_some();
                let mut images = Vec::new();
                let result = match results.last().filter(same) {
                    // With nothing in between, it would do its work twice or put the same question again.
                    Some((_, earlier)) => earlier.clone(),
                    None => {
                        let (Output { text: result, images: shown, .. }, error) = self.call(&call, &scope).await?;
                        images = shown;
                        outcome.declined = error == Some(ErrorKind::Declined);
                        worked |= error.is_none();
                        result
                    }
                };
                looping |= results.iter().filter(same).filter(|(_, earlier)| *earlier == result).count() >= 2;
                session.push(Message { images, ..Message::result(&call, &result) });
                results.push((call, result));
            }
            if looping || round >= self.limits.rounds {
                let cause = if looping {
                    "the model kept making the same call".into()
                } else {
                    format!("{round} rounds of calls is the limit")
                };
                scope.frontend.show(Event::notice(format!("{cause}; asking for an answer from what is known")))?;
                session.push(Message::user(include_str!("prompts/conclude.md").trim_end()));
                tools = &[];
            }
        }
        if let Some(error) = session.take_trouble() {
            scope.frontend.show(Event::notice(format!("the answer was not saved: {error:#}")))?;
        }
        let context_used = self.overhead() + session.tokens();
        scope.frontend.show(Event::Done { usage: total, context_used, context: self.model.info().context })?;
        Ok(outcome)
    }

    /// A failed call is a result for the model to act on. Only the user's leaving ends the turn.
    async fn call(&self, call: &ToolCall, scope: &Scope) -> Result<(Output, Option<ErrorKind>)> {
        let (output, error) = match self.dispatcher.call(&call.name, &call.args, scope).await {
            Ok(output) => (output, None),
            Err(error) if matches!(error.kind, ErrorKind::Interrupted | ErrorKind::OutputClosed) => return Err(error),
            Err(error) => (Output { status: 1, ..format!("error: {error:#}").into() }, Some(error.kind)),
        };
        scope.frontend.show(Event::ToolFinished {
            name: call.name.clone(),
            ok: output.status == 0,
            output: output.text.clone(),
        })?;
        Ok((output, error))
    }
}
