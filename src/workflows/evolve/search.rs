//! The loop: keep the runner's slots full, and the model one candidate ahead of them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;

use super::judge::{Judge, Trial};
use super::population::{Candidate, Fault, Move, Population};
use super::propose::{self, Plan};
use super::record::{Log, Record, Setup};
use super::{rounded, screen, verdict, winner};
use crate::contract::{Error, Event, Frontend, Model, Result};
use crate::host::authoring::chart::sparkline;
use crate::host::runners::Runner;
use crate::host::tokens::estimate;

/// With no other limit.
const ITERATIONS: usize = 50;
/// A model that gives this many unusable candidates in a row has nothing more to offer.
const MOST_SKIPPED: usize = 40;
const MODEL_TRIES: u64 = 3;
const FINALISTS: usize = 3;

pub struct Search<'a> {
    record: &'a Record,
    log: Log,
    population: Population,
    frontend: &'a dyn Frontend,
}

#[derive(Serialize)]
pub struct Outcome {
    pub baseline: Option<f64>,
    pub best: Option<f64>,
    pub noise: f64,
    pub improved: bool,
    pub baseline_holdout: Option<f64>,
    pub holdout: Option<f64>,
    pub candidates: usize,
    /// Runs of the command, the baseline's and the repeats included.
    pub evaluations: usize,
    pub checkpoint: PathBuf,
    pub folder: PathBuf,
}

impl<'a> Search<'a> {
    pub fn open(record: &'a Record, frontend: &'a dyn Frontend) -> Result<Self> {
        Ok(Self { log: record.open_log()?, population: record.population(), record, frontend })
    }

    /// Dropping the future loses only the runs that are under way. `model` is not awaited until the baseline stands.
    pub async fn run(
        &mut self,
        runner: &dyn Runner,
        model: impl Future<Output = Result<Arc<dyn Model>>>,
        seed: u64,
    ) -> Result<()> {
        let setup = &self.record.setup;
        let deadline = setup.limits.seconds.map(|seconds| tokio::time::Instant::now() + Duration::from_secs(seconds));
        let judge = self.baseline(runner).await?;
        if !self.has_reached_target() && self.is_allowed(0)
            || self.population.all.iter().any(|one| self.population.needs_run(one))
        {
            let model = model.await?;
            let search = self.search(&judge, &*model, seed);
            match deadline {
                Some(deadline) => tokio::time::timeout_at(deadline, search).await.unwrap_or(Ok(()))?,
                None => search.await?,
            }
        }
        self.hold_out(&judge).await
    }

