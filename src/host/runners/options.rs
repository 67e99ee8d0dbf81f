//! The `[evolve]` settings, and the same read from a co-datascientist configuration file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::{Context, Error, Result};
use crate::host::files::TextFile;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunnerKind {
    #[default]
    Local,
    Ray,
    Docker,
    CloudRun,
    Ecs,
    Databricks,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvolveOptions {
    pub runner: RunnerKind,
    pub parallel: Option<usize>,
    /// Seconds for one run.
    pub timeout: Option<u64>,
    pub megabytes: Option<u64>,
    pub gpu: bool,
    pub data_volume: Option<String>,
    pub ray: RayOptions,
    pub docker: DockerOptions,
    pub cloud_run: CloudRunOptions,
    pub ecs: EcsOptions,
    pub databricks: DatabricksOptions,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RayOptions {
    pub url: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DockerOptions {
    pub image: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CloudRunOptions {
    pub project: Option<String>,
    pub region: Option<String>,
    pub repo: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EcsOptions {
    pub cluster: Option<String>,
    pub task_definition: Option<String>,
    pub region: Option<String>,
    pub subnets: Option<Vec<String>>,
    pub security_groups: Option<Vec<String>>,
    pub public_ip: Option<bool>,
    pub bucket: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DatabricksOptions {
    pub volume: Option<String>,
    pub dependencies: Option<Vec<String>>,
}

/// A setting that its runner cannot do without.
pub(super) fn required(value: &Option<String>, key: &str) -> Result<String> {
    let missing =
        || Error::new(format!("evolve.{key} is not set")).hint(format!("run \"ods config set evolve.{key} ...\""));
    value.clone().ok_or_else(missing)
}

impl EvolveOptions {
    /// What the file sets takes the place of these settings.
    pub fn with_yaml(mut self, path: &Path, project: &Path) -> Result<Self> {
        let file: Value = serde_norway::from_str(&TextFile::read(path)?.text)
            .context(format_args!("cannot read {}", path.display()))?;
        fn take<T: serde::de::DeserializeOwned>(file: &Value, at: &str, setting: &mut Option<T>) -> Result<()> {
            if let Some(value) = file.pointer(at).filter(|value| !value.is_null()) {
                *setting = Some(T::deserialize(value).context(format_args!("{} in the configuration", &at[1..]))?);
            }
            Ok(())
        }
        let has_dockerfile = project.join("Dockerfile").exists();
        self.runner = match file["mode"].as_str().map(str::to_lowercase).as_deref() {
            _ if file["databricks"].is_object() => RunnerKind::Databricks,
            _ if file["aws"].is_object() && file["aws"]["enabled"] != false => RunnerKind::Ecs,
            Some("gcloud") => RunnerKind::CloudRun,
            Some("local") if has_dockerfile => RunnerKind::Docker,
            Some("local") => RunnerKind::Local,
            None => self.runner,
            Some(other) => return Err(Error::new(format!("{other:?} is not a mode")).hint("use local or gcloud")),
        };
        take(&file, "/parallel", &mut self.parallel)?;
        take(&file, "/data_volume", &mut self.data_volume)?;
        take(&file, "/project_id", &mut self.cloud_run.project)?;
        take(&file, "/region", &mut self.cloud_run.region)?;
        take(&file, "/repo", &mut self.cloud_run.repo)?;
        take(&file, "/aws/cluster", &mut self.ecs.cluster)?;
        take(&file, "/aws/task_definition", &mut self.ecs.task_definition)?;
        take(&file, "/aws/region", &mut self.ecs.region)?;
        take(&file, "/aws/timeout", &mut self.timeout)?;
        take(&file, "/aws/network_configuration/subnets", &mut self.ecs.subnets)?;
        take(&file, "/aws/network_configuration/security_groups", &mut self.ecs.security_groups)?;
        take(&file, "/databricks/volume_uri", &mut self.databricks.volume)?;
        take(&file, "/databricks/job/environments/0/spec/dependencies", &mut self.databricks.dependencies)?;
        if let Some(public) = file["aws"]["network_configuration"]["assign_public_ip"].as_str() {
            self.ecs.public_ip = Some(public.eq_ignore_ascii_case("enabled"));
        }
        if let Some(timeout) = file["databricks"]["timeout"].as_str() {
            self.timeout = Some(crate::host::when::duration(timeout)?.as_secs());
        }
        Ok(self)
    }
}
