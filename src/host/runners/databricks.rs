//! One-time serverless runs on Databricks, through `databricks`.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;

use super::EvolveOptions;
use super::calls::{call, call_for_json, field, staged, unique_name};
use super::options::required;
use super::remote::Service;
use crate::contract::Result;

const PROGRAM: &str = "databricks";

pub struct Databricks {
    /// This run's folder in the volume, as the workspace's machines see it.
    folder: String,
    dependencies: Vec<String>,
}

impl Databricks {
    pub fn new(options: &EvolveOptions) -> Result<Self> {
        let volume = required(&options.databricks.volume, "databricks.volume")?;
        Ok(Self {
            folder: format!("{}/{}", volume.trim_start_matches("dbfs:").trim_end_matches('/'), unique_name()),
            dependencies: options.databricks.dependencies.clone().unwrap_or_default(),
        })
    }

    /// Gives the file's path in the volume.
    async fn put(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let ((_folder, file), path) = (staged(name, bytes)?, format!("{}/{name}", self.folder));
        call(PROGRAM, &["fs", "cp", &file, &format!("dbfs:{path}")], true).await.map(|_| path)
    }
}

#[async_trait]
impl Service for Databricks {
    const PAUSE: Duration = Duration::from_secs(3);

    fn destination(&self) -> String {
        format!("{} on Databricks, to be run there at your expense", self.folder)
    }

    async fn upload(&self, project: Vec<u8>) -> Result<String> {
        call(PROGRAM, &["fs", "mkdir", &format!("dbfs:{}", self.folder)], false).await?;
        self.put("project.tar.gz", &project).await
    }

    async fn submit(&self, command: &[String]) -> Result<String> {
        // A task runs Python, and only what Python prints reaches its output. A JSON list of strings is Python too.
        let script = format!(
            "import subprocess\nprint(subprocess.run({}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors='replace').stdout)\n",
            json!(command)
        );
        let name = unique_name();
        let file = self.put(&format!("{name}.py"), script.as_bytes()).await?;
        let run = json!({
            "run_name": name,
            "tasks": [{"task_key": "candidate", "environment_key": "default", "spark_python_task": {"python_file": file}}],
            "environments": [{"environment_key": "default", "spec": {"environment_version": "2", "dependencies": self.dependencies}}],
        });
        let args = ["jobs", "submit", "--no-wait", "--output", "json", "--json", &run.to_string()];
        field(&call_for_json(PROGRAM, &args, true).await?, "/run_id")
    }

    async fn ending(&self, id: &str) -> Result<Option<String>> {
        let run = call_for_json(PROGRAM, &["jobs", "get-run", id, "--output", "json"], false).await?;
        let has_ended =
            ["TERMINATED", "SKIPPED", "INTERNAL_ERROR"].contains(&field(&run, "/state/life_cycle_state")?.as_str());
        Ok(has_ended.then(|| run["state"]["state_message"].as_str().unwrap_or_default().into()))
    }

    async fn log(&self, id: &str) -> Result<String> {
        // Output belongs to the task's own run.
        let task = field(
            &call_for_json(PROGRAM, &["jobs", "get-run", id, "--output", "json"], false).await?,
            "/tasks/0/run_id",
        )?;
        field(&call_for_json(PROGRAM, &["jobs", "get-run-output", &task, "--output", "json"], false).await?, "/logs")
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        call(PROGRAM, &["jobs", "cancel-run", id, "--no-wait"], false).await.map(drop)
    }

    async fn clean_up(&self) -> Result<()> {
        call(PROGRAM, &["fs", "rm", "--recursive", &format!("dbfs:{}", self.folder)], false).await.map(drop)
    }
}
