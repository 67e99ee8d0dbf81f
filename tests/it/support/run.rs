//! Running a program with no terminal, and asserting on how it ended.

use std::ffi::OsStr;
use std::fmt;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{PATIENCE, Terminal, holds_within};

/// A program about to start. Finish with `run`, `spawn` or `terminal`.
#[must_use]
pub struct Run {
    pub(super) command: Command,
    pub(super) patience: Duration,
    pub(super) size: (u16, u16),
    pub(super) answers_queries: bool,
    stdin: Option<Vec<u8>>,
}

impl Run {
    pub(super) fn new(command: Command) -> Self {
        Self { command, patience: PATIENCE, size: (24, 100), answers_queries: true, stdin: None }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(&folder).env("PWD", folder.as_ref());
        self
    }

    /// Input for `run` to pipe in. Without it, stdin is `/dev/null`.
    pub fn stdin(self, input: impl AsRef<[u8]>) -> Self {
        Self { stdin: Some(input.as_ref().into()), ..self }
    }

    /// How long each wait may take before the test fails.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// The size of the `terminal`.
    pub fn size(self, rows: u16, columns: u16) -> Self {
        Self { size: (rows, columns), ..self }
    }

    /// Makes the `terminal` one that never reports its cursor position.
    pub fn mute_terminal(self) -> Self {
        Self { answers_queries: false, ..self }
    }

    /// Runs to the end.
    #[track_caller]
    pub fn run(mut self) -> Outcome {
        let Some(input) = self.stdin.take() else { return self.start(Stdio::null()).wait() };
        let mut running = self.spawn();
        let mut stdin = running.stdin.take().unwrap();
        thread::spawn(move || stdin.write_all(&input));
        running.wait()
    }

    /// Starts it with stdin an open pipe.
    pub fn spawn(self) -> Running {
        self.start(Stdio::piped())
    }

    /// Starts it on a terminal of its own.
    pub fn terminal(self) -> Terminal {
        Terminal::start(self)
    }

    fn start(mut self, stdin: Stdio) -> Running {
        let mut process = Process::start(self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()));
        Running {
            stdin: process.0.stdin.take(),
            stdout: Capture::of(process.0.stdout.take().unwrap()),
            stderr: Capture::of(process.0.stderr.take().unwrap()),
            process,
            patience: self.patience,
        }
    }
}

/// A child that does not outlive its test.
pub(super) struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program())))
    }

    /// As a shell reports it: 128 plus the number of a fatal signal.
    pub fn status(&mut self) -> Option<i32> {
        let status = self.0.try_wait().unwrap()?;
        status.code().or(status.signal().map(|signal| 128 + signal))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.status().is_none() {
            kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
            self.0.wait().ok();
        }
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn of(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

pub struct Running {
    process: Process,
    stdin: Option<ChildStdin>,
    stdout: Capture,
    stderr: Capture,
    patience: Duration,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    pub fn write(&mut self, input: impl AsRef<[u8]>) {
        self.stdin.as_mut().expect("stdin is closed").write_all(input.as_ref()).unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }

    /// What Ctrl+C sends.
    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    #[track_caller]
    pub fn wait_for_stdout(&self, text: &str) {
        let seen = holds_within(self.patience, || self.stdout.text().contains(text));
        assert!(seen, "{text:?} never came on stdout\n{}", self.outcome(-1));
    }

    #[track_caller]
    pub fn wait_for_stderr(&self, text: &str) {
        let seen = holds_within(self.patience, || self.stderr.text().contains(text));
        assert!(seen, "{text:?} never came on stderr\n{}", self.outcome(-1));
    }

    /// Waits for the end, leaving stdin as it is.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let ended = holds_within(self.patience, || self.process.status().is_some());
        assert!(ended, "the program never ended\n{}", self.outcome(-1));
        let status = self.process.status().unwrap();
        let closed =
            holds_within(self.patience, || self.stdout.reader.is_finished() && self.stderr.reader.is_finished());
        assert!(closed, "the program ended, but something it started holds its output open\n{}", self.outcome(status));
        self.outcome(status)
    }

    fn outcome(&self, status: i32) -> Outcome {
        Outcome { status, stdout: self.stdout.text(), stderr: self.stderr.text() }
    }
}

/// How a program ended. Assertions chain, and a failed one shows everything.
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert!(self.status == status, "expected status {status}\n{self}");
        self
    }

    #[track_caller]
    pub fn stdout_is(self, text: &str) -> Self {
        assert!(self.stdout == text, "expected stdout to be {text:?}, not {:?}\n{self}", self.stdout);
        self
    }

    #[track_caller]
    pub fn stdout_has(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout\n{self}");
        self
    }

    #[track_caller]
    pub fn stdout_lacks(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text), "did not expect {text:?} on stdout\n{self}");
        self
    }

    #[track_caller]
    pub fn stderr_is(self, text: &str) -> Self {
        assert!(self.stderr == text, "expected stderr to be {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn stderr_has(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr\n{self}");
        self
    }

    #[track_caller]
    pub fn stderr_lacks(self, text: &str) -> Self {
        assert!(!self.stderr.contains(text), "did not expect {text:?} on stderr\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("stdout is not JSON: {error}\n{self}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--- status {}\n--- stdout\n{}\n--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}
