//! Commands that worked for a task.

use super::Store;
use crate::contract::Result;

const KEPT: u32 = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Example {
    pub task: String,
    pub command: String,
}

impl Store {
    pub fn learn_command(&self, shell: &str, example: &Example) -> Result<()> {
        self.with(|db| {
            let row = (&example.task, shell, &example.command);
            db.execute("INSERT OR REPLACE INTO commands (task, shell, command) VALUES (?, ?, ?)", row)?;
            db.execute("DELETE FROM commands WHERE rowid <= last_insert_rowid() - ?", [KEPT]).map(drop)
        })
    }

    /// Newest first.
    pub fn learned_commands(&self, shell: &str) -> Result<Vec<Example>> {
        self.read(|db| {
            db.prepare("SELECT task, command FROM commands WHERE shell = ? ORDER BY rowid DESC")?
                .query_map([shell], |row| Ok(Example { task: row.get(0)?, command: row.get(1)? }))?
                .collect()
        })
    }
}
