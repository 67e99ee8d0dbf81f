//! A run's folder: what it was asked, a line for every change to a candidate, and a checkpoint for each best.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::judge::Habits;
use super::population::{Candidate, Population};
use super::source::Source;
use crate::contract::{Context, Error, Result};
use crate::host::private;
use crate::host::runners::EvolveOptions;

const LOG: &str = "candidates.jsonl";
pub const METADATA: &str = "metadata.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub project: PathBuf,
    pub command: Vec<String>,
    pub holdout: Option<Vec<String>>,
    pub minimize: bool,
    /// Questions about the goal, with the user's answers.
    pub answers: Vec<(String, String)>,
    pub options: EvolveOptions,
    pub limits: Limits,
    pub source: Source,
    pub habits: Option<Habits>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Limits {
    /// Candidates in all, over every sitting.
    pub iterations: Option<usize>,
    /// For one sitting.
    pub seconds: Option<u64>,
    pub target: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub name: String,
    pub kpi: Option<f64>,
    pub baseline_kpi: Option<f64>,
    pub holdout_kpi: Option<f64>,
    pub runs: Vec<f64>,
    pub minimize: bool,
    pub iteration: usize,
    pub idea: String,
    pub project: Option<PathBuf>,
    pub command: Vec<String>,
}

pub struct Record {
    pub folder: PathBuf,
    pub setup: Setup,
}

impl Record {
    pub fn create(runs: &Path, setup: Setup) -> Self {
        Self { folder: runs.join(crate::workflows::new_run_id()), setup }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let text = fs::read(folder.join("run.json")).context(format_args!("{} is not a run", folder.display()))?;
        Ok(Self { folder: folder.into(), setup: serde_json::from_slice(&text).context("cannot read the run")? })
    }

    /// The run that `name` is the folder of or starts the id of. With none, the project's latest.
    pub fn find(runs: &Path, project: &Path, name: Option<&str>) -> Result<Self> {
        if let Some(folder) = name.and_then(|name| {
            Path::new(name).ancestors().find(|above| above.join("run.json").exists() && above.join(LOG).exists())
        }) {
            return Self::read(folder);
        }
        let mut folders: Vec<_> = runs.read_dir().into_iter().flatten().flatten().collect();
        folders.retain(|run| run.file_name().to_string_lossy().starts_with(name.unwrap_or_default()));
        folders
            .sort_by_key(|run| std::cmp::Reverse(run.path().join(LOG).metadata().and_then(|log| log.modified()).ok()));
        let mut found = folders.iter().filter_map(|run| Self::read(&run.path()).ok());
        found.find(|run| name.is_some() || run.setup.project == project).ok_or_else(|| match name {
            Some(name) => Error::new(format!("there is no run {name}"))
                .hint(format!("the runs are the folders in {}", runs.display())),
            None => Error::new(format!("there is no run for {}", project.display()))
                .hint("start one with \"ods evolve run\""),
        })
    }

    pub fn save_setup(&self, setup: &Setup) -> Result<()> {
        private::replace(
            &self.folder.join("run.json"),
            &serde_json::to_vec_pretty(setup).context("cannot record the run")?,
        )
    }

    /// A later line about a candidate takes the place of an earlier one. One that a crash cut short is passed over.
    pub fn population(&self) -> Population {
        let mut all = vec![Candidate { bodies: self.setup.source.bodies(), ..Candidate::default() }];
        let log = fs::read(self.folder.join(LOG)).unwrap_or_default();
        for one in log.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Candidate>(line).ok()) {
            match one.id.cmp(&all.len()) {
                std::cmp::Ordering::Less => all[one.id] = one.clone(),
                std::cmp::Ordering::Equal => all.push(one),
                std::cmp::Ordering::Greater => {}
            }
        }
        Population::new(all, self.setup.minimize)
    }

    /// Only one `ods` can hold a run's log.
    pub fn open_log(&self) -> Result<Log> {
        private::create_folder(&self.folder)?;
        let file = File::options().append(true).create(true).open(self.folder.join(LOG))?;
        file.try_lock().map_err(|_| Error::new("another ods is working on this run").hint("stop it first"))?;
        Ok(Log(file))
    }

    pub fn checkpoint_of(&self, one: &Candidate) -> PathBuf {
        self.folder.join("checkpoints").join(format!("best_{}_{}", one.best.unwrap_or_default(), one.made_by.name()))
    }

    pub fn save_checkpoint(&self, population: &Population, one: &Candidate) -> Result<()> {
        let (folder, Setup { project, source, .. }) = (self.checkpoint_of(one), &self.setup);
        for (path, bytes) in source.render(project, &one.bodies, None)? {
            private::replace(&folder.join(path), &bytes)?;
        }
        let metadata = Metadata {
            name: folder.file_name().unwrap_or_default().to_string_lossy().into(),
            kpi: population.score(one),
            baseline_kpi: population.score(&population.all[0]),
            holdout_kpi: one.holdout,
            runs: one.scores.clone(),
            minimize: self.setup.minimize,
            iteration: one.id,
            idea: one.idea.clone(),
            project: Some(project.clone()),
            command: self.setup.command.clone(),
        };
        private::replace(
            &folder.join(METADATA),
            &serde_json::to_vec_pretty(&metadata).context("cannot record the checkpoint")?,
        )
    }
}

pub struct Log(File);

impl Log {
    pub fn note(&mut self, candidate: &Candidate) -> Result<()> {
        let line = format!("\n{}", serde_json::json!(candidate));
        self.0.write_all(line.as_bytes()).context("cannot record the candidate")
    }
}
