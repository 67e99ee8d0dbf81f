//! Google Cloud Run jobs, through `gcloud`.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::EvolveOptions;
use super::calls::{call, field, unique_name};
use super::docker::build_context;
use super::options::required;
use super::remote::Service;
use crate::contract::{Context, Error, Result};

pub struct CloudRun {
    project: String,
    region: String,
    image: String,
    job: String,
    /// How the job's containers are made.
    flags: Vec<String>,
}

impl CloudRun {
    pub fn new(options: &EvolveOptions, folder: &Path) -> Result<Self> {
        if !folder.join("Dockerfile").exists() {
            return Err(
                Error::new("the project has no Dockerfile").hint("add one that copies the project to its WORKDIR")
            );
        }
        let (own, job) = (&options.cloud_run, unique_name());
        let (project, region) =
            (required(&own.project, "cloud_run.project")?, required(&own.region, "cloud_run.region")?);
        let image = format!("{region}-docker.pkg.dev/{project}/{}/{job}", required(&own.repo, "cloud_run.repo")?);
        let mut flags = vec![
            format!("--image={image}"),
            "--command=sh".into(),
            "--max-retries=0".into(),
            "--task-timeout=24h".into(),
        ];
        flags.push(format!("--memory={}Mi", options.megabytes.unwrap_or(2048)));
        if let Some(volume) = &options.data_volume {
            let bucket = volume.trim_start_matches("gs://").trim_end_matches('/');
            flags.push(format!("--add-volume=name=data,type=cloud-storage,bucket={bucket},readonly=true"));
            flags.push("--add-volume-mount=volume=data,mount-path=/data".into());
        }
        Ok(Self { project, region, image, job, flags })
    }

    async fn gcloud(&self, args: &[&str], sends: bool) -> Result<String> {
        call("gcloud", &[args, &["--quiet", &format!("--project={}", self.project)]].concat(), sends).await
    }

    async fn jobs(&self, args: &[&str], sends: bool) -> Result<Value> {
        let region = format!("--region={}", self.region);
        let printed = self.gcloud(&[&["run", "jobs"], args, &[&region, "--format=json"]].concat(), sends).await?;
        if printed.is_empty() {
            Ok(Value::Null)
        } else {
            serde_json::from_str(&printed).context("unexpected output from gcloud")
        }
    }
}

#[async_trait]
impl Service for CloudRun {
    const PAUSE: Duration = Duration::from_secs(3);

    fn destination(&self) -> String {
        format!("Google Cloud project {}, to be built and run there at your expense", self.project)
    }

    fn data_path<'a>(&self, _: &'a str) -> &'a str {
        "/data"
    }

    async fn upload(&self, project: Vec<u8>) -> Result<String> {
        let context = build_context(&project)?;
        let tag = format!("--tag={}", self.image);
        self.gcloud(&["builds", "submit", &context.path().to_string_lossy(), &tag], true).await?;
        let args: Vec<_> = ["create", &self.job].into_iter().chain(self.flags.iter().map(String::as_str)).collect();
        self.jobs(&args, true).await.map(|_| String::new())
    }

    async fn submit(&self, command: &[String]) -> Result<String> {
        // gcloud refuses a list with an empty or a repeated item, so the command goes as one, with its own separator.
        let line = shlex::try_join(command.iter().map(String::as_str)).context("cannot quote the command")?;
        let args = format!("--args=^{0}^-c{0}{line}", unique_name());
        field(&self.jobs(&["execute", &self.job, "--async", &args], true).await?, "/metadata/name")
    }

    async fn ending(&self, id: &str) -> Result<Option<String>> {
        let execution = self.jobs(&["executions", "describe", id], false).await?;
        let conditions = execution["status"]["conditions"].as_array().into_iter().flatten();
        let mut settled = conditions.filter(|one| one["type"] == "Completed" && one["status"] != "Unknown");
        Ok(settled.next().map(|one| one["message"].as_str().unwrap_or_default().into()))
    }

    async fn log(&self, id: &str) -> Result<String> {
        let filter = format!("resource.type=cloud_run_job AND labels.\"run.googleapis.com/execution_name\"=\"{id}\"");
        // Newest first. The other order ignores --freshness, and reads through all of the project's history.
        let lines =
            self.gcloud(&["logging", "read", &filter, "--freshness=2d", "--format=value(textPayload)"], false).await?;
        Ok(lines.lines().rev().collect::<Vec<_>>().join("\n"))
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        self.jobs(&["executions", "cancel", id], false).await.map(drop)
    }

    async fn clean_up(&self) -> Result<()> {
        self.jobs(&["delete", &self.job], false).await?;
        self.gcloud(&["artifacts", "docker", "images", "delete", &self.image, "--delete-tags"], false).await.map(drop)
    }
}
