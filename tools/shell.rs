//! `shell`: runs a command in the persistent shell.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Result, Scope, TypedTool};
use crate::host::shell::Shell;

pub struct RunCommand {
    pub shell: Arc<Shell>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    command: String,
    /// Seconds
    timeout: Option<u32>,
}

#[async_trait]
impl TypedTool for RunCommand {
    const NAME: &str = "shell";
    const DESCRIPTION: &str = "Run a bash command";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let timeout = args.timeout.filter(|seconds| *seconds > 0).map(|seconds| Duration::from_secs(seconds.into()));
        self.shell.prepare(&args.command, timeout, scope).await
    }
}
