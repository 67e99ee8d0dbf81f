//! One configured server: what it offers, what the user allows it, and the requests that start it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, GetPromptRequest, GetPromptRequestParams,
    ReadResourceRequest, ReadResourceRequestParams, ServerResult,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::connection::{Connection, Fault, within};
use super::{Catalog, Definition, Folders, cache_key, content, oauth, summary};
use crate::contract::{Error, Event, Frontend, Output, Result};
use crate::host::{net, private, process, secrets};

const DEFAULT_TIMEOUT: u32 = 60;
const GRANTS: &str = "grants.json";

/// What a server's tools may do without a question.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    /// Its word is taken on which tools only read.
    pub trusted: bool,
    pub every_tool: bool,
    /// By the server's own names for them.
    pub tools: BTreeSet<String>,
}

pub struct Server {
    pub name: String,
    pub definition: Definition,
    /// The file of the project that defines it, unless the user does.
    pub project_file: Option<PathBuf>,
    /// Named for what runs or is reached, so that another server of this name inherits no grant and no token.
    pub(super) state: PathBuf,
    catalog_file: PathBuf,
    catalog: Mutex<Option<Arc<Catalog>>>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
}

impl Server {
    pub(super) fn new(name: String, definition: Definition, project_file: Option<PathBuf>, folders: &Folders) -> Self {
        let address = definition.address().map_or(definition.url.clone(), String::from);
        let project = project_file.as_deref().map(Path::to_string_lossy);
        let identity = json!([project, definition.command, definition.args, definition.cwd, address]).to_string();
        let identity = &crate::host::hash::of(identity)[..32];
        Self {
            state: folders.state.join(format!("{name}-{identity}")),
            catalog_file: folders.cache.join(format!("{name}-{}.json", cache_key((&definition, &project_file)))),
            catalog: Mutex::default(),
            connection: Default::default(),
            name,
            definition,
            project_file,
        }
    }

    /// Its command or its origin, with no secret in it.
    pub fn place(&self) -> String {
        match self.definition.address() {
            _ if self.definition.url.is_empty() => secrets::mask(&self.definition.command_line()).into(),
            Ok(url) => net::origin(&url),
            Err(error) => error.message,
        }
    }

    pub fn is_remote(&self) -> bool {
        self.definition.address().is_ok_and(|url| !net::is_loopback(&url))
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("log")
    }