    async fn baseline<'r>(&mut self, runner: &'r dyn Runner) -> Result<Judge<'r>>
    where
        'a: 'r,
    {
        let setup = &self.record.setup;
        let mut judge = Judge { setup, runner, habits: setup.habits.clone().unwrap_or_default() };
        self.frontend.show(Event::waiting("running the baseline"))?;
        if setup.habits.is_none() {
            let trial = judge.learn().await?;
            self.record.save_setup(&Setup { habits: Some(judge.habits.clone()), ..setup.clone() })?;
            self.add_trial(0, trial)?;
        } else {
            if Record::read(&self.record.folder)?.setup.holdout != setup.holdout {
                self.forget_holdout()?;
            }
            self.record.save_setup(setup)?;
        }
        while self.population.needs_run(&self.population.all[0]) {
            let trial = judge.score(&self.population.all[0].bodies).await?;
            trial.score.as_ref().map_err(|fault| judge.baseline_error(fault))?;
            self.add_trial(0, trial)?;
        }
        // A crash may have come between a best's last run and its checkpoint.
        self.population.bests().iter().try_for_each(|best| self.record.save_checkpoint(&self.population, best))?;
        Ok(judge)
    }

    /// One command's scores cannot be compared with another's.
    fn forget_holdout(&mut self) -> Result<()> {
        for one in self.population.all.iter_mut().filter(|one| one.holdout.is_some()) {
            one.holdout = None;
            self.log.note(one)?;
        }
        Ok(())
    }

    fn has_reached_target(&self) -> bool {
        let population = &self.population;
        self.record
            .setup
            .limits
            .target
            .is_some_and(|target| population.merit(population.best()) >= population.sign * target)
    }

    /// Whether there may be one more candidate, beside those that are being written.
    fn is_allowed(&self, being_written: usize) -> bool {
        let limits = &self.record.setup.limits;
        let usual = if limits.seconds.is_some() || limits.target.is_some() { usize::MAX } else { ITERATIONS };
        self.population.all.len() + being_written <= limits.iterations.unwrap_or(usual)
    }

    async fn search(&mut self, judge: &Judge<'_>, model: &dyn Model, seed: u64) -> Result<()> {
        let setup = &self.record.setup;
        let slots = setup.options.parallel.unwrap_or(1).max(1);
        // A local server answers one request at a time.
        let writers = if model.info().hosted { slots } else { 1 };
        let mut random = fastrand::Rng::with_seed(seed + self.population.all.len() as u64);
        let (mut writing, mut running) = (FuturesUnordered::new(), FuturesUnordered::new());
        let (mut busy, mut repairing, mut skipped) = (Vec::new(), Vec::new(), 0);
        while !self.has_reached_target() {
            let population = &self.population;
            let mut waiting: Vec<_> =
                population.all.iter().filter(|one| !busy.contains(&one.id) && population.needs_run(one)).collect();
            // A would-be best is confirmed first.
            waiting.sort_by_key(|one| !one.scores.is_empty());
            while busy.len() < slots
                && let Some(one) = waiting.pop()
            {
                let (id, bodies) = (one.id, one.bodies.clone());
                busy.push(id);
                running.push(async move { (id, judge.score(&bodies).await) });
            }
            while waiting.len() + writing.len() < writers && self.is_allowed(writing.len()) && skipped < MOST_SKIPPED {
                let plan = propose::plan(setup, population, &repairing, model.info().context, &mut random);
                repairing.extend((plan.candidate.made_by == Move::Repair).then_some(plan.candidate.parent));
                writing.push(write(setup, model, plan));
            }
            self.show_progress(busy.len())?;
            tokio::select! {
                Some((id, trial)) = running.next() => {
                    busy.retain(|other| *other != id);
                    self.add_trial(id, trial?)?;
                }
                Some(candidate) = writing.next() => {
                    skipped = if self.add_candidate(candidate?)? { 0 } else { skipped + 1 };
                }
                else => break,
            }
        }
        if skipped >= MOST_SKIPPED && !self.has_reached_target() {
            self.frontend
                .show(Event::notice(format!("stopped: the model's last {skipped} candidates were not worth a run")))?;
        }
        Ok(())
    }

    /// Whether it is worth a run.
    fn add_candidate(&mut self, mut candidate: Candidate) -> Result<bool> {
        candidate.id = self.population.all.len();
        if matches!(candidate.fault, None | Some(Fault::Broken(_)))
            && screen::is_duplicate(&self.population, &candidate)
        {
            candidate.fault = Some(Fault::Duplicate);
        }
        self.log.note(&candidate)?;
        let is_sound = candidate.fault.is_none();
        if !is_sound {
            self.announce(&candidate, "")?;
        }
        self.population.all.push(candidate);
        Ok(is_sound)
    }

    fn add_trial(&mut self, id: usize, trial: Trial) -> Result<()> {
        let one = &mut self.population.all[id];
        (one.runs, one.seconds) = (one.runs + 1, trial.seconds);
        match trial.score {
            Ok(score) => one.scores.push(score),
            Err(fault) => one.fault = Some(fault),
        }
        let (population, one) = (&self.population, &self.population.all[id]);
        let is_settled = !population.needs_run(one);
        if is_settled && (id == 0 || population.beats_best(one)) {
            self.population.make_best(id);
        }
        let (population, one) = (&self.population, &self.population.all[id]);
        self.log.note(one)?;
        if one.best.is_some() {
            self.record.save_checkpoint(population, one)?;
        }
        let remark = match one.best {
            _ if !is_settled => return Ok(()),
            Some(0) if population.noise() > 0.0 => format!(", give or take {}", rounded(population.noise())),
            Some(1..) => ", a new best".into(),
            None if one.runs > 1 => ", which did not hold when run again".into(),
            None if population.merit(one) > population.merit(population.best()) => ", within the noise".into(),
            _ => String::new(),
        };
        self.announce(one, &remark)
    }

    fn announce(&self, one: &Candidate, remark: &str) -> Result<()> {
        let idea = if one.idea.is_empty() { String::new() } else { format!("  ({})", one.idea) };
        let line = format!("{:>3} {:<9} {}{remark}{idea}", one.id, one.made_by.name(), verdict(&self.population, one));
        self.frontend.show(Event::notice(line))
    }

    fn show_progress(&self, running: usize) -> Result<()> {
        let (population, bests) = (&self.population, self.population.bests());
        let count = population.all.len();
        let best_by = |id: usize| bests.iter().rfind(|best| best.id <= id).and_then(|best| population.score(best));
        let columns = count.min(24);
        let curve: Vec<_> =
            (0..columns).filter_map(|column| best_by(column * (count - 1) / (columns - 1).max(1))).collect();
        let best = verdict(population, population.best());
        self.frontend.show(Event::waiting(format!(
            "best {best} {} · {} tried · {running} running",
            sparkline(&curve),
            count - 1
        )))
    }

    async fn hold_out(&mut self, judge: &Judge<'_>) -> Result<()> {
        let Some(command) = &self.record.setup.holdout else { return Ok(()) };
        let bests: Vec<_> = self.population.bests().iter().map(|one| one.id).collect();
        for id in [0].into_iter().chain(bests[bests.len().saturating_sub(FINALISTS).max(1)..].iter().copied()) {
            if self.population.all[id].holdout.is_some() {
                continue;
            }
            self.frontend.show(Event::waiting("scoring the finalists on the held-out data"))?;
            let score = judge.score_held_out(&self.population.all[id].bodies, command).await?;
            let shown = Candidate {
                scores: score.iter().copied().collect(),
                fault: score.clone().err(),
                ..self.population.all[id].clone()
            };
            if id == 0 && score.is_err() {
                return Err(Error::new(format!(
                    "the holdout command {} on the baseline",
                    verdict(&self.population, &shown)
                ))
                .hint("mend it, then run \"ods evolve run --resume --holdout COMMAND\"; the search is kept"));
            }
            self.announce(&Candidate { idea: String::new(), ..shown }, " on the held-out data")?;
            self.population.all[id].holdout = score.ok();
            self.log.note(&self.population.all[id])?;
            self.record.save_checkpoint(&self.population, &self.population.all[id])?;
        }
        Ok(())
    }

    /// `None` until the baseline stands.
    pub fn outcome(&self) -> Option<Outcome> {
        let (population, baseline) = (&self.population, &self.population.all[0]);
        let best = baseline.best.map(|_| winner(population))?;
        Some(Outcome {
            baseline: population.score(baseline),
            best: population.score(best),
            noise: population.noise(),
            improved: best.id != 0,
            baseline_holdout: baseline.holdout,
            holdout: best.holdout,
            candidates: population.all.len() - 1,
            evaluations: population.all.iter().map(|one| one.runs).sum(),
            checkpoint: self.record.checkpoint_of(best),
            folder: self.record.folder.clone(),
        })
    }
}

