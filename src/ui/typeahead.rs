//! What the user types while a turn runs: a draft, and the messages queued behind the turn.

use std::collections::VecDeque;
use std::io::Read;

use rustix::termios::LocalModes;

use super::text;
use super::tty::{RawMode, Tty};

#[derive(Default)]
pub struct Typed {
    pub queue: VecDeque<String>,
    pub draft: String,
    /// The start of a character whose end has not arrived.
    partial: Vec<u8>,
}

#[derive(Default)]
pub struct TypeAhead {
    pub typed: Typed,
    /// Set while keys are being read.
    mode: Option<RawMode>,
}

impl TypeAhead {
    /// Takes in what has been typed since the last call, and says whether there was anything.
    pub fn poll(&mut self) -> bool {
        if self.mode.is_none() {
            self.mode = Tty::open().and_then(|tty| tty.raw(LocalModes::empty(), false).ok());
        }
        let mut bytes = [0; 4096];
        let (mut burst, Some(mode)) = (Vec::new(), &mut self.mode) else { return false };
        while let Ok(count @ 1..) = mode.tty.read(&mut bytes) {
            burst.extend(&bytes[..count]);
        }
        self.typed.take_in(&burst);
        !burst.is_empty()
    }

    /// Leaves the terminal as it was, for someone else to read.
    pub fn release(&mut self) {
        self.mode = None;
    }
}

impl Typed {
    fn take_in(&mut self, burst: &[u8]) {
        if burst == b"\x1b" {
            if std::mem::take(&mut self.draft).is_empty() {
                self.queue.pop_back();
            }
            return;
        }
        self.partial.extend(burst);
        let whole = str::from_utf8(&self.partial)
            .map_or_else(|error| error.error_len().map_or(error.valid_up_to(), |_| self.partial.len()), str::len);
        let keys = String::from_utf8_lossy(&self.partial.drain(..whole).collect::<Vec<_>>()).replace("\r\n", "\n");
        let mut keys = keys.chars().peekable();
        while let Some(key) = keys.next() {
            match key {
                // A line break with more behind it was pasted.
                '\r' | '\n' if keys.peek().is_some() => self.draft.push('\n'),
                '\r' | '\n' => self
                    .queue
                    .extend(Some(std::mem::take(&mut self.draft)).filter(|message| !message.trim().is_empty())),
                '\x7f' | '\x08' => _ = self.draft.pop(),
                '\x15' => self.draft.clear(),
                '\x1b' => {
                    _ = keys
                        .next_if(|next| "[O".contains(*next))
                        .and_then(|_| keys.find(|end| ('@'..='~').contains(end)))
                }
                key if key.is_control() && key != '\t' => {}
                key => self.draft.push(key),
            }
        }
    }

    /// One line that fits, with the end of the draft; empty when there is nothing to show.
    pub fn line(&self, columns: usize) -> String {
        let queued =
            if self.queue.is_empty() { String::new() } else { format!("[{} queued, Esc cancels] ", self.queue.len()) };
        if self.draft.is_empty() {
            return text::clip(&format!("{queued}{}", self.queue.back().map_or("", String::as_str)), columns);
        }
        let draft: Vec<_> =
            self.draft.chars().rev().take(columns).map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
        let mut lines = (0..=draft.len())
            .rev()
            .map(|kept| format!("{queued}» {}", text::escape(&draft[..kept].iter().rev().collect::<String>())));
        lines.find(|line| text::width(line) <= columns).unwrap_or_default()
    }
}
