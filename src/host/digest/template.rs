//! One kind of log line, and what stood at each of its places.

use std::sync::Arc;

use super::lines::printable;
use super::page::{Kept, Line};
use super::question::Terms;
use super::stamp;
use super::vocabulary::Trouble;
use super::words::{Word, mix};

/// A place with more different values than this holds ids or measurements.
const MAX_VALUES: usize = 16;

pub struct Template {
    pub first: Arc<Kept>,
    pub last: Kept,
    pub count: u64,
    /// The words of `first`.
    pub words: Vec<Word>,
    pub places: Vec<Place>,
    pub class: Class,
    /// The line that brought a new word after the longest run without one, and the length of that run.
    pub newcomer: Option<(Arc<Kept>, u64)>,
    last_new_word: u64,
    /// Roughly how much memory this has taken.
    pub bytes: usize,
}

/// What lines must share to be of one template.
#[derive(Clone, Copy)]
pub struct Class {
    /// A hash of the number of words, the field names and the other two members.
    pub shape: u64,
    pub trouble: Trouble,
    pub terms: Terms,
}

pub enum Place {
    /// Every line had this word.
    Fixed(u64),
    Few(Box<Values>),
    Numbers {
        sum: u64,
        peak: u32,
        peak_line: Option<Arc<Kept>>,
    },
    Anything,
}

#[derive(Default)]
pub struct Values {
    hashes: [u32; MAX_VALUES],
    pub seen: Vec<Value>,
    /// Whether there were more than `seen` has room for.
    pub overflowed: bool,
}

pub struct Value {
    pub word: Word,
    pub first: Arc<Kept>,
    pub count: u64,
    /// How many lines of the template came before the first with this value.
    pub after: u64,
}

impl Template {
    pub fn new(line: Line, words: &[Word], class: Class) -> Self {
        Self {
            first: Arc::new(line.keep()),
            last: line.keep(),
            count: 1,
            words: words.to_vec(),
            places: words.iter().map(|word| Place::Fixed(word.hash)).collect(),
            class,
            newcomer: None,
            last_new_word: 0,
            bytes: 256 + 3 * line.text.len() + words.len() * (size_of::<Word>() + size_of::<Place>()),
        }
    }

    /// Counts a line, and returns how many bytes of memory that took.
    pub fn add(&mut self, line: Line, words: &[Word]) -> usize {
        let mut grown = 0;
        let mut kept = None;
        let mut keep = || Arc::clone(kept.get_or_insert_with(|| Arc::new(line.keep())));
        for (index, (place, word)) in self.places.iter_mut().zip(words).enumerate() {
            match place {
                Place::Fixed(hash) if *hash == word.hash => {}
                Place::Anything => {}
                Place::Fixed(_) => {
                    let mut values = Box::<Values>::default();
                    values.push(Value {
                        word: self.words[index],
                        first: self.first.clone(),
                        count: self.count,
                        after: 0,
                    });
                    values.push(Value { word: *word, first: keep(), count: 1, after: self.count });
                    *place = Place::Few(values);
                    grown += size_of::<Values>() + MAX_VALUES * size_of::<Value>();
                }
                Place::Few(values) => match values.position(word) {
                    Some(known) => values.seen[known].count += 1,
                    None if values.seen.len() < MAX_VALUES => {
                        values.push(Value { word: *word, first: keep(), count: 1, after: self.count });
                    }
                    // Where one value is the rule, the first departures from it are worth keeping.
                    None if values.overflowed || values.seen.iter().any(|value| value.count * 10 > self.count * 9) => {
                        values.overflowed = true;
                    }
                    None => *place = values.widen(),
                },
                Place::Numbers { sum, peak, peak_line } => match word.number() {
                    Some(number) => {
                        *sum += u64::from(number);
                        if number > *peak {
                            *peak = number;
                            // A counter peaks on every line; only a leap is worth a copy.
                            *peak_line = (u64::from(number) * self.count > 4 * *sum).then(&mut keep);
                        }
                    }
                    None => *place = Place::Anything,
                },
            }
        }
        self.count += 1;
        self.last.replace(line);
        grown += kept.map_or(0, |_| 64 + line.text.len());
        self.bytes += grown;
        grown
    }

    pub fn note_new_word(&mut self, line: Line) {
        let run = self.count - std::mem::replace(&mut self.last_new_word, self.count);
        if run > self.newcomer.as_ref().map_or(100, |(_, longest)| *longest) {
            self.newcomer = Some((Arc::new(line.keep()), run));
        }
    }

