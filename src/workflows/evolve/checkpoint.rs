//! A best's files, put into the project or into a copy of it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::record::{METADATA, Metadata, Record};
use super::source::split;
use super::winner;
use crate::contract::{Changes, Context, Error, Result};
use crate::host::changes::{self, real_path};
use crate::host::files::TextFile;
use crate::host::project::is_foreign;

pub struct Checkpoint {
    pub folder: PathBuf,
    pub metadata: Metadata,
}

impl Checkpoint {
    /// `name` is a folder, or in the project's latest run a checkpoint's name, its number, `best` or `baseline`.
    pub fn find(runs: &Path, project: &Path, name: &str) -> Result<Self> {
        let mut folder = PathBuf::from(name);
        if !folder.join(METADATA).exists() {
            let (record, name) = (Record::find(runs, project, None)?, name.trim_end_matches('/'));
            let population = record.population();
            let folders: Vec<_> = population.bests().iter().map(|best| record.checkpoint_of(best)).collect();
            let found = match name {
                "best" => Some(record.checkpoint_of(winner(&population))).filter(|folder| folder.exists()),
                "baseline" => folders.first().cloned(),
                _ => name
                    .parse()
                    .map_or_else(|_| folders.iter().find(|folder| folder.ends_with(name)), |at: usize| folders.get(at))
                    .cloned(),
            };
            let names: Vec<_> = folders.iter().flat_map(|folder| folder.file_name()?.to_str()).collect();
            folder = found.ok_or_else(|| {
                Error::new(format!("there is no checkpoint {name}"))
                    .hint(format!("the latest run has best, {}", names.join(", ")))
            })?;
        }
        let metadata = serde_json::from_slice(&fs::read(folder.join(METADATA))?)
            .context(format_args!("cannot read {METADATA}"))?;
        Ok(Self { folder: real_path(&folder), metadata })
    }

    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// Within the project.
    pub fn files(&self) -> Vec<PathBuf> {
        let walk = ignore::WalkBuilder::new(&self.folder)
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .build()
            .flatten();
        let files = walk.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        files
            .filter_map(|entry| {
                entry.path().strip_prefix(&self.folder).ok().filter(|path| *path != Path::new(METADATA)).map(Into::into)
            })
            .collect()
    }

    /// The project's file as it is now, with this checkpoint's code in its blocks.
    fn merged(&self, project: &Path, path: &Path) -> Result<Vec<u8>> {
        let (now, saved) = (TextFile::read(&project.join(path))?, TextFile::read(&self.folder.join(path))?);
        match (split(&now.text), split(&saved.text)) {
            (Ok([fixed, own]), Ok([_, bodies])) if own.len() == bodies.len() => {
                let bodies = bodies.iter().map(String::as_str).chain([""]);
                now.encode(&fixed.iter().zip(bodies).flat_map(|(piece, body)| [piece, body]).collect::<String>())
            }
            _ => Err(Error::new(format!("{} no longer has the blocks that were evolved", path.display()))
                .hint(format!("restore its markers, or copy the code from {}", self.folder.display()))),
        }
    }

    /// Edits that were made outside the blocks since the run are kept.
    pub fn changes(&self, project: &Path) -> Result<Changes> {
        let mut parts = Vec::new();
        for path in self.files() {
            let bytes = self.merged(project, &path)?;
            if fs::read(project.join(&path))? != bytes {
                parts.push(changes::write(&project.join(path), &bytes)?);
            }
        }
        let mut list: Vec<_> = parts.iter().flat_map(|part| part.list.clone()).collect();
        list.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Changes { list, hold: Some(std::sync::Arc::new(parts)) })
    }

    /// The copy appears whole or not at all.
    pub fn deploy(&self, project: &Path, output: &Path) -> Result<()> {
        if output.symlink_metadata().is_ok() {
            return Err(Error::new(format!("{} already exists", output.display())).hint("choose another --output-dir"));
        }
        let output = real_path(&std::path::absolute(output)?);
        let parent = output.parent().unwrap_or(Path::new("/"));
        let draft =
            fs::create_dir_all(parent).and_then(|()| tempfile::Builder::new().prefix(".ods-").tempdir_in(parent));
        let draft = draft.context(format_args!("cannot write in {}", parent.display()))?;
        let own = draft.path().to_owned();
        let is_kept = move |path: &Path| path != own && !path.ends_with(".git") && !is_foreign(path);
        let mut walk = ignore::WalkBuilder::new(project);
        for entry in walk.standard_filters(false).filter_entry(move |entry| is_kept(entry.path())).build() {
            let entry = entry.context("cannot read the project")?;
            let (from, kind) = (entry.path(), entry.path().symlink_metadata()?.file_type());
            let to = draft.path().join(from.strip_prefix(project).unwrap_or(from));
            let copied = match kind {
                _ if kind.is_dir() => fs::create_dir_all(&to),
                _ if kind.is_file() => fs::copy(from, &to).map(drop),
                // One that leads out of the project must still arrive there.
                _ if kind.is_symlink() && !real_path(from).starts_with(project) => symlink(real_path(from), &to),
                _ if kind.is_symlink() => symlink(from.read_link()?, &to),
                _ => Ok(()),
            };
            copied.context(format_args!("cannot copy {}", from.display()))?;
        }
        for path in self.files() {
            let (bytes, file) = (self.merged(project, &path)?, draft.path().join(&path));
            fs::remove_file(&file).and_then(|()| fs::write(&file, bytes))?;
            fs::set_permissions(&file, project.join(path).metadata()?.permissions())?;
        }
        let info = json!({
            "checkpoint": self.name(), "checkpoint_path": self.folder, "original_path": project, "files": self.files(),
            "deployed_at": jiff::Timestamp::now().to_string(), "kpi": self.metadata.kpi, "metadata": self.metadata,
        });
        fs::write(draft.path().join("deployment_info.json"), format!("{info:#}\n"))?;
        fs::rename(draft.path(), &output).context(format_args!("cannot write {}", output.display()))?;
        let _ = draft.keep();
        Ok(())
    }
}
