//! From words to one checked command, for `ods do`, `ods fix` and Ctrl+G.

mod briefing;
mod check;
mod examples;
mod extract;
mod failure;
mod mentions;
mod peek;
mod prompt;
mod rehearsal;
mod vet;

use std::path::PathBuf;
use std::sync::Arc;

pub use briefing::briefing;
pub use failure::Failure;
pub use mentions::{Mentions, quoted};
pub use rehearsal::Rehearsed;
use serde::{Deserialize, Serialize};
pub use vet::Vetted;

use crate::contract::{Error, Event, Frontend, Message, Model, Request, Result, Stop};
use crate::host::changes::real_path;
use crate::host::platform::{UserShell, Userland};
use crate::host::sandbox::Sandbox;
use crate::host::store::Example;
use crate::host::syntax::Script;

/// Replies asked for before giving up.
const ATTEMPTS: usize = 3;
/// How like the task an example must be for a weak model's reply to begin with it: at first, and after a failure.
const SURE: [f32; 2] = [0.68, 0.4];
const REPLY_TOKENS: usize = 200;
/// How often a command that fails in rehearsal goes back to the model.
const REPAIRS: usize = 2;

/// Where a command has to work.
#[derive(Clone)]
pub struct Place {
    pub shell: UserShell,
    pub userland: Userland,
    pub folder: PathBuf,
    pub sandbox: Arc<Sandbox>,
    pub aids: Aids,
}

impl Place {
    /// A file of this folder whose content the model may be shown unasked.
    pub(super) fn readable(&self, name: &str) -> Option<PathBuf> {
        let path = real_path(&self.folder.join(name));
        (self.aids.peek && path.starts_with(real_path(&self.folder)) && !self.sandbox.credentials().holds(&path))
            .then_some(path)
    }

    pub(super) fn entries(&self) -> Vec<String> {
        if self.aids.files { mentions::entries(&self.folder) } else { Vec::new() }
    }

    pub(super) fn mentions(&self, text: &str) -> Mentions {
        Mentions::of(text, &self.entries(), |name| prompt::peek(self, name))
    }

    /// Whether a weak model's reply to `task` would begin with an example.
    pub(super) fn has_example_for(&self, task: &str) -> bool {
        let best = examples::like(&self.mentions(task), self, 1).pop();
        best.is_some_and(|best| self.aids.examples && best.is_whole && best.likeness >= SURE[0])
    }
}

/// The `[suggest]` settings: what is done to help the model.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Aids {
    pub examples: bool,
    pub files: bool,
    pub peek: bool,
    pub repair: bool,
    pub steps: bool,
}

impl Default for Aids {
    fn default() -> Self {
        Self { examples: true, files: true, peek: true, repair: true, steps: true }
    }
}

fn no_command(why: &str) -> Error {
    Error::new(format!("the model found no valid command: {why}"))
        .hint("reword the task, or choose a stronger model with -m")
}

/// A short conversation about one command.
pub struct Suggester {
    model: Arc<dyn Model>,
    place: Place,
    task: String,
    messages: Vec<Message>,
    /// Commands known not to work.
    failed: Vec<String>,
    draft: Option<examples::Worked>,
    only_asks: bool,
}

impl Suggester {
    /// `input` is what was piped in, if anything.
    pub fn for_task(model: Arc<dyn Model>, mut place: Place, input: &str, task: &str, learned: &[Example]) -> Self {
        // Nobody asked for a file's content to leave the machine.
        place.aids.peek &= !model.info().hosted;
        let lead = if input.is_empty() { String::new() } else { format!("<input>\n{input}\n</input>\n") };
        let prompt::Prompt { messages, draft, only_asks } = prompt::build(&place, &lead, task, learned);
        Self { model, place, task: lead + task, messages, failed: Vec::new(), draft, only_asks }
    }

    pub fn for_failure(model: Arc<dyn Model>, place: Place, failure: &Failure) -> Self {
        let task = failure.describe(&place);
        let place = Place { aids: Aids { examples: false, ..place.aids }, ..place };
        Self { failed: vec![failure.command.trim().to_owned()], ..Self::for_task(model, place, "", &task, &[]) }
    }

    /// Asks for a change to `command` in the next suggestion.
    pub fn revise(&mut self, command: &str, wish: &str) {
        (self.draft, self.only_asks) = (None, false);
        self.follow_up(command, wish);
    }

    fn follow_up(&mut self, command: &str, wish: &str) {
        self.task += wish;
        self.messages.extend([Message::assistant(prompt::fenced(&self.place, command)), Message::user(wish)]);
    }

    /// Asks for another command in the next suggestion.
    pub fn reject(&mut self, command: &str, errors: &str) {
        self.failed.push(command.to_owned());
        self.follow_up(command, &format!("That failed:\n{}\nGive a corrected command.", errors.trim_end()));
    }

    /// How often a command that failed may go back to the model.
    pub fn repairs(&self) -> usize {
        if self.place.aids.repair { REPAIRS } else { 0 }
    }

    pub async fn suggest(&mut self, frontend: &dyn Frontend) -> Result<String> {
        self.checked(frontend).await?
    }

    /// The inner error is the model's failure to find a command, and the outer one any other.
    async fn checked(&mut self, frontend: &dyn Frontend) -> Result<Result<String>> {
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
                    None => return Ok(Ok(command)),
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
        Ok(Err(no_command(&problem)))
    }

    /// Hangs up as soon as the command is complete, which stops the generation. A reply that was cut off is empty,
    /// because half a command can be a different, valid one.
    async fn reply(&mut self, attempt: usize, frontend: &dyn Frontend) -> Result<String> {
        let (info, mut messages) = (self.model.info(), self.messages.clone());
        // A weak model spoils a good example more often than it improves one, and it
        // runs on after its command. A stronger one is left to write as it sees fit.
        let is_led = info.is_led();
        let sure = SURE[usize::from(attempt > 0 || !self.failed.is_empty())];
        let opening =
            self.draft.take_if(|draft| is_led && draft.likeness >= sure).map(|draft| draft.command).unwrap_or_default();
        if !opening.is_empty() && attempt == 0 && self.failed.is_empty() {
            // The lesser examples would only take time to read.
            messages.drain(prompt::FIXED..messages.len() - 3);
        }
        messages.extend(info.prefill.then(|| Message::assistant(prompt::fence(&self.place) + &opening)));
        let first_line = |reply: &str| {
            let line = format!("{opening}{}", reply.split_once('\n')?.0);
            let goes_on = line.trim().is_empty()
                || line.contains(['#', '`'])
                || line.contains("<<")
                || line.ends_with('\\')
                || line.starts_with("cd ")
                || line.starts_with("mkdir ") && opening.is_empty();
            (is_led && !goes_on && Script::parse(&line).well_formed).then_some(line)
        };
        let temperature = Some(0.3 * attempt as f32);
        let max_tokens = (REPLY_TOKENS << attempt).min(info.context / 4);
        let request = Request { messages, max_tokens, temperature, copies: true, ..Request::default() };
        let enough = |reply: &str| first_line(reply).is_some() || extract::is_complete(&format!("{opening}{reply}"));
        Ok(match self.model.complete(request, frontend, enough).await? {
            (_, Stop::Length) => String::new(),
            (reply, _) => {
                first_line(&reply).map_or(format!("{opening}{reply}"), |line| prompt::fenced(&self.place, &line))
            }
        })
    }
}
