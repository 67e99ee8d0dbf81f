//! Tries suggestions in rehearsal, for callers that show no preview.

use std::time::Duration;

use super::{Rehearsed, Suggester, no_command};
use crate::contract::{Error, Frontend, Result};
use crate::host::job::Held;

/// A mistake shows at once.
const GLANCE: Duration = Duration::from_millis(300);

pub enum Vetted {
    Sound(String),
    /// Every command met an objection. This is the first.
    Faulted(Rehearsed),
    /// No reply held a command that could be tried.
    Nothing(Error),
}

impl Suggester {
    /// A command to print. It should not fail, and must not change files in answer to a question.
    pub async fn printable(&mut self, frontend: &dyn Frontend) -> Result<String> {
        let only_asks = self.only_asks;
        let meddles = |rehearsed: &Rehearsed| only_asks && rehearsed.changes().is_some();
        // The rehearsal's shell lacks the user's aliases and functions.
        let is_real = |errors: &String| !errors.contains("not found") && !errors.contains("Unknown command");
        let objection = |rehearsed: &Rehearsed| match meddles(rehearsed) {
            true => Some("It changes files, and I only asked to see something.".into()),
            false => rehearsed.failure().filter(is_real),
        };
        match self.vetted(frontend, objection).await? {
            Vetted::Sound(command) => Ok(command),
            Vetted::Faulted(first) if meddles(&first) => {
                Err(no_command(&format!("`{}` changes files, and you only asked to see something", first.command)))
            }
            Vetted::Faulted(first) => Ok(first.command),
            Vetted::Nothing(error) => Err(error),
        }
    }

    /// Each `objection` goes back to the model, as often as repairs are allowed.
    pub async fn vetted(
        &mut self,
        frontend: &dyn Frontend,
        objection: impl Fn(&Rehearsed) -> Option<String>,
    ) -> Result<Vetted> {
        let (mut first, mut repairs) = (None, self.repairs());
        loop {
            let command = match self.checked(frontend).await? {
                Ok(command) if self.place.aids.repair => command,
                Ok(command) => return Ok(Vetted::Sound(command)),
                Err(error) => return Ok(first.map_or(Vetted::Nothing(error), Vetted::Faulted)),
            };
            let rehearsed = Rehearsed::of(self.place.clone(), command.clone(), GLANCE, Held::default()).await;
            let Some((why, rehearsed)) = rehearsed.ok().and_then(|rehearsed| Some((objection(&rehearsed)?, rehearsed)))
            else {
                return Ok(Vetted::Sound(command));
            };
            let faulted = first.take().unwrap_or(rehearsed);
            if repairs == 0 {
                return Ok(Vetted::Faulted(faulted));
            }
            self.reject(&command, &why);
            (first, repairs) = (Some(faulted), repairs - 1);
        }
    }
}
