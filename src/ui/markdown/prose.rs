//! Releases the text of one line word by word, holding back only an unfinished word or an open span.

use nu_ansi_term::Style;

use super::inline::{is_open, spans};
use super::page::Page;
use super::wrap::may_break;

/// The most bytes held back. Held text is parsed again after each word, so this also keeps the time linear.
const MOST_HELD: usize = 600;

pub struct Prose {
    style: Style,
    held: String,
    /// The last release was forced in the middle of a word.
    joined: bool,
}

impl Prose {
    pub fn new(style: Style) -> Self {
        Self { style, held: String::new(), joined: false }
    }

    pub fn push(&mut self, c: char, page: &mut Page) {
        let c = if c == '\t' { ' ' } else { c };
        let is_full = self.held.len() >= MOST_HELD;
        match self.held.chars().next_back() {
            Some(' ') if is_full && c == ' ' => return,
            None | Some(' ') => {}
            Some(last) => {
                let ends_word = c == ' ' || may_break(last, c);
                if is_full || (ends_word && !is_open(&self.held, c)) {
                    self.release(page);
                    self.joined = !ends_word;
                }
            }
        }
        self.held.push(c);
    }

    pub fn end(mut self, page: &mut Page) {
        self.release(page);
        page.show_markers();
        page.end_line();
    }

    fn release(&mut self, page: &mut Page) {
        page.flow(&spans(&self.held, self.style, &page.theme), self.joined);
        self.held.clear();
    }
}
