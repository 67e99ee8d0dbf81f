//! Applies changes so that they can be taken back, also after a crash half-way.
//!
//! Each change has a numbered folder: the displaced files, `reverse.json` (the changes that undo it) and, written
//! last, `entry.json`. While it is being applied, the file `pending` names it.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::apply::{self, Links};
use super::{Description, conflict, node};
use crate::contract::{Change, Content, Context, Node, Result, any_bytes};
use crate::host::{private, secrets};

const MOST_ENTRIES: usize = 500;

#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub bytes: u64,
    pub age: Duration,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    pub id: u64,
    /// Seconds since 1970.
    pub at: i64,
    /// Shared by the changes of one turn.
    pub turn: String,
    pub title: String,
    pub summary: String,
    #[serde(with = "any_bytes")]
    pub folder: PathBuf,
    pub bytes: u64,
    /// The entries that this one took back.
    pub undoes: Vec<u64>,
    /// True for an undo, and false again for the undoing of one.
    pub backwards: bool,
}

#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
    pub retention: Retention,
}

impl Journal {
    pub fn new(folder: PathBuf, retention: Retention) -> Self {
        Self { folder, retention }
    }

    pub fn apply(&self, list: &[Change], turn: &str, title: &str) -> Result<Entry> {
        let _lock = self.lock()?;
        let edited = apply::conflicts(list)?;
        if !edited.is_empty() {
            return Err(conflict(&edited, "after the preview").hint("run it again"));
        }
        self.commit(list, Entry { turn: turn.into(), title: secrets::mask(title).into(), ..Entry::default() })
    }

    /// Oldest first.
    pub fn entries(&self) -> Vec<Entry> {
        self.ids().into_iter().filter_map(|id| read_json(&self.path(id, "entry.json")).ok()).collect()
    }

    /// Rolls back a change that a crash left half-applied, and says so. It costs one `stat` when there is none.
    pub fn recover(&self) -> Result<Option<String>> {
        if self.folder.join("pending").exists() { self.lock().map(|(_, notice)| notice) } else { Ok(None) }
    }

    /// Waits for any other `ods` to finish its change. What is pending after that belongs to a dead one.
    pub(super) fn lock(&self) -> Result<(File, Option<String>)> {
        private::create_folder(&self.folder)?;
        let lock = File::create(self.folder.join("lock")).and_then(|lock| lock.lock().map(|()| lock));
        Ok((lock.context("cannot lock the undo journal")?, self.roll_back()?))
    }

    /// The caller holds the lock and has checked for conflicts.
    pub(super) fn commit(&self, list: &[Change], entry: Entry) -> Result<Entry> {
        let id = self.ids().last().map_or(1, |last| last + 1);
        let folder =
            list.first().and_then(|top| if top.keeps_folder() { Some(top.path.as_path()) } else { top.path.parent() });
        let entry = Entry {
            id,
            at: jiff::Timestamp::now().as_second(),
            summary: Description::of(list).summary(),
            folder: folder.unwrap_or(Path::new("/")).into(),
            bytes: list.iter().filter_map(Change::displaces).sum(),
            ..entry
        };
        let begin = || -> io::Result<File> {
            let pending = File::create(self.folder.join("pending"))?;
            mark(&pending, id, usize::MAX).and_then(|()| pending.sync_data())?;
            self.save(id, list).map(|()| pending)
        };
        let pending = begin()
            .inspect_err(|_| drop(self.roll_back()))
            .context("nothing was changed, because the undo journal cannot be written")?;
        let applied = apply::perform(list, |index| mark(&pending, id, index))
            .and_then(|()| self.note_times(id))
            .and_then(|()| write_json(&self.path(id, "entry.json"), &entry).context("cannot write the undo journal"));
        self.roll_back()?;
        applied.map_err(|error| error.hint("the change was rolled back"))?;
        self.prune();
        Ok(entry)
    }

    fn save(&self, id: u64, list: &[Change]) -> io::Result<()> {
        fs::create_dir(self.path(id, ""))?;
        let mut links = Links::default();
        let mut reverse = Vec::with_capacity(list.len());
        for (index, change) in list.iter().enumerate() {
            let name = PathBuf::from(index.to_string());
            let saved = self.path(id, "").join(&name);
            let content = match (change.displaces(), &change.content) {
                (None, _) => Content::Kept,
                (Some(_), Content::Rewritten(_)) => {
                    // The only copy of these bytes is about to be overwritten.
                    let mut copy = File::create(&saved)?;
                    io::copy(&mut File::open(&change.path)?, &mut copy).and_then(|_| copy.sync_data())?;
                    Content::Rewritten(name)
                }
                (Some(_), _) => {
                    // A file that lives on under another name could change in the journal too.
                    links.link_or_copy(&change.path, &saved, change.path.symlink_metadata()?.nlink() == 1)?;
                    Content::Replaced(name)
                }
            };
            reverse.push(Change {
                path: change.path.clone(),
                before: change.after.clone(),
                after: change.before.clone(),
                content,
            });
        }
        write_json(&self.path(id, "reverse.json"), &reverse)
    }

    /// Some file systems round times or ignore modes. Undo compares with what they really kept.
    fn note_times(&self, id: u64) -> Result<()> {
        let path = self.path(id, "reverse.json");
        let note = || -> io::Result<()> {
            let (mut reverse, mut differs): (Vec<Change>, _) = (read_json(&path)?, false);
            for change in &mut reverse {
                if let (Some(planned), Ok(Some(kept))) =
                    (&change.before, change.before.as_ref().map_or(Ok(None), |_| node(&change.path)))
                    && planned.kind == kept.kind
                    && *planned != kept
                {
                    (change.before, differs) = (Some(kept), true);
                }
            }
            if differs { write_json(&path, &reverse) } else { Ok(()) }
        };
        note().context("cannot write the undo journal")
    }

