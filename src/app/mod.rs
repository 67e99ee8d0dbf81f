//! The one place that wires the parts together.

mod attachment;
mod conversation;
mod mcp;
mod preface;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use attachment::Attachment;
pub use conversation::{Conversation, slash_command};

use crate::agent::{Agent, Connect, Dispatcher, Limits, Mode, Policy, Registry, Ruling, Session};
use crate::config::Config;
use crate::contract::{
    Answer, Context, Effect, Error, ErrorKind, Event, Frontend, Model, Question, Result, Scope, Silent, Tool,
};
use crate::host::browser::Browser;
use crate::host::changes::{Journal, Retention};
use crate::host::data::Lab;
use crate::host::files::Seen;
use crate::host::knowledge::Knowledge;
use crate::host::library::Library;
use crate::host::machine::{History, Memory};
use crate::host::mcp::{FILE, Folders, Server, Servers};
use crate::host::platform::{UserShell, Userland};
use crate::host::plugins::Plugins;
use crate::host::sandbox::{self, Sandbox};
use crate::host::shell::Shell;
use crate::host::store::Store;
use crate::workflows::suggest::Place;
use crate::{models, tools};

/// Nothing here is opened or started until it is used.
#[derive(Clone)]
pub struct App {
    pub config: Config,
    pub store: Store,
    pub shell: Arc<Shell>,
    pub journal: Journal,
    /// The folder that `ods` was started in.
    pub folder: PathBuf,
    pub library: Library,
    pub lab: Arc<Lab>,
    pub mcp: Arc<Servers>,
    pub browser: Arc<Browser>,
    seen: Arc<Seen>,
    connecting: Arc<tokio::sync::Mutex<()>>,
    /// By the name that was asked for; the default one has none.
    models: Arc<Mutex<HashMap<String, Arc<dyn Model>>>>,
}

impl App {
    pub fn new(config: Config) -> Result<Self> {
        let folder = std::env::current_dir()
            .context("cannot use the current folder")
            .map_err(|error| error.hint("cd to one that exists"))?;
        let (settings, paths) = (&config.settings, &config.paths);
        let retention =
            Retention { bytes: settings.undo.megabytes << 20, age: Duration::from_secs(settings.undo.days * 86_400) };
        let (own_servers, project_servers) =
            (paths.config.join(FILE), config.project.as_ref().map(|folder| folder.join(FILE)));
        let mcp = Folders { state: paths.data.join("mcp"), cache: paths.cache.join("mcp") };
        let sandbox = Arc::new(Sandbox::new(sandbox::Options {
            backend: settings.sandbox,
            cache: paths.cache.clone(),
            protected: vec![
                paths.config.clone(),
                paths.data.clone(),
                paths.cache.join("plugins.json"),
                mcp.cache.clone(),
            ],
            private: ["ods.db", "ods.db-wal", "journal", "knowledge", "browser"]
                .map(|name| paths.data.join(name))
                .into_iter()
                .chain([paths.keys_file(), own_servers.clone(), mcp.state.clone()])
                .chain(project_servers.clone())
                .collect(),
            largest_change: retention.bytes,
        }));
        let output = paths.data.join("outputs").join(Session::default().head.id);
        Ok(Self {
            store: Store::in_folder(&paths.data),
            lab: Arc::new(Lab::new(&paths.data, settings.data.clone(), sandbox.clone(), folder.clone(), output)),
            shell: Arc::new(Shell::new(folder.clone(), Duration::from_secs(settings.shell.timeout), sandbox)),
            journal: Journal::new(paths.data.join("journal"), retention),
            library: Library { folders: [paths.config.clone()].into_iter().chain(config.project.clone()).collect() },
            mcp: Arc::new(Servers::new(own_servers, project_servers, mcp)),
            browser: Arc::new(Browser::new(settings.browser.clone(), paths.data.join("browser"))),
            seen: Arc::default(),
            models: Arc::default(),
            connecting: Arc::default(),
            folder,
            config,
        })
    }

    /// The same, for a worker: its commands leave this one's shell as it is.
    fn with_own_shell(&self) -> Self {
        Self { shell: Arc::new(self.shell.sibling()), seen: Arc::default(), ..self.clone() }
    }

