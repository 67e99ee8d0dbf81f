//! Picks the worked examples most like a task, and writes them with the task's own names, which a small model copies.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::mentions::Mentions;
use super::{Place, check};
use crate::host::words::{has, is_filler};

/// A task, a tab and its command, with a slot in braces for each thing that a task may name.
const BANK: &str = include_str!("examples.tsv");
/// The first word of each line stands for the others.
pub const SYNONYMS: &str = include_str!("synonyms.txt");
/// For the slots that a task leaves open.
const STAND_INS: [(&str, &str); 31] = [
    ("d2", "out"),
    ("f", "notes.txt"),
    ("f2", "other.txt"),
    ("base", "notes.txt"),
    ("d", "src"),
    ("e", "txt"),
    ("e2", "old"),
    ("n", "5"),
    ("n2", "9"),
    ("w", "hello"),
    ("w2", "goodbye"),
    ("new", "out"),
    ("beside", "out"),
    ("log", "access.log"),
    ("csv", "data.csv"),
    ("json", "data.json"),
    ("tar", "a.tar.gz"),
    ("gz", "a.gz"),
    ("zip", "a.zip"),
    ("k", "name"),
    ("k2", "size"),
    ("c", "1"),
    ("c2", "2"),
    ("a", "."),
    ("p", ".name"),
    ("i", ".name"),
    ("i2", ".size"),
    ("date", "2020-01-31"),
    ("date2", "2020-03-01"),
    ("p2", ".size"),
    ("", "{}"),
];
const FILE_KINDS: [&str; 6] = ["{log}", "{csv}", "{json}", "{tar}", "{gz}", "{zip}"];
/// An example that has one of these is shown only for a task that has it too. A model that is shown a deletion for a
/// question may well copy it.
const DECISIVE: &str = "{log} {csv} {json} {tar} {gz} {zip} {f} {f2} {d} {d2} {e} {e2} {date} {k} {k2} \
    without count sum average largest smallest delete move rename replace copy create compress archive extract append stage stash merg";
/// These say what to do, where other words say what with.
const TELLING: &str = "newest oldest unique contain commit branch sort per";
/// Ways to ask, and wishes about the form of the output.
const NOISE: &str = "show list print give tell get there has have just only s t need want please bare raw plain name path \
                     header no as yyyy mm dd quote unquoted full format out up so its it if am";
const CHANGES: &str = "delete move rename replace copy create compress archive extract append save set fix bump update insert turn convert";
const FAINTEST: f32 = 0.15;

/// A short stem would make "notes" one with "not".
pub fn stem(word: &str) -> &str {
    match crate::host::rank::stem(word) {
        short if short.len() <= 3 && word.len() > 3 => word.strip_suffix('s').unwrap_or(word),
        stem => stem,
    }
}

/// The bank, read once.
struct Bank {
    /// From a word's stem to the word that stands for it.
    meanings: HashMap<&'static str, &'static str>,
    noise: HashSet<&'static str>,
    /// The terms, the task and the command of each example.
    examples: Vec<(Vec<String>, &'static str, &'static str)>,
    weights: HashMap<String, f32>,
}

static READ: LazyLock<Bank> = LazyLock::new(Bank::read);

impl Bank {
    fn read() -> Self {
        let groups = SYNONYMS.lines().map(|line| line.split(' '));
        let meanings = groups
            .flat_map(|group| group.clone().map(move |word| (stem(word), group.clone().next().unwrap_or(word))))
            .collect();
        let noise = NOISE.split(' ').collect();
        let mut bank = Self { meanings, noise, examples: Vec::new(), weights: HashMap::default() };
        for (task, command) in BANK.lines().filter_map(|line| line.split_once('\t')) {
            let terms = bank.terms(task.to_lowercase().split(|c: char| !c.is_alphanumeric() && !"{}".contains(c)));
            terms.iter().for_each(|term| *bank.weights.entry(term.clone()).or_default() += 1.0);
            bank.examples.push((terms, task, command));
        }
        for (term, weight) in &mut bank.weights {
            *weight = match term.as_str() {
                term if FILE_KINDS.contains(&term) => 1.5,
                // A slot is common, yet says as much as a rare word.
                term if term.starts_with('{') => 4.0,
                term if has(DECISIVE, term) || has(TELLING, term) => 5.0,
                _ => (bank.examples.len() as f32 / *weight).ln().min(4.0),
            };
        }
        bank
    }

