//! A Ray cluster, through its Jobs API.

use std::io::{Cursor, Write};
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::Method;
use reqwest::header::AUTHORIZATION;
use serde_json::{Value, json};
use url::Url;

use super::EvolveOptions;
use super::calls::field;
use super::remote::Service;
use crate::contract::{Context, Error, Result};
use crate::host::hash;
use crate::host::net::{self, Purpose, Request};

const ARCHIVE: &str = "project.tar.gz";

pub struct Ray {
    url: Url,
    gpus: u8,
    /// The uploaded package's name.
    package: OnceLock<String>,
}

impl Ray {
    pub fn new(options: &EvolveOptions) -> Result<Self> {
        let address = options.ray.url.as_deref().unwrap_or("http://127.0.0.1:8265");
        let url = format!("{}/", address.trim_end_matches('/')).parse().context("evolve.ray.url is not an address")?;
        Ok(Self { url, gpus: options.gpu.into(), package: OnceLock::new() })
    }

    async fn send(&self, method: Method, path: &str, fill: impl FnOnce(Request) -> Request) -> Result<String> {
        let mut request =
            fill(Request::new(method, self.url.join(path).context(path)?, Purpose::Tool("evolve".into())));
        if let Ok(token) = std::env::var("RAY_AUTH_TOKEN") {
            request = request.header(AUTHORIZATION, format!("Bearer {token}").parse().context("RAY_AUTH_TOKEN")?);
        }
        let response = request.send(Duration::from_secs(120)).await;
        let response =
            response.map_err(|error| Error::from(error).hint("run \"ray start --head\", or set evolve.ray.url"))?;
        let (status, text) = (response.status(), response.text().await?);
        match status.is_success() {
            true => Ok(text),
            false => Err(Error::new(format!("Ray answered {status}: {}", text.lines().last().unwrap_or_default()))),
        }
    }

    async fn get(&self, path: &str) -> Result<Value> {
        serde_json::from_str(&self.send(Method::GET, path, |request| request).await?)
            .context("unexpected reply from Ray")
    }
}

#[async_trait]
impl Service for Ray {
    const PAUSE: Duration = Duration::from_millis(250);

    fn destination(&self) -> String {
        format!("the Ray cluster at {}, where the code runs with no sandbox", net::origin(&self.url))
    }

    async fn upload(&self, project: Vec<u8>) -> Result<String> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(ARCHIVE, stored).context("cannot pack the project")?;
        archive.write_all(&project)?;
        let package = self.package.get_or_init(|| format!("_ray_pkg_{}.zip", &hash::of(&project)[..16]));
        let bytes = archive.finish().context("cannot pack the project")?.into_inner();
        let size = bytes.len() as u64;
        self.send(Method::PUT, &format!("api/packages/gcs/{package}"), |request| request.body(bytes, size)).await?;
        Ok(ARCHIVE.into())
    }

    async fn submit(&self, command: &[String]) -> Result<String> {
        let package = self.package.get().map_or("", String::as_str);
        // Ray drops a package ten minutes after its last use. Asking for it starts that time again.
        self.send(Method::GET, &format!("api/packages/gcs/{package}"), |request| request).await?;
        let job = json!({
            "entrypoint": shlex::try_join(command.iter().map(String::as_str)).context("cannot quote the command")?,
            "runtime_env": {"working_dir": format!("gcs://{package}")},
            // A job that asks for nothing runs on the head node.
            "entrypoint_num_cpus": 1,
            "entrypoint_num_gpus": self.gpus,
        });
        let reply = self.send(Method::POST, "api/jobs/", |request| request.json(&job)).await?;
        field(&serde_json::from_str(&reply).context("unexpected reply from Ray")?, "/submission_id")
    }

    async fn ending(&self, id: &str) -> Result<Option<String>> {
        let job = self.get(&format!("api/jobs/{id}")).await?;
        let is_going = job["status"] == "PENDING" || job["status"] == "RUNNING";
        Ok((!is_going).then(|| job["message"].as_str().and_then(|text| text.lines().next()).unwrap_or_default().into()))
    }

    async fn log(&self, id: &str) -> Result<String> {
        field(&self.get(&format!("api/jobs/{id}/logs")).await?, "/logs")
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        self.send(Method::POST, &format!("api/jobs/{id}/stop"), |request| request).await.map(drop)
    }
}
