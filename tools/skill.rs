//! `skill`: loads a guide. Until then the prompt holds only its name.

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::contract::{Action, Error, Result, Scope, Tool, ToolSpec};
use crate::host::library::{Library, Shelf};
use crate::host::words;

const NAMES_SHOWN: usize = 12;

pub struct Skill(pub Library);

#[async_trait]
impl Tool for Skill {
    fn name(&self) -> String {
        "skill".into()
    }

    fn spec(&self) -> ToolSpec {
        let skills = self.0.list(Shelf::Skills);
        let names: Vec<_> = skills.keys().take(NAMES_SHOWN).map(String::as_str).collect();
        let more = if skills.len() > NAMES_SHOWN { "; no name lists them all" } else { "" };
        let parameters = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        ToolSpec { name: self.name(), description: format!("Load a guide: {}{more}", names.join(", ")), parameters }
    }

    async fn prepare(&self, args: Value, _: &Scope) -> Result<Action> {
        let skills = self.0.list(Shelf::Skills);
        let text = match args["name"].as_str().filter(|name| !name.is_empty()) {
            None => skills
                .iter()
                .filter_map(|(name, source)| Some(format!("{name}: {}\n", source.load().ok()?.description)))
                .collect(),
            Some(name) => {
                let without_domain = || skills.keys().find(|known| known.rsplit("::").next() == Some(name));
                let known = words::nearest(name, skills.keys()).or_else(without_domain);
                skills[known.ok_or_else(|| {
                    Error::new(format!("there is no skill {name:?}")).hint("give no name to list them")
                })?]
                .load()?
                .body
            }
        };
        Ok(Action::new(Vec::new(), async { Ok(text.into()) }))
    }
}
