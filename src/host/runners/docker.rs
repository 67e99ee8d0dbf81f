//! Containers with no network, from the project's Dockerfile or a named image.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;

use super::EvolveOptions;
use super::calls::{call, staged, unique_name};
use super::remote::Service;
use crate::contract::{Context, Error, Result};

const ARCHIVE: &str = "/ods-project.tar.gz";

pub struct Docker {
    image: String,
    /// Whether the image is built here, with the project in it.
    is_built: bool,
    flags: Vec<String>,
    archive: OnceLock<(tempfile::TempDir, String)>,
    /// Labels this run's containers.
    label: String,
}

/// The value of `--mount` is read as CSV.
fn read_only(source: &str, target: &str) -> String {
    format!("--mount=type=bind,\"source={}\",target={target},readonly", source.replace('"', "\"\""))
}

impl Docker {
    pub fn new(options: &EvolveOptions, project: &Path) -> Result<Self> {
        if options.docker.image.is_none() && !project.join("Dockerfile").exists() {
            return Err(Error::new("the project has no Dockerfile").hint("add one, or set evolve.docker.image"));
        }
        let label = unique_name();
        let mut flags =
            vec!["--network=none".into(), "--security-opt=no-new-privileges".into(), format!("--label={label}")];
        flags.extend(options.megabytes.map(|megabytes| format!("--memory={megabytes}m")));
        flags.extend(options.gpu.then(|| "--gpus=all".into()));
        if let Some(volume) = &options.data_volume {
            let folder = std::fs::canonicalize(volume).context(format_args!("cannot find data_volume {volume}"))?;
            flags.push(read_only(&folder.to_string_lossy(), "/data"));
        }
        let image = options.docker.image.clone();
        Ok(Self {
            is_built: image.is_none(),
            image: image.unwrap_or(label.clone()),
            flags,
            archive: OnceLock::new(),
            label,
        })
    }
}

/// A folder with the project unpacked in it, so that an image is built from just what the user agreed to send.
pub fn build_context(project: &[u8]) -> Result<tempfile::TempDir> {
    let folder = crate::host::process::private_folder()?;
    tar::Archive::new(flate2::read::GzDecoder::new(project)).unpack(folder.path())?;
    Ok(folder)
}

#[async_trait]
impl Service for Docker {
    const PAUSE: Duration = Duration::from_millis(250);

    fn destination(&self) -> String {
        "Docker, which may download what the image needs".into()
    }

    fn data_path<'a>(&self, _: &'a str) -> &'a str {
        "/data"
    }

    async fn upload(&self, project: Vec<u8>) -> Result<String> {
        if self.is_built {
            let context = build_context(&project)?;
            call("docker", &["build", "--tag", &self.image, &context.path().to_string_lossy()], true).await?;
            return Ok(String::new());
        }
        let _ = self.archive.set(staged("project.tar.gz", &project)?);
        Ok(ARCHIVE.into())
    }

    async fn submit(&self, command: &[String]) -> Result<String> {
        let archive = self.archive.get().map(|(_, path)| read_only(path, ARCHIVE));
        let mut args = vec!["run", "--detach", "--entrypoint", &command[0]];
        args.extend(self.flags.iter().chain(&archive).chain([&self.image]).chain(&command[1..]).map(String::as_str));
        call("docker", &args, false).await
    }

    async fn ending(&self, id: &str) -> Result<Option<String>> {
        let state = call("docker", &["inspect", "--format", "{{.State.Status}}", id], false).await?;
        Ok(["exited", "dead"].contains(&state.as_str()).then(|| format!("the container is {state}")))
    }

    async fn log(&self, id: &str) -> Result<String> {
        let log = call("docker", &["logs", id], false).await?;
        self.cancel(id).await.map(|()| log)
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        call("docker", &["rm", "--force", id], false).await.map(drop)
    }

    async fn clean_up(&self) -> Result<()> {
        call("docker", &["container", "prune", "--force", "--filter", &format!("label={}", self.label)], false).await?;
        if self.is_built {
            call("docker", &["image", "rm", &self.image], false).await?;
        }
        Ok(())
    }
}
