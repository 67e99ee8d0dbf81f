//! Hosted providers. `genai` writes and reads their wire formats, and is told the address, the key and the HTTP
//! client for each request, so that none of its own defaults or look-ups apply.

mod chat;
mod ending;
mod prompt;
mod retry;
mod service;

use serde_json::Value;

use chat::Chat;
use service::Format;
pub use service::Service;

use super::server::Server;
use super::{Listed, Options};
use crate::contract::{Error, ModelInfo, Result};

/// With room for the reply, this fits the 128,000 that current hosted models have at least.
const CONTEXT: usize = 100_000;

pub async fn connect(options: &Options, service: Service, provider: &str, name: Option<&str>) -> Result<Chat> {
    let name = name.ok_or_else(|| {
        Error::usage(format!("no model of {provider} is named")).hint(format!("name one: -m {provider}/MODEL"))
    })?;
    // Google's addresses take the name as it is. Bedrock's may be an ARN, which is escaped.
    let marks = if service == Service::Bedrock { "-._:/" } else { "-._:@" };
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c)) || name.contains("::") {
        return Err(Error::usage(format!("{name:?} is not a model's name at {provider}"))
            .hint(format!("for a model in Ollama, write ollama/{provider}/NAME")));
    }
    let format = service.format(name).ok_or_else(|| {
        Error::usage(format!("cannot call {name} at {provider}")).hint("name one of its Gemini or Claude models")
    })?;
    let server = Server::new(options, provider).await?;
    let info = ModelInfo {
        name: format!("{provider}/{name}"),
        context: server.provider.context.unwrap_or(CONTEXT),
        tools: server.provider.tools.unwrap_or(true),
        vision: true,
        // For Claude in the two clouds, `genai` sends either no switch or one that the newest models refuse.
        thinking: !matches!((service, format), (Service::Bedrock, _) | (Service::Vertex, Format::Messages)),
        prefill: false,
        hosted: true,
    };
    Ok(Chat::new(server, service, format, name, info))
}

pub async fn list(options: &Options, service: Service, provider: &str) -> Result<Vec<Listed>> {
    let route = service.listing().ok_or_else(|| {
        Error::new(format!("{provider} does not list its models"))
            .hint(format!("find the name in its console, and run \"ods models use {provider}/NAME\""))
    })?;
    let listing: Value = Server::new(options, provider).await?.get(route).await?;
    let ids = listing["data"].as_array().into_iter().flatten().filter_map(|entry| entry["id"].as_str());
    let chats = |entry: &&Value| {
        entry["supportedGenerationMethods"]
            .as_array()
            .is_some_and(|methods| methods.contains(&"generateContent".into()))
    };
    let googles = listing["models"].as_array().into_iter().flatten().filter(chats);
    let mut names: Vec<_> =
        ids.chain(googles.filter_map(|entry| entry["name"].as_str()?.strip_prefix("models/"))).collect();
    names.sort_unstable();
    let listed =
        |name| Listed { name: format!("{provider}/{name}"), bytes: None, capabilities: Vec::new(), hosted: true };
    Ok(names.into_iter().map(listed).collect())
}
