//! Finds the lines that match a pattern written by a model.

use std::io::{self, Read};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};

use super::tokens::estimate;
use crate::contract::{Context, Result};

/// Longer lines are cut in results.
const SHOWN: usize = 400;
/// A file with a longer line than this is not searched further.
const LONGEST_LINE: usize = 64 << 20;

pub struct Pattern(RegexMatcher);

impl Pattern {
    /// A regular expression, or literal text if it is not one. Case matters only if it has a capital.
    pub fn new(pattern: &str) -> Result<Self> {
        let mut builder = RegexMatcherBuilder::new();
        builder.case_smart(true).multi_line(true).line_terminator(Some(b'\n'));
        let matcher = builder.build(pattern).or_else(|_| builder.fixed_strings(true).build(pattern));
        matcher.map(Self).context("cannot search for that")
    }

    /// Calls `found` with each matching line and its number.
    pub fn search(&self, reader: impl Read, mut found: impl FnMut(u64, &str)) -> io::Result<()> {
        let sink = sinks::Lossy(|number, line| {
            found(number, line[..line.floor_char_boundary(SHOWN)].trim_end());
            Ok(true)
        });
        SearcherBuilder::new()
            .binary_detection(BinaryDetection::convert(0))
            .heap_limit(Some(LONGEST_LINE))
            .build()
            .search_reader(&self.0, reader, sink)
    }
}

/// Collects result lines up to a token budget, and counts the rest.
pub struct Listing {
    text: String,
    tokens_left: usize,
    omitted: u64,
}

impl Listing {
    pub fn new(tokens: usize) -> Self {
        Self { text: String::new(), tokens_left: tokens.saturating_sub(40), omitted: 0 }
    }

    pub fn push(&mut self, line: std::fmt::Arguments<'_>) {
        if self.omitted == 0 {
            let line = format!("{line}\n");
            if let Some(left) = self.tokens_left.checked_sub(estimate(&line)) {
                self.tokens_left = left;
                self.text.push_str(&line);
                return;
            }
        }
        self.omitted += 1;
    }

    pub fn is_full(&self) -> bool {
        self.omitted > 0
    }

    pub fn finish(self, if_empty: &str) -> String {
        match self.omitted {
            0 if self.text.is_empty() => if_empty.to_owned(),
            0 => self.text,
            more => format!("{}[and {more} more]", self.text),
        }
    }
}

/// The numbered lines from `first` on, as many as `count` and the budget allow.
pub fn lines_from(reader: impl Read, first: u64, count: u64, tokens: usize) -> io::Result<String> {
    use io::BufRead;
    let mut reader = io::BufReader::with_capacity(1 << 16, encoding_rs_io::DecodeReaderBytes::new(reader));
    let mut listing = Listing::new(tokens);
    let mut line = Vec::new();
    for number in 1..first.saturating_add(count) {
        line.clear();
        if (&mut reader).take(4 * SHOWN as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(listing.finish(&format!("[there are only {} lines]", number - 1)));
        }
        let mut cut = !line.ends_with(b"\n") && reader.skip_until(b'\n')? > 1;
        if number >= first {
            let text = String::from_utf8_lossy(&line);
            let mut text = text.trim_end();
            let numbered = |text: &str, cut: bool| format!("{number}: {text}{}\n", if cut { "…" } else { "" });
            // Otherwise the reader would be told to continue at the very line that it asked for.
            while number == first && !text.is_empty() && estimate(&numbered(text, cut)) > listing.tokens_left {
                (text, cut) = (&text[..text.floor_char_boundary(text.len() * 7 / 8)], true);
            }
            listing.push(format_args!("{}", numbered(text, cut).trim_end_matches('\n')));
        }
        if listing.is_full() {
            return Ok(format!("{}[continues at line {number}]", listing.text));
        }
    }
    Ok(listing.finish("[no lines]"))
}
