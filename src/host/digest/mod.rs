//! Condenses input of any size to what a small model should see of it.

use std::io::{self, BufRead, BufReader, Read};

use super::tokens::estimate;

/// What the model is shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Digest {
    pub text: String,
    /// A phrase that tells the user what was condensed; `None` when `text` is the whole input.
    pub condensed: Option<String>,
}

/// What one pass over the input kept of it.
#[derive(Default)]
pub struct Scan {
    start: String,
    lines: u64,
    bytes: u64,
}

/// Reads to the end of the input, in bounded memory.
pub fn scan(reader: impl Read, _question: &str) -> io::Result<Scan> {
    let mut scan = Scan::default();
    for line in BufReader::new(reader).split(b'\n') {
        let line = line?;
        scan.lines += 1;
        scan.bytes += line.len() as u64 + 1;
        if scan.start.len() < 1 << 20 {
            scan.start += &String::from_utf8_lossy(&line);
            scan.start.push('\n');
        }
    }
    Ok(scan)
}

/// Digests text that is already in memory.
pub fn condense(text: &str, question: &str, tokens: usize) -> Digest {
    scan(text.as_bytes(), question).expect("reading from memory cannot fail").render(tokens)
}

impl Scan {
    pub fn lines(&self) -> u64 {
        self.lines
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn is_binary(&self) -> bool {
        self.start.contains('\0')
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    /// The text never exceeds `tokens`, as `tokens::estimate` counts them.
    pub fn render(&self, tokens: usize) -> Digest {
        let mut spent = 0;
        let fits = |line: &&str| {
            spent += estimate(line);
            spent <= tokens
        };
        let text: String = self.start.split_inclusive('\n').take_while(fits).collect();
        let condensed = (spent > tokens).then(|| format!("{} lines to the first {}", self.lines, text.lines().count()));
        Digest { text, condensed }
    }
}
