//! Tasks on Amazon ECS Fargate, through `aws`.

use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use serde_json::{Value, json};

use super::EvolveOptions;
use super::calls::{call, field, staged, unique_name};
use super::options::{EcsOptions, required};
use super::remote::Service;
use crate::contract::{Context, Error, Result};

/// ECS takes this many characters of overrides, and the command is one.
const LONGEST_OVERRIDES: usize = 8192;

pub struct Ecs {
    options: EcsOptions,
    cluster: String,
    definition: String,
    /// Where the project is put, if there is a bucket.
    object: Option<String>,
    /// The task definition's first container.
    container: OnceLock<Value>,
}

impl Ecs {
    pub fn new(options: &EvolveOptions) -> Result<Self> {
        let options = options.ecs.clone();
        required(&options.subnets.as_ref().and_then(|subnets| subnets.first().cloned()), "ecs.subnets")?;
        let object = |bucket: &String| {
            format!("s3://{}/{}.tar.gz", bucket.trim_start_matches("s3://").trim_end_matches('/'), unique_name())
        };
        Ok(Self {
            cluster: required(&options.cluster, "ecs.cluster")?,
            definition: required(&options.task_definition, "ecs.task_definition")?,
            object: options.bucket.as_ref().map(object),
            container: OnceLock::new(),
            options,
        })
    }

    async fn aws(&self, args: &[&str], sends: bool) -> Result<String> {
        let region = self.options.region.iter().flat_map(|region| ["--region", region]);
        call("aws", &args.iter().copied().chain(["--output", "json"]).chain(region).collect::<Vec<_>>(), sends).await
    }

    async fn json(&self, args: &[&str], sends: bool) -> Result<Value> {
        serde_json::from_str(&self.aws(args, sends).await?).context("unexpected output from aws")
    }

    fn of_container(&self, pointer: &str) -> Result<String> {
        field(self.container.get().unwrap_or(&Value::Null), pointer)
    }
}

#[async_trait]
impl Service for Ecs {
    const PAUSE: Duration = Duration::from_secs(2);

    fn destination(&self) -> String {
        let through = self.object.as_ref().map(|object| format!(", through {object}")).unwrap_or_default();
        format!("the ECS cluster {}{through}, to be run there at your expense", self.cluster)
    }

    async fn upload(&self, project: Vec<u8>) -> Result<String> {
        let described =
            self.json(&["ecs", "describe-task-definition", "--task-definition", &self.definition], false).await?;
        let container = self.container.get_or_init(|| described["taskDefinition"]["containerDefinitions"][0].clone());
        if container["logConfiguration"]["options"]["awslogs-stream-prefix"].is_null() {
            return Err(Error::new(format!(
                "the task definition {} keeps no logs, so no score could be read",
                self.definition
            ))
            .hint("give its first container the awslogs driver, with a group and a stream prefix"));
        }
        let Some(object) = &self.object else {
            return Ok(format!("={}", base64::engine::general_purpose::STANDARD.encode(project)));
        };
        let (_folder, file) = staged("project.tar.gz", &project)?;
        self.aws(&["s3", "cp", &file, object], true).await?;
        self.aws(&["s3", "presign", object, "--expires-in", "604800"], false).await
    }

    async fn submit(&self, command: &[String]) -> Result<String> {
        let overrides =
            json!({"containerOverrides": [{"name": self.of_container("/name")?, "command": command}]}).to_string();
        if overrides.len() > LONGEST_OVERRIDES {
            let hint = if self.object.is_some() { "move the blocks to smaller files" } else { "set evolve.ecs.bucket" };
            return Err(Error::new("the code is over the 8 KB that ECS takes with a task").hint(hint));
        }
        let network = json!({"awsvpcConfiguration": {
            "subnets": self.options.subnets,
            "securityGroups": self.options.security_groups.clone().unwrap_or_default(),
            "assignPublicIp": if self.options.public_ip == Some(true) { "ENABLED" } else { "DISABLED" },
        }});
        let task = ["ecs", "run-task", "--cluster", &self.cluster, "--task-definition", &self.definition];
        let how =
            ["--launch-type", "FARGATE", "--network-configuration", &network.to_string(), "--overrides", &overrides];
        field(&self.json(&[task, how].concat(), true).await?, "/tasks/0/taskArn")
    }

    async fn ending(&self, id: &str) -> Result<Option<String>> {
        let described = self.json(&["ecs", "describe-tasks", "--cluster", &self.cluster, "--tasks", id], false).await?;
        let reason = described["tasks"][0]["stoppedReason"].as_str().unwrap_or_default();
        Ok((field(&described, "/tasks/0/lastStatus")? == "STOPPED").then(|| reason.into()))
    }

    async fn log(&self, id: &str) -> Result<String> {
        let option = |name| self.of_container(&format!("/logConfiguration/options/awslogs-{name}"));
        let task = id.rsplit('/').next().unwrap_or(id);
        let stream = format!("{}/{}/{task}", option("stream-prefix")?, self.of_container("/name")?);
        // Unlike get-log-events, this one is paged by the program itself.
        let args = ["logs", "filter-log-events", "--log-group-name", &option("group")?, "--log-stream-names", &stream];
        let found = self.json(&args, false).await?;
        let lines = found["events"].as_array().into_iter().flatten().filter_map(|event| event["message"].as_str());
        Ok(lines.collect::<Vec<_>>().join("\n"))
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        self.aws(&["ecs", "stop-task", "--cluster", &self.cluster, "--task", id], false).await.map(drop)
    }

    async fn clean_up(&self) -> Result<()> {
        let Some(object) = &self.object else { return Ok(()) };
        self.aws(&["s3", "rm", object], false).await.map(drop)
    }
}
