//! The one place that wires the parts together.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::agent::{Agent, Dispatcher, Limits, Mode, Policy, Registry, Session};
use crate::config::Config;
use crate::contract::{Context, Frontend, Model, ModelInfo, Result, Scope};
use crate::host::changes::{Journal, Retention};
use crate::host::files::Seen;
use crate::host::sandbox::{self, Sandbox};
use crate::host::shell::Shell;
use crate::host::store::Store;
use crate::{models, tools};

/// Nothing here is opened or started until it is used.
pub struct App {
    pub config: Config,
    pub store: Store,
    pub shell: Arc<Shell>,
    pub journal: Journal,
    /// The folder that `ods` was started in.
    pub folder: PathBuf,
    seen: Arc<Seen>,
}

impl App {
    pub fn new(config: Config) -> Result<Self> {
        let folder = std::env::current_dir()
            .context("cannot use the current folder")
            .map_err(|error| error.hint("cd to one that exists"))?;
        let (settings, paths) = (&config.settings, &config.paths);
        let retention =
            Retention { bytes: settings.undo.megabytes << 20, age: Duration::from_secs(settings.undo.days * 86_400) };
        let sandbox = Arc::new(Sandbox::new(sandbox::Options {
            backend: settings.sandbox,
            cache: paths.cache.clone(),
            protected: vec![paths.config.clone(), paths.data.clone()],
            private: ["ods.db", "ods.db-wal", "journal"]
                .map(|name| paths.data.join(name))
                .into_iter()
                .chain([paths.config.join("keys")])
                .collect(),
            largest_change: retention.bytes,
        }));
        Ok(Self {
            store: Store::in_folder(&paths.data),
            shell: Arc::new(Shell::new(folder.clone(), Duration::from_secs(settings.shell.timeout), sandbox)),
            journal: Journal::new(paths.data.join("journal"), retention),
            seen: Arc::default(),
            folder,
            config,
        })
    }

    pub async fn model(&self, frontend: &dyn Frontend) -> Result<Arc<dyn Model>> {
        models::connect(&self.config.model_options(), frontend).await
    }

    pub fn registry(&self) -> Registry {
        tools::builtin(&self.shell, &self.seen).into_iter().collect()
    }

    /// `autonomous` is the `--yes` flag, which no setting can stand in for.
    pub fn dispatcher(&self, registry: Registry, autonomous: bool) -> Dispatcher {
        let (mode, folder, sandbox) = (self.config.settings.mode, self.folder.clone(), self.shell.sandbox.clone());
        Dispatcher::new(registry, Policy { mode, autonomous, folder, sandbox }, self.journal.clone())
    }

    /// For a call that is a turn of its own.
    pub fn scope(&self, frontend: Arc<dyn Frontend>) -> Scope {
        Scope {
            request: String::new(),
            tokens: self.config.settings.digest_tokens,
            turn: Session::default().name_turn(),
            frontend,
        }
    }

    /// One line on where text goes and what may happen unasked.
    pub fn posture(&self, model: &ModelInfo, autonomous: bool) -> String {
        let settings = &self.config.settings;
        let place = if model.hosted {
            "HOSTED: text leaves this machine"
        } else if settings.offline {
            "local, offline"
        } else {
            "local"
        };
        let mode = match settings.mode {
            Mode::ReadOnly => "read-only",
            _ if autonomous => "FULL AUTONOMY: nothing asks",
            _ if !self.shell.sandbox.is_available() => "no sandbox: every command asks",
            Mode::Ask => "sandboxed, asks before changes",
            Mode::Apply => "sandboxed, applies file changes unasked",
        };
        format!("{} ({place}) · {mode}", model.name)
    }

    pub fn agent(&self, model: Arc<dyn Model>, registry: Registry, autonomous: bool) -> Agent {
        let settings = &self.config.settings;
        Agent {
            model,
            dispatcher: Arc::new(self.dispatcher(registry, autonomous)),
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
