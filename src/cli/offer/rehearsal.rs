//! A suggested command's confined run in the user's own shell, with its output held back until it is accepted.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::app::App;
use crate::contract::{Action, Context, Effect, Need, Output, Result, Silent};
use crate::host::job::{Buffer, Ending, Held, Sink};
use crate::host::platform::UserShell;
use crate::host::sandbox::{self, Attempt, Trial};
use crate::host::{blocking, privacy};
use crate::ui::text::clip;

/// An accepted command that is still running after this shows its output as it comes, as `tail -f` must.
const LIVE_AFTER: Duration = Duration::from_secs(1);

pub struct Rehearsal {
    running: BoxFuture<'static, Result<Rehearsed>>,
    result: Option<Rehearsed>,
    output: Arc<Buffer>,
}

pub struct Rehearsed {
    pub effects: Vec<Effect>,
    command: String,
    /// Or why it has yet to run.
    ending: Result<Ending, Need>,
    errors: String,
    output: Arc<Buffer>,
}

impl Rehearsal {
    pub fn start(app: &App, command: &str, timeout: Duration) -> Self {
        let (sandbox, folder, command, mut sink) =
            (app.shell.sandbox.clone(), app.folder.clone(), command.to_owned(), Held::default());
        let output = sink.buffer.clone();
        let running = Box::pin(async move {
            let attempt = Attempt { text: &command, folder: &folder, timeout, frontend: &Silent };
            let shell = UserShell::detect();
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
            Ok(Rehearsed { effects, command, ending, errors: sink.errors(), output: sink.buffer })
        });
        Self { running, result: None, output }
    }

    pub fn result(&self) -> Option<&Rehearsed> {
        self.result.as_ref()
    }

    /// Dropping this future loses nothing.
    pub async fn wait(&mut self) -> Result<()> {
        if self.result.is_none() {
            self.result = Some((&mut self.running).await?);
        }
        Ok(())
    }

    pub async fn finish(mut self, accepted: bool) -> Result<Rehearsed> {
        if let Some(result) = self.result {
            return Ok(result);
        }
        match tokio::time::timeout(LIVE_AFTER, &mut self.running).await {
            Ok(ended) => return ended,
            Err(_) if accepted => self.output.release(std::io::stdout(), std::io::stderr())?,
            Err(_) => {}
        }
        self.running.await
    }
}

impl Rehearsed {
    /// Its complaint, if it did nothing but complain. A `grep` that finds nothing has not failed.
    pub fn failure(&self) -> Option<String> {
        // A pipeline ends well even if its first program did not.
        let is_pipeline = self.command.contains('|') && self.effects.is_empty() && self.ending.is_ok();
        let failed = (matches!(self.ending, Ok(Ending::Status(1..))) || is_pipeline)
            && !self.errors.trim().is_empty()
            && self.output.text(0).is_empty();
        failed.then(|| self.errors.clone())
    }

    /// Indented lines on what the effects do not say.
    pub fn remarks(&self) -> String {
        match self.ending {
            Ok(Ending::TimedOut) => "  It had not finished when the rehearsal was stopped.\n".into(),
            Ok(Ending::Status(status @ 1..)) if !self.errors.trim().is_empty() => {
                format!("  It ends with status {status}: {}\n", clip(self.errors.trim(), 200))
            }
            Ok(_) if self.effects.is_empty() => "  no changes\n".into(),
            _ => String::new(),
        }
    }

    /// For a command that the user's shell is about to run.
    pub fn record(&self) -> Result<()> {
        self.ending.as_ref().err().map_or(Ok(()), |need| privacy::record_command(&self.command, *need == Need::Network))
    }

    /// Delivers the held output, or runs the command on the user's terminal.
    pub fn action(&mut self) -> Action {
        let (command, ending, output) = (self.command.clone(), self.ending.clone(), self.output.clone());
        let work = blocking(move || {
            let status = match ending {
                Ok(ending) => {
                    output.release(std::io::stdout(), std::io::stderr())?;
                    if let Ending::Status(status) = ending { status } else { 124 }
                }
                Err(need) => {
                    let mut child = sandbox::released(UserShell::detect().program.as_os_str(), &command, &need)?;
                    let ended = child
                        .args(["-c", &command])
                        .stdin(Stdio::inherit())
                        .status()
                        .context("cannot start your shell")?;
                    crate::host::process::status_code(ended)
                }
            };
            Ok(Output { status, ..Output::default() })
        });
        Action::new(std::mem::take(&mut self.effects), work)
    }
}
