//! Renders Markdown for a terminal while it is still arriving.

mod code;

pub use code::highlight;

use crate::ui::text::escape;
use crate::ui::theme::Theme;

/// Turns pieces of a reply into text to append to the terminal.
pub struct Renderer {
    mid_line: bool,
}

impl Renderer {
    pub fn new(_theme: Theme) -> Self {
        Self { mid_line: false }
    }

    /// Takes the next piece of the reply and returns what to write now.
    pub fn push(&mut self, text: &str, _columns: usize) -> String {
        if !text.is_empty() {
            self.mid_line = !text.ends_with('\n');
        }
        escape(text).into_owned()
    }

    /// Returns all that was held back, ends the line, and makes ready for another reply.
    pub fn finish(&mut self, _columns: usize) -> String {
        if std::mem::take(&mut self.mid_line) { "\n".into() } else { String::new() }
    }
}
