//! Runs candidates on this machine, confined.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::{EvolveOptions, Report, Runner, SCORE_WORD};
use crate::contract::{Context, Effect, Need, Result};
use crate::host::job::{Sink, Tail};
use crate::host::sandbox::{Experiment, Sandbox};
use crate::host::{machine, process};

pub struct Local {
    sandbox: Arc<Sandbox>,
    /// Why candidates run unconfined, if they do.
    release: Option<Need>,
    megabytes: u64,
    data: Option<PathBuf>,
}

impl Local {
    pub fn new(options: &EvolveOptions, sandbox: Arc<Sandbox>) -> Result<Self> {
        let release = match options.gpu {
            true => Some(Need::Unrehearsable("runs the model's code outside the sandbox, to reach the GPU".into())),
            false => (!sandbox.is_available()).then(|| Need::NoSandbox("none works here".into())),
        };
        let find =
            |folder: &String| std::fs::canonicalize(folder).context(format_args!("cannot find data_volume {folder}"));
        Ok(Self {
            megabytes: options.megabytes.map_or_else(machine::megabytes_for_code, Ok)?,
            data: options.data_volume.as_ref().map(find).transpose()?,
            release,
            sandbox,
        })
    }
}

#[async_trait]
impl Runner for Local {
    fn effects(&self) -> Vec<Effect> {
        let effect = |need| Effect::Unconfined { need, destructive: false, inherits: String::new() };
        self.release.clone().map(effect).into_iter().collect()
    }

    async fn run(&self, experiment: &Experiment) -> Result<Report> {
        let fill = |command: &mut std::process::Command| {
            command.envs(self.data.iter().map(|folder| ("INPUT_URI", folder))).env("MPLBACKEND", "Agg");
            // CUDA reserves far more memory than it uses.
            if self.release.is_none() {
                process::limit_memory(command, self.megabytes);
            }
        };
        let mut sink = Tail::keeping(SCORE_WORD);
        let (ending, touched) = self.sandbox.experiment(experiment, self.release.as_ref(), fill, &mut sink).await?;
        Ok(Report { ending, errors: sink.errors(), scores: sink.kept, touched })
    }
}
