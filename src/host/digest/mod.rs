//! Condenses input of any size to what a small model should see of it, in one pass and bounded memory.

mod diff;
mod kind;
mod lines;
mod log;
mod oddities;
mod page;
mod patterns;
mod prose;
mod question;
mod rank;
mod stamp;
mod table;
mod template;
mod traces;
mod vocabulary;
mod words;

use std::io::{self, Read};
use std::sync::OnceLock;

use bytesize::ByteSize;

use self::kind::Analysis;
use self::lines::Totals;
use self::page::clip;
use super::tokens::estimate;
use crate::host::words::counted;

/// Input up to this size is held, so that it can be sent whole. It is about a million tokens.
const HELD_BYTES: usize = 4 << 20;

/// What the model is shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Digest {
    pub text: String,
    /// A phrase that tells the user what was condensed; `None` when `text` is the whole input.
    pub condensed: Option<String>,
}

/// What one pass over the input kept of it.
pub struct Scan {
    question: String,
    totals: Totals,
    /// `None` once the input has outgrown it.
    held: Option<Vec<u8>>,
    /// Input that is sent whole never pays for one.
    analysis: OnceLock<Box<Analysis>>,
}

/// Reads to the end of the input. Lines that match `question` are favoured.
pub fn scan(reader: impl Read, question: &str) -> io::Result<Scan> {
    let mut held = Vec::new();
    let mut analysis: Option<Box<Analysis>> = None;
    let totals = lines::read(reader, |text, ends_line| match &mut analysis {
        Some(analysis) => analysis.push(text, ends_line),
        None => {
            held.extend_from_slice(text);
            held.extend(ends_line.then_some(b'\n'));
            if held.len() > HELD_BYTES {
                analysis = Some(Box::new(Analysis::of(&std::mem::take(&mut held), question)));
            }
        }
    })?;
    if let Some(analysis) = &mut analysis {
        analysis.finish();
    }
    let held = analysis.is_none().then_some(held);
    Ok(Scan { question: question.to_owned(), totals, held, analysis: analysis.map(OnceLock::from).unwrap_or_default() })
}

/// Digests text that is already in memory.
pub fn condense(text: &str, question: &str, tokens: usize) -> Digest {
    scan(text.as_bytes(), question).expect("reading from memory cannot fail").render(tokens)
}

/// A program's output as a terminal would have shown it, without its styles.
pub fn plain(output: &[u8]) -> String {
    let mut text = Vec::new();
    let keep = |line: &[u8], ends_line: bool| text.extend(line.iter().copied().chain(ends_line.then_some(b'\n')));
    lines::read(output, keep).expect("reading from memory cannot fail");
    lines::printable(&text)
}

impl Scan {
    pub fn lines(&self) -> u64 {
        self.totals.lines
    }

    pub fn bytes(&self) -> u64 {
        self.totals.bytes
    }

    pub fn is_binary(&self) -> bool {
        self.totals.binary
    }

    /// Whether there was nothing but white space.
    pub fn is_empty(&self) -> bool {
        !self.is_binary() && self.held.as_ref().is_some_and(|held| held.trim_ascii().is_empty())
    }

    pub fn asks_why(&self) -> bool {
        let question = self.question.to_lowercase();
        ["why", "cause", "wrong", "broke", "happened"].iter().any(|word| question.contains(word))
    }

    pub fn is_log(&self) -> bool {
        self.analysis().is_log()
    }

    /// Whether it is a log in which something rare came just before a flood of trouble.
    pub fn has_likely_cause(&self) -> bool {
        self.analysis().has_likely_cause()
    }

    fn analysis(&self) -> &Analysis {
        self.analysis.get_or_init(|| {
            let mut analysis = Box::new(Analysis::of(self.held.as_deref().unwrap_or_default(), &self.question));
            analysis.finish();
            analysis
        })
    }

    /// The text never exceeds `tokens`, as `tokens::estimate` counts them.
    pub fn render(&self, tokens: usize) -> Digest {
        if self.is_binary() {
            let text = clip(&format!("[binary data, {}, not shown]\n", self.size()), 0, tokens);
            return Digest { text, condensed: Some(format!("{} of binary data to a note of its size", self.size())) };
        }
        if let Some(text) = self.held.as_deref().map(lines::printable).filter(|text| estimate(text) <= tokens) {
            return Digest { text, condensed: None };
        }
        let analysis = self.analysis();
        let summary = analysis.render(self.lines(), tokens, self.asks_why());
        let (lines, size) = (counted(self.lines(), "line"), self.size());
        Digest {
            text: summary.text,
            condensed: Some(format!("{lines} ({size}) of {} to {}", analysis.name(), summary.kept)),
        }
    }

    fn size(&self) -> String {
        ByteSize(self.bytes()).display().si().to_string()
    }
}
