//! Makes the real files match the `after` side of some changes, from whatever state they are in.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};

use super::{node, set_mode};
use crate::contract::{Change, Content, Context, Kind, Node, Result};

/// A new file has this name until it is whole.
pub const PART: &str = ".ods-part";

/// The paths that are no longer as `before` says.
pub fn conflicts(list: &[Change]) -> Result<Vec<PathBuf>> {
    let listed: HashSet<_> = list.iter().map(|change| change.path.as_path()).collect();
    let (mut found, mut not_folders) = (Vec::new(), HashSet::new());
    for change in list {
        // Below a link, a path would name some other file.
        let hidden = change.path.parent().is_some_and(|parent| not_folders.contains(parent));
        let now = if hidden {
            None
        } else {
            node(&change.path).context(format_args!("cannot read {}", change.path.display()))?
        };
        if !now.as_ref().is_some_and(Node::is_folder) {
            not_folders.insert(change.path.as_path());
        }
        let as_expected = match (&change.before, &now) {
            // A folder's time moves with its other content, which is none of our business.
            (Some(before), Some(now)) if before.is_folder() => now.is_folder() && now.mode == before.mode,
            (before, now) => is_same(before, now),
        };
        if !as_expected {
            found.push(change.path.clone());
        } else if now.is_some_and(|now| now.is_folder()) && !change.keeps_folder() {
            let inside = change.path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            found.extend(inside.filter(|path| !listed.contains(path.as_path())));
        }
    }
    Ok(found)
}

/// The owner is left out, because only root can set it.
pub fn is_same(a: &Option<Node>, b: &Option<Node>) -> bool {
    let key = |node: &Option<Node>| node.as_ref().map(|node| (node.kind.clone(), node.mode, node.modified));
    key(a) == key(b)
}

/// Every step is atomic, except writing into a file and setting its metadata; `in_place` is told before those.
pub fn perform(list: &[Change], mut in_place: impl FnMut(usize) -> io::Result<()>) -> Result<()> {
    let step =
        |change: &Change, done: io::Result<()>| done.context(format_args!("cannot change {}", change.path.display()));
    // The real folders, as things are now. Below anything else, a path would name some other file.
    let mut folders = HashSet::new();
    let listed: HashSet<_> = list.iter().map(|change| change.path.as_path()).collect();
    let mut present = Vec::new();
    for change in list {
        let reachable = change.path.parent().is_none_or(|parent| !listed.contains(parent) || folders.contains(parent));
        let Some(now) = reachable.then(|| node(&change.path).ok().flatten()).flatten() else { continue };
        if now.is_folder() {
            folders.insert(change.path.as_path());
            if now.mode & 0o700 != 0o700 {
                // Someone else's folder may still be ours to write in.
                let _ = set_mode(&change.path, now.mode | 0o700);
            }
        }
        present.push((change, now.is_folder()));
    }
    for (change, is_folder) in present.into_iter().rev() {
        if change.after.as_ref().is_none_or(|after| after.is_folder() != is_folder) {
            step(change, if is_folder { fs::remove_dir(&change.path) } else { fs::remove_file(&change.path) })?;
        }
    }
    let mut links = Links::default();
    for (index, change) in list.iter().enumerate() {
        let Some(after) = &change.after else { continue };
        let path = &change.path;
        step(
            change,
            match (&after.kind, &change.content) {
                (Kind::Folder, _) if folders.contains(path.as_path()) => Ok(()),
                (Kind::Folder, _) => fs::create_dir(path),
                (Kind::Link(target), _) => place(path, after, |part| symlink(target, part)),
                (_, Content::Replaced(source)) => {
                    // A link would keep the source's group, where a copy gets that of a shared folder.
                    let share = source.metadata().is_ok_and(|file| file.gid() == after.owner.1);
                    place(path, after, |part| links.link_or_copy(source, part, share))
                        .map(|()| links.moved(source, path))
                }
                (_, content) => in_place(index)
                    .and_then(|()| content.source().map_or(Ok(()), |source| rewrite(source, path)))
                    .and_then(|()| set_metadata(path, after)),
            },
        )?;
    }
    for change in list.iter().rev() {
        if let Some(after) = change.after.as_ref().filter(|after| after.is_folder()) {
            step(change, set_metadata(&change.path, after))?;
        }
    }
    Ok(())
}

fn place(path: &Path, node: &Node, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let part = path.with_file_name(PART);
    let placed = make(&part).and_then(|()| {
        for mark in ["user.overlay.origin", "user.overlay.impure", "user.overlay.protattr"] {
            let _ = rustix::fs::lremovexattr(&part, mark);
        }
        set_metadata(&part, node).and_then(|()| fs::rename(&part, path))
    });
    // It is also still there when both names were one file.
    let _ = fs::remove_file(&part);
    placed
}

fn rewrite(source: &Path, path: &Path) -> io::Result<()> {
    let mut source = File::open(source)?;
    let open = || File::options().write(true).truncate(true).open(path);
    let mut file = open().or_else(|error| set_mode(path, 0o600).map_err(|_| error).and_then(|()| open()))?;
    io::copy(&mut source, &mut file).map(drop)
}

pub fn set_metadata(path: &Path, wanted: &Node) -> io::Result<()> {
    let now = node(path)?.ok_or(io::ErrorKind::NotFound)?;
    let is_root = rustix::process::geteuid().is_root();
    if is_root && now.owner != wanted.owner {
        lchown(path, Some(wanted.owner.0), Some(wanted.owner.1))?;
    }
    if !matches!(wanted.kind, Kind::Link(_)) && (now.mode != wanted.mode || is_root) {
        set_mode(path, wanted.mode)?;
    }
    let last_modification = Timespec { tv_sec: wanted.modified.0, tv_nsec: wanted.modified.1 as _ };
    let times = Timestamps { last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }, last_modification };
    match rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW) {
        // Only its owner may date a file, and /tmp is not ours.
        Err(rustix::io::Errno::PERM) => Ok(()),
        set => Ok(set?),
    }
}

/// Puts files elsewhere as cheaply as it can, keeping together the names that were hard links to one file.
#[derive(Default)]
pub struct Links(HashMap<(u64, u64), PathBuf>);

impl Links {
    /// `share` allows the new name to be a link to `source` itself.
    pub fn link_or_copy(&mut self, source: &Path, to: &Path, share: bool) -> io::Result<()> {
        let file = source.symlink_metadata()?;
        let twin = self.0.get(&(file.dev(), file.ino())).map(PathBuf::as_path).or(share.then_some(source));
        if twin.is_none_or(|twin| fs::hard_link(twin, to).is_err()) {
            fs::copy(source, to)?;
        }
        self.moved(source, to);
        Ok(())
    }

    fn moved(&mut self, source: &Path, to: &Path) {
        self.0.extend(source.symlink_metadata().map(|file| ((file.dev(), file.ino()), to.to_owned())));
    }
}
