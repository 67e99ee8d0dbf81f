//! Lays out the best of what an analysis offers, within a budget of tokens.

use std::collections::BTreeMap;

use super::lines::printable;
use crate::host::tokens::estimate;
use crate::host::words::counted;

/// A line on its way through. The pieces of a very long line share a number but not an `order`.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    pub order: u64,
    pub text: &'a [u8],
}

#[derive(Clone, Default)]
pub struct Kept {
    pub number: u64,
    pub order: u64,
    pub text: Vec<u8>,
}

impl Line<'_> {
    pub fn keep(self) -> Kept {
        Kept { number: self.number, order: self.order, text: self.text.to_vec() }
    }
}

impl Kept {
    pub fn replace(&mut self, line: Line) {
        (self.number, self.order) = (line.number, line.order);
        self.text.clear();
        self.text.extend_from_slice(line.text);
    }

    /// The line with its number. If it must be shortened, the part around the byte at `focus` stays.
    pub fn row(&self, focus: usize, note: &str, budget: usize) -> Row {
        let (mut text, mut focus) = (printable(&self.text), focus);
        if estimate(&text) > line_tokens(budget) {
            (text, focus) = shorten_ids(&text, focus);
        }
        let text = clip(text.trim_end(), focus, line_tokens(budget));
        let gap = if note.is_empty() { "" } else { " " };
        Row { order: self.order, text: format!("{}: {text}{gap}{note}\n", self.number) }
    }
}

/// Cuts hashes and keys to their start, since they cost many tokens and say little. Returns where `focus` moved to.
fn shorten_ids(text: &str, focus: usize) -> (String, usize) {
    let (mut short, mut moved, mut at) = (String::new(), focus, 0);
    for part in text.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && !"+/-".contains(c)) {
        let id = part.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && !"+/-".contains(c));
        let is_random = id.len() >= 20 && estimate(id) * 3 > id.len() * 2;
        if is_random && !(at..at + part.len()).contains(&focus) {
            short.extend([&id[..4], "..", &part[id.len()..]]);
            moved -= if at < focus { id.len() - 6 } else { 0 };
        } else {
            short += part;
        }
        at += part.len();
    }
    (short, moved)
}

/// The most that one line may take of a budget.
pub fn line_tokens(budget: usize) -> usize {
    (budget / 6).max(80).min(budget / 2)
}

/// The parts of a digest, in the order they are printed. A small model heeds most what it read last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Columns,
    Start,
    Repeated,
    Traces,
    End,
    Passages,
    Notable,
    Prelude,
}

impl Section {
    fn heading(self) -> &'static str {
        match self {
            Self::Columns => "\nColumns:\n",
            Self::Start => "\nFirst lines:\n",
            Self::Repeated => "\nRoutine lines that repeat (* varies):\n",
            Self::Traces => "\nStack traces that repeat:\n",
            Self::End => "\nLast lines:\n",
            Self::Passages => "\nExcerpts:\n",
            Self::Notable => "\nNotable lines:\n",
            Self::Prelude => "\nLikeliest cause, by timing:\n",
        }
    }
}

pub struct Row {
    pub order: u64,
    pub text: String,
}

/// Rows that are shown together or not at all.
pub struct Pick {
    pub score: f32,
    pub section: Section,
    pub rows: Vec<Row>,
}

impl Pick {
    pub fn one(score: f32, section: Section, row: Row) -> Self {
        Self { score, section, rows: vec![row] }
    }
}

pub struct Summary {
    pub text: String,
    /// What is left of the input, as in "43 lines and 12 patterns".
    pub kept: String,
}

pub fn lay_out(title: &str, mut picks: Vec<Pick>, budget: usize) -> Summary {
    picks.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut text = format!("{title}\n");
    let Some(mut left) = budget.checked_sub(estimate(&text)) else {
        return Summary { text: String::new(), kept: "nothing".to_owned() };
    };
    let mut sections: BTreeMap<Section, BTreeMap<u64, String>> = BTreeMap::new();
    for Pick { section, mut rows, .. } in picks {
        let is_quote = |section| !matches!(section, Section::Columns | Section::Repeated);
        let same_kind = |other: Section| other == section || is_quote(other) && is_quote(section);
        rows.retain(|row| !sections.iter().any(|(&other, shown)| same_kind(other) && shown.contains_key(&row.order)));
        let heading = if sections.contains_key(&section) { 0 } else { estimate(section.heading()) };
        let cost = heading + rows.iter().map(|row| estimate(&row.text)).sum::<usize>();
        if !rows.is_empty() && cost <= left {
            left -= cost;
            sections.entry(section).or_default().extend(rows.into_iter().map(|row| (row.order, row.text)));
        }
    }
    let (mut lines, mut patterns) = (0, 0);
    for (section, rows) in sections {
        match section {
            Section::Columns => {}
            Section::Repeated => patterns += rows.len() as u64,
            _ => lines += rows.len() as u64,
        }
        text += section.heading();
        text.extend(rows.into_values());
    }
    let patterns = if patterns > 0 { format!(" and {}", counted(patterns, "pattern")) } else { String::new() };
    Summary { text, kept: counted(lines, "line") + &patterns }
}

/// Shortens one line to `tokens`, keeping its start and the part around the byte at `focus`.
pub fn clip(text: &str, focus: usize, tokens: usize) -> String {
    let mut clipped = text.to_owned();
    let mut length = text.len();
    while estimate(&clipped) > tokens {
        length = (length * 9 / 10).min(tokens * 8);
        let part = |from: usize, to: usize| &text[text.floor_char_boundary(from)..text.floor_char_boundary(to)];
        clipped = if length == 0 {
            String::new()
        } else if focus < length * 2 / 3 {
            format!("{}...", part(0, length))
        } else {
            let from = (focus - length / 4).min(text.len() - length * 3 / 4);
            let to = from + length * 3 / 4;
            format!("{}...{}{}", part(0, length / 4), part(from, to), if to < text.len() { "..." } else { "" })
        };
    }
    clipped
}
