//! Scores templates by how much they would surprise someone who knows the rest of the log.
//!
//! The scale is shared by every pick: about 3 for context, 5 to 8 for a rare line, more with trouble or a match.

use foldhash::{HashMap, HashSet};

use super::oddities;
use super::page::{Kept, Pick, Row, Section, clip, line_tokens};
use super::patterns::Patterns;
use super::question::{Tally, rarity};
use super::stamp;
use super::template::{Place, Template};
use super::vocabulary::Trouble;
use super::words::Word;
use crate::host::words::counted;

/// A line that scores less is left out even when there is room.
const NOISE: f32 = 2.0;
/// With more rare templates than this, being rare says little.
const CROWD: usize = 300;
/// The least `foreboding` of a line that is named as the likely cause.
const PRELUDE: f32 = 1.0;

pub struct Ranking<'a> {
    patterns: &'a Patterns,
    lines: u64,
    budget: usize,
    /// In how many lines each word stood.
    frequency: HashMap<u64, u64>,
    matches: Tally,
    /// The count of the largest template with each message.
    largest: HashMap<u64, u64>,
    /// Where each flood of trouble began, and the usual gap between its lines.
    onsets: Vec<(u64, u64)>,
}

impl<'a> Ranking<'a> {
    pub fn new(patterns: &'a Patterns, lines: u64, budget: usize) -> Self {
        let (mut frequency, mut matches) = (HashMap::default(), Tally::default());
        let mut largest: HashMap<u64, u64> = HashMap::default();
        for template in &patterns.templates {
            let most = largest.entry(template.message()).or_default();
            *most = template.count.max(*most);
            matches.add(template.class.terms, template.count);
            let mut add = |hash, count| *frequency.entry(hash).or_default() += count;
            for place in &template.places {
                match place {
                    Place::Fixed(hash) => add(*hash, template.count),
                    Place::Few(values) => values.seen.iter().for_each(|value| add(value.word.hash, value.count)),
                    _ => {}
                }
            }
        }
        let mut ranking = Self { patterns, lines, budget, frequency, matches, largest, onsets: Vec::new() };
        let floods = patterns.templates.iter().filter(|template| {
            (template.class.trouble > Trouble::None || has_glog_warning(&template.first.text))
                && (ranking.starts_late(template) || ranking.is_small_flood(template))
        });
        ranking.onsets = floods
            .map(|flood| (flood.first.order, (flood.last.order - flood.first.order) / flood.count))
            .take(CROWD)
            .collect();
        ranking
    }

