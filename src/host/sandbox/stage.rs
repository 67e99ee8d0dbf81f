//! The throwaway place that takes a rehearsal's writes: an overlay's upper layer, or a clone of the tree.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::contract::{Change, Context, Error, Kind, Need, Result};
use crate::host::changes::{self, Comparison, Staging, real_path};
use crate::host::private;

const MOST_CLONED_FILES: usize = 50_000;
const PREFIX: &str = "ods-rehearsal-";

pub struct Stage {
    folder: PathBuf,
    pub tree: PathBuf,
    /// What stands for the tree.
    pub top: PathBuf,
    /// For a clone: each file as it was made, by its real path.
    made: Option<HashMap<PathBuf, Metadata>>,
    began: Metadata,
}

impl Stage {
    pub fn new(tree: &Path, clone: bool, cache: &Path, temp: &Path, largest: u64) -> Result<Self> {
        // The cache is likeliest to share the tree's file system, which makes copies cheap.
        let homes = [cache.to_owned(), std::env::temp_dir(), "/var/tmp".into()].map(|home| real_path(&home));
        let home = homes.iter().find(|home| !home.starts_with(tree) && private::create_folder(home).is_ok());
        let home = home.ok_or_else(|| Error::new("there is no folder outside it to work in"))?;
        sweep(home);
        let prefix = format!("{PREFIX}{}-", std::process::id());
        let folder =
            tempfile::Builder::new().prefix(&prefix).permissions(fs::Permissions::from_mode(0o700)).tempdir_in(home);
        let folder = folder.context(format_args!("cannot write in {}", home.display()))?.keep();
        // Under the tree's own name, which some programs write into their files.
        let top = folder.join("tree").join(tree.file_name().unwrap_or_default());
        let mut stage = Self { began: folder.metadata()?, folder, tree: tree.into(), top, made: None };
        fs::create_dir(stage.folder.join("tree"))?;
        if clone {
            measure(tree, temp, largest)?;
            let mut made = HashMap::new();
            copy(tree, &stage.top, temp, &mut made).context("cannot copy the folder")?;
            stage.made = Some(made);
        } else {
            fs::create_dir(stage.work())
                .and_then(|()| fs::create_dir(&stage.top))
                .and_then(|()| changes::mirror(tree, &stage.top))?;
        }
        Ok(stage)
    }

    /// An overlay's own work folder.
    pub fn work(&self) -> PathBuf {
        self.folder.join("work")
    }

    /// For a clone: where the command sees the tree, and where it really is.
    pub fn moved(&self) -> Option<(PathBuf, PathBuf)> {
        self.made.as_ref().map(|_| (self.top.clone(), self.tree.clone()))
    }

    pub fn changes(&self, replaced: &HashSet<PathBuf>) -> Result<Result<Vec<Change>, Need>> {
        let staging = self.made.as_ref().map_or(Staging::Layer(replaced), Staging::Clone);
        let found = Comparison::run(&self.tree, &self.top, staging, &self.began)?;
        let leaked = found.iter().flatten().find(|change| self.made.is_some() && self.is_named_in(change));
        Ok(match leaked {
            Some(change) => {
                Err(Need::Unrehearsable(format!("writes the folder's full path into {}", change.path.display())))
            }
            None => found,
        })
    }

    /// A file that holds the clone's path is not what a direct run would have made.
    fn is_named_in(&self, change: &Change) -> bool {
        let name = self.folder.file_name().unwrap_or_default();
        match (change.after.as_ref().map(|after| &after.kind), change.content.source()) {
            (Some(Kind::Link(target)), _) => {
                memchr::memmem::find(target.as_os_str().as_bytes(), name.as_bytes()).is_some()
            }
            (_, Some(source)) => {
                let (mut found, pattern) = (false, crate::host::search::Pattern::new(&name.to_string_lossy()));
                let searched =
                    pattern.and_then(|pattern| Ok(pattern.search(fs::File::open(source)?, |_, _| found = true)?));
                found || searched.is_err()
            }
            _ => false,
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        remove(&self.folder);
    }
}

/// Removes the stages of processes that were killed.
fn sweep(home: &Path) {
    for entry in home.read_dir().into_iter().flatten().flatten() {
        let pid =
            entry.file_name().to_str().and_then(|name| name.strip_prefix(PREFIX)?.split('-').next()?.parse().ok());
        let is_dead = |pid| rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
        let is_ours =
            || entry.metadata().is_ok_and(|stage| stage.is_dir() && stage.uid() == rustix::process::geteuid().as_raw());
        if pid.and_then(rustix::process::Pid::from_raw).is_some_and(is_dead) && is_ours() {
            remove(&entry.path());
        }
    }
}

fn remove(folder: &Path) {
    fn unlock(folder: &Path) {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| unlock(&entry.path()));
    }
    unlock(folder);
    let _ = fs::remove_dir_all(folder);
}

/// Refuses a tree that is too large before anything is copied.
fn measure(tree: &Path, temp: &Path, largest: u64) -> Result<()> {
    let (mut bytes, temp) = (0, temp.to_owned());
    let walk =
        ignore::WalkBuilder::new(tree).standard_filters(false).filter_entry(move |entry| entry.path() != temp).build();
    for (count, entry) in walk.flatten().enumerate() {
        bytes += entry.metadata().map_or(0, |file| if file.is_file() { file.len() } else { 0 });
        if count > MOST_CLONED_FILES || bytes > largest {
            return Err(Error::new(format!(
                "the folder is too large to copy (over 50,000 files or {})",
                bytesize::ByteSize(largest)
            )));
        }
    }
    Ok(())
}

/// `fs::copy` shares blocks on file systems that can.
fn copy(from: &Path, to: &Path, temp: &Path, made: &mut HashMap<PathBuf, Metadata>) -> io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_dir() {
        fs::create_dir(to)?;
        for entry in from.read_dir()?.filter(|_| from != temp) {
            let entry = entry?;
            copy(&entry.path(), &to.join(entry.file_name()), temp, made)?;
        }
    } else if kind.is_symlink() {
        symlink(from.read_link()?, to)?;
    } else if kind.is_file() {
        fs::copy(from, to)?;
    } else {
        // A stand-in keeps the name of a pipe or socket from looking deleted.
        fs::write(to, "")?;
    }
    changes::mirror(from, to)?;
    made.insert(from.into(), to.symlink_metadata()?);
    Ok(())
}
