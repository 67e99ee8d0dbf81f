//! Changes in the user's words: counts, a list, and a diff.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use super::same_bytes;
use crate::contract::{Change, Content, Kind, Node};

const LARGEST_DIFFED: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Deleted,
    Renamed,
    Modified,
    Created,
    /// Only its time, or its other names, changed.
    Touched,
}

impl Verb {
    pub fn word(self) -> &'static str {
        ["deleted", "renamed", "modified", "created", "touched"][self as usize]
    }
}

pub struct Line<'a> {
    pub verb: Verb,
    pub change: &'a Change,
    renamed_to: Option<&'a Path>,
}

/// Sorted by verb, the most harmful first. A folder whose time merely follows its content is left out.
pub struct Description<'a>(pub Vec<Line<'a>>);

impl<'a> Description<'a> {
    pub fn of(list: &'a [Change]) -> Self {
        let renames = renames(list);
        let targets: std::collections::HashSet<_> = renames.values().collect();
        let only_folders = list.iter().all(Change::keeps_folder);
        let line = |change: &'a Change| {
            let renamed_to = renames.get(change.path.as_path()).copied();
            let verb = match (&change.before, &change.after) {
                (Some(_), None) if renamed_to.is_some() => Verb::Renamed,
                (Some(_), None) => Verb::Deleted,
                (None, Some(_)) if !targets.contains(&change.path.as_path()) => Verb::Created,
                (None, _) => return None,
                (Some(before), Some(after)) => {
                    let same_bytes = || {
                        change.content.source().is_none_or(|source| same_bytes(&change.path, source).unwrap_or(false))
                    };
                    if (&before.kind, before.mode, before.owner) != (&after.kind, after.mode, after.owner)
                        || !same_bytes()
                    {
                        Verb::Modified
                    } else if !change.keeps_folder() || only_folders && before != after {
                        Verb::Touched
                    } else {
                        return None;
                    }
                }
            };
            Some(Line { verb, change, renamed_to })
        };
        let mut lines: Vec<_> = list.iter().filter_map(line).collect();
        lines.sort_by_key(|line| line.verb);
        Self(lines)
    }

    /// As in `3 deleted, 12 renamed, 1 modified`.
    pub fn summary(&self) -> String {
        let counts =
            self.0.chunk_by(|a, b| a.verb == b.verb).map(|lines| format!("{} {}", lines.len(), lines[0].verb.word()));
        Some(counts.collect::<Vec<_>>().join(", ")).filter(|summary| !summary.is_empty()).unwrap_or("no changes".into())
    }

    /// Whether a file is deleted, or loses most of its content.
    pub fn is_destructive(&self) -> bool {
        self.0.iter().any(|line| {
            let size = |node: &Option<Node>| node.as_ref().and_then(Node::size).unwrap_or(0);
            line.verb == Verb::Deleted
                || line.verb == Verb::Modified && size(&line.change.after) * 2 < size(&line.change.before)
        })
    }
}

impl Line<'_> {
    /// The path, relative to `here` where it can be, with what happened to it if the verb does not say.
    pub fn text(&self, here: &Path) -> String {
        let Change { path, before, after, .. } = self.change;
        let slash = if after.as_ref().or(before.as_ref()).is_some_and(Node::is_folder) { "/" } else { "" };
        let name = |path: &Path| {
            let path = path
                .strip_prefix(here)
                .map_or(path, |inner| if inner == Path::new("") { Path::new(".") } else { inner });
            format!("{}{slash}", path.display()).replace('\n', "\\n")
        };
        let mut text = name(path);
        let _ = match (self.renamed_to, before, after) {
            (Some(to), ..) => write!(text, " -> {}", name(to)),
            (_, _, Some(Node { kind: Kind::Link(target), .. })) => write!(text, " (link to {target:?})"),
            (_, Some(before), Some(after)) if before.mode != after.mode => {
                write!(text, " (mode {:o} to {:o})", before.mode, after.mode)
            }
            (_, Some(before), Some(after)) if before.owner != after.owner => {
                write!(text, " (owner {}:{})", after.owner.0, after.owner.1)
            }
            _ => Ok(()),
        };
        text
    }

    /// A unified diff of a file that is created or modified.
    pub fn diff(&self) -> String {
        let Change { path, before, after, content } = self.change;
        let Some(source) = content.source().filter(|_| matches!(self.verb, Verb::Created | Verb::Modified)) else {
            return String::new();
        };
        let text = |node: &Option<Node>, path: &Path| match node.as_ref().and_then(Node::size) {
            None => Some(String::new()),
            Some(size) if size > LARGEST_DIFFED => None,
            Some(_) => std::fs::read(path)
                .ok()
                .filter(|bytes| !bytes.contains(&0))
                .map(|bytes| String::from_utf8_lossy(&bytes).into()),
        };
        match (text(before, path), text(after, source)) {
            (Some(old), Some(new)) => similar::TextDiff::configure()
                .timeout(Duration::from_secs(1))
                .diff_lines(&old, &new)
                .unified_diff()
                .to_string(),
            _ => "(binary, or over 1 MB)\n".into(),
        }
    }
}

/// Pairs each deleted file with a created one that has its bytes and time, and then their folders.
fn renames(list: &[Change]) -> HashMap<&Path, &Path> {
    let mut deleted: HashMap<&Node, VecDeque<&Path>> = HashMap::new();
    for change in list.iter().filter(|change| change.after.is_none()) {
        deleted
            .entry(match &change.before {
                Some(before) if !before.is_folder() => before,
                _ => continue,
            })
            .or_default()
            .push_back(&change.path);
    }
    let by_path: HashMap<_, _> = list.iter().map(|change| (change.path.as_path(), change)).collect();
    let mut pairs = HashMap::new();
    for created in list.iter().filter(|change| change.before.is_none()) {
        let Some(twins) = created.after.as_ref().and_then(|after| deleted.get_mut(after)) else { continue };
        let same = |old: &&Path| match &created.content {
            Content::Kept => true,
            Content::Rewritten(new) | Content::Replaced(new) => same_bytes(old, new).unwrap_or(false),
        };
        let Some(old) = twins.iter().take(50).position(same).and_then(|at| twins.remove(at)) else { continue };
        pairs.insert(old, created.path.as_path());
        for (old, new) in old.ancestors().zip(created.path.ancestors()).skip(1) {
            match (by_path.get(old), by_path.get(new)) {
                (Some(gone), Some(made)) if gone.after.is_none() && made.before.is_none() => {
                    _ = pairs.entry(old).or_insert(new)
                }
                _ => break,
            }
        }
    }
    pairs
}
