//! What a server offers, kept on disk so that it need not run to be asked.

use std::path::Path;

use rmcp::model::{Prompt, Tool};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::{Context, Result, ToolSpec};
use crate::host::private;

/// The folder, beside the catalogs, of the indexes that were made from them.
pub(super) const INDEXES: &str = "indexes";
/// The longest tool name that hosted models take.
const LONGEST_NAME: usize = 64;
const LONGEST_SUMMARY: usize = 300;
const LONGEST_DESCRIPTION: usize = 1000;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub tools: Vec<Listed>,
    pub prompts: Vec<Prompt>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    /// `server_tool`, as the model calls it.
    pub name: String,
    /// As the server calls it.
    pub own_name: String,
    pub description: String,
    parameters: Value,
    /// By the server's own account.
    pub read_only: bool,
}

impl Listed {
    pub fn spec(&self) -> ToolSpec {
        ToolSpec { name: self.name.clone(), description: self.description.clone(), parameters: self.parameters.clone() }
    }
}

impl Catalog {
    pub(super) fn new(server: &str, offered: Vec<Tool>, prompts: Vec<Prompt>) -> Self {
        let mut tools: Vec<Listed> = Vec::new();
        for tool in offered {
            if tools.iter().any(|listed| listed.own_name == tool.name) {
                continue;
            }
            let allowed = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
            let stem: String = format!("{server}_{}", tool.name).chars().map(allowed).take(LONGEST_NAME).collect();
            let mut name = stem.clone();
            for suffix in (2..).map(|number: u32| format!("_{number}")) {
                if tools.iter().all(|listed| listed.name != name) {
                    break;
                }
                name = format!("{}{suffix}", &stem[..stem.len().min(LONGEST_NAME - suffix.len())]);
            }
            tools.push(Listed {
                name,
                description: one_line(tool.description.as_deref().or(tool.title.as_deref()), LONGEST_DESCRIPTION),
                parameters: parameters(&json!(*tool.input_schema)),
                read_only: tool.annotations.and_then(|hints| hints.read_only_hint).unwrap_or(false),
                own_name: tool.name.into(),
            });
        }
        Self { tools, prompts }
    }

    pub(super) fn load(file: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    pub(super) fn save(&self, file: &Path) -> Result<()> {
        let saved = private::replace(file, &serde_json::to_vec(self).context("cannot encode a tool list")?);
        drop_indexes(file);
        saved
    }

    pub(super) fn remove(file: &Path) {
        let _ = std::fs::remove_file(file);
        drop_indexes(file);
    }
}

fn drop_indexes(catalog: &Path) {
    let _ = std::fs::remove_dir_all(catalog.with_file_name(INDEXES));
}

fn parameters(schema: &Value) -> Value {
    let mut plain = ToolSpec::from_schema("", "", schema).parameters;
    // A schema that names no argument, and rules none out, takes any.
    if plain["properties"] == json!({}) && schema.get("properties").or(schema.get("additionalProperties")).is_none() {
        plain["additionalProperties"] = true.into();
    }
    plain
}

/// The start of a description, on one line.
pub fn summary(description: Option<&str>) -> String {
    one_line(description, LONGEST_SUMMARY)
}

fn one_line(text: Option<&str>, longest: usize) -> String {
    text.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ").chars().take(longest).collect()
}
