//! The machine's memory: whether now is normal, what normal is, and what has changed.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, NoArgs, Result, Scope, TypedTool};
use crate::host::machine::Memory;
use crate::host::when;

pub struct Status(pub Memory);
pub struct Baseline(pub Memory);
pub struct Changes(pub Memory);

#[async_trait]
impl TypedTool for Status {
    const NAME: &str = "machine_status";
    const DESCRIPTION: &str = "Why this machine is slow: what is not normal, what is busy, and what is new";
    const CUES: &str = "slow sluggish lag laggy hot busy normal unusual hog cpu swap fan";
    type Args = NoArgs;

    async fn prepare(&self, _: NoArgs, _: &Scope) -> Result<Action> {
        let memory = self.0.clone();
        Ok(Action::new(Vec::new(), async move {
            let status = memory.status(&memory.look(false).await?, false)?;
            let news = memory
                .history
                .began()?
                .map(|_| memory.changes(&when::moment("24h", &jiff::Zoned::now())?, 8))
                .transpose()?;
            Ok(format!("{status}\n{}", news.unwrap_or_default()).trim_end().into())
        }))
    }
}

#[async_trait]
impl TypedTool for Baseline {
    const NAME: &str = "machine_baseline";
    const DESCRIPTION: &str = "This machine's usual CPU, memory, swap, disk and load at this hour";
    const CUES: &str = "baseline usual usually typical";
    type Args = NoArgs;

    async fn prepare(&self, _: NoArgs, _: &Scope) -> Result<Action> {
        let memory = self.0.clone();
        Ok(Action::new(Vec::new(), async move { Ok(memory.baseline()?.into()) }))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Since {
    /// As in 2h, yesterday or tuesday
    since: Option<String>,
}

#[async_trait]
impl TypedTool for Changes {
    const NAME: &str = "machine_changes";
    const DESCRIPTION: &str = "Ports, services, packages, users and cron jobs that changed on this machine";
    const CUES: &str = "changed overnight upgraded drift";
    type Args = Since;

    async fn prepare(&self, args: Since, _: &Scope) -> Result<Action> {
        let (memory, since) =
            (self.0.clone(), when::moment(args.since.as_deref().unwrap_or("24h"), &jiff::Zoned::now())?);
        Ok(Action::new(Vec::new(), async move {
            Ok(memory.take_stock().await.and_then(|()| memory.changes(&since, 40))?.into())
        }))
    }
}
