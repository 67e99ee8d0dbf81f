//! A second `ods` process, for a library that may crash, hang or keep much memory. Each reply is a line of JSON.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::process;
use crate::contract::{Context, Error, Result};

/// The first argument of a worker.
pub const FLAG: &str = "--worker";
/// Of processor time, for a worker that parses a file.
pub const SECONDS: u64 = 60;
const MEMORY: u64 = 2 << 30;

pub struct Worker {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Worker {
    /// Runs `ods --worker JOB`.
    pub fn start(job: &[&str], environment: &[(&str, &OsStr)]) -> Result<Self> {
        let mut command = process::command(std::env::current_exe().context("cannot find the ods program")?);
        command.arg(FLAG).args(job).envs(environment.iter().copied());
        // Ctrl+C is for the parent to hear. A worker whose parent has gone ends at its next read or write.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().context("cannot start a worker process")?;
        Ok(Self { replies: BufReader::new(child.stdout.take().expect("stdout is piped")), child })
    }

    pub fn send(&mut self, bytes: &[u8]) {
        // If the worker has ended, `receive` says why.
        let _ = self.child.stdin.as_mut().map(|input| input.write_all(bytes));
    }

    pub fn end_input(&mut self) {
        self.child.stdin = None;
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        if !line.ends_with('\n') {
            return Err(Error::new(format!("its worker process crashed ({})", self.child.wait()?)));
        }
        serde_json::from_str::<Result<T, String>>(&line).context("a worker's reply is garbled")?.map_err(Error::new)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Bounds what an odd file can cost this process.
pub fn limit_self() {
    for (resource, most) in [(Resource::Core, 0), (Resource::Cpu, SECONDS), (Resource::Data, MEMORY)] {
        // This fails where the limit is lower already, and may for memory on macOS.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}

/// The worker's side of `Worker::receive`.
pub fn reply<T: Serialize>(output: &mut impl Write, outcome: Result<T>) -> Result<()> {
    let line = serde_json::to_string(&outcome.map_err(|error| error.message)).context("cannot encode a reply")?;
    Ok(writeln!(output, "{line}")?)
}
