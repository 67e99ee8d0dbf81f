//! `ods finetune`: LoRA adapters, trained by MLX.

use std::io::Write;
use std::path::PathBuf;

use super::{Global, Status, config};
use crate::app::App;
use crate::contract::{Error, Result};
use crate::host::authoring::chart::sparkline;
use crate::host::machine;
use crate::host::platform::UserShell;
use crate::ui::{self, text::escape};
use crate::workflows::finetune::dataset::{Dataset, chat};
use crate::workflows::finetune::{Job, trainer};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether this machine can train
    Detect,
    /// Check a dataset and set up a job; -m names an MLX model: a folder, or a repository on Hugging Face
    Create {
        name: String,
        /// jsonl, json, csv, tsv or txt: text, prompt and completion, or messages
        #[arg(short, long, alias = "dataset", required_unless_present = "accepted")]
        data: Option<PathBuf>,
        /// Train on the commands that you accepted from "ods do"
        #[arg(long, conflicts_with = "data")]
        accepted: bool,
        /// Leave out the rows that cannot be used
        #[arg(long)]
        skip_bad: bool,
        #[arg(long, alias = "iters", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
        iterations: u32,
        #[arg(long, default_value_t = 1e-5)]
        learning_rate: f64,
        #[arg(long, default_value_t = 4)]
        batch_size: usize,
        /// How many of the last layers are trained
        #[arg(long, default_value_t = 8)]
        layers: u32,
    },
    /// Train in the background; the job outlives the terminal
    Start { name: String },
    /// Stop a running job
    Stop { name: String },
    /// Show a job's state and loss
    Status {
        name: String,
        #[arg(long)]
        json: bool,
    },
    /// List the jobs
    List,
    /// Make a finished job's adapter the default model
    Use { name: String },
}

pub async fn run(global: &Global, command: Command) -> Status {
    let app = global.app()?;
    let jobs = app.config.paths.data.join("finetune");
    let text = match command {
        Command::Detect => {
            let is_apple = cfg!(all(target_os = "macos", target_arch = "aarch64"));
            let device = if is_apple {
                "Apple silicon"
            } else {
                "not Apple silicon, so MLX needs its CUDA build, or is slow on the CPU"
            };
            writeln!(std::io::stdout(), "{device}; {} of memory", bytesize::ByteSize(machine::memory()?))?;
            format!("the trainer is {}", trainer()?.display())
        }
        Command::Create { name, data, accepted: _, skip_bad, iterations, learning_rate, batch_size, layers } => {
            let missing = || {
                Error::usage("there is no model to start from")
                    .hint("add -m HuggingFaceTB/SmolLM2-135M-Instruct, or a folder")
            };
            let model = global.model.as_deref().ok_or_else(missing)?.trim_start_matches("mlx/");
            let model = std::fs::canonicalize(model).map_or(model.into(), |folder| folder.display().to_string());
            let examples = examples(&app, data, skip_bad)?;
            let (count, job) = (
                examples.len(),
                Job { name, model, iterations, learning_rate, batch_size, layers, folder: PathBuf::new() },
            );
            format!("{count} examples; train with: ods finetune start {}", job.create(&jobs, examples)?.name)
        }
        Command::Start { name } => {
            Job::open(&jobs, &name)?.start().map(|()| format!("started; follow it with: ods finetune status {name}"))?
        }
        Command::Stop { name } => Job::open(&jobs, &name)?.stop().map(|()| "stopped".to_owned())?,
        Command::Status { name, json: true } => format!("{:#}", serde_json::json!(Job::open(&jobs, &name)?.progress())),
        Command::Status { name, .. } => details(&Job::open(&jobs, &name)?),
        Command::List => Some(Job::all(&jobs).iter().map(summary).collect::<Vec<_>>().join("\n"))
            .filter(|list| !list.is_empty())
            .unwrap_or("no jobs yet".into()),
        Command::Use { name } => {
            let job = Job::open(&jobs, &name)?;
            if job.progress().state != "finished" {
                return Err(
                    Error::new(format!("{name} has not finished")).hint(format!("see \"ods finetune status {name}\""))
                );
            }
            let model = format!("mlx/{}", job.adapter().display());
            config::store("model", &model).map(|()| format!("the default model is now {model}"))?
        }
    };
    Ok(writeln!(std::io::stdout(), "{}", escape(&text)).map(|()| 0)?)
}

fn examples(app: &App, file: Option<PathBuf>, skip_bad: bool) -> Result<Vec<serde_json::Value>> {
    let Some(file) = file else {
        let shell = UserShell::detect().name;
        return Ok(app
            .store
            .learned_commands(shell)?
            .iter()
            .map(|one| chat(&one.task, &format!("```{shell}\n{}\n```", one.command)))
            .collect());
    };
    let Dataset { examples, bad } = Dataset::read(&file)?;
    bad.iter().take(20).for_each(|row| ui::report(&escape(&format!("{}: {row}", file.display()))));
    match bad.len() {
        count @ 1.. if !skip_bad => {
            Err(Error::new(format!("{count} of the rows cannot be used")).hint("mend them, or pass --skip-bad"))
        }
        _ => Ok(examples),
    }
}

fn summary(job: &Job) -> String {
    let progress = job.progress();
    let loss = progress.losses.last().map(|(at, loss)| format!(", iteration {at} of {}, loss {loss}", job.iterations));
    format!("{}: {}{} ({})", job.name, progress.state, loss.unwrap_or_default(), job.model)
}

fn details(job: &Job) -> String {
    let (progress, mut text) = (job.progress(), summary(job));
    for (title, losses) in [("training loss", &progress.losses), ("validation loss", &progress.validation_losses)] {
        let curve: Vec<_> = losses.iter().step_by(losses.len().div_ceil(40).max(1)).map(|point| point.1).collect();
        text.extend(
            losses
                .first()
                .zip(losses.last())
                .map(|(first, last)| format!("\n{title:<16}{} {} {}", first.1, sparkline(&curve), last.1)),
        );
    }
    text.extend(progress.error.map(|error| format!("\n{error}\nthe log is {}", job.log().display())));
    text.extend((progress.state == "finished").then(|| format!("\nchoose it with: ods finetune use {}", job.name)));
    text
}
