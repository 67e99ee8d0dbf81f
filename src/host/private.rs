//! Folders and files that only their owner can read.

use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::contract::{Context, Result};

pub fn create_folder(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).context(format!("cannot create {}", folder.display()))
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
