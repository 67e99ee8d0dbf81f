//! Model back ends: from a model's name to something that chats.

mod hosted;
mod images;
mod key;
mod launch;
mod masked;
pub mod ollama;
mod openai;
mod options;
mod reply;
mod route;
mod server;
mod text_calls;
mod thinking;

use std::sync::Arc;

use serde::Serialize;

use hosted::Service;
pub use options::{KeepAlive, OLLAMA, Options, Provider, presets};
pub use route::Routing;

use crate::contract::{Frontend, Model, Result};

/// A model that a server has.
#[derive(Debug, Clone, Serialize)]
pub struct Listed {
    /// As the user would pass it to `-m`.
    pub name: String,
    pub bytes: Option<u64>,
    /// Ollama's words, such as `completion`, `tools` and `embedding`. Other servers do not say.
    pub capabilities: Vec<String>,
    pub hosted: bool,
}

/// The model that `options` names, or the best one installed. Starts its server if that is local and down.
pub async fn connect(options: &Options, frontend: &dyn Frontend) -> Result<Arc<dyn Model>> {
    Ok(masked::wrap(text_calls::wrap(match options.choice() {
        (OLLAMA, name) => Arc::new(ollama::Ollama::reach(options, frontend).await?.connect(name).await?),
        (provider, name) => match Service::named(provider) {
            Some(service) => Arc::new(hosted::connect(options, service, provider, name).await?),
            None => Arc::new(openai::connect(options, provider, name, frontend).await?),
        },
    })))
}

/// The models on the server that `options` points at.
pub async fn list(options: &Options, frontend: &dyn Frontend) -> Result<Vec<Listed>> {
    match options.choice() {
        (OLLAMA, _) => ollama::Ollama::reach(options, frontend).await?.list().await,
        (provider, name) => match Service::named(provider) {
            Some(service) => hosted::list(options, service, provider).await,
            None => openai::list(options, provider, name, frontend).await,
        },
    }
}

/// Whether [`list`] has anything to ask.
pub fn can_list(options: &Options) -> bool {
    Service::named(options.choice().0).is_none_or(|service| service.listing().is_some())
}

/// Whether this is one of the providers that count as hosted at any address.
pub fn is_hosted_provider(name: &str) -> bool {
    Service::named(name).is_some()
}

/// The provider that `options` points at, and where it listens.
pub fn address(options: &Options) -> Result<(&str, url::Url)> {
    let (provider, _) = options.choice();
    Ok((provider, server::Server::without_key(options, provider)?.base))
}

/// What can be told without asking the server. Ollama's relayed models have `cloud` in their tag.
pub fn looks_hosted(options: &Options) -> bool {
    let relayed = options.model.as_ref().is_some_and(|name| name.ends_with("-cloud") || name.ends_with(":cloud"));
    relayed
        || is_hosted_provider(options.choice().0)
        || address(options).is_ok_and(|(_, url)| !crate::host::net::is_loopback(&url))
}