    pub(super) fn reverse(&self, id: u64) -> Result<Vec<Change>> {
        let mut list: Vec<Change> =
            read_json(&self.path(id, "reverse.json")).context(format_args!("cannot read change {id}"))?;
        for change in &mut list {
            if let Content::Rewritten(name) | Content::Replaced(name) = &mut change.content {
                *name = self.path(id, "").join(&name);
            }
        }
        Ok(list)
    }

    /// Ends whatever is pending: a finished change is tidied up, and an unfinished one is taken back.
    fn roll_back(&self) -> Result<Option<String>> {
        let pending = self.folder.join("pending");
        let Ok(marks) = fs::read_to_string(&pending) else { return Ok(None) };
        let mut notice = None;
        if let [id, writing] =
            marks.split_whitespace().filter_map(|mark| mark.parse::<u64>().ok()).collect::<Vec<_>>()[..]
        {
            if let Ok(entry) = read_json::<Entry>(&self.path(id, "entry.json")) {
                entry.undoes.iter().for_each(|undone| self.release(*undone));
            } else if !self.path(id, "reverse.json").exists() {
                // Nothing real had been touched yet.
                let _ = fs::remove_dir_all(self.path(id, ""));
            } else {
                let left = restore(self.reverse(id)?, writing as usize).map_err(|error| {
                    error.hint(format!(
                        "an interrupted change cannot be rolled back; mend that, or remove {}",
                        pending.display()
                    ))
                })?;
                let names: Vec<_> = left.iter().map(|path| path.display().to_string()).collect();
                let except = if left.is_empty() {
                    String::new()
                } else {
                    format!(", except for what was edited since: {}", names.join(", "))
                };
                notice = Some(format!("a change was interrupted and has been rolled back{except}"));
                fs::remove_file(self.path(id, "reverse.json")).and_then(|()| fs::remove_dir_all(self.path(id, "")))?;
            }
        }
        fs::remove_file(pending)?;
        Ok(notice)
    }

    /// An undone entry's files are back in use, perhaps as hard links.
    fn release(&self, id: u64) {
        let files = self.path(id, "").read_dir().into_iter().flatten().flatten();
        files.filter(|file| file.file_name() != "entry.json").for_each(|file| drop(fs::remove_file(file.path())));
    }

    /// The newest entry always stays.
    fn prune(&self) {
        let oldest = jiff::Timestamp::now().as_second() - self.retention.age.as_secs() as i64;
        let mut bytes = 0;
        for (newer, id) in self.ids().into_iter().rev().enumerate() {
            let entry = read_json::<Entry>(&self.path(id, "entry.json")).ok();
            bytes += entry.as_ref().filter(|_| self.path(id, "reverse.json").exists()).map_or(0, |entry| entry.bytes);
            if newer > 0
                && (newer >= MOST_ENTRIES
                    || bytes > self.retention.bytes
                    || entry.is_none_or(|entry| entry.at < oldest))
            {
                let _ = fs::remove_file(self.path(id, "entry.json"));
                let _ = fs::remove_dir_all(self.path(id, ""));
            }
        }
    }

    fn ids(&self) -> Vec<u64> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let mut ids: Vec<_> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        ids.sort_unstable();
        ids
    }

    fn path(&self, id: u64, name: &str) -> PathBuf {
        self.folder.join(id.to_string()).join(name)
    }
}

/// Takes back the part of a change that was applied. Returns the paths that it left, as they were edited since.
fn restore(reverse: Vec<Change>, writing: usize) -> Result<Vec<PathBuf>> {
    let (mut list, mut left) = (Vec::new(), Vec::<PathBuf>::new());
    for (index, change) in reverse.into_iter().enumerate() {
        let _ = fs::remove_file(change.path.with_file_name(apply::PART));
        let now = node(&change.path).ok().flatten();
        let is_folder = now.as_ref().is_some_and(Node::is_folder);
        // Equal metadata does not prove equal bytes, so what looks like both sides is restored.
        if index == writing || is_folder || apply::is_same(&now, &change.before) {
            list.push(change);
        } else if now.is_none() {
            let restorable =
                change.content.source().is_some() || change.after.as_ref().is_none_or(|after| after.size().is_none());
            let content = change.content.source().cloned().map_or(Content::Kept, Content::Replaced);
            list.extend(restorable.then_some(Change { content, ..change }));
        } else if !apply::is_same(&now, &change.after) && !change.path.parent().is_some_and(Path::is_symlink) {
            left.push(change.path);
        }
    }
    list.retain(|change| {
        change.after.as_ref().is_some_and(Node::is_folder) || !left.iter().any(|kept| kept.starts_with(&change.path))
    });
    apply::perform(&list, |_| Ok(())).map(|()| left)
}

/// One fixed-width write, which a kill cannot split.
fn mark(pending: &File, id: u64, writing: usize) -> io::Result<()> {
    pending.write_all_at(format!("{id:20} {writing:20}\n").as_bytes(), 0)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_reader(BufReader::new(File::open(path)?))?)
}

fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let mut file = BufWriter::new(File::create(&draft)?);
    serde_json::to_writer(&mut file, value)?;
    file.flush().and_then(|()| file.get_ref().sync_data()).and_then(|()| fs::rename(draft, path))
}
