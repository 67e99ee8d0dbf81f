//! The line editor's history, read from the store when it is first needed rather than before the first prompt.

use std::sync::LazyLock;

use reedline::{FileBackedHistory, History, HistoryItem, HistoryItemId, HistorySessionId, Result, SearchQuery};

use crate::host::store::Store;

type Load = Box<dyn FnOnce() -> FileBackedHistory + Send>;

/// It lives in memory; the REPL writes each line to the store itself.
pub struct Lazy(LazyLock<FileBackedHistory, Load>);

impl Lazy {
    pub fn new(store: Store) -> Self {
        Self(LazyLock::new(Box::new(move || {
            let mut history = FileBackedHistory::default();
            store
                .history()
                .into_iter()
                .flatten()
                .for_each(|line| _ = history.save(HistoryItem::from_command_line(line)));
            history
        })))
    }
}

impl History for Lazy {
    fn save(&mut self, item: HistoryItem) -> Result<HistoryItem> {
        self.0.save(item)
    }

    fn load(&self, id: HistoryItemId) -> Result<HistoryItem> {
        self.0.load(id)
    }

    fn count(&self, query: SearchQuery) -> Result<i64> {
        self.0.count(query)
    }

    fn search(&self, query: SearchQuery) -> Result<Vec<HistoryItem>> {
        self.0.search(query)
    }

    fn update(&mut self, id: HistoryItemId, change: &dyn Fn(HistoryItem) -> HistoryItem) -> Result<()> {
        self.0.update(id, change)
    }

    fn clear(&mut self) -> Result<()> {
        self.0.clear()
    }

    fn delete(&mut self, id: HistoryItemId) -> Result<()> {
        self.0.delete(id)
    }

    fn sync(&mut self) -> std::io::Result<()> {
        Ok(())
    }

    fn session(&self) -> Option<HistorySessionId> {
        None
    }
}