    /// Where its process starts: at the top of its project, or where `ods` is.
    pub(super) fn folder(&self) -> &Path {
        self.project_file.as_deref().and_then(|file| file.ancestors().nth(2)).unwrap_or(Path::new("."))
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.definition.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT).into())
    }

    /// Read at each call, so that taking one back holds at once.
    pub fn grants(&self) -> Grants {
        let text = std::fs::read(self.state.join(GRANTS)).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    pub fn change_grants(&self, change: impl FnOnce(&mut Grants)) -> Result<()> {
        let file = self.state.join(GRANTS);
        let (_lock, mut grants) = (private::lock_beside(&file)?, self.grants());
        change(&mut grants);
        private::replace(&file, json!(grants).to_string().as_bytes())
    }

    /// Whether it has asked for a sign-in that no header of the user's stands in for.
    pub fn wants_login(&self) -> bool {
        self.state.join(oauth::CHALLENGE).exists()
    }

    /// Returns whether there was a sign-in.
    pub fn log_out(&self) -> bool {
        let _ = [oauth::CLIENT_SECRET, oauth::CHALLENGE].map(|name| std::fs::remove_file(self.state.join(name)));
        std::fs::remove_file(self.state.join(oauth::TOKENS)).is_ok()
    }

    /// Removes all that is kept about it.
    pub fn forget(&self) {
        let _ = std::fs::remove_dir_all(&self.state);
        Catalog::remove(&self.catalog_file);
    }

    /// What it offered when it last ran.
    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        let mut catalog = self.catalog.lock().unwrap();
        if catalog.is_none() {
            *catalog = Catalog::load(&self.catalog_file).map(Arc::new);
        }
        catalog.clone()
    }

    /// The one tool of a server that has never run, so that a model can learn of the others.
    pub fn stand_in(&self) -> (String, String) {
        (format!("{}_list_tools", self.name), format!("List the tools of the MCP server {}", self.name))
    }

    pub(super) fn index(&self) -> String {
        // Another process may have seen a newer list.
        self.catalog.lock().unwrap().take_if(|_| self.catalog_file.exists());
        let line = |name: &str, description: &str| format!("{name}\t{}\n", summary(Some(description)));
        match (self.catalog(), self.stand_in()) {
            (Some(catalog), _) => catalog.tools.iter().map(|tool| line(&tool.name, &tool.description)).collect(),
            (None, (name, description)) => line(&name, &description),
        }
    }

    /// Starts it if need be, and gives what it offers now.
    pub async fn start(&self) -> Result<Arc<Catalog>> {
        self.connect().await?;
        Ok(self.catalog().unwrap_or_default())
    }

    async fn connect(&self) -> Result<Arc<Connection>> {
        let mut slot = self.connection.lock().await;
        let connection = match slot.take().filter(|connection| connection.is_usable()) {
            Some(connection) => connection,
            None => {
                private::create_folder(&self.state)?;
                let opened = within(self.timeout(), Box::pin(Connection::open(self))).await;
                Arc::new(opened.map_err(|fault| self.explain(fault))?)
            }
        };
        self.relist(&connection).await.map_err(|fault| self.explain(fault))?;
        Ok(slot.insert(connection).clone())
    }

    /// Takes up a change that a running server has announced.
    pub(super) async fn catch_up(&self) {
        if let Some(connection) = self.connection.try_lock().ok().and_then(|slot| slot.clone()) {
            // The list that is known stays, and the next call reports what is wrong.
            let _ = self.relist(&connection).await;
        }
    }

    async fn relist(&self, connection: &Connection) -> Result<(), Fault> {
        if !connection.news.changed.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        let (peer, mut tools, mut prompts) = (&connection.peer, Vec::new(), Vec::new());
        let offers = peer.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
        if offers.tools.is_some() {
            tools = within(self.timeout(), peer.list_all_tools()).await?;
        }
        if offers.prompts.is_some() {
            // Some servers announce prompts and then know no such method; their tools still work.
            prompts = within(self.timeout(), peer.list_all_prompts()).await.unwrap_or_default();
        }
        let catalog = Catalog::new(&self.name, tools, prompts);
        if Catalog::load(&self.catalog_file).as_ref() != Some(&catalog) {
            // With no cache, the next run asks again.
            let _ = catalog.save(&self.catalog_file);
        }
        *self.catalog.lock().unwrap() = Some(Arc::new(catalog));
        Ok(())
    }

    /// Arguments as they will be sent: with secrets masked, if they leave the machine.
    pub fn outgoing(&self, mut args: Value) -> Value {
        if self.is_remote() {
            secrets::mask_json(&mut args);
        }
        args
    }

    pub async fn call(&self, tool: &str, args: &Value, frontend: &dyn Frontend) -> Result<Output> {
        let args = args.as_object().cloned().unwrap_or_default();
        let request = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(args));
        let answer = self.request(request.into(), frontend).await?;
        self.catch_up().await;
        match answer {
            ServerResult::CallToolResult(result) => Ok(content::of_result(result)),
            _ => Err(self.unexpected()),
        }
    }

    pub async fn prompt(&self, name: &str, args: Value, frontend: &dyn Frontend) -> Result<Output> {
        let args = self.outgoing(args).as_object().cloned().unwrap_or_default();
        let request = GetPromptRequest::new(GetPromptRequestParams::new(name).with_arguments(args));
        match self.request(request.into(), frontend).await? {
            ServerResult::GetPromptResult(result) => {
                Ok(content::of_blocks(result.messages.into_iter().map(|message| message.content)))
            }
            _ => Err(self.unexpected()),
        }
    }

    pub async fn resource(&self, uri: &str, frontend: &dyn Frontend) -> Result<Output> {
        match self.request(ReadResourceRequest::new(ReadResourceRequestParams::new(uri)).into(), frontend).await? {
            ServerResult::ReadResourceResult(result) => Ok(content::of_resources(result.contents)),
            _ => Err(self.unexpected()),
        }
    }

    /// The URI or URI template of each resource, and its name.
    pub async fn resources(&self) -> Result<Vec<(String, String)>> {
        let peer = &self.connect().await?.peer;
        if peer.peer_info().is_none_or(|info| info.capabilities.resources.is_none()) {
            return Ok(Vec::new());
        }
        let fixed = within(self.timeout(), peer.list_all_resources()).await.map_err(|fault| self.explain(fault))?;
        let templates = within(self.timeout(), peer.list_all_resource_templates()).await.unwrap_or_default();
        let templates = templates.into_iter().map(|template| (template.uri_template, template.name));
        Ok(fixed.into_iter().map(|resource| (resource.uri, resource.name)).chain(templates).collect())
    }

    async fn request(&self, request: ClientRequest, frontend: &dyn Frontend) -> Result<ServerResult> {
        frontend.show(Event::waiting(format!("waiting for {}", self.name)))?;
        let connection = self.connect().await?;
        let answer = connection.request(request, self.timeout(), frontend).await;
        if matches!(answer, Err(Fault::Silent | Fault::Closed)) {
            // One that hangs would hang the next call too.
            self.connection.lock().await.take_if(|current| Arc::ptr_eq(current, &connection));
        }
        answer.map_err(|fault| self.explain(fault))
    }

    fn unexpected(&self) -> Error {
        self.explain(Fault::Refused("it sent a kind of answer that ods does not take".into()))
    }

    fn explain(&self, fault: Fault) -> Error {
        let has_key = self.definition.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        let error = match fault {
            Fault::Challenge(_) if has_key => Error::new("it refused the key").hint("check its Authorization header"),
            Fault::Challenge(challenge) => {
                let _ = private::replace(&self.state.join(oauth::CHALLENGE), challenge.as_bytes());
                Error::new("it wants you to sign in").hint(format!("run \"ods mcp login {}\"", self.name))
            }
            Fault::Refused(problem) => Error::new(problem),
            Fault::Foreign(problem) => Error::new(problem).hint("check its URL or command"),
            Fault::Closed => match process::last_words(&self.log()) {
                Some(words) => {
                    Error::new(format!("it stopped, saying: {words}")).hint(format!("read {}", self.log().display()))
                }
                None => Error::new("it closed the connection"),
            },
            Fault::Silent if crate::host::privacy::is_offline() => Error::new(format!(
                "it was silent for {} s, and offline mode keeps it from the network",
                self.timeout().as_secs()
            ))
            .hint("npx and uvx need the network; install the server, and name its own program"),
            Fault::Silent => Error::new(format!("it was silent for {} s", self.timeout().as_secs()))
                .hint("if it is only slow, raise its \"timeoutSeconds\" in mcp.json"),
            Fault::Other(error) => error,
        };
        Error { message: format!("MCP server {}: {error}", self.name), ..error }
    }
}
