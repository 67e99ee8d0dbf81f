//! Runs a command in a process group of its own and lends it the terminal if it asks.

mod output;

use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, getpgrp, kill_process_group, test_kill_process_group, waitpid,
};
use rustix::termios::{self, OptionalActions, Termios};
use tokio::sync::mpsc;

pub use output::{Buffer, Digested, Held, Sink, Tail};

use crate::contract::{Context, Error, Event, Frontend, Result};

/// A process group, killed when this is dropped.
pub struct Group(Pid);

impl Group {
    pub fn id(&self) -> i32 {
        self.0.as_raw_nonzero().get()
    }

    pub fn is_alive(&self) -> bool {
        test_kill_process_group(self.0).is_ok()
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.0, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // TERM first, so that lock files are removed and sudo passes it on to a child that we may not signal.
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        let deadline = Instant::now() + Duration::from_millis(200);
        while self.is_alive() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.signal(Signal::KILL);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// As a shell reports it: 128 + n after signal n.
    Status(u8),
    TimedOut,
}

pub struct Finished {
    pub ending: Ending,
    /// What the command left running.
    pub background: Option<Group>,
}

pub struct Job(Group);

impl Job {
    pub fn start(mut command: Command, sink: &mut impl Sink) -> io::Result<Self> {
        sink.attach(&mut command)?;
        command.process_group(0).spawn().map(|child| Self(Group(Pid::from_child(&child))))
    }

    /// Dropping the future kills the command and everything it started.
    pub async fn finish(self, timeout: Duration, sink: &mut impl Sink, frontend: &dyn Frontend) -> Result<Finished> {
        let group = self.0;
        let mut changes = watch(group.0);
        let mut loan = None;
        let ending = loop {
            let Ok(change) = tokio::time::timeout(timeout, changes.recv()).await else { break Ending::TimedOut };
            let status = change.ok_or_else(|| Error::new("lost track of the command"))?;
            match status.stopping_signal() {
                Some(libc::SIGTTIN | libc::SIGTTOU) if loan.is_none() => {
                    frontend.show(Event::TerminalLent)?;
                    loan = Some(Loan::to(&group)?);
                    group.signal(Signal::CONT);
                }
                Some(_) => group.signal(Signal::CONT),
                None if loan.is_some() && status.terminating_signal() == Some(libc::SIGINT) => {
                    return Err(Error::interrupted());
                }
                None => break Ending::Status(super::process::status_code(ExitStatus::from_raw(status.as_raw()))),
            }
        };
        drop(loan);
        let group = (ending != Ending::TimedOut).then_some(group);
        sink.detach().await.context("cannot read the command's output")?;
        Ok(Finished { ending, background: group.filter(Group::is_alive) })
    }
}

/// Reports each stop of the process, then its end.
fn watch(pid: Pid) -> mpsc::UnboundedReceiver<WaitStatus> {
    let (send, changes) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        while let Ok(Some((_, status))) = rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::UNTRACED)) {
            let _ = send.send(status);
            if !status.stopped() {
                break;
            }
        }
    });
    changes
}

/// The terminal, lent to a command that asked for it. What the user types there never passes through `ods`.
struct Loan {
    tty: File,
    mode: Termios,
}

impl Loan {
    fn to(group: &Group) -> Result<Self> {
        let lend = || -> io::Result<Self> {
            let tty = File::open("/dev/tty")?;
            if termios::tcgetpgrp(&tty)? != getpgrp() {
                return Err(io::Error::other("ods is in the background"));
            }
            let mode = termios::tcgetattr(&tty)?;
            termios::tcsetpgrp(&tty, group.0)?;
            Ok(Self { tty, mode })
        };
        lend().context("the command needs a terminal")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: ignoring a signal and restoring its handler has no preconditions. Without it, taking the terminal
        // back from the background would stop this process.
        let before = unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
        let _ = termios::tcsetpgrp(&self.tty, getpgrp());
        let _ = termios::tcsetattr(&self.tty, OptionalActions::Now, &self.mode);
        // SAFETY: as above.
        unsafe { libc::signal(libc::SIGTTOU, before) };
    }
}
