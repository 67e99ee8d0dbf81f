//! The tools that exist, found by the names that models use for them.

use std::sync::{Arc, OnceLock};

use super::selection::FindTools;
use crate::contract::{Error, Frontend, Result, Tool, ToolSpec, Toolbox, TypedTool};
use crate::host::knowledge::Knowledge;
use crate::host::words;

/// What models trained on other harnesses call the core tools.
const ALIASES: [(&str, &[&str]); 6] = [
    (
        "shell",
        &["bash", "sh", "run", "exec", "execute", "terminal", "run_command", "run_shell_command", "execute_command"],
    ),
    ("read_file", &["read", "cat", "open_file", "view_file"]),
    ("write_file", &["write", "create_file", "save_file"]),
    ("edit_file", &["edit", "replace", "str_replace"]),
    ("list_dir", &["ls", "list", "list_files", "list_directory", "list_folder"]),
    ("search_files", &["grep", "glob", "find_files"]),
];

/// How the names of the tools that are off by default start, and what turns them on.
const OPTIONAL: [(&str, &str); 4] = [
    ("browser_", "the user can turn it on: ods config set browser.enabled true"),
    ("desktop_", "the user can turn it on: ods config set desktop.enabled true"),
    ("jira_", "it is there once JIRA_URL is set"),
    ("confluence_", "it is there once CONFLUENCE_URL is set"),
];

/// A schema is derived when it is first needed.
struct Entry {
    name: String,
    spec: OnceLock<ToolSpec>,
    tool: Arc<dyn Tool>,
}

impl Entry {
    fn spec(&self) -> ToolSpec {
        self.spec.get_or_init(|| self.tool.spec()).clone()
    }
}

#[derive(Clone, Default)]
pub struct Registry {
    tools: Vec<Arc<Entry>>,
    /// Their tools are offered only when they fit a request, and never hide a registered one.
    pub toolboxes: Vec<Arc<dyn Toolbox>>,
    /// If it has its embedding model, tools are also found by meaning.
    pub knowledge: Option<Knowledge>,
}

impl Registry {
    /// A tool of the same name is replaced.
    pub fn register(&mut self, tool: Arc<dyn Tool>) {
        let entry = Arc::new(Entry { name: tool.name(), spec: OnceLock::new(), tool });
        match self.tools.iter_mut().find(|other| other.name == entry.name) {
            Some(slot) => *slot = entry,
            None => self.tools.push(entry),
        }
    }

    /// Whether a tool of just this name is registered. The toolboxes are not asked.
    pub fn has(&self, name: &str) -> bool {
        self.tools.iter().any(|entry| entry.name == name)
    }

    /// Of the registered tools that wait for no cue.
    pub fn specs(&self) -> Vec<ToolSpec> {
        self.specs_of(|tool| tool.cues().is_empty())
    }

    pub fn specs_of(&self, wanted: impl Fn(&dyn Tool) -> bool) -> Vec<ToolSpec> {
        self.tools.iter().filter(|entry| wanted(&*entry.tool)).map(|entry| entry.spec()).collect()
    }

    pub fn retain(&mut self, wanted: impl Fn(&dyn Tool) -> bool) {
        self.tools.retain(|entry| wanted(&*entry.tool));
    }

    /// The toolboxes' indexes, joined.
    pub async fn index(&self, thorough: bool, frontend: &dyn Frontend) -> String {
        futures_util::future::join_all(self.toolboxes.iter().map(|toolbox| toolbox.index(thorough, frontend)))
            .await
            .concat()
    }

    /// Every tool there is.
    pub async fn all_specs(&self, frontend: &dyn Frontend) -> Vec<ToolSpec> {
        let mut specs = self.specs_of(|_| true);
        for name in self.index(true, frontend).await.lines().filter_map(|line| line.split('\t').next()) {
            if !specs.iter().any(|spec| spec.name == name) {
                specs.extend(self.exactly(name).await.ok().flatten().map(|(spec, _)| spec));
            }
        }
        specs
    }

    pub(super) async fn exactly(&self, name: &str) -> Result<Option<(ToolSpec, Arc<dyn Tool>)>> {
        if let Some(found) = self.tools.iter().find(|entry| entry.name == name) {
            return Ok(Some((found.spec(), found.tool.clone())));
        }
        if name == <FindTools as TypedTool>::NAME {
            let tool = FindTools(self.clone());
            return Ok(Some((tool.spec(), Arc::new(tool))));
        }
        for toolbox in &self.toolboxes {
            if let Some(tool) = toolbox.get(name).await? {
                return Ok(Some((tool.spec(), tool)));
            }
        }
        Ok(None)
    }

    pub async fn find(&self, name: &str, frontend: &dyn Frontend) -> Result<(ToolSpec, Arc<dyn Tool>)> {
        if let Some(found) = self.exactly(name).await? {
            return Ok(found);
        }
        let (own, index) = (|| self.tools.iter().map(|entry| entry.name.as_str()), self.index(false, frontend).await);
        // Some models put a namespace in front, as in `functions.shell`.
        let bare = name.rsplit('.').next().unwrap_or(name).to_lowercase();
        let alias = ALIASES.iter().find(|(_, aliases)| aliases.contains(&bare.as_str())).map(|(meant, _)| *meant);
        // Among hundreds of names, one that is a letter away is as likely another tool as a slip.
        let plain = |name: &str| name.to_lowercase().replace(['_', '-', '.'], "");
        let mut respelt =
            index.lines().filter_map(|line| line.split('\t').next()).filter(|other| plain(other) == plain(name));
        let meant = alias
            .or_else(|| respelt.next().filter(|_| respelt.next().is_none()))
            .or_else(|| words::nearest(&bare, own()));
        self.exactly(meant.unwrap_or_default()).await?.ok_or_else(|| {
            if name.is_empty() {
                return Error::usage("the call is not valid JSON")
                    .hint("write it again, with \\\" for each quote inside a string");
            }
            let problem = format!("there is no tool \"{name}\"");
            if let Some((_, switch)) =
                OPTIONAL.iter().find(|(start, _)| name.starts_with(start) && !own().any(|own| own.starts_with(start)))
            {
                return Error::usage(problem).hint(*switch);
            }
            let more = if index.is_empty() { "" } else { "; find_tools searches for more" };
            Error::usage(problem).hint(format!(
                "the tools are {}{more}",
                self.specs().iter().map(|spec| spec.name.as_str()).collect::<Vec<_>>().join(", ")
            ))
        })
    }
}

impl FromIterator<Arc<dyn Tool>> for Registry {
    fn from_iter<T: IntoIterator<Item = Arc<dyn Tool>>>(tools: T) -> Self {
        let mut registry = Self::default();
        tools.into_iter().for_each(|tool| registry.register(tool));
        registry
    }
}
