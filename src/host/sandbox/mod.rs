//! Judges a command by what it does: runs it confined, and reports its changes or why it cannot run so.

mod guess;
#[cfg(target_os = "linux")]
mod linux;
mod probe;
#[cfg(not(target_os = "linux"))]
mod seatbelt;
mod stage;
mod workspace;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

#[cfg(target_os = "linux")]
use linux as backend;
#[cfg(not(target_os = "linux"))]
use seatbelt as backend;
use serde::{Deserialize, Serialize};
use stage::Stage;
pub use workspace::Experiment;

use super::changes::{Description, real_path};
use super::credentials::Credentials;
use super::job::{Ending, Job, Sink};
use super::syntax::Script;
use super::{blocking, privacy, process};
use crate::contract::{Change, Changes, Effect, Error, Frontend, Need, Result};

/// Which kinds of confinement may be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Auto,
    /// Rehearse in a copy, even where an overlay would work.
    Clone,
    /// None: every command asks.
    Off,
}

pub struct Options {
    pub backend: Backend,
    /// Where stages are made.
    pub cache: PathBuf,
    /// The folders of `ods` itself, which no rehearsal may write.
    pub protected: Vec<PathBuf>,
    /// Its own files that count as credentials.
    pub private: Vec<PathBuf>,
    /// The most that one change may displace or write.
    pub largest_change: u64,
}

pub struct Sandbox {
    options: Options,
    temp: OnceLock<Result<(tempfile::TempDir, PathBuf)>>,
}

/// One command to try.
pub struct Attempt<'a> {
    /// As the user would see it.
    pub text: &'a str,
    pub folder: &'a Path,
    pub timeout: Duration,
    pub frontend: &'a dyn Frontend,
}

/// What a program that declared its effects may do.
#[derive(Clone, Copy)]
pub struct Powers {
    pub write: bool,
    pub network: bool,
}

impl Powers {
    pub const LOOK: Self = Self { write: false, network: false };
}

pub struct Resident {
    _watch: backend::Watch,
}

pub enum Trial {
    Ran(Ran),
    Needs(Need),
}

pub struct Ran {
    pub ending: Ending,
    pub changes: Option<Changes>,
    /// Credential files that it tried to read in passing.
    pub hidden: Vec<PathBuf>,
    /// The path at which it saw the tree, and the real one, if they differ.
    pub moved: Option<(PathBuf, PathBuf)>,
}

/// What a back end is to enforce.
#[derive(Clone)]
struct Rules {
    /// The folder in which a write can be rehearsed.
    tree: Option<PathBuf>,
    /// `None` while only looking.
    stage: Option<Arc<Stage>>,
    network: bool,
    temp: PathBuf,
    /// For a program that lives on: the folder that it may write. Whatever else it tries fails, and it carries on.
    output: Option<PathBuf>,
    credentials: Credentials,
    protected: Vec<PathBuf>,
    largest_change: u64,
}

impl Rules {
    /// Whether it sees its temporary folder as /dev/shm too, without which no pool of processes starts.
    #[cfg(target_os = "linux")]
    fn has_shared_memory(&self) -> bool {
        self.output.is_some() && self.stage.is_some()
    }
}

/// What a back end saw.
#[derive(Default)]
struct Findings {
    need: Option<Need>,
    /// While only looking, it tried to write in the tree.
    writes: bool,
    /// Paths that were removed or renamed over.
    replaced: HashSet<PathBuf>,
    hidden: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Look,
    Overlay,
    Clone,
}

/// The folder whose changes can be rehearsed from `folder`: its git work tree, or itself.
pub fn tree_of(folder: &Path) -> PathBuf {
    let folder = real_path(folder);
    folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&folder).to_owned()
}

impl Sandbox {
    pub fn new(options: Options) -> Self {
        Self { options, temp: OnceLock::new() }
    }

    /// Whether the system has what confinement takes. Only `prove` shows that it works.
    pub fn is_available(&self) -> bool {
        self.options.backend != Backend::Off && backend::is_available()
    }

    pub fn credentials(&self) -> Credentials {
        Credentials::find(&self.options.private)
    }

    /// The one folder that confined commands may write for good. It lasts as long as `self`.
    pub fn temp(&self) -> Result<&Path> {
        let made = self.temp.get_or_init(|| {
            process::private_folder()
                .map(|folder| (real_path(folder.path()), folder))
                .map(|(path, folder)| (folder, path))
        });
        made.as_ref().map(|(_, path)| path.as_path()).map_err(Error::clone)
    }

