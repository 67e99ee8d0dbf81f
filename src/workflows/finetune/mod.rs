//! `ods finetune`: LoRA training through `mlx_lm.lora`, as jobs that outlive the terminal.

pub mod dataset;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::{Context, Error, Result};
use crate::host::net::{self, Purpose};
use crate::host::{digest, hub, plugins, privacy, private, process};

const TRAINER: &str = "mlx_lm.lora";

pub fn trainer() -> Result<PathBuf> {
    let package = if cfg!(target_os = "macos") { "mlx-lm" } else { "mlx-lm --with 'mlx[cpu]'" };
    which::which(TRAINER)
        .map_err(|_| Error::new(format!("{TRAINER} is not installed")).hint(format!("run: uv tool install {package}")))
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    /// A folder, or a repository on Hugging Face.
    pub model: String,
    pub iterations: u32,
    pub learning_rate: f64,
    pub batch_size: usize,
    pub layers: u32,
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Serialize)]
pub struct Progress {
    /// created, running, finished, failed or stopped.
    pub state: &'static str,
    /// Each with its iteration.
    pub losses: Vec<(u32, f64)>,
    pub validation_losses: Vec<(u32, f64)>,
    /// The end of the log, after a failure.
    pub error: Option<String>,
}

impl Job {
    /// A tenth of the examples is kept for validation.
    pub fn create(mut self, jobs: &Path, mut examples: Vec<Value>) -> Result<Self> {
        self.folder = jobs.join(&self.name);
        match examples.len() {
            _ if !plugins::is_valid_name(&self.name) => {
                Err(Error::usage(format!("a job cannot be named {:?}", self.name)).hint("use letters, digits, _ and -"))
            }
            _ if self.folder.join("job.json").exists() => {
                Err(Error::new(format!("there is already a job {}", self.name)).hint("choose another name"))
            }
            ..2 => Err(Error::new("training takes at least two examples").hint("add more")),
            _ => Ok(()),
        }?;
        fastrand::Rng::with_seed(0).shuffle(&mut examples);
        let (valid, train) = examples.split_at((examples.len() / 10).max(1));
        // MLX refuses a set that is smaller than a batch.
        self.batch_size = self.batch_size.clamp(1, valid.len());
        for (name, part) in [("train", train), ("valid", valid)] {
            let lines: String = part.iter().map(|example| format!("{example}\n")).collect();
            private::replace(&self.folder.join(format!("data/{name}.jsonl")), lines.as_bytes())?;
        }
        private::replace(&self.folder.join("job.json"), format!("{:#}", serde_json::json!(self)).as_bytes())
            .map(|()| self)
    }

    pub fn open(jobs: &Path, name: &str) -> Result<Self> {
        let folder = jobs.join(name);
        let json = fs::read(folder.join("job.json"))
            .map_err(|_| Error::new(format!("there is no job {name}")).hint("see \"ods finetune list\""))?;
        Ok(Self { folder, ..serde_json::from_slice(&json).context("cannot read the job")? })
    }

    pub fn all(jobs: &Path) -> Vec<Self> {
        let names =
            jobs.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let mut all: Vec<_> = names.filter_map(|name| Self::open(jobs, &name).ok()).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    pub fn adapter(&self) -> PathBuf {
        self.folder.join("adapter")
    }

    pub fn log(&self) -> PathBuf {
        self.folder.join("log")
    }

    /// The trainer inherits a lock on its log, so the job runs for just as long as that is held.
    pub fn start(&self) -> Result<()> {
        let (trainer, log) = (trainer()?, File::options().append(true).create(true).open(self.log())?);
        if self.progress().state == "finished" || log.try_lock().is_err() {
            return Err(Error::new(format!("{} is {}", self.name, self.progress().state)).hint("create another job"));
        }
        let is_local = Path::new(&self.model).is_dir() || privacy::is_offline();
        if !is_local {
            net::admit(&hub::address()?, Purpose::Weights, 0)?;
        }
        log.set_len(0)?;
        let _ = fs::remove_file(self.folder.join("status"));
        let mut command = process::from_words(&["sh", "-c", "\"$@\"; echo $? >status", "sh"]);
        command
            .arg(trainer)
            .args(["--train", "--data", "data", "--adapter-path", "adapter", "--val-batches", "10"])
            .args([
                format!("--model={}", self.model),
                format!("--iters={}", self.iterations),
                format!("--learning-rate={}", self.learning_rate),
                format!("--batch-size={}", self.batch_size),
                format!("--num-layers={}", self.layers),
                format!("--steps-per-report={}", (self.iterations / 20).clamp(1, 10)),
            ]);
        command
            .envs([("PYTHONUNBUFFERED", "1"), ("NO_COLOR", "1"), ("HF_HUB_DISABLE_TELEMETRY", "1")])
            .envs(is_local.then_some(("HF_HUB_OFFLINE", "1")));
        command.envs(process::MLX_SETTINGS);
        process::detach(command.current_dir(&self.folder).stdout(log.try_clone()?).stderr(log));
        let child = command.spawn().context("cannot start the trainer")?;
        Ok(fs::write(self.folder.join("pid"), child.id().to_string())?)
    }

    pub fn stop(&self) -> Result<()> {
        let pid = fs::read_to_string(self.folder.join("pid"))
            .ok()
            .and_then(|pid| rustix::process::Pid::from_raw(pid.parse().ok()?));
        let pid = pid
            .filter(|_| self.progress().state == "running")
            .ok_or_else(|| Error::new(format!("{} is not running", self.name)))?;
        rustix::process::kill_process_group(pid, rustix::process::Signal::TERM).context("cannot stop the trainer")
    }

    pub fn progress(&self) -> Progress {
        let state = match (File::open(self.log()), fs::read_to_string(self.folder.join("status"))) {
            (Err(_), _) => "created",
            (Ok(log), _) if log.try_lock_shared().is_err() => "running",
            (_, Ok(status)) if status.trim() == "0" => "finished",
            (_, Ok(_)) => "failed",
            (_, Err(_)) => "stopped",
        };
        // The trainer writes bold text and progress bars even to a file.
        let log = digest::plain(&fs::read(self.log()).unwrap_or_default());
        let read = |pattern| {
            let pattern = regex::Regex::new(pattern).expect("a valid pattern");
            pattern
                .captures_iter(&log)
                .map(|found| found.extract().1)
                .filter_map(|[at, loss]| at.parse().ok().zip(loss.parse().ok()))
                .collect()
        };
        Progress {
            state,
            // mlx-lm has printed these as sentences, and as a table.
            losses: read(r"Iter (\d+): Train loss ([\d.]+|nan)|(?m)^ +(\d+) +([\d.]+|nan) [▼▲]"),
            validation_losses: read(r"Iter (\d+): Val loss ([\d.]+|nan)|(?m)^ +(\d+) +val ([\d.]+|nan)"),
            error: (state == "failed")
                .then(|| log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default().into()),
        }
    }
}
