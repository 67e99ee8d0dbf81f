//! The hosted providers that `ods` knows: their addresses, their keys and their wire formats.

use genai::adapter::AdapterKind;

use crate::contract::{Error, Result};
use crate::models::key::variable;
use crate::models::options::Provider;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    OpenAi,
    Anthropic,
    Gemini,
    Vertex,
    Bedrock,
    Azure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Responses,
    Messages,
    GenerateContent,
    Converse,
}

impl Service {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "openai" => Self::OpenAi,
            "anthropic" => Self::Anthropic,
            "gemini" => Self::Gemini,
            "vertex" => Self::Vertex,
            "bedrock" => Self::Bedrock,
            "azure" => Self::Azure,
            _ => return None,
        })
    }

    /// Where the provider's own tools look for a key.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            Self::Vertex => &["CLOUDSDK_AUTH_ACCESS_TOKEN"],
            Self::Bedrock => &["AWS_BEARER_TOKEN_BEDROCK"],
            Self::Azure => &["AZURE_OPENAI_API_KEY"],
        }
    }

    /// The path that an address without one gets.
    pub fn default_path(self) -> &'static str {
        match self {
            Self::OpenAi | Self::Anthropic | Self::Vertex => "/v1/",
            Self::Gemini => "/v1beta/",
            Self::Bedrock => "/",
            Self::Azure => "/openai/v1/",
        }
    }

    /// The address when `providers.NAME.url` is not set.
    pub fn default_url(self, name: &str, provider: &Provider) -> Result<String> {
        let missing = |setting: &str, variable: &str| {
            Error::new(format!("{name} needs a {setting}"))
                .hint(format!("export {variable}, or run \"ods config set providers.{name}.{setting} VALUE\""))
        };
        // These become part of a host name or a path, where other characters could send the key elsewhere.
        let word = |setting: &str, set: &Option<String>, variables: &[&str]| match set
            .clone()
            .or_else(|| variables.iter().find_map(|name| variable(name)))
        {
            Some(word) if word.is_empty() || !word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => {
                Err(Error::new(format!("{word:?} is not a {setting} of {name}"))
                    .hint(format!("correct providers.{name}.{setting} or {}", variables[0])))
            }
            word => Ok(word),
        };
        Ok(match self {
            Self::OpenAi => "https://api.openai.com".into(),
            Self::Anthropic => "https://api.anthropic.com".into(),
            Self::Gemini => "https://generativelanguage.googleapis.com".into(),
            Self::Azure => variable("AZURE_OPENAI_ENDPOINT").ok_or_else(|| missing("url", "AZURE_OPENAI_ENDPOINT"))?,
            Self::Bedrock => {
                let region = word("region", &provider.region, &["AWS_REGION", "AWS_DEFAULT_REGION"])?;
                format!(
                    "https://bedrock-runtime.{}.amazonaws.com",
                    region.ok_or_else(|| missing("region", "AWS_REGION"))?
                )
            }
            Self::Vertex => {
                let project = word("project", &provider.project, &["GOOGLE_CLOUD_PROJECT"])?
                    .ok_or_else(|| missing("project", "GOOGLE_CLOUD_PROJECT"))?;
                let region = word("region", &provider.region, &["GOOGLE_CLOUD_LOCATION"])?.unwrap_or("global".into());
                let prefix = if region == "global" { String::new() } else { format!("{region}-") };
                format!("https://{prefix}aiplatform.googleapis.com/v1/projects/{project}/locations/{region}")
            }
        })
    }

    /// The route that lists the models that a key may call. The three clouds keep theirs behind other APIs.
    pub fn listing(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("models"),
            Self::Anthropic => Some("models?limit=1000"),
            Self::Gemini => Some("models?pageSize=1000"),
            Self::Vertex | Self::Bedrock | Self::Azure => None,
        }
    }

    pub(super) fn adapter(self) -> AdapterKind {
        match self {
            // Azure's v1 API is OpenAI's, and takes both its keys and Entra's tokens as bearer tokens.
            Self::OpenAi | Self::Azure => AdapterKind::OpenAIResp,
            Self::Anthropic => AdapterKind::Anthropic,
            Self::Gemini => AdapterKind::Gemini,
            Self::Vertex => AdapterKind::Vertex,
            Self::Bedrock => AdapterKind::BedrockApi,
        }
    }

    pub(super) fn format(self, model: &str) -> Option<Format> {
        Some(match self {
            Self::OpenAi | Self::Azure => Format::Responses,
            Self::Anthropic => Format::Messages,
            Self::Gemini => Format::GenerateContent,
            Self::Bedrock => Format::Converse,
            Self::Vertex if model.starts_with("claude") => Format::Messages,
            Self::Vertex if model.starts_with("gemini") => Format::GenerateContent,
            Self::Vertex => return None,
        })
    }
}