/// Fills in a plan's code, and screens it.
async fn write(setup: &Setup, model: &dyn Model, plan: Plan) -> Result<Candidate> {
    let Plan { mut candidate, prompt, temperature } = plan;
    let (source, block) = (&setup.source, candidate.block);
    if let Some(prompt) = prompt {
        let (language, size, mut tries) = (source.language(block), estimate(&candidate.bodies[block]), 1);
        if 3 * size > model.info().context {
            let file = source.files[source.blocks[block].file].path.display();
            return Err(Error::new(format!(
                "a block of {file} is too long for the model's context, at about {size} tokens"
            ))
            .hint("mark smaller blocks, or raise the context setting"));
        }
        let (idea, code) = loop {
            match propose::ask(model, prompt.clone(), temperature, &language, size).await {
                // A server that restarts in the night should not end the search.
                Err(_) if tries < MODEL_TRIES => tokio::time::sleep(Duration::from_secs(tries.pow(3))).await,
                reply => break reply?,
            }
            tries += 1;
        };
        if candidate.made_by != Move::Repair {
            candidate.idea = idea;
        }
        match screen::body_in(source, block, &candidate.bodies[block], &code) {
            Ok(body) => candidate.bodies[block] = body,
            Err(fault) => return Ok(Candidate { fault: Some(fault), ..candidate }),
        }
    }
    Ok(Candidate { fault: screen::fault(source, &candidate).await, ..candidate })
}
