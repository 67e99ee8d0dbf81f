//! The controlling terminal, for questions. It works when stdin and stdout are pipes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::time::Duration;

use reedline::{DefaultPrompt, DefaultPromptSegment, EditCommand, Reedline, Signal};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

use crate::contract::{Error, Result};

pub struct Tty(File);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Enter,
    Escape,
    Char(char),
}

/// Whether the terminal can do no more than print lines.
pub fn is_dumb() -> bool {
    std::env::var_os("TERM").is_none_or(|term| term == "dumb" || term.is_empty())
}

impl Tty {
    /// `None` when nobody could answer: there is no terminal, or `ods` runs in the background.
    pub fn open() -> Option<Self> {
        let file = File::options().read(true).write(true).open("/dev/tty").ok()?;
        (termios::tcgetpgrp(&file).ok()? == rustix::process::getpgrp()).then_some(Self(file))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        Ok((&self.0).write_all(text.as_bytes())?)
    }

    /// Starts reading single keys. What was typed before is thrown away, so it cannot answer a question unseen.
    pub fn keys(&self) -> Result<Keys> {
        Ok(Keys(self.raw(LocalModes::ISIG, true)?))
    }

    /// Reads return at once, and nothing is echoed. `also` is switched off too.
    pub(super) fn raw(&self, also: LocalModes, discard: bool) -> std::io::Result<RawMode> {
        let (tty, before) = (self.0.try_clone()?, termios::tcgetattr(&self.0)?);
        let mut mode = before.clone();
        mode.local_modes -= LocalModes::ICANON | LocalModes::ECHO | also;
        mode.special_codes[SpecialCodeIndex::VMIN] = 0;
        mode.special_codes[SpecialCodeIndex::VTIME] = 0;
        termios::tcsetattr(&tty, if discard { OptionalActions::Flush } else { OptionalActions::Now }, &mode)?;
        Ok(RawMode { tty, before })
    }

    /// Lets the user edit `initial`. `None` means that they backed out.
    pub fn edit_line(&self, label: &str, initial: &str) -> Result<Option<String>> {
        if !is_dumb() {
            let mut editor = Reedline::create().use_bracketed_paste(true).with_ansi_colors(false);
            editor.run_edit_commands(&[EditCommand::InsertString(initial.to_owned())]);
            let prompt = DefaultPrompt::new(DefaultPromptSegment::Basic(label.to_owned()), DefaultPromptSegment::Empty);
            match self.as_output(|| editor.read_line(&prompt))? {
                Ok(Signal::Success(line)) => return Ok(Some(line).filter(|line| !line.trim().is_empty())),
                Ok(_) => return Ok(None),
                // The terminal did not say where its cursor is.
                Err(_) => {}
            }
        }
        self.ask_line(&format!("{label}>"))
    }

    /// A plain line, which the terminal itself edits. `None` if it is empty.
    pub fn ask_line(&self, question: &str) -> Result<Option<String>> {
        self.write(&format!("{question} "))?;
        let mut line = String::new();
        BufReader::new(&self.0).read_line(&mut line)?;
        Ok(Some(line.trim().to_owned()).filter(|line| !line.is_empty()))
    }

    /// The line editor draws on stdout and stderr, wherever they lead.
    fn as_output<T>(&self, draw: impl FnOnce() -> T) -> std::io::Result<T> {
        use rustix::stdio::{dup2_stderr, dup2_stdout, stderr, stdout};
        let (out, err) = (stdout().try_clone_to_owned()?, stderr().try_clone_to_owned()?);
        dup2_stdout(&self.0).and_then(|()| dup2_stderr(&self.0))?;
        let result = draw();
        dup2_stdout(out).and_then(|()| dup2_stderr(err))?;
        Ok(result)
    }
}

pub(super) struct RawMode {
    pub tty: File,
    before: Termios,
}

pub struct Keys(RawMode);

impl Keys {
    /// Polls, because macOS cannot wait on `/dev/tty` with kqueue.
    pub async fn next(&mut self) -> Result<Key> {
        let mut bytes = [0; 64];
        loop {
            let count = self.0.tty.read(&mut bytes)?;
            match bytes[..count] {
                [3, ..] => return Err(Error::interrupted()),
                [b'\r' | b'\n', ..] => return Ok(Key::Enter),
                [0x1b] | [4] => return Ok(Key::Escape),
                [key] | [key, b'\r' | b'\n'] => return Ok(Key::Char(key.to_ascii_lowercase().into())),
                [] if termios::tcgetpgrp(&self.0.tty).is_err() => return Err(Error::interrupted()),
                // Nothing yet, an arrow key or a paste: none is an answer.
                _ => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(&self.tty, OptionalActions::Now, &self.before);
    }
}

/// The line editor and each agent's questions take turns at the keyboard.
pub static KEYBOARD: Keyboard =
    Keyboard { holder: tokio::sync::Mutex::const_new(()), asked: tokio::sync::Notify::const_new() };

pub struct Keyboard {
    holder: tokio::sync::Mutex<()>,
    asked: tokio::sync::Notify,
}

impl Keyboard {
    pub async fn take(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.asked.notify_waiters();
        self.holder.lock().await
    }

    /// Returns when someone else asks for it.
    pub async fn wanted(&self) {
        self.asked.notified().await;
    }
}
