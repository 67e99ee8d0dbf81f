//! Executables in `tools/` folders: what each says of itself, and running one confined to that.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::job::{Ending, Held, Job, Sink};
use super::sandbox::{self, Attempt, Powers, Sandbox, Trial};
use super::{private, process};
use crate::contract::{Context, Error, Frontend, Need, Result, Silent};

const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The file's own name, if empty.
    #[serde(default)]
    pub name: String,
    pub description: String,
    #[serde(default, alias = "schema")]
    pub parameters: Value,
    #[serde(default)]
    pub effects: Vec<Power>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Power {
    /// Every plugin has this one.
    Read,
    Write,
    Network,
    Unconfined,
}

#[derive(Clone)]
pub struct Plugins {
    /// A later folder's plugin hides an earlier one's.
    pub folders: Vec<PathBuf>,
    pub cache: PathBuf,
    pub sandbox: Arc<Sandbox>,
}

/// Each file's description or what was wrong with it, by a key that changes with the file.
type Cache = BTreeMap<String, Result<Manifest, String>>;

pub fn is_valid_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

impl Plugins {
    /// A plugin is asked to describe itself only when its file has changed. `retry` also asks those that failed.
    pub async fn list(&self, retry: bool) -> Vec<(PathBuf, Result<Manifest, String>)> {
        let entries = self.folders.iter().rev().flat_map(|folder| {
            let mut paths: Vec<_> =
                folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
            paths.sort_unstable();
            paths
        });
        let is_stray = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with('.') || name.to_string_lossy().ends_with('~'))
        };
        let files: Vec<_> = entries
            .filter(|path| !is_stray(path))
            .filter_map(|path| {
                Some((path.metadata().ok().filter(|file| file.is_file() && file.mode() & 0o111 != 0)?, path))
            })
            .collect();
        if files.is_empty() {
            return Vec::new();
        }
        let mut cache: Cache =
            std::fs::read(&self.cache).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let (mut listed, mut changed) = (Vec::new(), false);
        for (file, path) in files {
            let prefix = format!("{}\0", path.display());
            let key = format!("{prefix}{} {}.{}", file.len(), file.ctime(), file.ctime_nsec());
            if cache.get(&key).is_none_or(|known| retry && known.is_err()) {
                cache.retain(|other, _| !other.starts_with(&prefix));
                cache.insert(key.clone(), self.describe(&path).await.map_err(|error| error.message));
                changed = true;
            }
            listed.push((path, cache[&key].clone()));
        }
        if changed && let Ok(json) = serde_json::to_vec(&cache) {
            // It is only a cache.
            let _ = private::replace(&self.cache, &json);
        }
        listed
    }

    async fn describe(&self, path: &Path) -> Result<Manifest> {
        let call = Call {
            path: path.into(),
            input: None,
            folder: path.parent().unwrap_or(path).into(),
            timeout: DESCRIBE_TIMEOUT,
        };
        let mut sink = Held::default();
        let ending = match call.confined(&self.sandbox, Powers::LOOK, &mut sink, &Silent).await? {
            Trial::Ran(ran) => ran.ending,
            // Putting it in the folder was the user's leave to ask it this much.
            Trial::Needs(Need::NoSandbox(_)) => call.run(process::command(path), &mut sink, &Silent).await?,
            Trial::Needs(need) => return Err(Error::new(format!("with --describe it {need}"))),
        };
        if ending != Ending::Status(0) {
            return Err(Error::new(format!("--describe failed: {}", sink.errors().trim())));
        }
        let mut manifest: Manifest =
            serde_json::from_str(&sink.buffer.text(0)).context("what --describe printed is not a description")?;
        if manifest.name.is_empty() {
            manifest.name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        }
        if is_valid_name(&manifest.name) {
            Ok(manifest)
        } else {
            Err(Error::new("its name may hold only letters, digits, _ and -"))
        }
    }
}

/// One run of a plugin.
pub struct Call {
    pub path: PathBuf,
    /// For its stdin. With none, it is asked to describe itself.
    pub input: Option<String>,
    pub folder: PathBuf,
    pub timeout: Duration,
}

impl Call {
    fn fill(&self, command: &mut Command) -> Result<()> {
        match &self.input {
            None => command.arg("--describe"),
            Some(input) => {
                // Unlike a pipe, a file holds any amount without a thread to feed it.
                let mut file = tempfile::tempfile()?;
                writeln!(file, "{input}").and_then(|()| file.rewind())?;
                command.stdin(file)
            }
        };
        Ok(())
    }

    pub async fn confined(
        &self,
        sandbox: &Sandbox,
        powers: Powers,
        sink: &mut Held,
        frontend: &dyn Frontend,
    ) -> Result<Trial> {
        // Started by a shell, so that a missing interpreter is the plugin's failure rather than the sandbox's.
        let attempt = Attempt { text: "", folder: &self.folder, timeout: self.timeout, frontend };
        let fill = |shell: &mut Command| self.fill(shell.args(["-c", "exec \"$0\" \"$@\""]).arg(&self.path));
        sandbox.rehearse_with(Some(powers), &attempt, "/bin/sh".as_ref(), fill, sink).await
    }

    pub async fn unconfined(&self, need: &Need, sink: &mut Held, frontend: &dyn Frontend) -> Result<Ending> {
        self.run(sandbox::released(self.path.as_os_str(), &self.path.to_string_lossy(), need)?, sink, frontend).await
    }

    async fn run(&self, mut command: Command, sink: &mut Held, frontend: &dyn Frontend) -> Result<Ending> {
        self.fill(command.current_dir(&self.folder))?;
        let job = Job::start(command, sink).context(format_args!("cannot start {}", self.path.display()))?;
        Ok(job.finish(self.timeout, sink, frontend).await?.ending)
    }
}
