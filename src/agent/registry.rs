//! The tools that exist, found by the names that models use for them.

use std::sync::Arc;

use crate::contract::{Error, Result, Tool, ToolSpec};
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

#[derive(Clone, Default)]
pub struct Registry(Vec<(ToolSpec, Arc<dyn Tool>)>);

impl Registry {
    /// A tool of the same name is replaced.
    pub fn register(&mut self, tool: Arc<dyn Tool>) {
        let spec = tool.spec();
        match self.0.iter_mut().find(|(other, _)| other.name == spec.name) {
            Some(slot) => *slot = (spec, tool),
            None => self.0.push((spec, tool)),
        }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.0.iter().map(|(spec, _)| spec.clone()).collect()
    }

    pub fn find(&self, name: &str) -> Result<&(ToolSpec, Arc<dyn Tool>)> {
        let names = || self.0.iter().map(|(spec, _)| spec.name.as_str());
        let exactly = |name: &str| self.0.iter().find(|(spec, _)| spec.name == name);
        // Some models put a namespace in front, as in `functions.shell`.
        let bare = name.rsplit('.').next().unwrap_or(name).to_lowercase();
        let alias = ALIASES.iter().find(|(_, aliases)| aliases.contains(&bare.as_str()));
        exactly(name).or_else(|| exactly(alias?.0)).or_else(|| exactly(words::nearest(&bare, names())?)).ok_or_else(
            || {
                let problem = if name.is_empty() {
                    "the call is not valid JSON".into()
                } else {
                    format!("there is no tool \"{name}\"")
                };
                Error::usage(problem).hint(format!("the tools are {}", names().collect::<Vec<_>>().join(", ")))
            },
        )
    }
}

impl FromIterator<Arc<dyn Tool>> for Registry {
    fn from_iter<T: IntoIterator<Item = Arc<dyn Tool>>>(tools: T) -> Self {
        let mut registry = Self::default();
        tools.into_iter().for_each(|tool| registry.register(tool));
        registry
    }
}
