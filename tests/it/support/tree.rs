//! A varied tree to run commands in, and a record of everything about it that a command could change.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Run, World};

#[derive(Debug, PartialEq)]
pub struct Tree(BTreeMap<PathBuf, Entry>);

#[derive(Debug, PartialEq, Clone)]
struct Entry {
    mode: u32,
    content: String,
    modified: (i64, i64),
    links: u64,
}

impl World {
    /// With the settings that make git's objects the same every time.
    pub fn rehearsing_with(sandbox: &str) -> Self {
        let mut world = Self::new();
        world.set_env("ODS_SANDBOX", sandbox);
        for who in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [("NAME", "tests"), ("EMAIL", "tests@example.com"), ("DATE", "2020-01-02T03:04:05Z")]
            {
                world.set_env(&format!("GIT_{who}_{field}"), value);
            }
        }
        world
    }

    pub fn plant_tree(&self) {
        self.sh(&format!(
            "chmod -R u+rwX .; chmod 755 .; find . -mindepth 1 -delete\n{}",
            include_str!("../corpus/fixture.sh")
        ))
        .run()
        .ok();
    }

    pub fn tree(&self) -> Tree {
        fn walk(path: &Path, entries: &mut BTreeMap<PathBuf, Entry>) {
            let file = path.symlink_metadata().unwrap();
            let content = match path.read_link() {
                Ok(target) => format!("{target:?}"),
                Err(_) => std::fs::read(path).unwrap_or_default().escape_ascii().to_string(),
            };
            let links = if file.is_dir() { 0 } else { file.nlink() };
            entries.insert(
                path.into(),
                Entry { mode: file.mode(), content, modified: (file.mtime(), file.mtime_nsec()), links },
            );
            for entry in file.is_dir().then(|| path.read_dir().ok()).flatten().into_iter().flatten() {
                walk(&entry.unwrap().path(), entries);
            }
        }
        let mut entries = BTreeMap::new();
        walk(&self.work, &mut entries);
        Tree(entries)
    }

    /// The `shell` tool, with no model and no terminal.
    pub fn shell(&self, flags: &[&str], command: &str) -> Run {
        self.ods(&[&["tools", "call"], flags, &["shell", &json!({"command": command}).to_string()]].concat())
    }
}

impl Tree {
    /// Without what differs between two runs of one command: the present time, and git's cache of inode numbers.
    pub fn timeless(&self) -> Self {
        const YEAR_2024: i64 = 1_704_067_200;
        let steady = |(path, entry): (&PathBuf, &Entry)| {
            let recent = entry.modified.0 > YEAR_2024 || path.iter().any(|part| part == ".git");
            (path.clone(), Entry { modified: if recent { (0, 0) } else { entry.modified }, ..entry.clone() })
        };
        Self(self.0.iter().filter(|(path, _)| !path.ends_with(".git/index")).map(steady).collect())
    }

    #[track_caller]
    pub fn must_equal(&self, expected: &Self, when: &str) {
        let differing = self.0.keys().chain(expected.0.keys()).find(|path| self.0.get(*path) != expected.0.get(*path));
        if let Some(path) = differing {
            panic!("{when}: {path:?} is {:?}, not {:?}", self.0.get(path), expected.0.get(path));
        }
    }
}