    /// With new settings, and the shell as it stands.
    fn reconfigured(&self, config: Config) -> Result<Self> {
        Ok(Self {
            shell: self.shell.clone(),
            seen: self.seen.clone(),
            lab: self.lab.clone(),
            store: self.store.clone(),
            browser: self.browser.clone(),
            mcp: self.mcp.clone(),
            ..Self::new(config)?
        })
    }

    pub async fn model(&self, frontend: &dyn Frontend) -> Result<Arc<dyn Model>> {
        self.model_named(None, frontend).await
    }

    pub async fn model_named(&self, name: Option<&str>, frontend: &dyn Frontend) -> Result<Arc<dyn Model>> {
        // Two at once might each start a server.
        let _turn = self.connecting.lock().await;
        if let Some(model) = self.connected(name) {
            return Ok(model);
        }
        let model = models::connect(&self.model_options(name), frontend).await?;
        if model.info().hosted {
            frontend.show(Event::notice(format!("{} is hosted: text leaves this machine", model.info().name)))?;
        }
        self.models.lock().unwrap().insert(name.unwrap_or_default().into(), model.clone());
        Ok(model)
    }

    pub fn model_options(&self, name: Option<&str>) -> models::Options {
        let options = self.config.model_options();
        models::Options { model: name.map(String::from).or(options.model.clone()), ..options }
    }

    /// Whether prompts to this model leave the machine. Until it is connected, that is judged by its name and address.
    pub fn is_hosted(&self, name: Option<&str>) -> bool {
        self.connected(name)
            .map_or_else(|| models::looks_hosted(&self.model_options(name)), |model| model.info().hosted)
    }

    pub fn connected(&self, name: Option<&str>) -> Option<Arc<dyn Model>> {
        self.models.lock().unwrap().get(name.unwrap_or_default()).cloned()
    }

    fn file_tools(&self) -> Vec<Arc<dyn Tool>> {
        tools::builtin(&self.shell, &self.seen)
    }

    pub fn registry(&self) -> Registry {
        let base = Knowledge::new(&self.config.paths.data, &self.config.paths.cache);
        let knowledge = tools::knowledge(&self.shell, base.clone());
        let tools = [
            self.file_tools(),
            tools::keepers(&self.store, &self.library),
            knowledge,
            tools::web(&self.config.settings.search),
            tools::data(&self.lab, &self.shell),
            tools::machine(&self.machine()),
            tools::atlassian(),
            if self.config.settings.browser.enabled { tools::browser(&self.browser) } else { Vec::new() },
            if self.config.settings.desktop.enabled { tools::desktop() } else { Vec::new() },
            vec![Arc::new(self.model_lister())],
        ];
        let mut registry: Registry = tools.into_iter().flatten().collect();
        registry.knowledge = Some(base);
        let timeout = Duration::from_secs(self.config.settings.shell.timeout);
        registry.toolboxes.push(Arc::new(tools::PluginBox {
            plugins: self.plugins(),
            shell: self.shell.clone(),
            timeout,
        }));
        registry.toolboxes.push(Arc::new(tools::McpTools(self.mcp.clone())));
        registry
    }

    fn model_lister(&self) -> tools::ListModels {
        let options = Arc::new(self.model_options(None));
        tools::ListModels(Arc::new(move || {
            let options = options.clone();
            Box::pin(
                async move { Ok(models::list(&options, &Silent).await?.into_iter().map(|model| model.name).collect()) },
            )
        }))
    }

    pub fn machine(&self) -> Memory {
        let options = Arc::new(self.model_options(None));
        Memory {
            history: History(self.store.clone()),
            models: Arc::new(move || Box::pin(models::ollama::loaded_here(options.clone()))),
        }
    }

    /// What `ods mcp serve` offers. Its client can reach other servers by itself, and `ods` may be one of them.
    pub fn served(&self) -> Registry {
        let mut registry = self.registry();
        registry.toolboxes.clear();
        // A client reads the list once, perhaps before anything is indexed.
        let knowledge = Knowledge::new(&self.config.paths.data, &self.config.paths.cache);
        registry.register(Arc::new(tools::SearchKnowledge { shell: self.shell.clone(), knowledge }));
        registry.register(Arc::new(tools::Digest(self.shell.clone())));
        registry
    }

