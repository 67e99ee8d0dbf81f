//! The agent's shell. The state persists, not the process: each command gets a fresh bash that loads the folder,
//! variables, functions and options that the last one left.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use super::job::{self, Ending, Finished, Group};
use super::process;
use crate::contract::{Context, Output, Result, Scope};

/// One line, so that bash numbers the command's own lines from 1. The state is loaded outside any function, where
/// `declare` makes globals.
const SCRIPT: &str = r#". "$1/enter" "$1"; set --; . "$__ods_folder/before" 2>/dev/null; eval "$__ods_command"; { __ods_save; } 2>/dev/null"#;

/// Nobody is there to quit a pager or an editor.
const UNATTENDED: [(&str, &str); 7] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("TERM", "dumb"),
];

#[derive(Clone)]
struct State {
    folder: PathBuf,
    /// Bash that restores everything else; empty before the first command.
    script: Vec<u8>,
}

pub struct Shell {
    state: Mutex<State>,
    background: Mutex<Vec<Group>>,
    timeout: Duration,
}

impl Shell {
    pub fn new(folder: PathBuf, timeout: Duration) -> Self {
        Self { state: Mutex::new(State { folder, script: Vec::new() }), background: Mutex::default(), timeout }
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

    pub async fn run(&self, command: &str, timeout: Option<Duration>, scope: &Scope) -> Result<Output> {
        let scratch = process::private_folder()?;
        let timeout = timeout.unwrap_or(self.timeout);
        let finished = job::capture(self.bash(command, scratch.path())?, timeout, scope).await?;
        let output = describe(&finished, timeout, scope.tokens);
        if let (Ending::Status(_), Some(state)) = (finished.ending, saved_state(scratch.path())) {
            *self.state.lock().unwrap() = state;
        }
        let mut background = self.background.lock().unwrap();
        background.retain(Group::is_alive);
        background.extend(finished.background);
        Ok(output)
    }

    fn bash(&self, command: &str, scratch: &Path) -> Result<Command> {
        let folder = self.folder();
        let script = self.state.lock().unwrap().script.clone();
        [("enter", include_bytes!("enter.bash").as_slice()), ("command", command.as_bytes()), ("before", &script)]
            .iter()
            .try_for_each(|(name, content)| fs::write(scratch.join(name), content))
            .context("cannot write to the temporary folder")?;
        let program = which::which("bash").context("cannot find bash").map_err(|error| error.hint("install bash"))?;
        let mut bash = process::command(program);
        if script.is_empty() {
            bash.envs(UNATTENDED).env_remove("BASH_ENV");
        } else {
            bash.env_clear();
        }
        bash.args(["--norc", "-c", SCRIPT, "bash"]).arg(scratch).env("PWD", &folder).current_dir(folder);
        Ok(bash)
    }
}

/// `None` if the shell never got to save it, as after `exec` or a kill.
fn saved_state(scratch: &Path) -> Option<State> {
    let saved = fs::read(scratch.join("after")).ok()?;
    let (folder, script) = bstr::ByteSlice::split_once_str(saved.strip_suffix(b"\0")?, "\0")?;
    Some(State { folder: OsStr::from_bytes(folder).into(), script: script.to_vec() })
}

/// The result as the model reads it.
fn describe(finished: &Finished, timeout: Duration, tokens: usize) -> Output {
    let mut lines = vec![finished.output.render(tokens.saturating_sub(50)).text.trim_end().to_owned()];
    let status = match finished.ending {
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
    if let Some(group) = &finished.background {
        lines.push(format!("[still running in the background; stop it with: kill -- -{}]", group.id()));
    }
    lines.retain(|line| !line.is_empty());
    Output { text: if lines.is_empty() { "[done, no output]".into() } else { lines.join("\n") }, status }
}
