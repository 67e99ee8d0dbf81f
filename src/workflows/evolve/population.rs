//! The candidates so far: which is best, which need another run, and which to build on.

use serde::{Deserialize, Serialize};

/// Runs of the baseline: to see whether it varies, and if it does, by how much.
const BASELINE_RUNS: (usize, usize) = (2, 5);
/// Runs of a would-be best, the first included, under a steady and under a varying baseline.
const BEST_RUNS: (usize, usize) = (2, 4);

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Move {
    #[default]
    Baseline,
    Edit,
    Rewrite,
    Crossover,
    Repair,
    /// One number is changed, with no model call.
    Tune,
}

impl Move {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "why", rename_all = "snake_case")]
pub enum Fault {
    Duplicate,
    /// The reply held no code.
    Empty,
    /// It broke a rule.
    Rejected(String),
    /// It has an error that the model may be able to repair.
    Broken(String),
    TimedOut,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Candidate {
    /// The baseline is 0.
    pub id: usize,
    pub parent: usize,
    pub made_by: Move,
    /// The one in which it differs from its parent.
    pub block: usize,
    pub idea: String,
    pub bodies: Vec<String>,
    pub scores: Vec<f64>,
    pub runs: usize,
    pub seconds: f64,
    pub fault: Option<Fault>,
    /// Its place among the bests, if it ever was one.
    pub best: Option<usize>,
    pub holdout: Option<f64>,
}

pub struct Population {
    pub all: Vec<Candidate>,
    /// 1 if higher is better, and -1 if lower is.
    pub sign: f64,
    /// Their ids, in order. The search compares every candidate with the last at each step.
    bests: Vec<usize>,
}

fn mean(values: &[f64]) -> f64 {
    if values.iter().all(|value| *value == values[0]) {
        values[0]
    } else {
        values.iter().sum::<f64>() / values.len() as f64
    }
}

impl Population {
    /// `all` starts with the baseline.
    pub fn new(all: Vec<Candidate>, minimize: bool) -> Self {
        let mut bests: Vec<_> = all.iter().filter(|one| one.best.is_some()).map(|one| one.id).collect();
        bests.sort_by_key(|id| all[*id].best);
        Self { all, sign: if minimize { -1.0 } else { 1.0 }, bests }
    }

    pub fn bests(&self) -> Vec<&Candidate> {
        self.bests.iter().map(|id| &self.all[*id]).collect()
    }

    pub fn best(&self) -> &Candidate {
        &self.all[self.bests.last().copied().unwrap_or(0)]
    }

    pub fn make_best(&mut self, id: usize) {
        self.all[id].best = Some(self.bests.len());
        self.bests.push(id);
    }

    /// The first run is why a candidate was run again, so it was likely a lucky one, and can only count against it.
    pub fn score(&self, one: &Candidate) -> Option<f64> {
        match &one.scores[..] {
            _ if one.fault.is_some() => None,
            [] => None,
            [_] => Some(one.scores[0]),
            all if one.id == 0 => Some(mean(all)),
            all @ [_, again @ ..] => Some(self.sign * (self.sign * mean(all)).min(self.sign * mean(again))),
        }
    }

    /// Higher is better, and a candidate with no score is worst.
    pub fn merit(&self, one: &Candidate) -> f64 {
        self.score(one).map_or(f64::NEG_INFINITY, |score| self.sign * score)
    }

    /// Twice the standard deviation of the baseline's runs.
    pub fn noise(&self) -> f64 {
        let scores = &self.all[0].scores;
        let squares: f64 = scores.iter().map(|score| (score - mean(scores)).powi(2)).sum();
        2.0 * (squares / (scores.len().max(2) - 1) as f64).sqrt()
    }

    pub fn beats_best(&self, one: &Candidate) -> bool {
        let best = self.merit(self.best());
        self.merit(one) > best + self.noise() + 1e-12 * best.abs()
    }

    pub fn needs_run(&self, one: &Candidate) -> bool {
        let wanted = |(steady, varying)| if self.noise() > 0.0 { varying } else { steady };
        match one.scores.len() {
            _ if one.fault.is_some() => false,
            done if one.id == 0 => done < wanted(BASELINE_RUNS),
            0 => true,
            done => one.best.is_none() && done < wanted(BEST_RUNS) && self.beats_best(one),
        }
    }

    pub fn children(&self, id: usize) -> impl Iterator<Item = &Candidate> {
        self.all.iter().skip(1).filter(move |one| one.parent == id)
    }

    /// The ten of most merit, best first. Among equals the newer comes first, so that a search drifts across a plateau.
    pub fn elite(&self) -> Vec<&Candidate> {
        let mut ranked: Vec<_> = self.all.iter().rev().filter(|one| self.score(one).is_some()).collect();
        ranked.sort_by(|a, b| self.merit(b).total_cmp(&self.merit(a)));
        ranked.truncate(10);
        ranked
    }

    /// Likelier the higher it ranks, and the less it was tried.
    pub fn parent(&self, random: &mut fastrand::Rng) -> &Candidate {
        let elite = self.elite();
        let weight = |one: &Candidate| {
            let rank = elite.iter().filter(|other| self.merit(other) > self.merit(one)).count();
            1.0 / (1.0 + rank as f64).powi(3) / (1.0 + self.children(one.id).count() as f64)
        };
        elite[draw(elite.iter().map(|one| weight(one)), random)]
    }

    /// How often such candidates have beaten their parent, with a start of one in two. Failures count, and a repair's
    /// success counts for what was repaired.
    pub fn success(&self, counts: impl Fn(&Candidate) -> bool) -> f64 {
        let won = |one: &Candidate| {
            let family = self.children(one.id).filter(|child| child.made_by == Move::Repair).chain([one]);
            family.map(|member| self.merit(member)).fold(f64::NEG_INFINITY, f64::max)
                > self.merit(&self.all[one.parent]) + self.noise()
        };
        let recent =
            || self.all.iter().skip(1).rev().take(200).filter(|one| one.made_by != Move::Repair && counts(one));
        (1 + recent().filter(|one| won(one)).count()) as f64 / (2 + recent().count()) as f64
    }
}

/// An index, with a chance in proportion to its weight.
pub fn draw(weights: impl Iterator<Item = f64>, random: &mut fastrand::Rng) -> usize {
    let weights: Vec<_> = weights.collect();
    let mut left = random.f64() * weights.iter().sum::<f64>();
    let lands = |weight: &f64| {
        left -= weight;
        left < 0.0
    };
    weights.iter().position(lands).unwrap_or(0)
}
