//! Changes to files: finding them in a rehearsal, describing them, applying them, and taking them back.

mod apply;
mod compare;
mod describe;
mod journal;
mod undo;

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use compare::{Comparison, Staging};
pub use describe::{Description, Verb};
pub use journal::{Entry, Journal, Retention};
pub use undo::Pick;

use crate::contract::{Change, Changes, Content, Context, Error, Kind, Node, Result};

const SETGID: u32 = 0o2000;

/// What is at `path` itself, without following a link.
fn inspect(path: &Path) -> io::Result<Option<(Node, Metadata)>> {
    let metadata = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        metadata => metadata?,
    };
    let kind = match metadata.file_type() {
        kind if kind.is_file() => Kind::File { size: metadata.len() },
        kind if kind.is_dir() => Kind::Folder,
        kind if kind.is_symlink() => Kind::Link(path.read_link()?),
        _ => Kind::Special,
    };
    let (mode, modified) = (metadata.mode() & 0o7777, (metadata.mtime(), metadata.mtime_nsec()));
    Ok(Some((Node { kind, mode, modified, owner: (metadata.uid(), metadata.gid()) }, metadata)))
}

fn node(path: &Path) -> io::Result<Option<Node>> {
    Ok(inspect(path)?.map(|(node, _)| node))
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

/// Gives `copy` the owner, mode and time of `original`.
pub fn mirror(original: &Path, copy: &Path) -> io::Result<()> {
    node(original)?.map_or(Ok(()), |node| apply::set_metadata(copy, &node))
}

pub fn same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let open = |path| File::open(path).map(|file| BufReader::with_capacity(1 << 16, file));
    let (mut a, mut b) = (open(a)?, open(b)?);
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let count = left.len().min(right.len());
        if count == 0 || left[..count] != right[..count] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(count);
        b.consume(count);
    }
}

/// `path` with every link resolved, also if its end does not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    fn resolve(path: &Path, links: u8) -> PathBuf {
        match (path.canonicalize(), path.parent(), path.file_name()) {
            (Ok(real), ..) => real,
            (_, Some(parent), Some(name)) => match path.read_link() {
                Ok(target) if links > 0 => resolve(&parent.join(target), links - 1),
                _ => resolve(parent, links).join(name),
            },
            (_, Some(parent), None) => resolve(parent, links).parent().unwrap_or(Path::new("/")).to_owned(),
            _ => path.to_owned(),
        }
    }
    resolve(path, 40)
}

/// The changes that put `bytes` in one file, and make the folders above it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<Changes> {
    let (path, stage) = (real_path(path), super::process::private_folder()?);
    let (file, folder) = (stage.path().join("file"), stage.path().join("folder"));
    let plan = || -> io::Result<Vec<Change>> {
        // Made the ordinary way, so that they show which modes the umask gives.
        fs::write(&file, bytes).and_then(|()| fs::create_dir(&folder))?;
        let (before, fresh) = (node(&path)?, node(&file)?.ok_or(ErrorKind::NotFound)?);
        let mut list = vec![match &before {
            Some(old) => {
                rustix::fs::access(&path, rustix::fs::Access::WRITE_OK)?;
                let after = Some(Node { mode: old.mode, owner: old.owner, ..fresh.clone() });
                Change { path: path.clone(), before, after, content: Content::Rewritten(file.clone()) }
            }
            None => Change {
                path: path.clone(),
                before,
                after: Some(fresh.clone()),
                content: Content::Replaced(file.clone()),
            },
        }];
        for parent in path.ancestors().skip(1) {
            if list[0].before.is_some() {
                break;
            }
            let before = node(parent)?;
            if let Some(old) = &before {
                if !old.is_folder() {
                    return Err(ErrorKind::NotADirectory.into());
                }
                rustix::fs::access(parent, rustix::fs::Access::WRITE_OK)?;
            }
            let after = before.clone().or(node(&folder)?).map(|after| Node { modified: fresh.modified, ..after });
            list.insert(0, Change { path: parent.into(), before, after, content: Content::Kept });
        }
        // A shared folder passes its group on, and to a new folder that habit too.
        if let Some(shared) = list[0].before.clone().filter(|top| top.is_folder() && top.mode & SETGID != 0) {
            for made in list[1..].iter_mut().filter_map(|change| change.after.as_mut()) {
                made.owner.1 = shared.owner.1;
                made.mode |= if made.is_folder() { SETGID } else { 0 };
            }
        }
        Ok(list)
    };
    let list = plan().context(format_args!("cannot write {}", path.display()))?;
    Ok(Changes { list, hold: Some(Arc::new(stage)) })
}

/// Names the paths that someone else has changed.
fn conflict(paths: &[PathBuf], since: &str) -> Error {
    let mut names: Vec<_> = paths.iter().take(10).map(|path| path.display().to_string()).collect();
    names.extend((paths.len() > 10).then(|| format!("and {} more", paths.len() - 10)));
    Error::new(format!("nothing was changed, because these were edited {since}: {}", names.join(", ")))
}
