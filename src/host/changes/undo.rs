//! Takes changes back. An undo is a change like any other, so it can be taken back too.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::path::Path;

use super::{Entry, Journal, apply, conflict};
use crate::contract::{Change, Content, Error, Result};

#[derive(Clone, Copy)]
pub enum Pick<'a> {
    Id(u64),
    /// The newest change that still stands in this folder, or anywhere if none was ever made here.
    Last(&'a Path),
    /// Likewise, the newest undo.
    LastUndo(&'a Path),
    /// The newest change that still stands among turns whose name starts so.
    OfSession(&'a str),
}

impl Entry {
    pub fn is_undone(&self, entries: &[Self]) -> bool {
        entries.iter().any(|later| later.undoes.contains(&self.id))
    }
}

impl Journal {
    /// With `whole_turn`, also the other changes of the picked one's turn: all of them or none.
    pub fn undo(&self, pick: Pick, whole_turn: bool) -> Result<Entry> {
        let _lock = self.lock()?;
        let entries = self.entries();
        let picked = choose(&entries, pick)?;
        let belongs = |entry: &&Entry| {
            entry.id == picked.id
                || whole_turn
                    && entry.turn == picked.turn
                    && entry.backwards == picked.backwards
                    && !entry.is_undone(&entries)
        };
        let undone: Vec<_> = entries.iter().rev().filter(belongs).collect();

        let (mut merged, mut edited) = (BTreeMap::new(), Vec::new());
        for entry in &undone {
            for earlier in self.reverse(entry.id)? {
                match merged.entry(earlier.path.clone()) {
                    Slot::Vacant(slot) => drop(slot.insert(earlier)),
                    Slot::Occupied(mut slot) => {
                        edited.extend((!chain(slot.get_mut(), earlier)).then(|| slot.key().clone()))
                    }
                }
            }
        }
        let mut list: Vec<_> = merged.into_values().collect();
        // `git status` rewrites the index to refresh its times, which keeps its size and is nobody's edit.
        for index in list.iter_mut().filter(|change| change.path.ends_with(".git/index")) {
            let now = super::node(&index.path)?;
            if now.as_ref().map(|now| &now.kind) == index.before.as_ref().map(|before| &before.kind) {
                index.before = now;
            }
        }
        edited.extend(apply::conflicts(&list)?);
        if !edited.is_empty() {
            return Err(conflict(&edited, "since")
                .hint("undo later changes first, or move those edits out of the way; see: ods undo --list"));
        }
        let title = match undone.len() {
            1 => picked.title.clone(),
            count => format!("{} and {} more", picked.title, count - 1),
        };
        let undoes = undone.iter().map(|entry| entry.id).collect();
        self.commit(
            &list,
            Entry { turn: picked.turn.clone(), title, undoes, backwards: !picked.backwards, ..Entry::default() },
        )
    }
}

/// Extends the undoing of a path back through an earlier change. False if it was edited between the two.
fn chain(later: &mut Change, earlier: Change) -> bool {
    let folders = [&later.after, &earlier.before].iter().all(|node| node.as_ref().is_some_and(|node| node.is_folder()));
    let unbroken = folders || apply::is_same(&later.after, &earlier.before);
    let same_file = !matches!(later.content, Content::Replaced(_));
    later.content = match (earlier.content, earlier.after.as_ref().and_then(|after| after.size())) {
        (_, None) => Content::Kept,
        (Content::Kept, _) => later.content.clone(),
        (Content::Rewritten(source), _) if same_file => Content::Rewritten(source),
        (Content::Rewritten(source) | Content::Replaced(source), _) => Content::Replaced(source),
    };
    later.after = earlier.after;
    unbroken
}

fn choose<'a>(entries: &'a [Entry], pick: Pick) -> Result<&'a Entry> {
    let standing = || entries.iter().rev().filter(|entry| !entry.is_undone(entries));
    let near = |entry: &Entry, folder: &Path| entry.folder.starts_with(folder) || folder.starts_with(&entry.folder);
    let last = |folder, backwards| {
        let anywhere = !entries.iter().any(|entry| near(entry, folder));
        standing().find(|entry| entry.backwards == backwards && (anywhere || near(entry, folder)))
    };
    let found = match pick {
        Pick::Id(id) => standing()
            .find(|entry| entry.id == id)
            .ok_or(format!("change {id} is not in the journal, or is already undone")),
        Pick::Last(folder) => last(folder, false).ok_or("there is nothing to undo here".into()),
        Pick::LastUndo(folder) => last(folder, true).ok_or("there is no undo to take back here".into()),
        Pick::OfSession(session) => standing()
            .find(|entry| !entry.backwards && entry.turn.starts_with(session))
            .ok_or("this conversation has no change to undo".into()),
    };
    found.map_err(|problem| Error::new(problem).hint("see \"ods undo --list\"; \"ods undo --redo\" takes back an undo"))
}
