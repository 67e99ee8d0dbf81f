//! Everything that is drawn on, or read from, a terminal.

mod approval;
pub mod clipboard;
mod json;
pub mod markdown;
pub mod notify;
mod picture;
pub mod preview;
pub mod repl;
pub mod signals;
mod status;
mod terminal;
pub mod text;
pub mod theme;
pub mod tty;
pub mod typeahead;

use std::io::Write;

pub use json::JsonLines;
pub use terminal::Terminal;

use crate::contract::Error;

/// Prints a line that is not part of the answer. A closed stderr is no reason to stop.
pub fn report(line: &str) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn report_error(error: &Error) {
    report(&format!("error: {}", text::escape(&error.message)));
    if let Some(hint) = &error.hint {
        report(&format!("hint: {}", text::escape(hint)));
    }
}

/// The terminal's width now.
pub fn columns() -> usize {
    use rustix::stdio::{stderr, stdout};
    let size = rustix::termios::tcgetwinsize(stdout()).or_else(|_| rustix::termios::tcgetwinsize(stderr()));
    size.ok().map(|size| size.ws_col.into()).filter(|columns| *columns > 0).unwrap_or(80)
}