    /// Whether the other's first line differs only at a few places where anything goes.
    pub fn covers(&self, other: &Self) -> bool {
        if self.class.shape != other.class.shape {
            return false;
        }
        let (mut same, mut open) = (0, 0);
        for ((own, place), word) in self.words.iter().zip(&self.places).zip(&other.words) {
            match place {
                Place::Anything => open += usize::from(!word.has_digit),
                Place::Numbers { .. } if word.has_digit => {}
                Place::Few(values) if values.position(word).is_some() => same += 1,
                _ if own.hash == word.hash => same += 1,
                _ => return false,
            }
        }
        open <= same.min(2)
    }

    /// A hash of the words that never vary, which templates share when they differ only in their data.
    pub fn message(&self) -> u64 {
        let fixed = self
            .words
            .iter()
            .zip(&self.places)
            .filter(|(word, place)| !word.has_digit && matches!(place, Place::Fixed(_)));
        fixed.fold(0, |hash, (word, _)| mix(hash, word.hash))
    }

    /// Lines of the template that happen to have been kept.
    pub fn examples(&self) -> impl Iterator<Item = &Kept> {
        let values = self.places.iter().flat_map(|place| match place {
            Place::Few(values) => values.seen.as_slice(),
            _ => &[],
        });
        std::iter::once(&*self.first).chain(values.map(|value| &*value.first))
    }

    /// The first line without its time stamp, with `a|b` or `*` where lines differ.
    pub fn pattern(&self) -> String {
        let line = &self.first.text;
        let stamp = stamp::find(line).map_or(0..0, |stamp| stamp.whole);
        let mut pattern = Vec::new();
        let mut done = 0;
        for (word, place) in self.words.iter().zip(&self.places) {
            if word.end() > stamp.start && word.start() < stamp.end {
                pattern.extend_from_slice(&line[done..stamp.start.clamp(done, word.start())]);
            } else {
                pattern.extend_from_slice(&line[done..word.start()]);
                match place {
                    Place::Fixed(_) => pattern.extend_from_slice(word.of(line)),
                    Place::Few(values) => pattern.extend(values.alternatives().unwrap_or(b"*".into())),
                    _ => pattern.push(b'*'),
                }
            }
            done = word.end();
        }
        pattern.extend_from_slice(&line[done..]);
        let pattern = printable(&pattern).replace("[]", "").replace('"', "");
        pattern.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Value {
    pub fn text(&self) -> &[u8] {
        self.word.of(&self.first.text)
    }
}

impl Values {
    fn position(&self, word: &Word) -> Option<usize> {
        // Which value comes next cannot be predicted, so compare with all of them and branch once.
        let matches = self
            .hashes
            .iter()
            .enumerate()
            .map(|(at, &hash)| if hash == word.hash as u32 | 1 { at as u32 + 1 } else { 0 });
        (matches.sum::<u32>() as usize).checked_sub(1)
    }

    fn push(&mut self, value: Value) {
        self.hashes[self.seen.len()] = value.word.hash as u32 | 1;
        self.seen.push(value);
    }

    fn widen(&self) -> Place {
        let numbers = self.seen.iter().map(|value| Some(u64::from(value.word.number()?) * value.count));
        let highest = self.seen.iter().max_by_key(|value| value.word.number());
        match (numbers.sum(), highest) {
            (Some(sum), Some(Value { word, first, .. })) => {
                Place::Numbers { sum, peak: word.number().unwrap_or(0), peak_line: Some(first.clone()) }
            }
            _ => Place::Anything,
        }
    }

    /// The usual values if they are few and short, or one example of a word.
    fn alternatives(&self) -> Option<Vec<u8>> {
        let total: u64 = self.seen.iter().map(|value| value.count).sum();
        let usual: Vec<_> = self.seen.iter().filter(|value| value.count * 200 > total).map(Value::text).collect();
        let joined = usual.join(&b'|');
        let is_short = !self.overflowed && (usual.len() == 1 || usual.len() <= 3 && joined.len() <= 24);
        let example = self.seen.iter().max_by_key(|value| value.count).filter(|value| !value.word.has_digit);
        if is_short { Some(joined) } else { example.map(|value| [value.text(), b"|*"].concat()) }
    }
}
