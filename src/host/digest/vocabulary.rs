//! What is known about single words: how often they occurred, whether they are language, whether they mean trouble.

use crate::host::tokens::is_common_pair;

const ENTRIES: usize = 1 << 17;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    #[default]
    None,
    Hint,
    Error,
    Fatal,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    tag: u32,
    /// In how many different wordings the word stood.
    pub count: u16,
    pub trouble: Trouble,
    /// In tenths; see `meaning`.
    meaning: i8,
}

impl Entry {
    /// About 1 for a real word, and negative for random letters: they are new every time, and no surprise.
    pub fn meaning(self) -> f32 {
        f32::from(self.meaning) * 0.1
    }

    /// What was known before the word was last counted.
    pub fn earlier(self) -> Self {
        Self { count: self.count.saturating_sub(1), ..self }
    }
}

/// A table of fixed size, in which a word must outvote the one that holds its place.
pub struct Vocabulary(Vec<Entry>);

impl Vocabulary {
    pub fn new() -> Self {
        Self(vec![Entry::default(); ENTRIES])
    }

    pub fn get(&self, hash: u64, word: &[u8]) -> Entry {
        let (entry, tag) = (self.0[hash as usize % ENTRIES], (hash >> 32) as u32);
        if entry.tag == tag {
            return entry;
        }
        let trouble = trouble(word);
        Entry { tag, count: 0, trouble, meaning: if trouble > Trouble::None { 12 } else { meaning(word) } }
    }

    /// Counts the word, and returns what was known before.
    pub fn add(&mut self, hash: u64, word: &[u8]) -> Entry {
        let entry = self.get(hash, word);
        let place = &mut self.0[hash as usize % ENTRIES];
        if place.tag == entry.tag || place.count <= 1 {
            *place = Entry { count: entry.count.saturating_add(1), ..entry };
        } else {
            place.count -= 1;
        }
        entry
    }
}

/// Random letters often spell a short word and seldom a long one, so length is evidence.
fn meaning(word: &[u8]) -> i8 {
    let odd =
        |pair: &&[u8]| pair[0].is_ascii_alphabetic() & pair[1].is_ascii_lowercase() & !is_common_pair(pair[0], pair[1]);
    let capitals = word.iter().skip(1).filter(|byte| byte.is_ascii_uppercase()).count();
    let is_encoded = capitals > word.len() / 5 && word.iter().any(u8::is_ascii_lowercase);
    if is_encoded || word.iter().all(u8::is_ascii_hexdigit) {
        0
    } else if word.windows(2).filter(odd).count() > word.len() / 12 {
        -5
    } else {
        2 * word.len().min(7) as i8 - 2
    }
}

fn trouble(word: &[u8]) -> Trouble {
    if word.ends_with(b"Exception") || word.ends_with(b"Error") {
        return Trouble::Error;
    }
    // Seven letters tell these words apart, and cover their endings.
    let mut stem = [0; 7];
    stem.iter_mut().zip(word).for_each(|(to, from)| *to = from.to_ascii_lowercase());
    match &stem[..word.len().min(7)] {
        b"fatal" | b"panic" | b"panicke" | b"crit" | b"critica" | b"emerg" | b"emergen" | b"segfaul" | b"sigsegv"
        | b"sigkill" | b"sigabrt" | b"oom" | b"oom-kil" | b"oomkill" | b"killed" | b"corrupt" | b"deadloc"
        | b"crash" | b"crashed" | b"aborted" | b"abortin" => Trouble::Fatal,
        b"err" | b"error" | b"severe" | b"fail" | b"failed" | b"failing" | b"failure" | b"excepti" | b"denied"
        | b"refused" | b"cannot" | b"unable" | b"exhaust" | b"unreach" | b"asserti" => Trouble::Error,
        b"warn" | b"warning" | b"timeout" | b"timed" | b"expired" | b"invalid" | b"missing" | b"lost" | b"not"
        | b"no" | b"full" | b"stopped" | b"halted" | b"halting" | b"exceede" | b"rejecte" | b"degrade" | b"unavail"
        | b"unhealt" | b"unexpec" | b"mismatc" | b"read-on" | b"offline" | b"down" | b"dropped" | b"revoked"
        | b"disable" | b"evicted" | b"termina" | b"broken" | b"stalled" | b"exiting" | b"forbidd" => Trouble::Hint,
        _ => Trouble::None,
    }
}
