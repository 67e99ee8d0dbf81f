//! Runs a program in a view of a project that is its alone, and is thrown away afterwards. The view is an overlay,
//! or else a copy in which large files and folders are links, so its cost does not grow with the project's data.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Backend, Rules, Sandbox, Stage, backend, released};
use crate::contract::{Context, Need, Result, Silent};
use crate::host::blocking;
use crate::host::changes::{real_path, same_bytes};
use crate::host::credentials::Credentials;
use crate::host::job::{Ending, Job, Sink};

const LARGEST_COPIED_FILE: u64 = 256 << 10;
const MOST_ENTRIES_IN_A_COPIED_FOLDER: usize = 500;

/// One run of a project's command, with some of its files replaced.
#[derive(Clone)]
pub struct Experiment {
    /// With its links resolved.
    pub project: PathBuf,
    /// Paths within the project, with their new bytes.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Files that it may not read.
    pub hidden: Vec<PathBuf>,
    pub command: Vec<String>,
    pub timeout: Duration,
}

impl Sandbox {
    /// Gives how it ended, and which of the project's files it changed in its view. With a `release`, it is not
    /// confined. `fill` adds to the command's environment and limits.
    pub async fn experiment(
        &self,
        experiment: &Experiment,
        release: Option<&Need>,
        fill: impl Fn(&mut std::process::Command),
        sink: &mut impl Sink,
    ) -> Result<(Ending, Vec<PathBuf>)> {
        let scratch = tempfile::tempdir_in(self.temp()?)?;
        let (temp, program) = (scratch.path().join("tmp"), experiment.command[0].as_ref());
        fs::create_dir(&temp)?;
        let mut overlay = backend::OVERLAYS && self.options.backend == Backend::Auto && release.is_none();
        let (job, top, _stage, _watch) = loop {
            let mut rules = Rules { temp: temp.clone(), largest_change: u64::MAX, ..self.rules()? };
            rules.credentials.places.extend(experiment.hidden.iter().map(|path| real_path(path)));
            let (cache, own, wanted) = (self.options.cache.clone(), scratch.path().to_owned(), experiment.clone());
            let rules = match blocking(move || lay_out(&wanted, overlay, rules, &cache, &own)).await {
                Err(_) if std::mem::take(&mut overlay) => continue,
                rules => rules?,
            };
            let top = rules.stage.as_ref().map(|stage| stage.top.clone()).or(rules.output.clone()).unwrap_or_default();
            let folder = if overlay { &experiment.project } else { &top };
            let mut command = match release {
                Some(need) => released(program, &experiment.command.join(" "), need)?,
                None => backend::command(program, &rules),
            };
            command.args(&experiment.command[1..]).current_dir(folder).env("PWD", folder).env("TMPDIR", &temp);
            command.env("PYTHONDONTWRITEBYTECODE", "1");
            fill(&mut command);
            let watch = release.is_none().then(|| backend::confine(&mut command, folder, &rules)).transpose();
            match watch.and_then(|watch| Ok((Job::start(command, sink)?, watch))) {
                Ok((job, watch)) => break (job, top, rules.stage, watch),
                Err(_) if std::mem::take(&mut overlay) => {}
                Err(cause) => return Err(cause).context(format_args!("cannot start {}", experiment.command[0])),
            }
        };
        let ending = job.finish(experiment.timeout, sink, &Silent).await?.ending;
        let experiment = experiment.clone();
        // Removing the view is slow work too.
        blocking(move || Ok((ending, touched(&experiment, &top))).inspect(|_| drop((_stage, scratch)))).await
    }
}

fn lay_out(experiment: &Experiment, overlay: bool, mut rules: Rules, cache: &Path, own: &Path) -> Result<Rules> {
    let project = &experiment.project;
    let top = if overlay {
        let stage = Stage::new(project, false, cache, &rules.temp, u64::MAX)?;
        let top = stage.top.clone();
        (rules.tree, rules.output) = (Some(project.clone()), Some(rules.temp.clone()));
        rules.stage = Some(Arc::new(stage));
        top
    } else {
        let top = own.join("copy").join(project.file_name().unwrap_or_default());
        link_or_copy(experiment, &rules.credentials, project, &top).context("cannot copy the project")?;
        rules.output = Some(top.clone());
        top
    };
    for (path, bytes) in &experiment.files {
        let (file, mode) =
            (top.join(path), project.join(path).metadata().map_or(0o644, |old| old.permissions().mode()));
        // In a copy it may be a link, which a write would follow into the project.
        let _ = fs::remove_file(&file);
        fs::create_dir_all(file.parent().unwrap_or(&top))?;
        fs::write(&file, bytes).and_then(|()| fs::set_permissions(&file, fs::Permissions::from_mode(mode)))?;
    }
    Ok(rules)
}

fn link_or_copy(experiment: &Experiment, secrets: &Credentials, from: &Path, to: &Path) -> io::Result<()> {
    let entry = from.symlink_metadata()?;
    let is_needed = || experiment.files.iter().any(|(path, _)| experiment.project.join(path).starts_with(from));
    let is_small = || {
        let mut walk = ignore::WalkBuilder::new(from).standard_filters(false).build();
        !from.ends_with(".git") && walk.nth(MOST_ENTRIES_IN_A_COPIED_FOLDER).is_none()
    };
    if entry.is_dir() && (is_needed() || is_small()) {
        fs::create_dir_all(to)?;
        from.read_dir()?
            .flatten()
            .try_for_each(|inner| link_or_copy(experiment, secrets, &inner.path(), &to.join(inner.file_name())))
    } else if entry.is_file() && entry.len() <= LARGEST_COPIED_FILE && !secrets.holds(from) {
        fs::copy(from, to).map(drop).or_else(|_| symlink(from, to))
    } else {
        symlink(from, to)
    }
}

fn touched(experiment: &Experiment, top: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(top).standard_filters(false).build().flatten();
    let changed = |entry: ignore::DirEntry| {
        let (path, kind) = (entry.path().strip_prefix(top).ok()?, entry.file_type()?);
        let original = experiment.project.join(path);
        let same = match experiment.files.iter().find(|(given, _)| given == path) {
            _ if kind.is_dir() || !original.is_file() => true,
            _ if kind.is_symlink() => entry.path().read_link().is_ok_and(|target| target == original),
            // An overlay marks a deleted file with a device.
            _ if !kind.is_file() => false,
            Some((_, bytes)) => fs::read(entry.path()).is_ok_and(|now| now == *bytes),
            None => same_bytes(entry.path(), &original).unwrap_or(false),
        };
        (!same).then(|| path.to_owned())
    };
    walk.filter_map(changed).collect()
}
