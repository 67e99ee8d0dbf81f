//! A suggested command's confined run, with its output held back.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::Place;
use crate::contract::{Changes, Effect, Need, Result, Silent};
use crate::host::job::Sink;
use crate::host::job::{Buffer, Ending, Held};
use crate::host::sandbox::{self, Attempt, Trial};

pub struct Rehearsed {
    pub effects: Vec<Effect>,
    pub command: String,
    /// Or why it has yet to run.
    pub ending: Result<Ending, Need>,
    pub errors: String,
    pub output: Arc<Buffer>,
}

impl Rehearsed {
    pub async fn of(place: Place, command: String, timeout: Duration, mut sink: Held) -> Result<Self> {
        let Place { shell, sandbox, folder, .. } = &place;
        let attempt = Attempt { text: &command, folder, timeout, frontend: &Silent };
        let fill = |child: &mut Command| {
            child.args(shell.quiet_start()).args(["-c", &command]);
            Ok(())
        };
        let mut trial = sandbox.rehearse(&attempt, shell.program.as_os_str(), fill, &mut sink).await?;
        // The private folder goes when `ods` does, so a file left there, as by `mktemp`, has to be made for real.
        if matches!(trial, Trial::Ran(_)) && sink.buffer.text(0).contains(&*sandbox.temp()?.to_string_lossy()) {
            trial = Trial::Needs(Need::Outside(std::env::temp_dir()));
        }
        let (effects, ending) = match trial {
            Trial::Ran(ran) => (ran.changes.map(Effect::Change).into_iter().collect(), Ok(ran.ending)),
            Trial::Needs(need) => (vec![sandbox::unconfined(&command, need.clone(), String::new())], Err(need)),
        };
        Ok(Self { effects, command, ending, errors: sink.errors(), output: sink.buffer })
    }

    pub fn changes(&self) -> Option<&Changes> {
        self.effects.iter().find_map(|effect| if let Effect::Change(changes) = effect { Some(changes) } else { None })
    }

    /// Its complaint, if it did nothing but complain. A `grep` that finds nothing has not failed.
    pub fn failure(&self) -> Option<String> {
        // A pipeline ends well even if its first program did not.
        let is_pipeline = self.command.contains('|') && self.effects.is_empty() && self.ending.is_ok();
        let failed = (matches!(self.ending, Ok(Ending::Status(1..))) || is_pipeline)
            && !self.errors.trim().is_empty()
            && self.output.text(0).is_empty();
        failed.then(|| self.errors.clone())
    }
}
