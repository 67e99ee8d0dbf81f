//! Every setting and its default. Files, variables and `ods config` all follow from these types.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::agent::Mode;
use crate::host::browser::BrowserOptions;
use crate::host::data::DataOptions;
use crate::host::desktop::DesktopOptions;
use crate::host::runners::EvolveOptions;
use crate::host::sandbox::Backend;
use crate::host::web::SearchOptions;
use crate::models::{self, KeepAlive, Provider, Routing};
use crate::workflows::suggest::Aids;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: Option<String>,
    #[serde(deserialize_with = "at_least::<512, _, _>")]
    pub context: usize,
    pub think: bool,
    #[serde(deserialize_with = "at_least::<1, _, _>")]
    pub reply_tokens: usize,
    #[serde(deserialize_with = "at_least::<1, _, _>")]
    pub digest_tokens: usize,
    #[serde(deserialize_with = "at_least::<1, _, _>")]
    pub max_rounds: usize,
    pub keep_alive: Option<KeepAlive>,
    /// Seconds.
    #[serde(deserialize_with = "at_least::<1, _, _>")]
    pub silence_timeout: u64,
    pub start_server: bool,
    pub offline: bool,
    pub secondary_model: Option<String>,
    pub routing: Routing,
    pub project_tokens: usize,
    pub save_sessions: bool,
    /// Seconds.
    #[serde(deserialize_with = "at_least::<1, _, _>")]
    pub worker_timeout: u64,
    pub theme: ThemeName,
    pub mood: Mood,
    pub keys: Keys,
    /// Seconds; 0 is never.
    pub notify_after: u64,
    pub mode: Mode,
    pub sandbox: Backend,
    pub search: SearchOptions,
    pub data: DataOptions,
    pub evolve: EvolveOptions,
    pub browser: BrowserOptions,
    pub desktop: DesktopOptions,
    pub suggest: Aids,
    pub undo: UndoSettings,
    pub shell: ShellSettings,
    pub providers: BTreeMap<String, Provider>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            context: 8192,
            think: false,
            reply_tokens: 1024,
            digest_tokens: 1500,
            max_rounds: 12,
            keep_alive: None,
            // Ollama says nothing while it loads a model and reads the prompt, which takes minutes on a small CPU.
            silence_timeout: 600,
            start_server: true,
            offline: false,
            secondary_model: None,
            routing: Routing::default(),
            project_tokens: 400,
            save_sessions: true,
            worker_timeout: 300,
            theme: ThemeName::Default,
            mood: Mood::Plain,
            keys: Keys::Emacs,
            notify_after: 30,
            mode: Mode::Ask,
            sandbox: Backend::Auto,
            search: SearchOptions::default(),
            data: DataOptions::default(),
            evolve: EvolveOptions::default(),
            browser: BrowserOptions::default(),
            desktop: DesktopOptions::default(),
            suggest: Aids::default(),
            undo: UndoSettings::default(),
            shell: ShellSettings::default(),
            providers: models::presets(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShellSettings {
    /// Seconds.
    #[serde(deserialize_with = "at_least::<1, _, _>")]
    pub timeout: u64,
    pub key: String,
}

impl Default for ShellSettings {
    fn default() -> Self {
        Self { timeout: 120, key: "ctrl-g".into() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UndoSettings {
    #[serde(deserialize_with = "at_least::<1, _, _>")]
    pub megabytes: u64,
    #[serde(deserialize_with = "at_least::<1, _, _>")]
    pub days: u64,
}

impl Default for UndoSettings {
    fn default() -> Self {
        Self { megabytes: 2048, days: 30 }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThemeName {
    Default,
    Light,
    Dark,
    Solarized,
    Mono,
    Plain,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keys {
    Emacs,
    Vi,
}

/// What moves on the waiting line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mood {
    #[default]
    Plain,
    Rain,
    Snow,
    Stars,
    Waves,
    Off,
}

/// Checks a range while parsing, so that the error carries the line.
fn at_least<'de, const MIN: u32, D: Deserializer<'de>, T: TryFrom<u32>>(deserializer: D) -> Result<T, D::Error> {
    let number = i64::deserialize(deserializer).ok().and_then(|number| u32::try_from(number).ok());
    number
        .filter(|&number| number >= MIN)
        .and_then(|number| number.try_into().ok())
        .ok_or_else(|| D::Error::custom(format!("expected a whole number from {MIN} to {}", u32::MAX)))
}
