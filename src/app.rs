//! The one place that wires the parts together.

use std::sync::Arc;
use std::time::Duration;

use crate::agent::{Agent, Dispatcher, Limits, Mode, Registry};
use crate::config::Config;
use crate::contract::{Context, Frontend, Model, Result};
use crate::host::files::Seen;
use crate::host::shell::Shell;
use crate::host::store::Store;
use crate::{models, tools};

/// Nothing here is opened or started until it is used.
pub struct App {
    pub config: Config,
    pub store: Store,
    pub shell: Arc<Shell>,
    seen: Arc<Seen>,
}

impl App {
    pub fn new(config: Config) -> Result<Self> {
        let folder = std::env::current_dir()
            .context("cannot use the current folder")
            .map_err(|error| error.hint("cd to one that exists"))?;
        let shell = Arc::new(Shell::new(folder, Duration::from_secs(config.settings.shell.timeout)));
        Ok(Self { store: Store::in_folder(&config.paths.data), shell, seen: Arc::default(), config })
    }

    pub async fn model(&self, frontend: &dyn Frontend) -> Result<Arc<dyn Model>> {
        models::connect(&self.config.model_options(), frontend).await
    }

    pub fn registry(&self) -> Registry {
        tools::builtin(&self.shell, &self.seen).into_iter().collect()
    }

    pub fn agent(&self, model: Arc<dyn Model>, registry: Registry, mode: Mode) -> Agent {
        let settings = &self.config.settings;
        Agent {
            model,
            dispatcher: Arc::new(Dispatcher::new(registry, mode)),
            instructions: Agent::instructions_for(&self.shell.folder()),
            limits: Limits {
                rounds: settings.max_rounds,
                reply_tokens: settings.reply_tokens,
                output_tokens: settings.digest_tokens,
                think: settings.think,
            },
        }
    }
}
