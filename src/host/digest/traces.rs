//! Gathers stack traces whole, and counts the ones that repeat.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::page::{Kept, Line, Pick, Row, Section};
use super::question::rarity;
use super::words::{Splitter, mix};
use crate::host::tokens::estimate;
use crate::host::words::counted;

const MAX_TRACES: usize = 128;
/// A longer trace loses its middle.
const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 600;

/// The layouts differ in which lines without indentation still belong.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Java, Node, .NET, Ruby and gdb: a message, then frames.
    Frames,
    Python,
    Go,
    Rust,
    /// A compiler's message with the source it quotes.
    Compiler,
}

struct Trace {
    lines: Vec<Kept>,
    count: u64,
}

pub struct Traces {
    seen: HashMap<u64, Trace>,
    style: Option<Style>,
    /// The first `length` are the trace being read; the rest are buffers to use again.
    open: Vec<Kept>,
    length: usize,
    signature: u64,
    splitter: Splitter,
}

impl Traces {
    pub fn new() -> Self {
        Self {
            seen: HashMap::default(),
            style: None,
            open: Vec::new(),
            length: 0,
            signature: 0,
            splitter: Splitter::new(),
        }
    }

    /// Returns whether the line is a frame, which means nothing outside its trace.
    pub fn push(&mut self, line: Line, previous: Option<&Kept>) -> bool {
        if let Some(style) = self.style {
            let last = &self.open[self.length - 1].text;
            if continues(style, line.text, last) {
                let is_source = style == Style::Python && is_indented(line.text);
                let is_frame = is_source || is_frame(line.text) || style == Style::Go && is_go_call(line.text);
                self.append(line, is_frame);
                return is_frame;
            }
            self.finish();
        }
        let Some(style) = opens(line.text) else { return false };
        self.style = Some(style);
        if let Some(Kept { number, order, text }) = previous.filter(|_| style == Style::Frames) {
            self.append(Line { number: *number, order: *order, text }, false);
        }
        self.append(line, style == Style::Frames);
        matches!(style, Style::Frames | Style::Python)
    }

    fn append(&mut self, line: Line, is_frame: bool) {
        // Messages hold data, so only their first word, the type of the error, tells traces apart.
        let telling = if is_frame {
            line.text
        } else {
            line.text.trim_start_with(|c| c == ' ').split_str(":").next().unwrap_or(b"")
        };
        self.signature = mix(self.signature, self.splitter.split(telling));
        if self.length == MAX_LINES {
            self.open[MAX_LINES / 2..].rotate_left(1);
            self.length -= 1;
        }
        if self.length == self.open.len() {
            self.open.push(Kept::default());
        }
        self.open[self.length].replace(Line { text: &line.text[..line.text.len().min(MAX_LINE_BYTES)], ..line });
        self.length += 1;
    }

    pub fn finish(&mut self) {
        let lines = &self.open[..std::mem::take(&mut self.length)];
        let signature = std::mem::take(&mut self.signature);
        if self.style.take().is_none() || lines.len() < 2 {
            return;
        }
        if self.seen.len() == MAX_TRACES && !self.seen.contains_key(&signature) {
            // The earliest rare traces stay, as causes come before their effects; later ones take turns.
            let mut rare: Vec<_> =
                self.seen.iter().map(|(&key, trace)| (trace.count, trace.lines[0].order, key)).collect();
            rare.sort_unstable();
            self.seen.remove(&rare[MAX_TRACES / 4].2);
        }
        let lines = lines.iter().filter(|line| !line.text.is_empty());
        self.seen.entry(signature).or_insert_with(|| Trace { lines: lines.cloned().collect(), count: 0 }).count += 1;
    }

    /// `lines` holds the picks of single lines: a trace is worth at least as much as its message.
    pub fn picks(&self, lines: &[Pick], total: u64, budget: usize) -> Vec<Pick> {
        let notable = lines.iter().filter(|pick| pick.section == Section::Notable);
        let scores: HashMap<u64, f32> = notable.map(|pick| (pick.rows[0].order, pick.score)).collect();
        let mut traces: Vec<_> = self.seen.values().collect();
        traces.sort_by_key(|trace| (trace.count, trace.lines[0].order));
        let mut picks = Vec::new();
        for (place, trace) in traces.into_iter().enumerate() {
            let message =
                trace.lines.iter().filter_map(|line| scores.get(&line.order)).fold(0.0, |a: f32, &b| a.max(b));
            let own = 2.0 + 6.5 * rarity(trace.count, total).powi(4) / (1.0 + place as f32 / 4.0);
            let (outline, frames) = trace.rows(budget);
            let score = own.max(message + 0.01);
            let is_routine = trace.count > 5 && message == 0.0;
            let section = if is_routine { Section::Traces } else { Section::Notable };
            picks.push(Pick { score, section, rows: outline });
            if !is_routine || budget > 4000 {
                picks.push(Pick { score: score * 0.7, section, rows: frames });
            }
        }
        picks
    }
}

