//! Settings, and where files are kept.

mod layer;
mod paths;
mod settings;
mod write;

use std::time::Duration;

use serde_json::Value;
use toml::Table;

use layer::Layer;
pub use layer::{Mistake, Source};
pub use paths::Paths;
pub use settings::{Settings, ShellSettings};
pub use write::{set, unset};

use crate::contract::{Context, Error, Result};
use crate::models;

/// A flag, the dotted key that it sets, and the value.
pub type Override = (&'static str, &'static str, toml::Value);

#[derive(Debug, Clone)]
pub struct Config {
    pub settings: Settings,
    pub paths: Paths,
    /// `ODS_*` variables that name no setting. Another program may own them, so they are not an error.
    pub unknown_variables: Vec<(String, Mistake)>,
    /// Weakest first.
    layers: Vec<Layer>,
}

impl Config {
    pub fn load(flags: Vec<Override>) -> Result<Self> {
        let paths = Paths::find()?;
        let mut unknown_variables = Vec::new();

        let mut layers = vec![Layer::from_file(&paths.config_file())?];
        layers.extend(variables(&mut unknown_variables)?);
        layers.extend(flags.into_iter().map(|(flag, key, value)| Layer::from_value(Source::Flag(flag), key, value)));

        let mut merged = Table::try_from(Settings::default()).context("cannot list the default settings")?;
        layers.iter().for_each(|layer| layer::merge(&mut merged, &layer.table));
        let settings = merged.try_into().context("the settings do not fit together")?;
        Ok(Self { settings, paths, unknown_variables, layers })
    }

    /// Where the value of a dotted key came from.
    pub fn source(&self, key: &str) -> &Source {
        self.layers.iter().rfind(|layer| layer.sets(key)).map_or(&Source::Default, |layer| &layer.source)
    }

    /// Every dotted key with its value, which is null where there is none.
    pub fn entries(&self) -> Result<Vec<(String, Value)>> {
        fn flatten(key: String, value: Value) -> Vec<(String, Value)> {
            let Value::Object(section) = value else { return vec![(key, value)] };
            let prefix = if key.is_empty() { key } else { key + "." };
            section.into_iter().flat_map(|(name, value)| flatten(format!("{prefix}{name}"), value)).collect()
        }
        Ok(flatten(String::new(), serde_json::to_value(&self.settings).context("cannot list the settings")?))
    }

    pub fn model_options(&self) -> models::Options {
        let settings = &self.settings;
        models::Options {
            model: settings.model.clone().filter(|model| !model.is_empty()),
            context: settings.context,
            keep_alive: settings.keep_alive.clone(),
            silence: Duration::from_secs(settings.silence_timeout),
            start_server: settings.start_server,
            providers: settings.providers.clone(),
            data: self.paths.data.clone(),
            cache: self.paths.cache.clone(),
        }
    }
}

/// A layer for each variable that sets something. An empty variable counts as unset.
fn variables(unknown: &mut Vec<(String, Mistake)>) -> Result<Vec<Layer>> {
    let mut layers = Vec::new();
    for (name, value) in std::env::vars_os().filter(|(_, value)| !value.is_empty()) {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let (key, place) = match name.strip_prefix("ODS_") {
            Some("HOME") => continue,
            Some(key) => (key.to_lowercase().replace("__", "."), layers.len()),
            // Ollama's own variable gives way to ours.
            None if name == "OLLAMA_HOST" => ("providers.ollama.url".into(), 0),
            None => continue,
        };
        match Layer::from_pair(Source::Variable(name.to_string()), &key, &value) {
            Ok(layer) => layers.insert(place, layer),
            Err(mistake) if mistake.unknown_key => unknown.push((name.into(), mistake)),
            Err(mistake) => {
                return Err(Error::new(format!("{name}: {}", mistake.message)).hint(format!("correct or unset {name}")));
            }
        }
    }
    Ok(layers)
}
