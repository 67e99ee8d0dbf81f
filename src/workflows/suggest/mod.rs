//! From words to one checked command, for `ods do`, `ods fix` and Ctrl+G.

mod check;
mod examples;
mod extract;
mod failure;
mod mentions;
mod peek;
mod prompt;

use std::path::PathBuf;
use std::sync::Arc;

pub use failure::Failure;
use serde::{Deserialize, Serialize};

use crate::contract::{Error, Event, Frontend, Message, Model, Request, Result, Stop};
use crate::host::credentials::Credentials;
use crate::host::platform::{UserShell, Userland};
use crate::host::store::Example;

/// Replies asked for before giving up.
const ATTEMPTS: usize = 3;
const REPLY_TOKENS: usize = 400;

/// Where a command has to work.
pub struct Place {
    pub shell: UserShell,
    pub userland: Userland,
    pub folder: PathBuf,
    pub credentials: Credentials,
    pub aids: Aids,
}

/// The `[suggest]` settings: what is done to help the model.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Aids {
    pub examples: bool,
    pub files: bool,
    pub peek: bool,
    pub repair: bool,
}

impl Default for Aids {
    fn default() -> Self {
        Self { examples: true, files: true, peek: true, repair: true }
    }
}

/// A short conversation about one command.
pub struct Suggester {
    model: Arc<dyn Model>,
    place: Place,
    task: String,
    messages: Vec<Message>,
    /// Commands known not to work.
    failed: Vec<String>,
}

impl Suggester {
    /// `input` is what was piped in, if anything.
    pub fn for_task(model: Arc<dyn Model>, mut place: Place, input: &str, task: &str, learned: &[Example]) -> Self {
        // Nobody asked for a file's content to leave the machine.
        place.aids.peek &= !model.info().hosted;
        let lead = if input.is_empty() { String::new() } else { format!("<input>\n{input}\n</input>\n") };
        let messages = prompt::messages(&place, &lead, task, learned);
        Self { model, place, task: lead + task, messages, failed: Vec::new() }
    }

    pub fn for_failure(model: Arc<dyn Model>, place: Place, failure: &Failure) -> Self {
        let task = failure.describe(&place);
        let place = Place { aids: Aids { examples: false, ..place.aids }, ..place };
        Self { failed: vec![failure.command.trim().to_owned()], ..Self::for_task(model, place, "", &task, &[]) }
    }

    /// Asks for a change to `command` in the next suggestion.
    pub fn revise(&mut self, command: &str, wish: &str) {
        self.task += wish;
        self.messages.extend([Message::assistant(prompt::fenced(&self.place, command)), Message::user(wish)]);
    }

    /// Asks for another command in the next suggestion.
    pub fn reject(&mut self, command: &str, errors: &str) {
        self.failed.push(command.to_owned());
        self.revise(command, &format!("That failed:\n{}\nGive a corrected command.", errors.trim_end()));
    }

    pub async fn suggest(&mut self, frontend: &dyn Frontend) -> Result<String> {
        let mut problem = String::new();
        for attempt in 0..ATTEMPTS {
            frontend.show(Event::waiting(&self.model.info().name))?;
            let reply = self.reply(attempt, frontend).await?;
            let mut rejected = None;
            for command in extract::candidates(&reply) {
                let known = self.failed.contains(&command).then(|| "that is the command that failed".to_owned());
                match known
                    .map_or_else(|| check::problem(&command, &self.task, &self.place), |known| Ok(Some(known)))?
                {
                    None => return Ok(command),
                    Some(problem) => rejected = rejected.or(Some((command, problem))),
                }
            }
            match rejected {
                Some((command, why)) => {
                    let correction = Message::user(format!("That will not work: {why}. Give another command."));
                    self.messages.extend([Message::assistant(prompt::fenced(&self.place, &command)), correction]);
                    problem = format!("its last try was `{command}`, but {why}");
                }
                None if problem.is_empty() => problem = "it did not reply with a command".into(),
                None => {}
            }
        }
        Err(Error::new(format!("the model found no valid command: {problem}"))
            .hint("reword the task, or choose a stronger model with -m"))
    }

    /// Hangs up as soon as the command is complete, which stops the generation. A reply that was cut off is empty,
    /// because half a command can be a different, valid one.
    async fn reply(&self, attempt: usize, frontend: &dyn Frontend) -> Result<String> {
        let prefill = self.model.info().prefill;
        let mut messages = self.messages.clone();
        messages.extend(prefill.then(|| Message::assistant(prompt::fence(&self.place))));
        let temperature = Some(0.3 * attempt as f32);
        let max_tokens = (REPLY_TOKENS << attempt).min(self.model.info().context / 4);
        let request = Request { messages, max_tokens, temperature, ..Request::default() };
        let (reply, stop) = self.model.complete(request, frontend, extract::is_complete).await?;
        Ok(if stop == Stop::Length { String::new() } else { reply })
    }
}
