//! `mcp.json`, in the shape that other clients use too.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use crate::contract::{Error, Result};
use crate::host::private;

/// Leaves room for the tool's own name in the 64 characters that model servers take.
const LONGEST_NAME: usize = 32;

/// How to reach one server. Keys that only other clients know are passed over.
#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Definition {
    /// `sse` skips the try at Streamable HTTP.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub command: String,
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl", skip_serializing_if = "is_default")]
    pub url: String,
    #[serde(skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub oauth: OAuth,
    /// Not `timeout`, which is seconds to some clients and milliseconds to others.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_seconds: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub disabled: bool,
}

/// For an authorization server that does not register clients by itself.
#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth {
    #[serde(skip_serializing_if = "is_default")]
    pub client_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub client_secret: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub callback_port: Option<u16>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Definition {
    pub fn command_line(&self) -> String {
        let words = [&self.command].into_iter().chain(&self.args).map(String::as_str);
        shlex::try_join(words).unwrap_or_else(|_| self.command.clone())
    }

    pub(super) fn address(&self) -> Result<Url> {
        let url = Url::parse(&expand(&self.url)?).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        url.ok_or_else(|| Error::usage("its URL is not an http:// or https:// address"))
    }
}

/// A server's name as tools and commands carry it. It has no `_`, so `server_tool` splits in one way only.
pub fn label(name: &str) -> String {
    name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).take(LONGEST_NAME).collect()
}

/// The servers in `text`, by label.
pub fn definitions(file: &Path, text: &str) -> Result<Vec<(String, Definition)>> {
    let mut found: Vec<(String, Definition)> = Vec::new();
    for (name, entry) in table(file, &mut document(file, text)?)?.iter() {
        let mistake = |problem: &str| mistake(file, &format!("the server \"{name}\" {problem}"));
        let definition = Definition::deserialize(entry).map_err(|cause| mistake(&format!("has an {cause}")))?;
        if definition.command.is_empty() == definition.url.is_empty() {
            return Err(mistake("needs either a \"command\" or a \"url\""));
        }
        if name.is_empty() || found.iter().any(|(other, _)| *other == label(name)) {
            return Err(mistake("needs a name of its own"));
        }
        found.push((label(name), definition));
    }
    Ok(found)
}

/// Changes the table of servers, and keeps whatever else the file holds.
pub fn edit<T>(file: &Path, change: impl FnOnce(&mut Map<String, Value>) -> Result<T>) -> Result<T> {
    let _lock = private::lock_beside(file)?;
    let mut document = document(file, &private::read(file)?)?;
    let outcome = change(table(file, &mut document)?)?;
    private::replace(&private::link_target(file), format!("{document:#}\n").as_bytes())?;
    Ok(outcome)
}

fn document(file: &Path, text: &str) -> Result<Value> {
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    serde_json::from_str(text).map_err(|cause| mistake(file, &cause.to_string()))
}

fn table<'a>(file: &Path, document: &'a mut Value) -> Result<&'a mut Map<String, Value>> {
    // VS Code has its own name for it.
    let key = if document.get("servers").is_some() { "servers" } else { "mcpServers" };
    let table = document.as_object_mut().and_then(|top| top.entry(key).or_insert(json!({})).as_object_mut());
    table.ok_or_else(|| mistake(file, "it must be of the form {\"mcpServers\": {\"NAME\": {...}}}"))
}

fn mistake(file: &Path, problem: &str) -> Error {
    Error::new(format!("{}: {problem}", file.display())).hint("correct that file")
}

/// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`, so that the file need hold no secret.
pub(super) fn expand(text: &str) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, (inside, after))) =
        rest.split_once("${").and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let value = std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
        let value = value.or(default.map(String::from)).ok_or_else(|| {
            Error::new(format!("the variable {name} is not set")).hint("export it, or write its value in mcp.json")
        })?;
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}