    pub fn picks(&self) -> Vec<Pick> {
        let mut ranked: Vec<_> =
            self.patterns.templates.iter().map(|template| (self.score(template), template)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.first.order.cmp(&b.1.first.order)));
        // In a crowd, a line must stand out from the crowd, unless the budget has room for many.
        let crowd = ranked.iter().filter(|(_, template)| self.is_rare(template.count)).nth(CROWD);
        let ordinary = crowd.map_or(0.0, |(score, _)| score * 1.2);
        let common: Vec<_> = self.patterns.templates.iter().filter(|template| template.count > 20).collect();
        let mut spare = self.budget / 500;
        let (mut said, mut odd) = (HashSet::default(), HashSet::default());
        let is_prelude = |template: &Template| template.count <= 2 && self.foreboding(&template.first) > PRELUDE;
        let prelude =
            ranked.iter().filter(|(score, template)| *score > ordinary && is_prelude(template)).max_by(|a, b| {
                let merit = |(score, template): &(f32, &Template)| score + 3.0 * self.foreboding(&template.first);
                merit(a).total_cmp(&merit(b))
            });
        let mut picks = Vec::from_iter(
            prelude
                .map(|(score, template)| Pick { section: Section::Prelude, ..self.first_line(template, 2.0 * score) }),
        );
        for (score, template) in ranked {
            let stands_out = score > ordinary;
            // A line that says what a better one has said already is worth less.
            let weights =
                || self.weights(&template.first, &template.words).map(|(word, weight)| (word, weight.max(0.0)));
            let fresh: f32 = weights().filter(|(word, _)| !said.contains(&word.hash)).map(|(_, weight)| weight).sum();
            let score =
                score * (0.4 + 0.6 * (fresh + 0.01) / (weights().map(|(_, weight)| weight).sum::<f32>() + 0.01));
            said.extend(template.words.iter().map(|word| word.hash));
            let asked = self.asked(template);
            // Before a template has learnt which places vary, its lines are taken for rare ones.
            let is_covered = || common.iter().any(|other| other.count > 20 * template.count && other.covers(template));
            let score = if template.first.order < 1000 && asked < 0.5 && is_covered() { 0.0 } else { score };
            if !self.is_rare(template.count) {
                picks.extend(self.frequent(template, score));
            } else if asked > 0.5 || score > NOISE && (stands_out || spare > 0) {
                spare = spare.saturating_sub(1);
                picks.push(self.first_line(template, score));
                if template.count > 1 && asked > 0.5 {
                    picks.push(self.notable(score * 0.6, &template.last, 0, ""));
                }
            }
            if asked > 0.5 && template.count > 1 {
                picks.extend(template.examples().map(|line| self.notable(NOISE + asked, line, 0, "")));
            }
            if stands_out || !self.is_rare(template.count) {
                let found = oddities::find(self, template, score).into_iter();
                picks
                    .extend(found.filter(|(what, pick)| pick.score > NOISE && odd.insert(*what)).map(|(_, pick)| pick));
            }
        }
        picks
    }

    fn is_rare(&self, count: u64) -> bool {
        count <= 2 || count <= 20 && count * 500 <= self.lines
    }

    fn asked(&self, template: &Template) -> f32 {
        self.matches.weight(template.class.terms, self.lines)
    }

    /// Whether it was absent for far longer than its later rate explains.
    fn starts_late(&self, template: &Template) -> bool {
        let (first, last) = (template.first.order, template.last.order);
        !self.is_rare(template.count) && first * 50 > self.lines && is_onset(first, template.count, last - first + 1)
    }

    /// A short log has room for only a few repeats, so less evidence has to do.
    fn is_small_flood(&self, template: &Template) -> bool {
        let (first, last) = (template.first.order, template.last.order);
        self.lines < 1000 && template.count >= 3 && first * template.count > 2 * (last - first + 1)
    }

    /// A bonus for a line shortly before a flood of trouble, which is where causes are.
    pub fn foreboding(&self, line: &Kept) -> f32 {
        // A flood's first line comes about one of its usual gaps after its cause.
        let bonus = |&(onset, usual): &(u64, u64)| {
            let gap = onset.checked_sub(line.order + 1)? as f32;
            Some(3.0 / (1.0 + gap / (20.0 + self.lines as f32 / 500.0 + 1.5 * usual as f32)))
        };
        self.onsets.iter().filter_map(bonus).fold(0.0, f32::max)
    }

    fn score(&self, template: &Template) -> f32 {
        let rare = rarity(template.count, self.lines);
        let unusual = if self.starts_late(template) { rare.max(0.7) } else { rare };
        let novelty = self.weights(&template.first, &template.words).map(|(_, weight)| weight).sum::<f32>().max(0.0);
        // A level that many lines carry is no news; the worst word counts by how seldom it is seen.
        let alarm = |word: &Word| {
            let trouble = self.patterns.vocabulary.get(word.hash, word.of(&template.first.text)).trouble;
            trouble_score(trouble.min(template.class.trouble)) * (0.4 + 0.6 * self.word_rarity(word, &template.first))
        };
        let trouble = template.words.iter().map(alarm).fold(0.0, f32::max);
        let onset = if self.starts_late(template) { 1.5 } else { rare * rare * self.foreboding(&template.first) };
        // What a program says once as it starts is rare, and seldom the news.
        let settled = if template.last.order * 100 < self.lines && template.last.order < 200 { 0.7 } else { 1.0 };
        settled * unusual * unusual * (1.5 + 8.0 * novelty / (novelty + 2.5))
            + trouble
            + onset
            + 5.0 * self.asked(template)
    }

    pub fn word_rarity(&self, word: &Word, line: &Kept) -> f32 {
        let wordings = self.patterns.vocabulary.get(word.hash, word.of(&line.text)).count;
        rarity(self.frequency.get(&word.hash).copied().unwrap_or(0).max(wordings.into()), self.lines)
    }

    /// How much each word sets the line apart.
    fn weights<'w>(&self, line: &Kept, words: &'w [Word]) -> impl Iterator<Item = (&'w Word, f32)> {
        words.iter().filter(|word| !word.has_digit).map(move |word| {
            let meaning = self.patterns.vocabulary.get(word.hash, word.of(&line.text)).meaning();
            // Unless the log is full of random words, an odd spelling is likelier a technical term.
            let meaning = if meaning < 0.0 && !self.patterns.crowded { 0.5 } else { meaning };
            (word, self.word_rarity(word, line).powi(3) * meaning)
        })
    }

    pub fn rarest<'w>(&self, line: &Kept, words: &'w [Word]) -> Option<(&'w Word, f32)> {
        self.weights(line, words).reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    pub fn notable(&self, score: f32, line: &Kept, focus: usize, note: &str) -> Pick {
        Pick::one(score, Section::Notable, line.row(focus, note, self.budget))
    }

    fn first_line(&self, template: &Template, score: f32) -> Pick {
        let line = &template.first;
        let matched =
            self.patterns.question.position(&line.text, template.class.terms).filter(|_| self.asked(template) > 0.5);
        let focus = matched.or_else(|| Some(self.rarest(line, &template.words)?.0.start())).unwrap_or(0);
        let note = match template.count {
            1 => String::new(),
            2 => format!("(like line {})", template.last.number),
            _ => format!("(first of {})", self.extent(template, "such line")),
        };
        self.notable(score, line, focus, &note)
    }

    fn extent(&self, template: &Template, noun: &str) -> String {
        let (first, last) = (&template.first, &template.last);
        let span = stamp::range(&first.text, &last.text)
            .unwrap_or_else(|| format!("lines {} to {}", first.number, last.number));
        format!("{}{}, {span}", if self.patterns.crowded { "at least " } else { "" }, counted(template.count, noun))
    }

    fn frequent(&self, template: &Template, score: f32) -> Option<Pick> {
        if self.starts_late(template) {
            return Some(self.first_line(template, score));
        }
        let share = template.count as f32 / self.lines as f32;
        let score =
            (score * 0.6).max(NOISE - 0.3 + 6.0 * share.min(0.25).sqrt()) + trouble_score(template.class.trouble) * 0.3;
        let is_variation = self.largest[&template.message()] > template.count;
        let score = if is_variation { score * 0.6 } else { score };
        let pattern = clip(&template.pattern(), 0, line_tokens(self.budget) / 2);
        let row = Row { order: template.first.order, text: format!("{pattern} ({})\n", self.extent(template, "time")) };
        (score > NOISE && !template.words.is_empty()).then(|| Pick::one(score, Section::Repeated, row))
    }
}

/// Whether `count` events in a span of `during` would have shown in the `before` that preceded it, at that rate.
pub fn is_onset(before: u64, count: u64, during: u64) -> bool {
    count >= 5 && before.saturating_mul(count) > 15 * during
}

/// Kubernetes and glog give the level as a letter before the date, as in `E0516`.
fn has_glog_warning(line: &[u8]) -> bool {
    matches!(line, [b'W' | b'E' | b'F', b'0' | b'1', b'0'..=b'9', b'0'..=b'3', b'0'..=b'9', b' ', ..])
}

fn trouble_score(trouble: Trouble) -> f32 {
    match trouble {
        Trouble::None => 0.0,
        Trouble::Hint => 1.2,
        Trouble::Error => 2.2,
        Trouble::Fatal => 4.0,
    }
}