impl Trace {
    /// The messages with the frames next to them, and as many of the other frames as a fair share of the budget holds.
    fn rows(&self, budget: usize) -> (Vec<Row>, Vec<Row>) {
        let messages: Vec<_> = (0..self.lines.len()).filter(|&at| !is_indented(&self.lines[at].text)).collect();
        let is_python = self.lines[0].text.starts_with(b"Traceback");
        // The frames where it went wrong follow the message, except in Python.
        let distance = |at: usize| {
            let gaps = messages
                .iter()
                .filter_map(|&message| if is_python { message.checked_sub(at) } else { at.checked_sub(message) });
            gaps.min().unwrap_or(at)
        };
        let mut nearest: Vec<_> = (0..self.lines.len()).collect();
        nearest.sort_by_cached_key(|&at| distance(at));
        let (mut outline, mut frames, mut spent) = (Vec::new(), Vec::new(), 0);
        for at in nearest {
            let note = if at == 0 && self.count > 1 {
                format!("(this trace occurs {})", counted(self.count, "time"))
            } else {
                String::new()
            };
            let row = self.lines[at].row(0, &note, budget);
            spent += estimate(&row.text);
            if outline.is_empty() || distance(at) <= 2 && spent < budget / 3 {
                outline.push(row);
            } else if spent < budget * 3 / 5 {
                frames.push(row);
            }
        }
        (outline, frames)
    }
}

fn is_indented(line: &[u8]) -> bool {
    matches!(line.first(), Some(b' ' | b'\t'))
}

fn is_frame(line: &[u8]) -> bool {
    let text = line.trim_ascii_start();
    let after_number = text.strip_prefix(b"#").unwrap_or(text).trim_start_with(|c| c.is_ascii_digit());
    let is_numbered = text.first().is_some_and(u8::is_ascii_digit) && after_number.starts_with(b": ");
    let opens_with = |start: &&str| text.starts_with(start.as_bytes());
    is_indented(line) && (is_numbered || ["at ", "from ", "... ", "/"].iter().any(opens_with))
        || matches!(text, [b'#', b'0'..=b'9', ..]) && after_number.trim_ascii_start().starts_with(b"0x")
}

fn is_go_call(line: &[u8]) -> bool {
    let is_call = line.ends_with(b")") && line.find_byte(b'(').is_some_and(|open| !line[..open].contains(&b' '));
    is_call || line.starts_with(b"created by ") || line.starts_with(b"goroutine ")
}

fn opens(line: &[u8]) -> Option<Style> {
    match line.first()? {
        b' ' | b'\t' | b'#' => {
            let text = line.trim_ascii_start();
            ((text.starts_with(b"at ") || text.starts_with(b"from ") || text.starts_with(b"#0 ")) && is_frame(line))
                .then_some(Style::Frames)
        }
        b'T' if line.starts_with(b"Traceback (most recent call last)") => Some(Style::Python),
        b'p' | b'f' if line.starts_with(b"panic: ") || line.starts_with(b"fatal error: ") => Some(Style::Go),
        b'e' if line.starts_with(b"error[") || line.starts_with(b"error: ") => Some(Style::Compiler),
        b'g' if line.starts_with(b"goroutine ") && line.ends_with(b"]:") => Some(Style::Go),
        b't' if line.starts_with(b"thread '") && line.contains_str("panicked at") => Some(Style::Rust),
        _ => None,
    }
}

fn continues(style: Style, line: &[u8], last: &[u8]) -> bool {
    let opens_with = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start.as_bytes()));
    is_indented(line)
        || match style {
            Style::Frames => opens_with(&["Caused by: "]) || is_frame(line),
            Style::Python => {
                // The message is the first line back at the margin; a chained exception follows a blank line.
                is_indented(last)
                    || line.is_empty() && !last.is_empty()
                    || opens_with(&["During handling of", "The above exception"])
                    || last.is_empty() && opens_with(&["Traceback"])
            }
            Style::Compiler => line.trim_start_with(|c| c.is_ascii_digit()).trim_ascii_start().starts_with(b"|"),
            Style::Go => line.is_empty() && !last.is_empty() || is_go_call(line) || opens_with(&["[signal "]),
            Style::Rust => {
                last.starts_with(b"thread '") && last.ends_with(b":") || opens_with(&["stack backtrace:", "note: "])
            }
        }
}
