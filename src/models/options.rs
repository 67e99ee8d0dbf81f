//! What the model layer needs to be told, and the servers it knows without being told.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::hosted::Service;

pub const OLLAMA: &str = "ollama";
pub const MLX: &str = "mlx";
pub const LLAMA_CPP: &str = "llamacpp";
pub const LM_STUDIO: &str = "lmstudio";
pub const VLLM: &str = "vllm";

#[derive(Debug, Clone)]
pub struct Options {
    /// `provider/model`, or a bare name for Ollama. With none, an installed model is picked.
    pub model: Option<String>,
    /// Tokens wanted; a model that has fewer gets fewer.
    pub context: usize,
    pub keep_alive: Option<KeepAlive>,
    /// How long a server may say nothing.
    pub silence: Duration,
    pub start_server: bool,
    pub providers: BTreeMap<String, Provider>,
    pub keys_file: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
}

impl Options {
    /// The provider, and the model if one is named.
    pub fn choice(&self) -> (&str, Option<&str>) {
        let full = self.model.as_deref().unwrap_or_default();
        let (provider, name) = self.provider_in(full).unwrap_or((OLLAMA, full));
        (provider, Some(name).filter(|name| !name.is_empty()))
    }

    /// The provider that a name starts with, and the rest. Ollama's names may hold slashes too, so only a known
    /// provider counts, and a hosted one only with its slash.
    pub(super) fn provider_in<'a>(&self, full: &'a str) -> Option<(&'a str, &'a str)> {
        let (prefix, rest) = full.split_once('/').unwrap_or((full, ""));
        let known = if Service::named(prefix).is_some() { prefix != full } else { self.providers.contains_key(prefix) };
        known.then_some((prefix, rest))
    }
}

/// A model server. All but `ollama` and the hosted providers speak OpenAI's chat API.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub url: String,
    /// The variable that holds the key, so that no key is written to a file.
    pub api_key_env: Option<String>,
    /// A shell command that prints the key.
    pub api_key_command: Option<String>,
    /// For Bedrock and Vertex.
    pub region: Option<String>,
    /// For Vertex.
    pub project: Option<String>,
    /// Whether to send tool definitions, overriding what the server says or is known for.
    pub tools: Option<bool>,
    /// The server's limit in tokens, where it does not report one.
    pub context: Option<usize>,
}

/// The hosted providers are not among them, since every start-up pays for each entry.
pub fn presets() -> BTreeMap<String, Provider> {
    let at = |url: &str| Provider { url: url.into(), ..Provider::default() };
    BTreeMap::from([
        (OLLAMA.into(), at("http://127.0.0.1:11434")),
        (LLAMA_CPP.into(), at("http://127.0.0.1:8080/v1")),
        // It loads a model with this context unless told otherwise.
        (LM_STUDIO.into(), Provider { context: Some(4096), ..at("http://127.0.0.1:1234/v1") }),
        // It drops a call that it cannot parse, so calls are better read from the text.
        (MLX.into(), Provider { tools: Some(false), ..at("http://127.0.0.1:8080/v1") }),
        // It refuses tools unless started with a parser for them.
        (VLLM.into(), Provider { tools: Some(false), ..at("http://127.0.0.1:8000/v1") }),
    ])
}

/// How long Ollama keeps a model loaded. It takes a number as seconds, and wants a unit in a string.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected seconds, or a duration such as \"30m\"")]
pub enum KeepAlive {
    Seconds(i64),
    Duration(String),
}
