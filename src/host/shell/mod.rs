//! The agent's shell. The state persists, not the process: each command gets a fresh bash that loads the folder,
//! variables, functions and options that the last one left.

mod state;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use state::State;

use super::job::{Digested, Ending, Group, Job};
use super::process;
use super::sandbox::{self, Attempt, Sandbox, Trial};
use crate::contract::{Action, Context, Effect, Need, Output, Result, Scope};

pub struct Shell {
    state: Mutex<State>,
    /// The state as the last approved command left it.
    approved: Mutex<State>,
    background: Mutex<Vec<Group>>,
    pub sandbox: Arc<Sandbox>,
    timeout: Duration,
}

impl Shell {
    pub fn new(folder: PathBuf, timeout: Duration, sandbox: Arc<Sandbox>) -> Self {
        let state = State::default().in_folder(folder);
        Self {
            approved: Mutex::new(state.clone()),
            state: Mutex::new(state),
            background: Mutex::default(),
            sandbox,
            timeout,
        }
    }

    /// A shell that starts in this one's state.
    pub fn sibling(&self) -> Self {
        let copy = |state: &Mutex<State>| Mutex::new(state.lock().unwrap().clone());
        Self {
            state: copy(&self.state),
            approved: copy(&self.approved),
            background: Mutex::default(),
            sandbox: self.sandbox.clone(),
            timeout: self.timeout,
        }
    }

    /// The working folder, or its nearest parent if it was removed.
    pub fn folder(&self) -> PathBuf {
        let state = self.state.lock().unwrap();
        state.folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("/")).to_owned()
    }

    /// A path as a command in this shell would see it.
    pub fn resolve(&self, path: &str) -> PathBuf {
        let path = Path::new(path);
        let full = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.folder().join(path),
        };
        full.components().collect()
    }

    /// Tries the command confined. If that was enough, the action only delivers the result; otherwise it runs the
    /// command for real.
    pub async fn prepare(self: &Arc<Self>, text: &str, timeout: Option<Duration>, scope: &Scope) -> Result<Action> {
        let (timeout, folder, scratch) = (timeout.unwrap_or(self.timeout), self.folder(), self.scratch()?);
        let attempt = Attempt { text, folder: &folder, timeout, frontend: &*scope.frontend };
        let (mut sink, shell) = (Digested::new(&scope.request), self.clone());
        let state = self.state.lock().unwrap().clone();
        match self
            .sandbox
            .rehearse(&attempt, bash()?.as_os_str(), |bash| state.fill(bash, text, scratch.path()), &mut sink)
            .await?
        {
            Trial::Ran(ran) => {
                let hidden =
                    ran.hidden.iter().map(|path| format!("[skipped {}, which holds credentials]", path.display()));
                let output = describe(&sink, ran.ending, hidden, timeout, scope.tokens);
                let state = State::saved(scratch.path(), ran.ending).map(|state| state.moved(ran.moved.as_ref()));
                Ok(Action::new(ran.changes.map(Effect::Change).into_iter().collect(), async move {
                    state.into_iter().for_each(|state| *shell.state.lock().unwrap() = state);
                    Ok(output)
                }))
            }
            Trial::Needs(need) => {
                let effect = sandbox::unconfined(text, need.clone(), self.unapproved_state(&state)?);
                let (text, scope) = (text.to_owned(), scope.clone());
                Ok(Action::new(vec![effect], async move { shell.run(&text, &need, timeout, &scope).await }))
            }
        }
    }

    /// Runs a command unconfined, as the work of an approved action.
    async fn run(&self, text: &str, need: &Need, timeout: Duration, scope: &Scope) -> Result<Output> {
        let (folder, scratch, mut sink) = (self.folder(), self.scratch()?, Digested::new(&scope.request));
        let mut command = sandbox::released(bash()?.as_os_str(), text, need)?;
        self.state.lock().unwrap().fill(&mut command, text, scratch.path())?;
        command.env("TMPDIR", self.sandbox.temp()?).env("PWD", &folder).current_dir(folder);
        let job = Job::start(command, &mut sink).context("cannot start bash")?;
        let finished = job.finish(timeout, &mut sink, &*scope.frontend).await?;
        let left = finished
            .background
            .iter()
            .map(|group| format!("[still running in the background; stop it with: kill -- -{}]", group.id()));
        let output = describe(&sink, finished.ending, left, timeout, scope.tokens);
        if let Some(state) = State::saved(scratch.path(), finished.ending) {
            *self.approved.lock().unwrap() = state.clone();
            *self.state.lock().unwrap() = state;
        }
        let mut background = self.background.lock().unwrap();
        background.retain(Group::is_alive);
        background.extend(finished.background);
        Ok(output)
    }

    /// Whether every command that changed the state was approved, or the user's own.
    pub fn is_all_approved(&self) -> bool {
        let state = self.state.lock().unwrap().clone();
        self.unapproved_state(&state).is_ok_and(|changes| changes.is_empty())
    }

    pub fn approve_state(&self) {
        let state = self.state.lock().unwrap().clone();
        *self.approved.lock().unwrap() = state;
    }

    /// A confined command could define a function named `curl`, so an unconfined one is shown with what it inherits.
    fn unapproved_state(&self, state: &State) -> Result<String> {
        let mut approved = self.approved.lock().unwrap();
        if approved.is_fresh() && !state.is_fresh() {
            let (scratch, mut command) = (self.scratch()?, process::command(bash()?));
            approved.fill(&mut command, ":", scratch.path())?;
            command.output().context("cannot start bash")?;
            if let Some(first) = State::saved(scratch.path(), Ending::Status(0)) {
                *approved = first.in_folder(approved.folder.clone());
            }
        }
        Ok(state.since(&approved))
    }

    fn scratch(&self) -> Result<tempfile::TempDir> {
        tempfile::Builder::new()
            .prefix(".shell-")
            .tempdir_in(self.sandbox.temp()?)
            .context("cannot write to the temporary folder")
    }
}

fn bash() -> Result<PathBuf> {
    which::which("bash").context("cannot find bash").map_err(|error| error.hint("install bash"))
}

/// The result as the model reads it.
fn describe(
    sink: &Digested,
    ending: Ending,
    notes: impl Iterator<Item = String>,
    timeout: Duration,
    tokens: usize,
) -> Output {
    let mut lines = vec![sink.render(tokens.saturating_sub(80)).trim_end().to_owned()];
    let status = match ending {
        Ending::Status(0) => 0,
        Ending::Status(status) => {
            lines.push(format!("[exit status {status}]"));
            status
        }
        Ending::TimedOut => {
            lines.push(format!(
                "[stopped after {} s; pass a longer timeout, or end the command with &]",
                timeout.as_secs()
            ));
            124
        }
    };
    lines.extend(notes.take(3));
    lines.retain(|line| !line.is_empty());
    Output { text: lines.join("\n"), status, ..Output::default() }
}
