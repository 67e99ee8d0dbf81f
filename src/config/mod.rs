//! Settings, and where files are kept.

mod layer;
mod paths;
mod project;
mod settings;
mod write;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use toml::Table;

use layer::Layer;
pub use layer::{Mistake, Source};
pub use paths::Paths;
pub use project::{Contents, Entry, Project};
pub use settings::{Keys, Mood, Settings, ShellSettings, ThemeName};
pub use write::{set, unset};

use crate::contract::{Context, Error, Result};
use crate::host::privacy;
use crate::models;

/// A flag, the dotted key that it sets, and the value.
pub type Override = (&'static str, &'static str, toml::Value);

#[derive(Debug, Clone)]
pub struct Config {
    pub settings: Settings,
    pub paths: Paths,
    /// The project's `.ods` folder, if the user trusts it as it is.
    pub project: Option<PathBuf>,
    /// The project's `.ods` folder, if it is being ignored.
    pub untrusted: Option<PathBuf>,
    /// `ODS_*` variables that name no setting. Another program may own them, so they are not an error.
    pub unknown_variables: Vec<(String, Mistake)>,
    /// Weakest first.
    layers: Vec<Layer>,
}

impl Config {
    /// Also puts `offline` into force, so that no caller can hold the settings and miss it.
    pub fn load(flags: Vec<Override>) -> Result<Self> {
        let paths = Paths::find()?;
        let mut unknown_variables = Vec::new();

        let mut layers = vec![Layer::from_file(&paths.config_file())?];
        let (mut project, mut untrusted) = (None, None);
        if let Some(found) = Project::find(&paths) {
            match found.trusted() {
                Some(contents) => {
                    layers.push(contents.layer()?);
                    project = Some(found.folder);
                }
                None => untrusted = Some(found.folder),
            }
        }
        layers.extend(variables(&mut unknown_variables)?);
        layers.extend(flags.into_iter().map(|(flag, key, value)| Layer::from_value(Source::Flag(flag), key, value)));

        let mut merged = Table::try_from(Settings::default()).context("cannot list the default settings")?;
        layers.iter().for_each(|layer| layer::merge(&mut merged, &layer.table));
        let settings: Settings = merged.try_into().context("the settings do not fit together")?;
        privacy::configure(&paths.data, settings.offline);
        Ok(Self { settings, paths, project, untrusted, unknown_variables, layers })
    }

    /// Where the value of a dotted key came from.
    pub fn source(&self, key: &str) -> &Source {
        self.layers.iter().rfind(|layer| layer.sets(key)).map_or(&Source::Default, |layer| &layer.source)
    }

    /// Every dotted key with its value, which is null where there is none.
    pub fn entries(&self) -> Result<Vec<(String, Value)>> {
        flatten(&self.settings)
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
            keys_file: self.paths.keys_file(),
            data: self.paths.data.clone(),
            cache: self.paths.cache.clone(),
        }
    }
}

fn flatten(settings: impl serde::Serialize) -> Result<Vec<(String, Value)>> {
    fn under(key: String, value: Value) -> Vec<(String, Value)> {
        let Value::Object(section) = value else { return vec![(key, value)] };
        let prefix = if key.is_empty() { key } else { key + "." };
        section.into_iter().flat_map(|(name, value)| under(format!("{prefix}{name}"), value)).collect()
    }
    Ok(under(String::new(), serde_json::to_value(settings).context("cannot list the settings")?))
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
