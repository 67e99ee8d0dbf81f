//! Has Ollama fetch a model, and turns to Hugging Face when its registry is out of reach.

use futures_util::StreamExt;
use ollama_rs::models::pull::PullModelStatus;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::Ollama;
use super::catalog::{Import, recommended};
use crate::contract::{Context, Error, Event, Frontend, Result};
use crate::host::net::{self, Purpose};
use crate::models::{OLLAMA, reply};

impl Ollama<'_> {
    /// Installs the model of this name, and no other.
    pub async fn pull(&self, name: &str, frontend: &dyn Frontend) -> Result<()> {
        self.pull_or_import(name, Import::named(name), frontend).await.map(drop)
    }

    /// Installs a model that suits the machine, and returns its name.
    pub async fn pull_suitable(&self, frontend: &dyn Frontend) -> Result<&'static str> {
        // Another machine's memory is unknown, so it counts as a modest laptop.
        let memory = self.memory().unwrap_or(8 << 30);
        self.pull_or_import(recommended(memory), Some(Import::fitting(memory)), frontend).await
    }

    async fn pull_or_import<'n>(
        &self,
        name: &'n str,
        fallback: Option<&Import>,
        frontend: &dyn Frontend,
    ) -> Result<&'n str> {
        net::admit(&registry(name)?, Purpose::Weights, 0)?;
        let Err(error) = self.follow("api/pull", &json!({ "model": name }), name, frontend).await else {
            return Ok(name);
        };
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.message.contains(phrase));
        if says(&["file does not exist"]) {
            return Err(
                Error::new(format!("the registry has no model {name:?}")).hint("see https://ollama.com/library")
            );
        }
        if says(&["newer version"]) {
            return Err(error.hint("update Ollama, then try again"));
        }
        if !says(&["pull model manifest", "dial tcp", "max retries exceeded"]) {
            return Err(error);
        }
        let Some(import) = fallback else {
            return Err(
                error.hint("check the network, or run \"ods models pull smollm2:1.7b\", which Hugging Face has too")
            );
        };
        frontend.show(Event::notice(format!("Ollama's registry is out of reach ({error})")))?;
        self.import(import, frontend).await?;
        Ok(import.name)
    }

    /// Starts a long job on the server and shows its progress until it reports success.
    pub(super) async fn follow(&self, route: &str, body: &Value, name: &str, frontend: &dyn Frontend) -> Result<()> {
        frontend.show(Event::waiting(format!("asking Ollama for {name}")))?;
        let mut lines = self.server.post(route, Purpose::Weights, body).await?.lines();
        while let Some(line) = lines.next().await {
            let status = PullModelStatus::deserialize(reply::parse(OLLAMA, &line?)?).context("cannot follow Ollama")?;
            if status.message == "success" {
                return Ok(());
            }
            let label = format!("{name}: {}", status.message);
            frontend.show(match status.total {
                Some(total @ 1..) => Event::Progress { label, done: status.completed.unwrap_or(0), total },
                _ => Event::waiting(label),
            })?;
        }
        Err(Error::new(format!("Ollama stopped before {name} was ready")).hint("run the same command again to resume"))
    }
}

/// Where Ollama goes for a name of the form `[[HOST/]NAMESPACE/]MODEL`.
fn registry(name: &str) -> Result<Url> {
    let path = name.split_once("://").map_or(name, |(_, path)| path);
    let host = path.rsplitn(3, '/').nth(2).unwrap_or("registry.ollama.ai");
    Url::parse(&format!("https://{host}")).context(format!("{name:?} is not a model's name"))
}
