//! The built-in tools. Each is one file, and one line in `builtin`.

mod add_knowledge;
mod atlassian;
mod browser;
mod create_document;
mod data;
mod desktop;
mod digest;
mod edit_file;
mod fetch_url;
mod list_dir;
mod list_models;
mod machine;
mod mcp;
mod memory;
mod plugin;
mod read_file;
mod search_files;
mod search_input;
mod search_knowledge;
mod shell;
mod skill;
mod system_info;
mod web_search;
mod write_file;

use std::sync::Arc;

pub use digest::Digest;
pub use list_models::ListModels;
pub use mcp::McpTools;
pub use plugin::PluginBox;
pub use search_input::SearchInput;
pub use search_knowledge::SearchKnowledge;

use crate::contract::Tool;
use crate::host::atlassian::Site;
use crate::host::browser::Browser;
use crate::host::data::Lab;
use crate::host::files::Seen;
use crate::host::knowledge::Knowledge;
use crate::host::library::Library;
use crate::host::machine::Memory;
use crate::host::shell::Shell;
use crate::host::store::Store;
use crate::host::web::{SearchOptions, Visits};

/// Those that work on what `ods` itself keeps.
pub fn keepers(store: &Store, library: &Library) -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(memory::Remember(store.clone())),
        Arc::new(memory::Recall(store.clone())),
        Arc::new(memory::Forget(store.clone())),
        Arc::new(skill::Skill(library.clone())),
    ]
}

/// Those that work in a shell's folder.
pub fn builtin(shell: &Arc<Shell>, seen: &Arc<Seen>) -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(shell::RunCommand { shell: shell.clone() }),
        Arc::new(read_file::ReadFile { shell: shell.clone(), seen: seen.clone() }),
        Arc::new(write_file::WriteFile { shell: shell.clone(), seen: seen.clone() }),
        Arc::new(edit_file::EditFile { shell: shell.clone(), seen: seen.clone() }),
        Arc::new(list_dir::ListDir { shell: shell.clone() }),
        Arc::new(search_files::SearchFiles { shell: shell.clone() }),
        Arc::new(system_info::SystemInfo),
        Arc::new(create_document::CreateDocument { shell: shell.clone(), seen: seen.clone() }),
    ]
}

pub fn web(options: &SearchOptions) -> Vec<Arc<dyn Tool>> {
    let visits = Arc::<Visits>::default();
    vec![
        Arc::new(web_search::WebSearch { options: options.clone(), visits: visits.clone() }),
        Arc::new(fetch_url::FetchUrl(visits)),
    ]
}

pub fn data(lab: &Arc<Lab>, shell: &Arc<Shell>) -> Vec<Arc<dyn Tool>> {
    let mut tools: Vec<Arc<dyn Tool>> = vec![
        Arc::new(data::DescribeData(lab.clone(), shell.clone())),
        Arc::new(data::Sql(lab.clone(), shell.clone())),
        Arc::new(data::Python(lab.clone(), shell.clone())),
    ];
    // Every prompt pays for each tool, so this one waits until there is an environment.
    if lab.environment.is_ready() {
        tools.push(Arc::new(data::InstallPackage(lab.clone())));
    }
    tools
}

pub fn machine(memory: &Memory) -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(machine::Status(memory.clone())),
        Arc::new(machine::Baseline(memory.clone())),
        Arc::new(machine::Changes(memory.clone())),
    ]
}

pub fn browser(browser: &Arc<Browser>) -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(browser::Open(browser.clone())),
        Arc::new(browser::Read(browser.clone())),
        Arc::new(browser::Click(browser.clone())),
        Arc::new(browser::Type(browser.clone())),
        Arc::new(browser::Key(browser.clone())),
        Arc::new(browser::Screenshot(browser.clone())),
    ]
}

pub fn desktop() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(desktop::Screenshot),
        Arc::new(desktop::Move),
        Arc::new(desktop::Click),
        Arc::new(desktop::Type),
        Arc::new(desktop::Key),
    ]
}

/// Those of the sites that the environment names.
pub fn atlassian() -> Vec<Arc<dyn Tool>> {
    let sites: [(_, [Arc<dyn Tool>; 2]); 2] = [
        ("JIRA", [Arc::new(atlassian::JiraSearch), Arc::new(atlassian::JiraIssue)]),
        ("CONFLUENCE", [Arc::new(atlassian::ConfluenceSearch), Arc::new(atlassian::ConfluencePage)]),
    ];
    sites.into_iter().filter(|(product, _)| Site::is_set(product)).flat_map(|(_, tools)| tools).collect()
}

/// Searching is offered only once there is something to find.
pub fn knowledge(shell: &Arc<Shell>, knowledge: Knowledge) -> Vec<Arc<dyn Tool>> {
    let mut tools: Vec<Arc<dyn Tool>> =
        vec![Arc::new(add_knowledge::AddKnowledge { shell: shell.clone(), knowledge: knowledge.clone() })];
    if knowledge.has_passages() {
        tools.push(Arc::new(search_knowledge::SearchKnowledge { shell: shell.clone(), knowledge }));
    }
    tools
}
