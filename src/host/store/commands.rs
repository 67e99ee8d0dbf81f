//! Commands that worked for a task.

use super::Store;
use crate::contract::Result;
use crate::host::secrets;

const KEPT: u32 = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Example {
    pub task: String,
    pub command: String,
}

impl Store {
    /// One that holds a secret is dropped: masked, it would teach a command that does not work.
    pub fn learn_command(&self, shell: &str, example: &Example) -> Result<()> {
        if secrets::holds_secret(&example.task) || secrets::holds_secret(&example.command) {
            return Ok(());
        }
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
