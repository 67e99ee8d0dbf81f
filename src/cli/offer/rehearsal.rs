//! A suggested command's rehearsal as the user meets it: under way while they choose, and delivered once they accept.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::app::App;
use crate::contract::{Action, Context, Need, Output, Result};
use crate::host::job::{Buffer, Ending, Held};
use crate::host::platform::UserShell;
use crate::host::{blocking, privacy, sandbox};
use crate::ui::text::clip;
use crate::workflows::suggest::Rehearsed;

/// An accepted command that is still running after this shows its output as it comes, as `tail -f` must.
const LIVE_AFTER: Duration = Duration::from_secs(1);

pub struct Rehearsal {
    running: BoxFuture<'static, Result<Rehearsed>>,
    result: Option<Rehearsed>,
    output: Arc<Buffer>,
}

impl Rehearsal {
    pub fn start(app: &App, command: &str, timeout: Duration) -> Self {
        let sink = Held::default();
        let output = sink.buffer.clone();
        let running = Box::pin(Rehearsed::of(app.place(UserShell::detect()), command.into(), timeout, sink));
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
