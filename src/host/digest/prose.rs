//! Digests prose and source code: the passages that match the question, the headings, the start and the end.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::page::{Kept, Line, Pick, Section};
use super::question::{Question, Tally, Terms};

const PASSAGE_BYTES: usize = 400;
/// How many passages are held at either end, and for each set of matching terms.
const HELD: usize = 16;
const MAX_MATCH_SETS: usize = 512;
const MAX_SPREAD: usize = 2048;
const DEFINITIONS: [&str; 8] = ["def ", "class ", "fn ", "pub ", "impl ", "func ", "function ", "export "];

#[derive(Clone, Default)]
struct Passage {
    lines: Vec<Kept>,
    bytes: usize,
    terms: Terms,
}

/// An even sample of a stream of unknown length.
struct Spread<T> {
    items: Vec<T>,
    seen: usize,
    stride: usize,
}

pub struct Prose {
    question: Question,
    open: Passage,
    passages: u64,
    tally: Tally,
    matching: HashMap<Terms, Vec<Passage>>,
    head: Vec<Passage>,
    tail: VecDeque<Passage>,
    headings: Spread<(Kept, usize)>,
    body: Spread<Passage>,
}

impl Prose {
    pub fn new(question: &str) -> Self {
        Self {
            question: Question::new(question),
            open: Passage::default(),
            passages: 0,
            tally: Tally::default(),
            matching: HashMap::default(),
            head: Vec::new(),
            tail: VecDeque::new(),
            headings: Spread::new(),
            body: Spread::new(),
        }
    }

    pub fn push(&mut self, line: Line) {
        if line.text.trim_ascii().is_empty() {
            // A heading or a short lead-in belongs with what follows.
            if self.open.bytes > 80 {
                self.finish();
            }
            return;
        }
        if let Some(depth) = heading_depth(line.text) {
            self.finish();
            self.headings.offer(|| (line.keep(), depth));
        }
        self.open.terms |= self.question.anywhere(line.text);
        self.open.bytes += line.text.len() + 16;
        self.open.lines.push(line.keep());
        if self.open.bytes > PASSAGE_BYTES {
            self.finish();
        }
    }

    /// Ends the open passage.
    pub fn finish(&mut self) {
        let passage = std::mem::take(&mut self.open);
        if passage.lines.is_empty() {
            return;
        }
        self.passages += 1;
        self.tally.add(passage.terms, 1);
        if passage.terms != 0 && (self.matching.len() < MAX_MATCH_SETS || self.matching.contains_key(&passage.terms)) {
            let alike = self.matching.entry(passage.terms).or_default();
            alike.extend((alike.len() < HELD).then(|| passage.clone()));
        }
        self.head.extend((self.head.len() < HELD).then(|| passage.clone()));
        self.body.offer(|| passage.clone());
        self.tail.truncate(HELD - 1);
        self.tail.push_front(passage);
    }

    pub fn picks(&self, budget: usize) -> Vec<Pick> {
        let pick = |score: f32, passage: &Passage| Pick {
            score,
            section: Section::Passages,
            rows: passage.lines.iter().map(|line| line.row(0, "", budget)).collect(),
        };
        let mut picks = Vec::new();
        let mut matching: Vec<_> = self.matching.iter().collect();
        matching.sort_by_key(|(terms, _)| **terms);
        for (&terms, alike) in matching {
            let weight = self.tally.weight(terms, self.passages);
            for (at, passage) in alike.iter().enumerate() {
                let score = 2.0 + 6.0 * weight / (1.0 + at as f32 / 8.0);
                picks.push(pick(score, passage));
                // For a budget too small for the passage.
                let matched = |line: &Kept| Some(line.row(self.question.position(&line.text, terms)?, "", budget));
                picks.extend(
                    passage.lines.iter().find_map(matched).map(|row| Pick::one(score - 0.01, Section::Passages, row)),
                );
            }
        }
        picks.extend(self.head.iter().enumerate().map(|(at, passage)| pick(5.5 / (1.0 + at as f32), passage)));
        picks.extend(self.tail.iter().enumerate().map(|(at, passage)| pick(5.0 / (1.0 + at as f32), passage)));
        for (evenness, (line, depth)) in self.headings.evenly().take(budget / 40) {
            picks.push(Pick::one(
                4.0 - *depth as f32 * 0.2 + evenness * 0.1,
                Section::Passages,
                line.row(0, "", budget),
            ));
        }
        // With nothing asked for by name, a summary is the likely wish, and that needs some of everything.
        if self.matching.is_empty() || budget > 4000 {
            picks.extend(self.body.evenly().map(|(evenness, passage)| pick(1.5 + evenness, passage)));
        }
        picks
    }
}

impl<T> Spread<T> {
    fn new() -> Self {
        Self { items: Vec::new(), seen: 0, stride: 1 }
    }

    fn offer(&mut self, item: impl FnOnce() -> T) {
        if self.items.len() == MAX_SPREAD {
            self.items = std::mem::take(&mut self.items).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
        self.items.extend(self.seen.is_multiple_of(self.stride).then(item));
        self.seen += 1;
    }

    /// The items in an order of which every beginning covers the whole, each with a rank that falls from 1 to 0.
    fn evenly(&self) -> impl Iterator<Item = (f32, &T)> {
        let mut order: Vec<_> = (0..self.items.len()).collect();
        order.sort_by_key(|at| at.reverse_bits());
        order.into_iter().enumerate().map(|(rank, at)| (1.0 - rank as f32 / self.items.len() as f32, &self.items[at]))
    }
}

fn heading_depth(line: &[u8]) -> Option<usize> {
    let hashes = line.iter().take_while(|&&byte| byte == b'#').count();
    let opens_with = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start.as_bytes()));
    let is_capitals = line[0].is_ascii_uppercase() && line.len() > 3 && !line.iter().any(u8::is_ascii_lowercase);
    match line.get(hashes) {
        _ if line.len() > 100 => None,
        Some(b' ') if hashes > 0 => Some(hashes),
        _ if is_capitals || opens_with(&["Chapter ", "Section ", "Appendix "]) => Some(2),
        _ => opens_with(&DEFINITIONS).then_some(3),
    }
}
