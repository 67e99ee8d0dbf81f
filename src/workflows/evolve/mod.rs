//! `ods evolve`: a search for code that scores better, in which proposing and running overlap.

pub mod checkpoint;
pub mod difference;
mod judge;
mod population;
mod propose;
mod record;
mod screen;
mod search;
mod source;
mod tune;

use population::{Candidate, Fault, Population};
pub use record::{Limits, Record, Setup};
pub use search::{Outcome, Search};
pub use source::Source;

use crate::host::authoring::chart::Chart;

/// To six significant digits.
pub fn rounded(score: f64) -> f64 {
    format!("{score:.5e}").parse().unwrap_or(score)
}

/// A few words on how a candidate did, for the user and the model.
fn verdict(population: &Population, one: &Candidate) -> String {
    match &one.fault {
        None => population.score(one).map_or("not run".into(), |score| format!("KPI {}", rounded(score))),
        Some(Fault::Duplicate) => "skipped: a duplicate".into(),
        Some(Fault::Empty) => "skipped: the reply held no code".into(),
        Some(Fault::Rejected(rule)) => format!("rejected: {rule}"),
        Some(Fault::TimedOut) => "failed: it ran out of time".into(),
        Some(Fault::Broken(error)) => {
            let cause =
                error.lines().rfind(|line| line.contains("rror")).or(error.lines().last()).unwrap_or_default().trim();
            format!(
                "{}: {}",
                if one.runs == 0 { "skipped" } else { "failed" },
                &cause[..cause.floor_char_boundary(120)]
            )
        }
    }
}

/// The best that did best on the held-out data, or else the last.
fn winner(population: &Population) -> &Candidate {
    let held_out = population.bests().into_iter().rev().filter(|one| one.holdout.is_some());
    let merit = |one: &Candidate| population.sign * one.holdout.unwrap_or_default();
    // A tie goes to the earlier one, which has less to have fitted by chance.
    held_out.max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(population.best())
}

/// Every score up to the candidate `last`, and the best so far.
pub fn chart<'a>(record: &Record, title: &'a str, label: &'a str, last: Option<usize>) -> Chart<'a> {
    let population = record.population();
    let point = |one: &Candidate| {
        Some((one.id as u32, population.score(one)?)).filter(|_| last.is_none_or(|last| one.id <= last))
    };
    let mut line: Vec<_> = population.bests().into_iter().filter_map(point).collect();
    // Parallel runs can end out of order.
    (1..line.len()).for_each(|at| line[at].0 = line[at].0.max(line[at - 1].0));
    Chart { title, label, dots: population.all.iter().filter_map(point).collect(), line }
}
