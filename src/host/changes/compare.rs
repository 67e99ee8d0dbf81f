//! Finds the changes between a tree and the stage on which a command was rehearsed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::{conflict, inspect, same_bytes, set_mode};
use crate::contract::{Change, Content, Context, Kind, Need, Node, Result};

pub enum Staging<'a> {
    /// An overlay's upper layer, which holds only what was touched. With the paths that were removed or renamed over.
    Layer(&'a HashSet<PathBuf>),
    /// A whole copy. With each copied file as it was made, by its real path.
    Clone(&'a HashMap<PathBuf, Metadata>),
}

pub struct Comparison<'a> {
    staging: Staging<'a>,
    /// When the rehearsal began, by the file system's clock.
    began: (i64, i64),
    list: Vec<Change>,
    edited: Vec<PathBuf>,
    obstacle: Option<String>,
}

impl<'a> Comparison<'a> {
    /// The inner error is a reason why applying the changes would not equal running the command.
    pub fn run(tree: &Path, stage: &Path, staging: Staging<'a>, began: &Metadata) -> Result<Result<Vec<Change>, Need>> {
        let whole = matches!(staging, Staging::Clone(_));
        let began = (began.ctime(), began.ctime_nsec());
        let mut comparison = Self { staging, began, list: Vec::new(), edited: Vec::new(), obstacle: None };
        comparison.compare(tree, true, Some(stage), whole).context("cannot read the rehearsal's changes")?;
        if !comparison.edited.is_empty() {
            return Err(conflict(&comparison.edited, "while the command was rehearsed").hint("run it again"));
        }
        Ok(comparison.obstacle.map_or(Ok(comparison.list), |why| Err(Need::Unrehearsable(why))))
    }

    /// `exists` is false below something that is not a real folder. `whole` says that the stage lists everything.
    fn compare(&mut self, path: &Path, exists: bool, staged: Option<&Path>, whole: bool) -> io::Result<()> {
        let old = if exists { inspect(path)? } else { None };
        let new = staged.map(inspect).transpose()?.flatten().filter(|(_, file)| !is_whiteout(file));
        if let (Staging::Clone(made), Some((_, file))) = (&self.staging, &new)
            && !file.is_dir()
            && made.get(path).is_some_and(|made| is_untouched(made, file))
        {
            return Ok(());
        }
        let (before, mut after) = (old.as_ref().map(|old| old.0.clone()), new.as_ref().map(|new| new.0.clone()));
        let is_folder = |node: &Option<Node>| node.as_ref().is_some_and(Node::is_folder);
        let (was_folder, staged_folder) = (is_folder(&before), staged.filter(|_| is_folder(&after)));
        if let (Some(before), Some(after), false) = (&before, &mut after, rustix::process::geteuid().is_root()) {
            after.owner = before.owner;
        }
        if let (Some(staged), Some(Node { kind: Kind::File { .. } | Kind::Folder, mode, .. })) = (staged, &after) {
            set_mode(staged, mode | if staged_folder.is_some() { 0o700 } else { 0o400 })?;
        }

        let content = match (staged, &old, &new) {
            (Some(staged), old, Some((Node { kind: Kind::File { .. }, .. }, file))) => {
                self.content(path, old, staged, file)
            }
            _ => Content::Kept,
        };
        let differs = before != after || content != Content::Kept;
        let at = self.list.len();
        self.list.push(Change { path: path.into(), before, after, content });
        if differs {
            self.check(at, old.as_ref().map(|old| &old.1));
        }

        let whole = whole || staged_folder.is_none_or(is_opaque);
        let mut names = BTreeSet::<OsString>::new();
        for folder in staged_folder.into_iter().chain((was_folder && whole).then_some(path)) {
            for entry in folder.read_dir()? {
                names.insert(entry?.file_name());
            }
        }
        for name in names {
            self.compare(
                &path.join(&name),
                was_folder,
                staged_folder.map(|folder| folder.join(&name)).as_deref(),
                whole,
            )?;
        }
        // A folder is listed if anything in it is, so that its time and its being a folder are checked and restored.
        if !differs && self.list.len() == at + 1 {
            self.list.pop();
        }
        Ok(())
    }

    fn content(&self, path: &Path, old: &Option<(Node, Metadata)>, staged: &Path, file: &Metadata) -> Content {
        let same_file = match &self.staging {
            Staging::Layer(replaced) => !path.ancestors().any(|path| replaced.contains(path)),
            Staging::Clone(made) => made
                .get(path)
                .is_some_and(|made| made.ino() == file.ino() && made.created().ok() == file.created().ok()),
        };
        match old {
            // New hard links are applied by placing every one of their names anew.
            Some((_, old)) if old.is_file() && file.nlink() == 1 => {
                let same_time = old.modified().ok() == file.modified().ok();
                if old.len() == file.len() && (same_file || same_time) && same_bytes(path, staged).unwrap_or(same_time)
                {
                    Content::Kept
                } else if same_file {
                    Content::Rewritten(staged.into())
                } else {
                    Content::Replaced(staged.into())
                }
            }
            _ => Content::Replaced(staged.into()),
        }
    }

    fn check(&mut self, at: usize, old: Option<&Metadata>) {
        let change = &self.list[at];
        let name = change.path.display();
        if !change.keeps_folder() && old.is_some_and(|old| (old.ctime(), old.ctime_nsec()) > self.began) {
            self.edited.push(change.path.clone());
        }
        // A file that was there when the clone was made, and is gone from the real tree.
        if matches!(&self.staging, Staging::Clone(made) if old.is_none() && made.contains_key(&change.path)) {
            self.edited.push(change.path.clone());
        }
        if [&change.before, &change.after].into_iter().flatten().any(|node| node.kind == Kind::Special) {
            self.obstacle = Some(format!("changes {name}, a pipe, socket or device"));
        }
        let in_place = change.after.as_ref().is_some_and(|after| after.size().is_some())
            && !matches!(change.content, Content::Replaced(_));
        if in_place && old.is_some_and(|old| old.nlink() > 1) {
            self.obstacle = Some(format!("changes {name}, which has other hard links"));
        }
    }
}

fn is_untouched(made: &Metadata, now: &Metadata) -> bool {
    let stamp = |file: &Metadata| {
        (file.ino(), file.nlink(), file.len(), file.mode(), file.modified().ok(), file.ctime(), file.ctime_nsec())
    };
    stamp(made) == stamp(now)
}

/// How an overlay marks a deleted name.
fn is_whiteout(file: &Metadata) -> bool {
    file.file_type().is_char_device() && file.rdev() == 0
}

/// How an overlay marks a folder that hides the real one's content.
fn is_opaque(folder: &Path) -> bool {
    let mut value = [0; 1];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value).is_ok() && value == *b"y"
}
