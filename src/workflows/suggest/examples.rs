//! Picks the worked examples most like a task, and writes them with the task's own names, which a small model copies.

use std::collections::HashMap;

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

fn terms<'a>(words: impl Iterator<Item = &'a str>, meanings: &HashMap<&str, &'a str>) -> Vec<&'a str> {
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let meaning = |(at, word): (usize, &&'a str)| match (*word, words.get(at + 1).copied().unwrap_or_default()) {
        ("number", "of") => Some("count"),
        ("add", _) if words[at..].iter().take(3).any(|word| *word == "up") => Some("sum"),
        ("number", _) | ("top", "level") => None,
        _ if is_filler(word) || has(NOISE, word.trim_end_matches('s')) || has(NOISE, word) => None,
        _ => Some(meanings.get(stem(word)).copied().unwrap_or(stem(word))),
    };
    let mut terms: Vec<_> = words.iter().enumerate().filter_map(meaning).collect();
    terms.extend(terms.iter().any(|term| FILE_KINDS.contains(term)).then_some("{f}"));
    terms.sort_unstable();
    terms.dedup();
    terms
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
    let groups = SYNONYMS.lines().map(|line| line.split(' '));
    let meanings = groups
        .flat_map(|group| group.clone().map(move |word| (stem(word), group.clone().next().unwrap_or(word))))
        .collect();
    let bank: Vec<_> = BANK
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(task, command)| (task.to_lowercase(), task, command))
        .collect();
    let known: Vec<_> = bank
        .iter()
        .map(|(lower, ..)| terms(lower.split(|c: char| !c.is_alphanumeric() && !"{}".contains(c)), &meanings))
        .collect();
    let mut uses = HashMap::<&str, f32>::new();
    known.iter().flatten().for_each(|term| *uses.entry(term).or_default() += 1.0);
    let weight = |term: &&str| match uses.get(term) {
        // A word that no example has makes each a worse fit.
        None => 4.0,
        Some(_) if FILE_KINDS.contains(term) => 1.5,
        // A slot is common, yet says as much as a rare word.
        Some(_) if term.starts_with('{') => 4.0,
        Some(_) if has(DECISIVE, term) || has(TELLING, term) => 5.0,
        Some(uses) => (bank.len() as f32 / uses).ln().min(4.0),
    };
    let asked = terms(mentions.words.iter().map(String::as_str), &meanings);
    let likeness = |own: &Vec<&str>| {
        let shared: f32 = own.iter().filter(|term| asked.contains(term)).map(weight).sum();
        let is_barred = own.iter().any(|term| has(DECISIVE, term) && !asked.contains(term));
        if is_barred { 0.0 } else { 2.0 * shared / (own.iter().chain(&asked).map(weight).sum::<f32>() + 0.1) }
    };
    let mut ranked: Vec<_> =
        known.iter().map(likeness).zip(&bank).filter(|(likeness, _)| *likeness > FAINTEST).collect();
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