    /// Those of a command that only looks.
    fn rules(&self) -> Result<Rules> {
        Ok(Rules {
            tree: None,
            stage: None,
            network: false,
            temp: self.temp()?.into(),
            output: None,
            credentials: self.credentials(),
            protected: self.options.protected.iter().map(|folder| real_path(folder)).collect(),
            largest_change: self.options.largest_change,
        })
    }

    /// A command for a program that stays confined for as long as it runs, and can write only in `output`.
    /// Dropping the `Resident` ends it.
    pub fn resident(&self, program: &OsStr, folder: &Path, output: &Path) -> Result<(Command, Resident)> {
        let rules = Rules { output: Some(real_path(output)), largest_change: u64::MAX, ..self.rules()? };
        let mut command = backend::command(program, &rules);
        let watch = backend::confine(&mut command, folder, &rules)?;
        Ok((command, Resident { _watch: watch }))
    }

    /// Runs a command with no lasting effect. `fill` gives a command for `program` its arguments and environment;
    /// it may be called more than once.
    pub async fn rehearse(
        &self,
        attempt: &Attempt<'_>,
        program: &OsStr,
        fill: impl Fn(&mut Command) -> Result<()>,
        sink: &mut impl Sink,
    ) -> Result<Trial> {
        self.rehearse_with(None, attempt, program, fill, sink).await
    }

    /// With `powers`, it runs once, with just those.
    pub async fn rehearse_with(
        &self,
        powers: Option<Powers>,
        attempt: &Attempt<'_>,
        program: &OsStr,
        fill: impl Fn(&mut Command) -> Result<()>,
        sink: &mut impl Sink,
    ) -> Result<Trial> {
        if !self.is_available() {
            let why = if self.options.backend == Backend::Off {
                "the sandbox setting is off".into()
            } else {
                format!("{} cannot be used here", backend::NAME)
            };
            return Ok(Trial::Needs(Need::NoSandbox(why)));
        }
        let script = Script::parse(attempt.text);
        if let Some(need) = guess::need(&script) {
            return Ok(Trial::Needs(need));
        }
        let tree = Some(tree_of(attempt.folder))
            .filter(|tree| tree.parent().is_some() && rustix::fs::access(tree, rustix::fs::Access::WRITE_OK).is_ok());
        let mut rules = Rules { tree, network: powers.is_some_and(|powers| powers.network), ..self.rules()? };
        let mut levels = match (self.options.backend, guess::reports_on_machine(&script)) {
            (Backend::Auto, false) if backend::OVERLAYS => vec![Level::Overlay, Level::Clone],
            // In an overlay's namespace, other users and the mounts look different.
            (Backend::Auto, true) if backend::OVERLAYS => vec![Level::Clone, Level::Overlay],
            _ => vec![Level::Clone],
        };
        if rules.tree.is_none() || !powers.map_or_else(|| guess::writes(&script), |powers| powers.write) {
            levels.insert(0, Level::Look);
        }

        let mut obstacle = Need::NoSandbox("no back end".into());
        for level in levels {
            if let (Some(tree), false) = (rules.tree.clone(), level == Level::Look) {
                let (cache, temp, largest) = (self.options.cache.clone(), rules.temp.clone(), rules.largest_change);
                match blocking(move || Stage::new(&tree, level == Level::Clone, &cache, &temp, largest)).await {
                    Ok(stage) => rules.stage = Some(Arc::new(stage)),
                    Err(error) => {
                        obstacle = Need::Unrehearsable(format!("changes files, and cannot be rehearsed here: {error}"));
                        continue;
                    }
                }
            }
            let moved = rules.stage.as_ref().and_then(|stage| stage.moved());
            let mut folder = attempt.folder.to_owned();
            if let Some((staged, real)) = &moved {
                folder =
                    staged.join(real_path(&folder).strip_prefix(real).unwrap_or(Path::new(""))).components().collect();
                sink.rename(&staged.to_string_lossy(), &real.to_string_lossy());
            }
            let mut command = backend::command(program, &rules);
            fill(&mut command)?;
            // Caches are no change that anyone wants to be asked about.
            command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("PYTHONDONTWRITEBYTECODE", "1")]);
            command.env("TMPDIR", &rules.temp).env("PWD", &folder).current_dir(&folder);
            if moved.is_some() {
                // Otherwise git would take every copied file for changed, by its inode.
                command.env("GIT_CONFIG_PARAMETERS", "'core.checkStat=minimal' 'core.trustctime=false'");
            }
            let started = backend::confine(&mut command, &folder, &rules)
                .and_then(|watch| Ok((Job::start(command, sink)?, watch)));
            let (job, watch) = match started {
                Ok(started) => started,
                Err(cause) if level == Level::Look => return Ok(Trial::Needs(Need::NoSandbox(cause.to_string()))),
                Err(cause) => {
                    obstacle = Need::NoSandbox(cause.to_string());
                    continue;
                }
            };
            let finished = job.finish(attempt.timeout, sink, attempt.frontend).await?;
            let errors = if finished.ending == Ending::Status(0) { String::new() } else { sink.errors() };
            let findings = watch.finish(&finished, &errors, &rules).await?;
            drop(finished.background);
            if findings.writes && findings.need.is_none() && rules.tree.is_some() {
                if powers.is_some() {
                    return Ok(Trial::Needs(Need::Unrehearsable("writes files".into())));
                }
                continue;
            }
            let ran = Ran { ending: finished.ending, changes: None, hidden: Vec::new(), moved };
            let text = attempt.text.to_owned();
            return blocking(move || conclude(ran, findings, &rules, &text, &script)).await;
        }
        Ok(Trial::Needs(obstacle))
    }
}

