//! Where `ods evolve` runs its candidates: on this machine, or as jobs of a service.

mod bundle;
mod calls;
mod cloud_run;
mod databricks;
mod docker;
mod ecs;
mod local;
mod options;
mod ray;
mod remote;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
pub use options::{EvolveOptions, RunnerKind};
use remote::Remote;

use super::job::Ending;
use super::sandbox::{Experiment, Sandbox};
use crate::contract::{Effect, Result};

/// Of a command's stdout, only the lines with this word are kept.
pub const SCORE_WORD: &str = "KPI";

pub struct Report {
    pub ending: Ending,
    /// The lines of stdout that hold `SCORE_WORD`.
    pub scores: String,
    /// The end of stderr.
    pub errors: String,
    /// The project's files that the command changed in its own copy.
    pub touched: Vec<PathBuf>,
}

#[async_trait]
pub trait Runner: Send + Sync {
    /// What the user must agree to before anything runs or is uploaded.
    fn effects(&self) -> Vec<Effect>;

    /// An error is the runner's own failure, and not the candidate's.
    async fn run(&self, experiment: &Experiment) -> Result<Report>;

    /// Cancels the jobs that are still going, and names those that it could not.
    async fn close(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Nothing is sent or started until the first run.
pub fn open(options: &EvolveOptions, project: &Path, sandbox: &Arc<Sandbox>) -> Result<Box<dyn Runner>> {
    let bundle = || bundle::Bundle::of(project, &sandbox.credentials());
    Ok(match options.runner {
        RunnerKind::Local => Box::new(local::Local::new(options, sandbox.clone())?),
        RunnerKind::Ray => Box::new(Remote::new(ray::Ray::new(options)?, bundle()?, options)),
        RunnerKind::Docker => Box::new(Remote::new(docker::Docker::new(options, project)?, bundle()?, options)),
        RunnerKind::CloudRun => Box::new(Remote::new(cloud_run::CloudRun::new(options, project)?, bundle()?, options)),
        RunnerKind::Ecs => Box::new(Remote::new(ecs::Ecs::new(options)?, bundle()?, options)),
        RunnerKind::Databricks => Box::new(Remote::new(databricks::Databricks::new(options)?, bundle()?, options)),
    })
}
