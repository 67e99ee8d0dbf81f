//! Sorts log lines into templates, in tables of bounded size.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::page::Line;
use super::question::{Question, Tally, Terms};
use super::template::{Class, Place, Template};
use super::vocabulary::{Entry, Trouble, Vocabulary};
use super::words::{Splitter, Word, mix};

const MAX_TEMPLATES: usize = 8192;
const MAX_TEMPLATE_BYTES: usize = 32 << 20;
const MAX_WORDINGS: usize = 50_000;
/// How many templates of its shape a new wording is compared with.
const MAX_RIVALS: usize = 12;
/// Of the lines too dull to keep, one in this many is kept anyway, so that a new flood gets its template.
const SAMPLE_EVERY: u64 = 256;

pub struct Patterns {
    pub templates: Vec<Template>,
    pub vocabulary: Vocabulary,
    pub question: Question,
    /// Whether templates were dropped, which makes counts lower bounds.
    pub crowded: bool,
    splitter: Splitter,
    /// The template of each wording seen lately. Nearly every line of a real log ends here.
    by_wording: HashMap<u64, u32>,
    by_shape: HashMap<u64, Vec<u32>>,
    /// The places of the current line that hold neither data nor a field name, and whether that word is new.
    phrase: Vec<(usize, bool)>,
    wordings: u64,
    matches: Tally,
    bytes: usize,
    /// The interest that a new template must exceed once the table has been full.
    bar: f32,
}

impl Patterns {
    pub fn new(question: &str) -> Self {
        Self {
            templates: Vec::new(),
            vocabulary: Vocabulary::new(),
            question: Question::new(question),
            crowded: false,
            splitter: Splitter::new(),
            by_wording: HashMap::default(),
            by_shape: HashMap::default(),
            phrase: Vec::new(),
            wordings: 0,
            matches: Tally::default(),
            bytes: 0,
            bar: f32::MIN,
        }
    }

    pub fn push(&mut self, line: Line) {
        let wording = self.split(line.text);
        match self.by_wording.get(&wording) {
            Some(&known) => self.bytes += self.templates[known as usize].add(line, &self.splitter.words),
            None => self.learn(line, wording),
        }
        if self.templates.len() > MAX_TEMPLATES || self.bytes > MAX_TEMPLATE_BYTES {
            self.evict();
        }
    }

    /// Returns the wording. A line with an id from the question has one of its own.
    fn split(&mut self, line: &[u8]) -> u64 {
        self.splitter.split(line) ^ u64::from(self.question.in_data(line)) << 48
    }

    fn learn(&mut self, line: Line, wording: u64) {
        let (class, interest) = self.classify(line.text);
        let words = &self.splitter.words;
        let rivals = self.by_shape.get(&class.shape).map_or(&[][..], Vec::as_slice);
        let index = match rivals.iter().find(|&&rival| self.fits(&self.templates[rival as usize])) {
            Some(&index) => {
                let template = &mut self.templates[index as usize];
                self.bytes += template.add(line, words);
                if self.phrase.iter().any(|&(_, is_new)| is_new) {
                    template.note_new_word(line);
                }
                index
            }
            None if interest > self.bar || self.wordings.is_multiple_of(SAMPLE_EVERY) => {
                self.insert(Template::new(line, words, class))
            }
            None => return,
        };
        if self.by_wording.len() >= MAX_WORDINGS {
            self.by_wording.clear();
        }
        self.by_wording.insert(wording, index);
    }

    /// Counts the words of a new wording, and fills `phrase`.
    fn classify(&mut self, line: &[u8]) -> (Class, f32) {
        let terms = self.question.anywhere(line);
        self.matches.add(terms, 1);
        self.wordings += 1;
        self.phrase.clear();
        let (mut shape, mut trouble, mut interest) = (self.splitter.words.len() as u64, Trouble::None, 0.0);
        for (place, word) in self.splitter.words.iter().enumerate().filter(|(_, word)| !word.has_digit) {
            let entry = self.vocabulary.add(word.hash, word.of(line));
            interest += word_interest(entry);
            if word.is_key(line) {
                shape = mix(shape, word.hash);
            } else {
                trouble = trouble.max(entry.trouble);
                self.phrase.push((place, entry.count == 0 && entry.meaning() > 0.0));
            }
        }
        let shape = mix(shape, u64::from(terms) << 8 | trouble as u64);
        (Class { shape, trouble, terms }, interest + self.term_interest(terms))
    }

    /// Whether the current line only fills in the template. A few words never seen before make another message.
    fn fits(&self, template: &Template) -> bool {
        let allowed = if template.count > 2 { self.phrase.len() / 2 } else { (self.phrase.len() * 2 + 1) / 5 };
        let (mut differing, mut new) = (0, 0);
        template.words.len() == self.splitter.words.len()
            && self.phrase.iter().all(|&(place, is_new)| {
                differing += usize::from(template.words[place].hash != self.splitter.words[place].hash);
                if is_new {
                    new += if matches!(template.places[place], Place::Anything) { 2 } else { 3 };
                }
                differing <= allowed && new < 5
            })
    }

    fn insert(&mut self, template: Template) -> u32 {
        let index = self.templates.len() as u32;
        let rivals = self.by_shape.entry(template.class.shape).or_default();
        if rivals.len() == MAX_RIVALS {
            rivals.sort_by_key(|&rival| Reverse((self.templates[rival as usize].count, rival)));
            rivals.pop();
        }
        rivals.push(index);
        self.bytes += template.bytes;
        self.templates.push(template);
        index
    }

    /// Keeps the most frequent templates and the most interesting, each up to a quarter of the room.
    fn evict(&mut self) {
        let templates = std::mem::take(&mut self.templates);
        let mut rest: Vec<_> = templates.into_iter().map(|template| (self.interest(&template), template)).collect();
        self.by_wording.clear();
        self.by_shape.clear();
        self.bytes = 0;
        self.crowded = true;
        rest.sort_by_key(|(_, template)| template.count);
        self.refill(&mut rest, |template| template.count > 1);
        rest.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.refill(&mut rest, |_| true);
        // Capped, so that a few words never seen before always get in.
        self.bar = rest.last().map_or(f32::MIN, |(interest, _)| interest.min(1.5));
    }

    fn refill(&mut self, ranked: &mut Vec<(f32, Template)>, wanted: impl Fn(&Template) -> bool) {
        let (most, most_bytes) = (self.templates.len() + MAX_TEMPLATES / 4, self.bytes + MAX_TEMPLATE_BYTES / 4);
        while self.templates.len() < most
            && self.bytes < most_bytes
            && let Some((_, template)) = ranked.pop_if(|(_, template)| wanted(template))
        {
            let wording = self.split(&template.first.text);
            let index = self.insert(template);
            self.by_wording.insert(wording, index);
        }
    }

    fn interest(&self, template: &Template) -> f32 {
        let before_it = |word: &Word| {
            let entry = self.vocabulary.get(word.hash, word.of(&template.first.text));
            word_interest(entry.earlier())
        };
        let words: f32 = template.words.iter().filter(|word| !word.has_digit).map(before_it).sum();
        words + self.term_interest(template.class.terms)
    }

    fn term_interest(&self, terms: Terms) -> f32 {
        if terms == 0 { 0.0 } else { 3.0 * self.matches.weight(terms, self.wordings).powi(2) }
    }
}

/// High for a real word that is seldom seen, and negative for a random one.
fn word_interest(entry: Entry) -> f32 {
    (entry.meaning() + f32::from(entry.trouble as u8)) / (1.0 + f32::from(entry.count))
}
