//! Answers from the history, in the same few words for the user and for a model.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use jiff::{ToSpan, Zoned};

use super::history::{Change, History};
use super::inventory;
use super::sample::{METRICS, Sample};
use crate::contract::Result;
use crate::host::authoring::chart::sparkline;
use crate::host::{blocking, when};

const HOUR: i64 = 3600;
const DAYS: i64 = 28;
/// What it takes to speak of this hour, and of the machine at all.
const FEWEST_DAYS: usize = 3;
const FEWEST_SAMPLES: usize = 12;
const NO_HISTORY: &str = "There is no history of this machine; \"ods machine enable\" starts one.";

#[derive(Clone)]
pub struct Memory {
    pub history: History,
    /// The models that a server on this machine has loaded.
    pub models: Arc<dyn Fn() -> BoxFuture<'static, Vec<String>> + Send + Sync>,
}

/// What the usual values rest on, and each metric's 5th, 50th and 95th percentile if that is enough.
struct Usual(String, Option<[[f64; 3]; 5]>);

impl Memory {
    /// Brings the inventory up to date, if there is a history.
    pub async fn take_stock(&self) -> Result<()> {
        match self.history.began()? {
            Some(_) => self.history.add_inventory(jiff::Timestamp::now().as_second(), &inventory::take().await),
            None => Ok(()),
        }
    }

    /// Looks at the machine. The inventory is kept if there is a history, or `records`; the sample only then.
    pub async fn look(&self, records: bool) -> Result<Sample> {
        // First, so that the listing programs are not what it finds busy.
        let mut sample = blocking(Sample::take).await?;
        let (listings, models) = tokio::join!(inventory::take(), (self.models)());
        let containers =
            listings.iter().filter(|listing| listing.kind == "container").flat_map(|listing| &listing.items);
        (sample.containers, sample.models) = (containers.flat_map(|items| items.keys().cloned()).collect(), models);
        if records || self.history.began()?.is_some() {
            self.history.add_inventory(sample.at, &listings)?;
        }
        if records {
            self.history.add_sample(&sample)?;
        }
        Ok(sample)
    }

    fn usual(&self, now: &Zoned) -> Result<Usual> {
        let moments = (1..=DAYS).filter_map(|days| Some(now.checked_sub(days.days()).ok()?.timestamp().as_second()));
        let mut days =
            moments.map(|at| self.history.values(at - HOUR / 2..at + HOUR / 2)).collect::<Result<Vec<_>>>()?;
        days.retain(|samples| !samples.is_empty());
        let (mut basis, mut samples) = (format!("at this hour, over {} days", days.len()), days.concat());
        if days.len() < FEWEST_DAYS {
            let now = now.timestamp().as_second();
            samples = self.history.values(now - DAYS * 24 * HOUR..now + 1)?;
            basis = format!("at any hour, over {} samples; this hour has too little history", samples.len());
            if samples.len() < FEWEST_SAMPLES {
                let basis = format!(
                    "Too little history to say what is normal: {} of the {FEWEST_SAMPLES} samples that it takes.",
                    samples.len()
                );
                return Ok(Usual(if self.history.began()?.is_some() { basis } else { NO_HISTORY.into() }, None));
            }
        }
        let percentiles = |metric: usize| {
            let mut values: Vec<_> = samples.iter().map(|sample| sample.1[metric]).collect();
            values.sort_by(f64::total_cmp);
            [0.05, 0.5, 0.95].map(|share| values[(share * (values.len() - 1) as f64).round() as usize])
        };
        Ok(Usual(basis, Some(std::array::from_fn(percentiles))))
    }

    pub fn baseline(&self) -> Result<String> {
        let Usual(basis, ranges) = self.usual(&Zoned::now())?;
        let Some(ranges) = ranges else { return Ok(basis) };
        let line = |((name, unit, _), [low, middle, high]): (&(&str, &str, f64), [f64; 3])| {
            format!("\n{name:<7}{middle}{unit}, usually {low} to {high}{unit}")
        };
        Ok(format!("Normal {basis}:{}", METRICS.iter().zip(ranges).map(line).collect::<String>()))
    }

