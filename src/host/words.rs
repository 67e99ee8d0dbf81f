//! Loose matching of names and short texts.

use std::sync::LazyLock;

use foldhash::HashSet;

/// The candidate that `name` is most likely a slip for, unless two are as likely.
pub fn nearest<T: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let name = plain(name);
    let allowed = (name.chars().count() / 3).min(2);
    let mut close: Vec<_> = candidates
        .into_iter()
        .map(|candidate| {
            let other = plain(candidate.as_ref());
            // Swapped letters are the commonest slip, so they break a tie.
            let swapped = sorted(&other) == sorted(&name);
            ((strsim::osa_distance(&name, &other), !swapped), candidate)
        })
        .filter(|((distance, _), _)| *distance <= allowed)
        .collect();
    close.sort_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())));
    close.dedup_by(|a, b| a.1.as_ref() == b.1.as_ref());
    let tied = close.len() > 1 && close[0].0 == close[1].0;
    close.into_iter().next().filter(|_| !tied).map(|(_, candidate)| candidate)
}

fn sorted(name: &str) -> Vec<char> {
    let mut letters: Vec<_> = name.chars().collect();
    letters.sort_unstable();
    letters
}

/// The words that carry a text's meaning, in lower case.
pub fn telling(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .map(str::to_lowercase)
        .filter(|word| !word.is_empty() && !is_filler(word))
}

/// The distinct `telling` words without a plural's `s`. They are for comparing with each other: "boss" loses one too.
pub fn keywords(text: &str) -> Vec<String> {
    let mut words: Vec<_> = telling(text)
        .map(|word| word.strip_suffix('s').filter(|stem| stem.len() > 2).map(str::to_owned).unwrap_or(word))
        .collect();
    words.sort_unstable();
    words.dedup();
    words
}

/// Whether `word` is one of the words of `list`.
pub fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|own| own == word)
}

/// Whether `text` has one of the words of `list`, in any letter case.
pub fn says(text: &str, list: &str) -> bool {
    text.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| has(list, word))
}

/// Whether a word in lower case says nothing about what is looked for.
pub fn is_filler(word: &str) -> bool {
    const FILLER: &str = "a all an and are at be by can do does for from here how i in into is it me my of on or please \
                          that the their them this to was what which with you";
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
    SET.contains(word)
}

/// From 0 (no keyword shared) to 1 (all of them).
pub fn overlap(a: &[String], b: &[String]) -> f32 {
    let shared = a.iter().filter(|word| b.contains(word)).count();
    shared as f32 / ((a.len() * b.len()).max(1) as f32).sqrt()
}

/// As in "1 line" and "1,204 lines".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
