//! Ollama, through its native API: reaching it, and choosing among its models.

mod address;
mod catalog;
mod chat;
mod facts;
mod import;
mod pull;

use std::cmp::Reverse;
use std::path::PathBuf;

use futures_util::future::{join, join_all};
use serde::Deserialize;
use url::Url;

pub(super) use address::parse_host;
pub use catalog::{Import, memory_needed, recommended};
use chat::Chat;
use facts::Facts;

use super::server::Server;
use super::{Listed, OLLAMA, Options, launch};
use crate::contract::{Context, Error, Frontend, ModelInfo, Result};
use crate::host::net::{self, Unanswered};
use crate::host::{machine, process, words};

/// A server that answered, and what it had at that moment.
pub struct Ollama<'a> {
    options: &'a Options,
    server: Server,
    installed: Vec<Installed>,
    loaded: Vec<Installed>,
}

/// An entry of `/api/tags` or `/api/ps`. The type in ollama-rs lacks the digest and the remote host.
#[derive(Default, Clone, Deserialize)]
#[serde(default)]
struct Installed {
    name: String,
    digest: String,
    size: u64,
    remote_host: String,
    context_length: usize,
}

#[derive(Default, Deserialize)]
struct Listing {
    models: Option<Vec<Installed>>,
}

/// The models in the memory of this machine's Ollama. It starts no server, and asks none elsewhere.
pub async fn loaded_here(options: std::sync::Arc<Options>) -> Vec<String> {
    let Some(server) = Server::without_key(&options, OLLAMA).ok().filter(Server::is_local) else { return Vec::new() };
    let running = tokio::time::timeout(std::time::Duration::from_secs(3), server.get::<Listing>("api/ps")).await;
    running.into_iter().flatten().flat_map(|listing| listing.models).flatten().map(|model| model.name).collect()
}

impl<'a> Ollama<'a> {
    pub async fn reach(options: &'a Options, frontend: &dyn Frontend) -> Result<Self> {
        let server = Server::new(options, OLLAMA).await?;
        let (tags, running) = join(server.get::<Listing>("api/tags"), server.get::<Listing>("api/ps")).await;
        let tags = match tags {
            Err(Unanswered::Down(down)) => start(options, &server, down, frontend).await?,
            tags => tags.map_err(|failure| match Error::from(failure) {
                error if error.hint.is_some() => error,
                error => error.hint("check that OLLAMA_HOST or providers.ollama.url is the address of an Ollama"),
            })?,
        };
        let loaded = running.unwrap_or_default().models.unwrap_or_default();
        Ok(Self { options, server, installed: tags.models.unwrap_or_default(), loaded })
    }

    /// Asks the server afresh, which also renews the cache after Ollama has learnt more about a model.
    pub async fn list(&self) -> Result<Vec<Listed>> {
        let mut listed = join_all(self.installed.iter().map(async |model| {
            Listed {
                name: self.full_name(&model.name),
                bytes: Some(model.size),
                capabilities: Facts::fresh(&self.server, &self.options.cache, model)
                    .await
                    .map(|facts| facts.capabilities)
                    .unwrap_or_default(),
                hosted: !model.remote_host.is_empty() || !self.server.is_local(),
            }
        }))
        .await;
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(listed)
    }

    /// The size of a model's weights, if it is installed.
    pub fn size_of(&self, name: &str) -> Option<u64> {
        find(&self.installed, name).map(|model| model.size)
    }

    /// False only for an installed model that is known to be too large.
    pub fn fits(&self, name: &str) -> bool {
        self.size_of(name).zip(self.memory()).is_none_or(|(weights, memory)| memory_needed(weights) <= memory)
    }

    /// The server's memory, which is known only when it is this machine's.
    fn memory(&self) -> Option<u64> {
        self.server.is_local().then(machine::memory)?.ok()
    }

    /// The chat model to use when none is named: one that fits in memory, takes tools and is large, in that order.
    /// It depends only on what is installed, so every subcommand picks the same.
    pub async fn pick(&self) -> Option<&str> {
        self.best().await.map(|(model, _)| model.name.as_str())
    }

