//! What `/api/show` says of a model, boiled down and cached, since the server takes long to say it.

use std::path::{Path, PathBuf};

use ollama_rs::models::ModelInfo;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Installed;
use crate::contract::{Context, Result};
use crate::host::net::Purpose;
use crate::host::private;
use crate::models::reply::count;
use crate::models::server::Server;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Facts {
    pub capabilities: Vec<String>,
    /// The context that the model was trained for.
    pub context: Option<usize>,
    pub architecture: String,
    pub prefill: bool,
    pub remote_host: Option<String>,
}

impl Facts {
    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|known| known == capability)
    }

    /// Old servers list no capabilities; there the encoder architectures are the ones that cannot chat.
    pub fn chats(&self) -> bool {
        self.can("completion") || self.capabilities.is_empty() && !self.architecture.contains("bert")
    }

    pub async fn cached(server: &Server, cache: &Path, model: &Installed) -> Result<Self> {
        let known =
            cache_file(server, cache, model).and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
        match known {
            Some(facts) => Ok(facts),
            None => Self::fresh(server, cache, model).await,
        }
    }

    pub async fn fresh(server: &Server, cache: &Path, model: &Installed) -> Result<Self> {
        let shown: Value =
            server.post("api/show", Purpose::Models, &json!({ "model": model.name })).await?.json().await?;
        let info =
            ModelInfo::deserialize(&shown).context(format!("cannot read what Ollama says of {:?}", model.name))?;
        let architecture = info.model_info.get("general.architecture").and_then(Value::as_str).unwrap_or_default();
        let context = info.model_info.iter().find(|(key, _)| {
            key.strip_suffix(".context_length").is_some_and(|of| of == architecture || architecture.is_empty())
        });
        let facts = Self {
            context: context.map(|(_, tokens)| count(tokens)).filter(|&tokens| tokens > 0),
            architecture: architecture.into(),
            prefill: continues_last_message(&info),
            remote_host: shown["remote_host"].as_str().filter(|host| !host.is_empty()).map(Into::into),
            capabilities: info.capabilities,
        };
        if let (Some(file), Ok(json)) = (cache_file(server, cache, model), serde_json::to_vec(&facts)) {
            // A cache that cannot be written only costs time.
            private::replace(&file, &json).ok();
        }
        Ok(facts)
    }
}

/// The digest covers the weights, template and parameters, so a model that changes gets a new file.
fn cache_file(server: &Server, cache: &Path, model: &Installed) -> Option<PathBuf> {
    let is_digest = model.digest.len() == 64 && model.digest.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (host, port) = (server.base.host_str()?, server.base.port_or_known_default()?);
    let name: String = url::form_urlencoded::byte_serialize(model.name.as_bytes()).collect();
    is_digest.then(|| cache.join("ollama").join(format!("{host}-{port}-{name}-{}.json", model.digest)))
}

/// Whether the prompt is left open after a trailing assistant message. A wrong yes spoils answers, so doubt is no.
fn continues_last_message(info: &ModelInfo) -> bool {
    const OPEN_RENDERERS: [&str; 4] = ["qwen3-coder", "qwen3-vl-instruct", "olmo3", "lfm2"];
    let template = &info.template;
    // The thinking parser would take the continuation for thought, or wait for a block that never opens.
    if info.capabilities.iter().any(|capability| capability == "thinking") {
        false
    } else if let Some(renderer) = info.modelfile.lines().find_map(|line| line.strip_prefix("RENDERER ")) {
        OPEN_RENDERERS.contains(&renderer.trim())
    } else if template.contains(".Messages") {
        template.contains("if not $last")
    } else {
        // Ollama cuts a template of this older kind right after the response.
        template.contains(".Response")
    }
}