    /// The server and prompt that a command of the form `server:prompt` names.
    pub fn mcp_prompt<'a>(&self, command: &'a str) -> Option<(Arc<Server>, &'a str)> {
        let (server, prompt) = command.split_once(':')?;
        Some((self.mcp.find(server)?, prompt))
    }

    /// A kernel apart from the conversation's.
    pub fn lab_writing_to(&self, output: PathBuf) -> Lab {
        Lab::new(
            &self.config.paths.data,
            self.config.settings.data.clone(),
            self.shell.sandbox.clone(),
            self.folder.clone(),
            output,
        )
    }

    /// Where a command for `shell` has to work.
    pub fn place(&self, shell: UserShell) -> Place {
        Place {
            shell,
            userland: Userland::detect(),
            folder: self.shell.resolve("."),
            sandbox: self.shell.sandbox.clone(),
            aids: self.config.settings.suggest,
        }
    }

    /// The agent's shell is bash, whatever the user's is.
    fn agents_place(&self) -> Place {
        self.place(UserShell { name: "bash", program: "bash".into() })
    }

    pub fn plugins(&self) -> Plugins {
        let folders = self.library.folders.iter().map(|folder| folder.join("tools")).collect();
        Plugins { folders, cache: self.config.paths.cache.join("plugins.json"), sandbox: self.shell.sandbox.clone() }
    }

    /// `autonomous` is the `--yes` flag, which no setting can stand in for.
    pub fn policy(&self, autonomous: bool) -> Policy {
        Policy {
            mode: self.config.settings.mode,
            autonomous,
            folder: self.folder.clone(),
            sandbox: self.shell.sandbox.clone(),
        }
    }

    /// Puts a workflow's effects to the policy, and to the user if it says so. An error means no.
    pub async fn permit(&self, title: &str, effects: &[Effect], yes: bool, frontend: &dyn Frontend) -> Result<()> {
        let concern = match self.policy(yes).rule(effects) {
            Ruling::Allow => return Ok(()),
            Ruling::Refuse(error) => return Err(error),
            Ruling::Ask(concern) => concern,
        };
        let question = Question { tool: "ods", title, effects, concern: concern.as_deref(), worker: None };
        match frontend.approve(question).await? {
            Answer::Once | Answer::Session => Ok(()),
            Answer::No(_) => Err(Error::new("declined, so nothing was done").of_kind(ErrorKind::Declined)),
            Answer::Unattended => Err(crate::agent::unattended(question)),
        }
    }

    pub fn dispatcher(&self, registry: Registry, autonomous: bool) -> Dispatcher {
        Dispatcher::new(registry, self.policy(autonomous), self.journal.clone())
    }

    /// For a call that is a turn of its own.
    pub fn scope(&self, frontend: Arc<dyn Frontend>) -> Scope {
        Scope {
            request: String::new(),
            said: String::new(),
            tainted: false,
            tokens: self.config.settings.digest_tokens,
            turn: Session::default().name_turn(),
            frontend,
        }
    }

    /// A few words on what may happen unasked.
    pub fn posture(&self, autonomous: bool) -> String {
        let settings = &self.config.settings;
        let mode = match settings.mode {
            Mode::ReadOnly => "read-only",
            _ if autonomous => "FULL AUTONOMY: nothing asks",
            _ if !self.shell.sandbox.is_available() => "no sandbox: every command asks",
            Mode::Ask => "sandboxed, asks before changes",
            Mode::Apply => "sandboxed, applies file changes unasked",
        };
        format!("{mode}{}", if settings.offline { " · offline" } else { "" })
    }

    fn agent(self: &Arc<Self>, model: Arc<dyn Model>, dispatcher: Dispatcher) -> Agent {
        let settings = &self.config.settings;
        let secondary = settings.secondary_model.clone().map(|name| -> Connect {
            let app = self.clone();
            Arc::new(move || {
                let (app, name) = (app.clone(), name.clone());
                Box::pin(async move { app.model_named(Some(&name), &Silent).await })
            })
        });
        Agent {
            model,
            secondary,
            dispatcher,
            index: String::new(),
            said: String::new(),
            offered: Default::default(),
            workers: Arc::default(),
            instructions: Agent::instructions_for(&self.folder),
            example: Vec::new(),
            limits: Limits {
                rounds: settings.max_rounds,
                reply_tokens: settings.reply_tokens,
                output_tokens: settings.digest_tokens,
                think: settings.think,
                vary: false,
            },
        }
    }
}