fn conclude(mut ran: Ran, findings: Findings, rules: &Rules, text: &str, script: &Script) -> Result<Trial> {
    if let Some(need) = findings.need {
        return Ok(Trial::Needs(need));
    }
    // Half of a command's work is not worth keeping.
    if let Some(stage) = rules.stage.as_ref().filter(|_| ran.ending != Ending::TimedOut) {
        let list = match stage.changes(&findings.replaced)? {
            Ok(list) => list,
            Err(need) => return Ok(Trial::Needs(need)),
        };
        if let Some(own) = list.iter().find(|change| rules.protected.iter().any(|own| change.path.starts_with(own))) {
            return Ok(Trial::Needs(Need::Outside(own.path.clone())));
        }
        let displaced: u64 = list.iter().filter_map(Change::displaces).sum();
        if displaced > rules.largest_change {
            let (summary, size) = (Description::of(&list).summary(), bytesize::ByteSize(displaced));
            return Ok(Trial::Needs(Need::Unrehearsable(format!(
                "changes too much to keep for undo ({summary}; {size})"
            ))));
        }
        // A lock file that came and went leaves only a new time on its folder.
        let mode = |node: &Option<crate::contract::Node>| node.as_ref().map(|node| (node.mode, node.owner));
        let matters = |change: &Change| {
            !change.keeps_folder() || mode(&change.before) != mode(&change.after) || text.contains("touch")
        };
        ran.changes = list.iter().any(matters).then(|| Changes { list, hold: Some(stage.clone()) });
    }
    // A search may pass over such a file with a note. A command that is about it, or would copy it, may not.
    let is_named = |path: &&PathBuf| path.file_name().is_some_and(|name| text.contains(&*name.to_string_lossy()));
    let searched = script.calls.iter().any(|call| ["grep", "rg", "ag"].contains(&call.program.as_str()));
    match findings
        .hidden
        .iter()
        .find(is_named)
        .or(findings.hidden.first().filter(|_| ran.changes.is_some() || !searched))
    {
        Some(path) => Ok(Trial::Needs(Need::Credentials(path.clone()))),
        None => Ok(Trial::Ran(Ran { hidden: findings.hidden, ..ran })),
    }
}

/// The effect of running `text` for real.
pub fn unconfined(text: &str, need: Need, inherits: String) -> Effect {
    Effect::Unconfined { destructive: guess::is_destructive(&Script::parse(text)), need, inherits }
}

/// A command for `program` that has all of the user's powers, less the network when offline. It is recorded.
pub fn released(program: &OsStr, text: &str, need: &Need) -> Result<Command> {
    if privacy::is_offline() {
        return backend::without_network(program);
    }
    privacy::record_command(text, *need == Need::Network)?;
    Ok(process::command(program))
}
