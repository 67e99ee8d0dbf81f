//! The MCP client: the configured servers, which start on first use and whose tool lists are cached.

mod catalog;
mod connection;
mod content;
mod definition;
mod http;
mod oauth;
mod server;
mod sse;
mod stdio;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use catalog::{Catalog, Listed, summary};
pub use connection::finish;
pub use definition::{Definition, OAuth, definitions, edit, label};
pub use oauth::Login;
pub use server::{Grants, Server};

use super::{private, words};
use crate::contract::{Error, Result};

/// The name of the file of servers, in the config folder and in a project's `.ods`.
pub const FILE: &str = "mcp.json";

#[derive(Clone)]
pub struct Folders {
    /// Grants, tokens and logs.
    pub state: PathBuf,
    /// Tool lists.
    pub cache: PathBuf,
}

pub struct Servers {
    /// The user's own, read afresh at each use.
    pub file: PathBuf,
    /// A trusted project's, read once: a later version is not the one that was trusted.
    project: Option<(PathBuf, Result<String>)>,
    folders: Folders,
    /// With the text of `file` that they came from.
    loaded: Mutex<Option<(String, Vec<Arc<Server>>)>>,
}

impl Servers {
    pub fn new(file: PathBuf, project_file: Option<PathBuf>, folders: Folders) -> Self {
        let project = project_file.map(|file| (file.clone(), private::read(&file)));
        let project = project.filter(|(_, text)| !text.as_ref().is_ok_and(String::is_empty));
        Self { file, project, folders, loaded: Mutex::default() }
    }

    /// A project's server hides the user's of the same name.
    pub fn all(&self) -> Result<Vec<Arc<Server>>> {
        let (text, mut loaded) = (private::read(&self.file)?, self.loaded.lock().unwrap());
        if let Some((_, servers)) = loaded.as_ref().filter(|(known, _)| *known == text) {
            return Ok(servers.clone());
        }
        let own = definitions(&self.file, &text)?;
        let mut servers: Vec<_> = own.into_iter().map(|(name, definition)| self.unsaved(name, definition)).collect();
        if let Some((file, text)) = &self.project {
            for (name, definition) in definitions(file, &text.clone()?)? {
                servers.retain(|server| server.name != name);
                servers.push(Server::new(name, definition, Some(file.clone()), &self.folders));
            }
        }
        let earlier = loaded.take().map(|(_, servers)| servers).unwrap_or_default();
        let keep_running = |server: Server| {
            let same = earlier.iter().find(|old| old.name == server.name && old.definition == server.definition);
            same.cloned().unwrap_or_else(|| Arc::new(server))
        };
        let servers = servers.into_iter().filter(|server| !server.definition.disabled).map(keep_running).collect();
        Ok(loaded.insert((text, servers)).1.clone())
    }

    /// A server as it would be in the user's file.
    pub fn unsaved(&self, name: String, definition: Definition) -> Server {
        Server::new(name, definition, None, &self.folders)
    }

    /// `None` also while a file of servers is broken, which `index` reports.
    pub fn find(&self, name: &str) -> Option<Arc<Server>> {
        self.all().ok()?.into_iter().find(|server| server.name == name)
    }

    pub fn named(&self, name: &str) -> Result<Arc<Server>> {
        let all = self.all()?;
        all.iter().find(|server| server.name == label(name)).cloned().ok_or_else(|| {
            let similar = words::nearest(name, all.iter().map(|server| &server.name));
            Error::usage(format!("there is no MCP server \"{name}\""))
                .hint(similar.map_or("see \"ods mcp list\"".into(), |name| format!("did you mean {name}?")))
        })
    }

    /// A line for each tool. Every turn asks for it, so the usual case reads two files and parses neither.
    pub async fn index(&self) -> Result<String> {
        let text = private::read(&self.file)?;
        if text.is_empty() && self.project.is_none() {
            return Ok(text);
        }
        let in_use = self.loaded.lock().unwrap().as_ref().map(|(_, servers)| servers.clone());
        for server in in_use.unwrap_or_default() {
            server.catch_up().await;
        }
        let project = self.project.as_ref().map(|(file, text)| (file, text.as_ref().ok()));
        let cached = self.folders.cache.join(catalog::INDEXES).join(cache_key((&text, project)));
        if let Ok(index) = std::fs::read_to_string(&cached) {
            return Ok(index);
        }
        let index: String = self.all()?.iter().map(|server| server.index()).collect();
        // Without a cache it is only slower.
        let _ = private::replace(&cached, index.as_bytes());
        Ok(index)
    }

    /// Each known prompt's command, as `server:prompt`, and its description.
    pub fn commands(&self) -> Vec<(String, String)> {
        let mut commands = Vec::new();
        for server in self.all().unwrap_or_default() {
            for prompt in &server.catalog().unwrap_or_default().prompts {
                commands.push((format!("{}:{}", server.name, prompt.name), summary(prompt.description.as_deref())));
            }
        }
        commands
    }
}

fn cache_key(of: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