    fn terms<'a>(&self, words: impl Iterator<Item = &'a str>) -> Vec<String> {
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let is_noise = |word| self.noise.contains(word);
        let meaning = |(at, word): (usize, &&'a str)| match (*word, words.get(at + 1).copied().unwrap_or_default()) {
            ("number", "of") => Some("count"),
            ("add", _) if words[at..].iter().take(3).any(|word| *word == "up") => Some("sum"),
            ("number", _) | ("top", "level") => None,
            _ if is_filler(word) || is_noise(word.trim_end_matches('s')) || is_noise(word) => None,
            _ => Some(self.meanings.get(stem(word)).copied().unwrap_or(stem(word))),
        };
        let mut terms: Vec<_> = words.iter().enumerate().filter_map(meaning).collect();
        terms.extend(terms.iter().any(|term| FILE_KINDS.contains(term)).then_some("{f}"));
        terms.sort_unstable();
        terms.dedup();
        terms.into_iter().map(String::from).collect()
    }

    fn likeness(&self, own: &[String], asked: &[String]) -> f32 {
        // A word that no example has makes each a worse fit.
        let weight = |term: &String| self.weights.get(term).copied().unwrap_or(4.0);
        let shared: f32 = own.iter().filter(|term| asked.contains(term)).map(weight).sum();
        let likeness = 2.0 * shared / (own.iter().chain(asked).map(weight).sum::<f32>() + 0.1);
        let is_barred = || own.iter().any(|term| !asked.contains(term) && has(DECISIVE, term));
        if likeness <= FAINTEST || is_barred() { 0.0 } else { likeness }
    }
}

fn filled(template: &str, mentions: &Mentions) -> String {
    let mut parts = template.split('{');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let stand_in = |slot| STAND_INS.iter().find(|(name, _)| *name == slot).map(|(_, value)| *value);
        let fill = |(slot, rest)| Some((mentions.slots.get(slot).map(String::as_str).or(stand_in(slot))?, rest));
        match part.split_once('}').and_then(fill) {
            Some((value, rest)) => text + value + rest,
            None => text + "{" + part,
        }
    })
}

pub struct Worked {
    pub task: String,
    pub command: String,
    /// From 0 to 1.
    pub likeness: f32,
    /// Whether every name and value in it is the task's own.
    pub is_whole: bool,
}

pub fn asks_for_change(mentions: &Mentions) -> bool {
    let lines = SYNONYMS.lines().filter(|line| has(CHANGES, line.split(' ').next().unwrap_or_default()));
    let verbs: Vec<_> = lines.flat_map(|line| line.split(' ')).chain(CHANGES.split(' ')).map(stem).collect();
    mentions.words.iter().any(|word| verbs.contains(&stem(word)) || word == "{new}")
}

/// The likeliest first. Each works in this shell, with these tools.
pub fn like(mentions: &Mentions, place: &Place, count: usize) -> Vec<Worked> {
    let asked = READ.terms(mentions.words.iter().map(String::as_str));
    let ranked = READ.examples.iter().map(|example| (READ.likeness(&example.0, &asked), example));
    let mut ranked: Vec<_> = ranked.filter(|(likeness, _)| *likeness > 0.0).collect();
    // "Drop the header from a.csv" is not "drop a.csv", and an archive is not text.
    let is_packed = ["tar", "gz", "zip"].iter().any(|kind| mentions.slots.contains_key(kind));
    ranked.retain(|(_, (.., command))| {
        let is_of = |programs| has(programs, command.split(' ').next().unwrap_or_default()) && command.contains("{f}");
        !(mentions.is_inside && is_of("rm mv") || is_packed && is_of("cat grep sed awk sort head tail tr"))
    });
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    // jq reads a file of lines as one list when it is told to.
    let jq = if mentions.slots.get("json").is_some_and(|file| file.contains(".jsonl")) { "jq -s " } else { "jq " };
    let examples = ranked.into_iter().map(|(likeness, (_, task, command))| Worked {
        task: filled(task, mentions),
        command: filled(command, mentions).replacen("jq ", jq, 1),
        likeness,
        is_whole: STAND_INS.iter().all(|(slot, _)| {
            slot.is_empty() || mentions.slots.contains_key(slot) || !command.contains(&format!("{{{slot}}}"))
        }),
    });
    examples.filter(|example| check::suits(&example.command, place)).take(count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::syntax::Script;

    #[test]
    fn every_example_is_a_valid_command_once_its_slots_are_filled() {
        for line in BANK.lines() {
            let (task, command) = line.split_once('\t').unwrap();
            let command = filled(command, &Mentions::default());
            assert!(Script::parse(&command).well_formed && !filled(task, &Mentions::default()).contains('{'), "{line}");
        }
    }
}
