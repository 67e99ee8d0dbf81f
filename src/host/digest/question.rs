//! Finds the terms of the user's question in a line.

use memchr::memmem::Finder;

const MAX_TERMS: usize = 16;
/// Words that ask, or that name the input, and so say nothing about which lines are wanted.
const FILLER: &str = "about after all and any anything are before being between but can cause caused could data describe \
    did does doing during each explain file find for from get give going had happen happened happening has have here how \
    input into issue its just line lines list log logs long many mean more most much not one only our out output please \
    problem reason root say says sentence should show some summarise summarize summary tell text than that the their \
    them then there these they this those was went were what when where which who why will with would wrong you your";

/// One bit for each term.
pub type Terms = u16;

pub struct Question {
    terms: Vec<Finder<'static>>,
    /// The terms that hold a digit. They match data, which differs between lines of one wording.
    data: Terms,
    lowered: Vec<u8>,
}

impl Question {
    pub fn new(question: &str) -> Self {
        let question = question.to_ascii_lowercase();
        let mut terms: Vec<String> = Vec::new();
        for word in question.split(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c)) {
            for term in terms_of(word.trim_matches(|c: char| !c.is_alphanumeric())) {
                if terms.len() < MAX_TERMS && !terms.contains(&term) {
                    terms.push(term);
                }
            }
        }
        let data = terms.iter().rev().fold(0, |bits, term| bits << 1 | Terms::from(term.contains(char::is_numeric)));
        Self { terms: terms.iter().map(|term| Finder::new(term).into_owned()).collect(), data, lowered: Vec::new() }
    }

    pub fn in_data(&mut self, line: &[u8]) -> Terms {
        self.find(line, self.data)
    }

    pub fn anywhere(&mut self, line: &[u8]) -> Terms {
        self.find(line, Terms::MAX)
    }

    /// Where the first of `terms` stands in the line.
    pub fn position(&self, line: &[u8], terms: Terms) -> Option<usize> {
        position(self.terms.get(terms.trailing_zeros() as usize)?, &line.to_ascii_lowercase())
    }

    fn find(&mut self, line: &[u8], wanted: Terms) -> Terms {
        if wanted == 0 || self.terms.is_empty() {
            return 0;
        }
        self.lowered.clear();
        self.lowered.extend(line.iter().map(u8::to_ascii_lowercase));
        let found =
            |(index, term): &(usize, &Finder)| wanted >> index & 1 == 1 && position(term, &self.lowered).is_some();
        self.terms.iter().enumerate().filter(found).fold(0, |bits, (index, _)| bits | 1 << index)
    }
}

/// How often each term was found, since a term that is everywhere picks out nothing.
#[derive(Default)]
pub struct Tally([u64; MAX_TERMS]);

impl Tally {
    pub fn add(&mut self, terms: Terms, times: u64) {
        indices(terms).for_each(|index| self.0[index] += times);
    }

    /// Up to 1 for each term, by how few of `total` had it.
    pub fn weight(&self, terms: Terms, total: u64) -> f32 {
        indices(terms).map(|index| rarity(self.0[index], total)).sum()
    }
}

/// 1 for something that happened once, falling to 0 for something that happened every time.
pub fn rarity(count: u64, total: u64) -> f32 {
    (1.0 - (count.max(1) as f32).ln() / (total.max(2) as f32).ln()).max(0.0)
}

fn indices(terms: Terms) -> impl Iterator<Item = usize> {
    (0..(Terms::BITS - terms.leading_zeros()) as usize).filter(move |index| terms >> index & 1 == 1)
}

fn terms_of(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().collect();
    // Chinese and Japanese put no spaces between words.
    if letters.iter().any(|letter| ('\u{3040}'..='\u{9fff}').contains(letter)) {
        return letters.windows(2).map(String::from_iter).collect();
    }
    if word.contains(char::is_numeric) && word.len() > 1 {
        return vec![word.to_owned()];
    }
    if word.len() < 3 || crate::host::words::has(FILLER, word) {
        return Vec::new();
    }
    let stem = ["ing", "ure", "ures", "ed", "es", "s"].iter().find_map(|ending| word.strip_suffix(ending));
    vec![stem.filter(|stem| stem.len() > 3).unwrap_or(word).to_owned()]
}

/// A number must not be part of a longer one, nor a short term the inside of a word.
fn position(term: &Finder, line: &[u8]) -> Option<usize> {
    let needle = term.needle();
    term.find_iter(line).find(|&at| {
        let before = at.checked_sub(1).map_or(b' ', |before| line[before]);
        let after = line.get(at + needle.len()).unwrap_or(&b' ');
        let opens = match needle[0] {
            b'0'..=b'9' if needle.contains(&b':') => !before.is_ascii_digit() && before != b':',
            b'0'..=b'9' => !before.is_ascii_alphanumeric() && before != b'.',
            _ => needle.len() > 4 || !before.is_ascii_alphabetic(),
        };
        opens && !(needle[needle.len() - 1].is_ascii_digit() && after.is_ascii_digit())
    })
}
