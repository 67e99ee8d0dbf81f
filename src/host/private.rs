//! Folders and files that only their owner can read.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::contract::{Context, Result};

pub fn create_folder(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).context(format!("cannot create {}", folder.display()))
}

/// A file that does not exist is empty.
pub fn read(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text.context(format_args!("cannot read {}", path.display())),
    }
}

/// Replaces the file at `path` in one step, so that a reader or a crash finds the old content or the new.
/// A file that was there keeps its mode.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_folder(folder)?;
    let write = || -> std::io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        if let Ok(old) = path.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_data()?;
        draft.persist(path)?;
        Ok(())
    };
    write().context(format!("cannot write {}", path.display()))
}

/// Keeps two writers from losing each other's change. The folder is locked because the file gets replaced.
pub fn lock_beside(file: &Path) -> Result<File> {
    let folder = file.parent().unwrap_or(Path::new("."));
    create_folder(folder)?;
    File::open(folder)
        .and_then(|folder| folder.lock().map(|()| folder))
        .context(format!("cannot lock {}", folder.display()))
}

/// Unlike `canonicalize`, this also follows a link whose target is yet to be written.
pub fn link_target(file: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    std::iter::successors(Some(file.to_path_buf()), follow).take(MAX_LINKS).last().unwrap_or_else(|| file.into())
}
