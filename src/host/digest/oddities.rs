//! Finds the lines that depart from the rest of their template: a rare value, a leap in a number, a new word.

use super::lines::printable;
use super::page::{Kept, Pick};
use super::question::rarity;
use super::rank::{Ranking, is_onset};
use super::stamp;
use super::template::{Place, Template, Value, Values};
use super::words::Splitter;
use crate::host::words::grouped;

/// A template with fewer lines has no rule to depart from.
const ESTABLISHED: u64 = 30;

/// Each pick comes with a hash of what is odd, which is news only once. `score` is the template's own.
pub fn find(ranking: &Ranking, template: &Template, score: f32) -> Vec<(u64, Pick)> {
    let mut found = Vec::new();
    let stamp = stamp::find(&template.first.text).map_or(0..0, |stamp| stamp.whole);
    let places = template.words.iter().zip(&template.places).enumerate();
    for (index, (_, place)) in places.filter(|(_, (word, _))| !stamp.contains(&word.start())) {
        match place {
            Place::Few(values) => found.extend(values.seen.iter().filter_map(|value| {
                let pick = if template.count < ESTABLISHED {
                    variant(ranking, template, values, value, score)
                } else {
                    odd_value(ranking, template, values, value)
                };
                Some((value.word.hash, pick?))
            })),
            Place::Numbers { sum, peak, peak_line: Some(line) } => {
                let mean = (sum - u64::from(*peak)) as f32 / template.count as f32;
                found.extend(leap(ranking, line, index, mean, template.count));
            }
            _ => {}
        }
    }
    if let Some((line, _)) = template.newcomer.as_ref().filter(|(_, run)| run * 20 > template.count) {
        let mut splitter = Splitter::new();
        splitter.split(&line.text);
        let rarest = ranking.rarest(line, &splitter.words);
        found.extend(rarest.map(|(word, weight)| (word.hash, ranking.notable(5.5 * weight, line, word.start(), ""))));
    }
    found
}

/// Among a few lines, any that says something else may be the one: a setting before and after a change.
fn variant(ranking: &Ranking, template: &Template, values: &Values, value: &Value, score: f32) -> Option<Pick> {
    let like_the_first = if template.count <= 3 || values.seen.len() == 2 { 0.9 * score } else { 0.0 };
    let singles = values.seen.iter().filter(|other| other.count == 1).count().max(1) as f32;
    let on_its_own = if value.word.has_digit {
        0.0
    } else {
        5.0 * ranking.word_rarity(&value.word, &value.first).powi(2) / singles.sqrt()
    };
    (value.after > 0).then(|| ranking.notable(like_the_first.max(on_its_own), &value.first, value.word.start(), ""))
}

fn odd_value(ranking: &Ranking, template: &Template, values: &Values, value: &Value) -> Option<Pick> {
    let is_scarce = |value: &Value| value.count * if value.count <= 5 { 30 } else { 300 } <= template.count;
    let is_late =
        |value: &Value| value.after >= ESTABLISHED && is_onset(value.after, value.count, template.count - value.after);
    let is_server_error =
        matches!(value.text(), [b'5', b'0', b'0'..=b'4']) && values.seen.iter().any(|other| other.text() == b"200");
    if !is_scarce(value) && !is_late(value) && !is_server_error {
        return None;
    }
    // One departure is an event. Many at the same place are the tail of a distribution.
    let is_first_departure = values.overflowed && std::ptr::eq(value, &values.seen[1]);
    let departures = values.seen.iter().filter(|other| is_scarce(other) || is_late(other)).count();
    let peers = if is_first_departure { 1.0 } else { departures.max(1) as f32 };
    let unusual = rarity(value.count, template.count).max(if is_late(value) { 0.75 } else { 0.0 });
    let elsewhere = if is_late(value) { 0.9 } else { ranking.word_rarity(&value.word, &value.first).max(0.5) };
    // A number needs more lines than a word before its being different means anything.
    let support = if value.word.has_digit { support(template.count) } else { support(template.count).sqrt() };
    let score = 7.5 * unusual * elsewhere * support / peers.powf(0.4) + if is_server_error { 2.5 } else { 0.0 };
    let text =
        if value.text().len() <= 24 && value.text().is_ascii() { printable(value.text()) } else { "this value".into() };
    let note = format!("({text} in {} of {} such lines)", grouped(value.count), grouped(template.count));
    Some(ranking.notable(score + ranking.foreboding(&value.first), &value.first, value.word.start(), &note))
}

/// How far a rule can be trusted that `count` lines followed.
fn support(count: u64) -> f32 {
    (count as f32).log10().min(3.0) / 3.0
}

fn leap(ranking: &Ranking, line: &Kept, index: usize, mean: f32, count: u64) -> Option<(u64, Pick)> {
    let mut splitter = Splitter::new();
    splitter.split(&line.text);
    let word = splitter.words.get(index)?;
    let is_id = word.of(&line.text).len() >= 8 && word.of(&line.text).iter().all(u8::is_ascii_hexdigit) && mean > 1e5;
    // A measurement is a number and perhaps a unit, unlike a version or a date.
    let unit = word.of(&line.text).iter().skip_while(|&&byte| byte.is_ascii_digit() || byte == b'.');
    let is_measurement = unit.clone().all(u8::is_ascii_alphabetic) && unit.count() <= 3 && !is_id;
    let ratio = word.number()? as f32 / mean.max(1.0);
    // The largest of many ordinary values is itself several times their mean.
    (is_measurement && ratio > 2.5 * (count as f32).ln()).then(|| {
        let note = format!("({} is the highest; the average is {mean:.0})", printable(word.of(&line.text)));
        let score = (1.0 + ratio.ln()).min(6.5) * support(count);
        (word.hash, ranking.notable(score + ranking.foreboding(line), line, word.start(), &note))
    })
}
