//! Cuts styled text into words and fills lines with them.

use nu_ansi_term::Style;
use unicode_width::UnicodeWidthChar;

use super::inline::Span;
use crate::ui::text::width;

/// Text that stays on one line. If it is wider than the window, the terminal folds it, and a URL or path stays whole.
#[derive(Default)]
pub struct Word {
    /// The spaces before it.
    pub gap: usize,
    pub width: usize,
    pub painted: String,
}

/// Whether a line may break between two characters with no space between them, as in Chinese and Japanese.
pub fn may_break(before: char, after: char) -> bool {
    let is_cjk =
        |c| matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '！'..='｠' | '\u{20000}'..='\u{3ffff}');
    (is_cjk(before) || is_cjk(after))
        && [before, after].iter().all(|&c| c != ' ' && c.width().is_some_and(|width| width > 0))
        && !"（［｛「『【《〈“‘([".contains(before)
        && !"、。，．：；！？）］｝」』】》〉ー…”’,.:;!?)]".contains(after)
}

/// The words of `spans`. A code span of up to `room` columns is one word.
pub fn words(spans: &[Span], room: usize) -> Vec<Word> {
    let mut words = Vec::new();
    let mut word = Word::default();
    let mut previous = ' ';
    for span in spans {
        let is_whole = span.is_code && width(&span.text) <= room;
        let mut start = 0;
        for (at, c) in span.text.char_indices() {
            let is_gap = c == ' ' && !is_whole;
            if is_gap || (may_break(previous, c) && (at == 0 || !is_whole)) {
                word.extend(&span.text[start..at], span.style);
                if !word.painted.is_empty() {
                    words.push(std::mem::take(&mut word));
                }
                word.gap += usize::from(is_gap);
                start = at + usize::from(is_gap);
            }
            previous = c;
        }
        word.extend(&span.text[start..], span.style);
    }
    words.extend(Some(word).filter(|word| !word.painted.is_empty()));
    words
}

impl Word {
    fn extend(&mut self, text: &str, style: Style) {
        if !text.is_empty() {
            self.width += width(text);
            self.painted.push_str(&style.paint(text).to_string());
        }
    }

    /// Whether the word must go on a new line when `used` of `room` columns are taken.
    pub fn overflows(&self, used: usize, room: usize) -> bool {
        used > 0 && used + self.gap + self.width > room
    }

    /// Appends the word to a line that has `used` columns, and returns how many it has then.
    pub fn append(&self, line: &mut String, used: usize) -> usize {
        let gap = if used == 0 { 0 } else { self.gap };
        line.extend(std::iter::repeat_n(' ', gap));
        line.push_str(&self.painted);
        used + gap + self.width
    }
}

/// Lines of at most `room` columns, each with its width.
pub fn fill(words: &[Word], room: usize) -> Vec<(String, usize)> {
    let mut lines = Vec::new();
    let (mut line, mut used) = (String::new(), 0);
    for word in words {
        if word.overflows(used, room) {
            lines.push((std::mem::take(&mut line), std::mem::take(&mut used)));
        }
        used = word.append(&mut line, used);
    }
    lines.push((line, used));
    lines
}
