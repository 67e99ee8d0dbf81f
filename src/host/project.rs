//! What a newcomer would want to know of the project around a folder, within a budget.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use super::changes::real_path;
use super::job::{Digested, Ending};
use super::sandbox::{self, Attempt, Ran, Sandbox, Trial};
use super::{files, tokens};
use crate::contract::Silent;

const STACKS: [(&str, &str); 12] = [
    ("Cargo.toml", "Rust"),
    ("package.json", "Node.js"),
    ("pyproject.toml", "Python"),
    ("requirements.txt", "Python"),
    ("go.mod", "Go"),
    ("pom.xml", "Maven"),
    ("build.gradle", "Gradle"),
    ("Gemfile", "Ruby"),
    ("composer.json", "PHP"),
    ("CMakeLists.txt", "CMake"),
    ("Makefile", "make"),
    ("Dockerfile", "Docker"),
];
const GIT: &str = "git status --short --branch | head -n 9; echo 'Last commits:'; git log -3 --format=%s 2>/dev/null";

/// Empty outside a project. What changes least comes first, so the server's cache serves it the next time.
pub async fn describe(folder: &Path, sandbox: &Sandbox, budget: usize) -> String {
    let root = sandbox::tree_of(folder);
    let in_git = root.join(".git").exists();
    let mut stack: Vec<_> = STACKS.iter().filter(|(file, _)| root.join(file).exists()).map(|(_, name)| *name).collect();
    stack.dedup();
    if budget == 0 || !in_git && stack.is_empty() && !root.join("AGENTS.md").exists() {
        return String::new();
    }
    let git = if in_git { opening(&git_state(&root, sandbox).await, budget / 4) } else { String::new() };
    let name = root.file_name().unwrap_or_default().display();
    let mut text = format!(
        "Project {name}{}\n",
        if stack.is_empty() { String::new() } else { format!(" ({})", stack.join(", ")) }
    );
    for (names, share) in [(&["AGENTS.md"][..], 2), (&["README.md", "README.rst", "README", "readme.md"], 4)] {
        // A link could pass any file off as the README.
        let path =
            names.iter().map(|name| real_path(&root.join(name))).find(|path| path.starts_with(&root) && path.is_file());
        let Some(file) =
            path.filter(|path| !sandbox.credentials().holds(path)).and_then(|path| files::open(&path).ok())
        else {
            continue;
        };
        let mut start = Vec::new();
        let _ = std::io::Read::read_to_end(
            &mut std::io::Read::take(encoding_rs_io::DecodeReaderBytes::new(file), 64 << 10),
            &mut start,
        );
        let room = budget.saturating_sub(tokens::estimate(&text) + budget / 4 + 10).min(budget / share);
        text += &format!("{}:\n{}", names[0], opening(&String::from_utf8_lossy(&start), room));
    }
    text + &git
}

/// Confined, since a repository's own settings can make `git status` run programs.
async fn git_state(root: &Path, sandbox: &Sandbox) -> String {
    let attempt = Attempt { text: GIT, folder: root, timeout: Duration::from_secs(2), frontend: &Silent };
    let mut sink = Digested::new("");
    let fill = |shell: &mut std::process::Command| {
        shell.args(["-c", GIT]);
        Ok(())
    };
    match sandbox.rehearse(&attempt, OsStr::new("/bin/sh"), fill, &mut sink).await {
        Ok(Trial::Ran(Ran { ending: Ending::Status(_), .. })) => {
            sink.render(2000).replacen("## ", "Branch and changed files: ", 1)
        }
        _ => {
            let head = std::fs::read_to_string(root.join(".git/HEAD")).unwrap_or_default();
            head.strip_prefix("ref: refs/heads/").map(|branch| format!("Branch: {branch}")).unwrap_or_default()
        }
    }
}

/// The first lines that say something, without badges and markup.
fn opening(text: &str, budget: usize) -> String {
    let says_something =
        |line: &&str| !line.is_empty() && !["<", "[![", "!["].iter().any(|mark| line.trim_start().starts_with(mark));
    let (lines, cut) = tokens::first_lines(text.lines().map(str::trim_end).filter(says_something), budget);
    lines.into_iter().chain(cut.then_some("[...]")).map(|line| format!("{line}\n")).collect()
}

/// Whether a folder holds something other than the project's own source: packages, or copies that a search made.
pub fn is_foreign(path: &Path) -> bool {
    let names = ["node_modules", "__pycache__", "co_datascientist_checkpoints", "openevolve_output"];
    let marks = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "deployment_info.json"];
    names.iter().any(|name| path.ends_with(name)) || path.is_dir() && marks.iter().any(|mark| path.join(mark).exists())
}