    /// Whether the machine is as it usually is, and what keeps it busy. `draws` adds the last day as sparklines.
    pub fn status(&self, sample: &Sample, draws: bool) -> Result<String> {
        let (Usual(basis, ranges), mut text) = (self.usual(&Zoned::now())?, String::new());
        let day = self.history.values(sample.at - 24 * HOUR..sample.at + 1)?;
        for (metric, (name, unit, matters)) in METRICS.iter().enumerate() {
            let value = sample.values[metric];
            let hour = |ago: i64| {
                day.iter()
                    .filter(|one| (sample.at - one.0) / HOUR == ago)
                    .map(|one| one.1[metric])
                    .fold(f64::NAN, f64::max)
            };
            // Against zero and a floor, so that a machine at rest draws flat.
            let peaks: Vec<_> =
                [0.0, if unit.is_empty() { 2.0 } else { 100.0 }].into_iter().chain((0..24).rev().map(hour)).collect();
            let curve = if draws && !day.is_empty() {
                format!("  {}", sparkline(&peaks).chars().skip(2).collect::<String>())
            } else {
                String::new()
            };
            let verdict = ranges.map(|ranges| ranges[metric]).map(|[low, _, high]| {
                let word = if value > high + matters {
                    "HIGH"
                } else if value < low - matters {
                    "low"
                } else {
                    "normal"
                };
                format!("  {word}; usually {low} to {high}{unit}")
            });
            let _ = writeln!(text, "{name:<7}{:>4}{curve}{}", format!("{value}{unit}"), verdict.unwrap_or_default());
        }
        let _ = writeln!(text, "{}", if ranges.is_some() { format!("Usually means {basis}.") } else { basis });
        let (busy, large): (Vec<_>, Vec<_>) = sample.processes.iter().partition(|process| process.cpu >= 10);
        let busy: Vec<_> =
            busy.iter().map(|one| format!("{} (pid {}) uses {}% of a core", one.name, one.pid, one.cpu)).collect();
        let large: Vec<_> = large
            .iter()
            .filter(|one| draws || one.megabytes >= 1000)
            .map(|one| format!("{} {} MB", one.name, one.megabytes))
            .collect();
        for (title, list) in
            [("Busy", &busy), ("Large", &large), ("Containers", &sample.containers), ("Loaded models", &sample.models)]
        {
            text.extend((!list.is_empty()).then(|| format!("{title}: {}\n", list.join(", "))));
        }
        Ok(text.trim_end().into())
    }

    /// At most `most` changes are named.
    pub fn changes(&self, since: &Zoned, most: usize) -> Result<String> {
        let Some(began) = self.history.began()? else { return Ok(NO_HISTORY.into()) };
        let since = since.timestamp().as_second();
        let (changes, from) = (self.history.changes(since)?, when::local_time(since.max(began)));
        let short = if began > since { ", when the history begins" } else { "" };
        let mut text = format!("{} since {from}{short}", if changes.is_empty() { "No change seen" } else { "Changed" });
        for Change { at, kind, name, before, after } in changes.iter().take(most) {
            let about = |value: &String| if value.is_empty() { String::new() } else { format!(" ({value})") };
            let what = match (before, after) {
                (Some(old), Some(new)) => format!("{kind} {name}: {old} -> {new}"),
                (None, new) => format!(
                    "new {}{kind} {name}{}",
                    if kind == "port" { "listening " } else { "" },
                    new.as_ref().map(about).unwrap_or_default()
                ),
                (Some(old), None) => format!("gone: {kind} {name}{}", about(old)),
            };
            let _ = write!(text, "\n{}  {what}", when::local_time(*at));
        }
        text.extend((changes.len() > most).then(|| format!("\nand {} more", changes.len() - most)));
        text.extend(
            self.history
                .failures()?
                .iter()
                .map(|(kind, why)| format!("\nNot known for {kind}s, as they could not be read: {why}")),
        );
        Ok(text)
    }

    pub fn changes_as_json(&self, since: &Zoned) -> Result<serde_json::Value> {
        let (began, changes) = (self.history.began()?, self.history.changes(since.timestamp().as_second())?);
        Ok(serde_json::json!({"history_begins": began, "changes": changes, "unreadable": self.history.failures()?}))
    }

    /// One line on what has changed since last evening, if anything has.
    pub fn overnight(&self) -> Result<Option<String>> {
        let mut counts = BTreeMap::<_, usize>::new();
        for change in self.history.changes(when::moment("overnight", &Zoned::now())?.timestamp().as_second())? {
            let how = if change.before.is_none() {
                "new"
            } else if change.after.is_none() {
                "gone"
            } else {
                "changed"
            };
            *counts.entry((change.kind, how)).or_default() += 1;
        }
        let parts: Vec<_> = counts
            .iter()
            .map(|((kind, how), count)| format!("{count} {kind}{} {how}", if *count > 1 { "s" } else { "" }))
            .collect();
        Ok((!parts.is_empty()).then(|| format!("overnight: {}; see \"ods machine diff\"", parts.join(", "))))
    }
}
