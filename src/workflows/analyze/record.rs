//! A run's folder. Every model call and every script is written there once it is finished, so running the same
//! steps again replays them, and that is how a run resumes.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::contract::{Context, Error, Result};
use crate::host::{files, hash, private, secrets};

#[derive(Serialize, Deserialize)]
pub struct Input {
    pub path: PathBuf,
    pub sha256: String,
}

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub question: String,
    pub inputs: Vec<Input>,
    pub rounds: usize,
    /// Skip the short path.
    pub plan: bool,
    /// Roles with the models chosen for them.
    pub models: Vec<(String, String)>,
}

pub struct Record {
    pub folder: PathBuf,
    pub setup: Setup,
    steps: usize,
}

impl Input {
    pub fn of(path: &Path) -> Result<Self> {
        let sha256 = hash::of_reader(files::open(path)?)?;
        Ok(Self { path: path.canonicalize()?, sha256 })
    }
}

impl Record {
    pub fn create(folder: PathBuf, setup: Setup) -> Result<Self> {
        let record = Self { folder, setup, steps: 0 };
        record.save_setup().map(|()| record)
    }

    pub fn save_setup(&self) -> Result<()> {
        self.write("run.json", &serde_json::to_string_pretty(&self.setup).context("cannot record the run")?)
    }

    /// The run whose id starts with `prefix`.
    pub fn open(runs: &Path, prefix: &str) -> Result<Self> {
        let entries = runs.read_dir().into_iter().flatten().flatten();
        let found: Vec<_> =
            entries.filter(|run| run.file_name().to_string_lossy().starts_with(prefix)).map(|run| run.path()).collect();
        let Ok([folder]) = <[PathBuf; 1]>::try_from(found) else {
            return Err(Error::new(format!("{prefix:?} does not name one run"))
                .hint(format!("the runs are the folders in {}", runs.display())));
        };
        let setup = serde_json::from_slice(&fs::read(folder.join("run.json"))?).context("cannot read the run")?;
        let record = Self { folder, setup, steps: 0 };
        record.check_inputs().map(|()| record)
    }

    pub fn check_inputs(&self) -> Result<()> {
        for input in &self.setup.inputs {
            if Input::of(&input.path)?.sha256 != input.sha256 {
                return Err(Error::new(format!("{} has changed since this run began", input.path.display()))
                    .hint("start a new run"));
            }
        }
        Ok(())
    }

    /// The start of the next step's file names.
    pub fn next(&mut self, name: &str) -> String {
        self.steps += 1;
        format!("steps/{:03}-{name}", self.steps)
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(name)).ok()
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        private::replace(&self.folder.join(name), text.as_bytes())
    }

    pub fn write_prompt(&self, name: &str, text: &str) -> Result<()> {
        self.write(name, &secrets::mask(text))
    }

    /// The last script, for the user to edit. What came after it is removed, to be done again.
    pub fn rewind_to_last_script(&self) -> Result<PathBuf> {
        let mut steps: Vec<_> =
            self.folder.join("steps").read_dir().into_iter().flatten().flatten().map(|step| step.path()).collect();
        steps.sort_unstable();
        let is_script = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "py" || ending == "sql");
        let last = steps
            .iter()
            .rposition(is_script)
            .ok_or_else(|| Error::new("this run has no script yet").hint("resume it without --edit-last"))?;
        let result = steps[last].with_extension("result.json");
        steps.iter().filter(|path| **path > steps[last] || **path == result).try_for_each(fs::remove_file)?;
        Ok(steps[last].clone())
    }
}