    async fn best(&self) -> Option<(&Installed, Facts)> {
        let own = self.installed.iter().filter(|model| model.remote_host.is_empty());
        let described = join_all(own.map(async |model| Some((model, self.facts(model).await.ok()?)))).await;
        let mut usable: Vec<_> =
            described.into_iter().flatten().filter(|(_, facts)| facts.chats() && facts.remote_host.is_none()).collect();
        if usable.len() < 2 {
            return usable.pop();
        }
        let memory = self.memory().unwrap_or(u64::MAX);
        usable.into_iter().max_by_key(|(model, facts)| {
            let excess = memory_needed(model.size).saturating_sub(memory);
            (Reverse(excess), facts.can("tools"), model.size, Reverse(&model.name))
        })
    }

    async fn facts(&self, model: &Installed) -> Result<Facts> {
        Facts::cached(&self.server, &self.options.cache, model).await
    }

    pub(super) async fn connect(&self, name: Option<&str>) -> Result<Chat> {
        let (model, facts) = match name {
            Some(name) => {
                let model = find(&self.installed, name).ok_or_else(|| self.not_installed(name))?;
                (model, self.facts(model).await?)
            }
            None => {
                self.best().await.ok_or_else(|| Error::new("no chat model is installed").hint("run \"ods setup\""))?
            }
        };
        if !facts.chats() {
            return Err(
                Error::new(format!("model {:?} cannot chat", model.name)).hint("run \"ods models\" to see the others")
            );
        }
        let remote_host = facts.remote_host.as_ref().or(Some(&model.remote_host).filter(|host| !host.is_empty()));
        let relay =
            remote_host.map(|host| Url::parse(host).context("cannot read the model's remote host")).transpose()?;
        let context =
            [facts.context, self.server.provider.context].into_iter().flatten().fold(self.options.context, usize::min);
        Ok(Chat {
            info: ModelInfo {
                name: self.full_name(&model.name),
                context,
                tools: self.server.provider.tools.unwrap_or(facts.can("tools")),
                vision: facts.can("vision"),
                thinking: facts.can("thinking"),
                prefill: facts.prefill && relay.is_none(),
                hosted: relay.is_some() || !self.server.is_local(),
            },
            server: self.server.clone(),
            model: model.name.clone(),
            num_ctx: find(&self.loaded, &model.name).map_or(context, |loaded| loaded.context_length.max(context)),
            keep_alive: self.options.keep_alive.clone(),
            always_thinks: facts.architecture.replace('-', "") == "gptoss",
            relay,
        })
    }

    /// A name that starts like a provider's needs `ollama/` before it.
    pub fn full_name(&self, name: &str) -> String {
        if self.options.provider_in(name).is_some() { format!("{OLLAMA}/{name}") } else { name.into() }
    }

    fn not_installed(&self, name: &str) -> Error {
        let quoted = shlex::try_quote(name).unwrap_or_default();
        let known = || self.installed.iter().map(|model| &model.name);
        let similar =
            known().find(|known| known.split(':').next() == Some(name)).or_else(|| words::nearest(name, known()));
        let other = similar.map(|known| format!(", or use the installed {known:?}")).unwrap_or_default();
        Error::new(format!("model {name:?} is not installed")).hint(format!("run \"ods models pull {quoted}\"{other}"))
    }
}

/// Ollama ignores case in names, and leaves out what has the default value.
fn find<'a>(models: &'a [Installed], name: &str) -> Option<&'a Installed> {
    let short = |name: &'_ str| {
        let name = name.trim_start_matches("registry.ollama.ai/").trim_start_matches("library/");
        name.trim_end_matches(":latest").to_lowercase()
    };
    models.iter().find(|model| short(&model.name) == short(name))
}

async fn start(options: &Options, server: &Server, down: Error, frontend: &dyn Frontend) -> Result<Listing> {
    if !launch::may_start(options, server, "/") {
        return Err(down.hint("run \"ollama serve\" there, or correct OLLAMA_HOST or providers.ollama.url"));
    }
    let folders = [options.data.join("ollama/bin"), PathBuf::from("/Applications/Ollama.app/Contents/Resources")];
    let Some(program) = launch::find("ollama", &folders) else {
        return Err(Error::new(format!("{down}, and Ollama is not installed"))
            .hint("install it from https://ollama.com/download, then run \"ods setup\""));
    };
    let mut command = process::command(program);
    command.arg("serve").env("OLLAMA_HOST", net::origin(&server.base)).env("OLLAMA_NO_CLOUD", "1");
    server.accepted(launch::start(options, server, command, "api/tags", frontend).await?).await?.json().await
}
