//! Digests a log: its start and end, its templates and its stack traces.

use super::page::{Kept, Line, Pick, Section};
use super::patterns::Patterns;
use super::rank::Ranking;
use super::traces::Traces;
use crate::host::tokens::estimate;

/// How many lines are held at either end.
const EDGE_LINES: usize = 64;

pub struct Log {
    patterns: Patterns,
    traces: Traces,
    head: Vec<Kept>,
    /// A ring, in which `count` points at the oldest.
    tail: Vec<Kept>,
    count: usize,
}

impl Log {
    pub fn new(question: &str) -> Self {
        let tail = vec![Kept::default(); EDGE_LINES];
        Self { patterns: Patterns::new(question), traces: Traces::new(), head: Vec::new(), tail, count: 0 }
    }

    pub fn push(&mut self, line: Line) {
        let previous = self.count.checked_sub(1).map(|last| &self.tail[last % EDGE_LINES]);
        let is_frame = self.traces.push(line, previous);
        if line.text.trim_ascii_start().is_empty() {
            return;
        }
        if !is_frame {
            self.patterns.push(line);
        }
        if self.count < EDGE_LINES {
            self.head.push(line.keep());
        }
        self.tail[self.count % EDGE_LINES].replace(line);
        self.count += 1;
    }

    pub fn finish(&mut self) {
        self.traces.finish();
    }

    pub fn lines(&self) -> u64 {
        self.count as u64
    }

    /// What stands out, and what repeats.
    pub fn findings(&self, budget: usize) -> Vec<Pick> {
        let mut picks = Ranking::new(&self.patterns, self.lines(), budget).picks();
        picks.extend(self.traces.picks(&picks, self.lines(), budget));
        picks
    }

    /// The first and last lines. A command's verdict is at the end, so that gets more.
    pub fn edges(&self, budget: usize) -> Vec<Pick> {
        let newest_first = (0..self.count).rev().take(EDGE_LINES).map(|at| &self.tail[at % EDGE_LINES]);
        let mut picks = edge(self.head.iter(), Section::Start, 3.5, budget / 16);
        picks.extend(edge(newest_first, Section::End, 4.5, budget / 10));
        picks
    }
}

/// Lines from the edge inwards, until `tokens` are spent.
fn edge<'a>(lines: impl Iterator<Item = &'a Kept>, section: Section, score: f32, tokens: usize) -> Vec<Pick> {
    let mut spent = 0;
    let pick = |line: &Kept| {
        let row = line.row(0, "", 8 * tokens);
        let before = spent;
        spent += estimate(&row.text);
        (before == 0 || spent <= tokens)
            .then(|| Pick::one(score * (1.0 - 0.6 * before as f32 / tokens.max(1) as f32), section, row))
    };
    lines.map_while(pick).collect()
}
