//! The privacy record: requests that left this machine, and commands that could have sent some.

use serde::Serialize;

use super::Store;
use crate::contract::Result;
use crate::host::secrets;

/// Of each kind.
const KEPT: u32 = 10_000;
const LONGEST_TEXT: usize = 2000;

#[derive(Debug, Clone, Serialize)]
pub struct Sent {
    /// RFC 3339, in UTC.
    pub at: String,
    pub origin: String,
    pub purpose: String,
    pub bytes: i64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Unconfined {
    pub at: String,
    pub command: String,
    pub asked_for_network: bool,
}

impl Store {
    pub fn add_sent(&self, origin: &str, purpose: &str, bytes: u64) -> Result<()> {
        let row = (kept(origin), kept(purpose), i64::try_from(bytes).unwrap_or(i64::MAX));
        self.with(|db| {
            db.execute("INSERT INTO sent (origin, purpose, bytes) VALUES (?, ?, ?)", row)?;
            db.execute("DELETE FROM sent WHERE rowid <= last_insert_rowid() - ?", [KEPT]).map(drop)
        })
    }

    pub fn add_unconfined(&self, command: &str, asked_for_network: bool) -> Result<()> {
        let row = (kept(command), asked_for_network);
        self.with(|db| {
            db.execute("INSERT INTO unconfined (command, asked_for_network) VALUES (?, ?)", row)?;
            db.execute("DELETE FROM unconfined WHERE rowid <= last_insert_rowid() - ?", [KEPT]).map(drop)
        })
    }

    /// Oldest first.
    pub fn sent(&self) -> Result<Vec<Sent>> {
        self.read(|db| {
            db.prepare("SELECT at, origin, purpose, bytes FROM sent ORDER BY rowid")?
                .query_map([], |row| {
                    Ok(Sent { at: row.get(0)?, origin: row.get(1)?, purpose: row.get(2)?, bytes: row.get(3)? })
                })?
                .collect()
        })
    }

    /// Oldest first.
    pub fn unconfined(&self) -> Result<Vec<Unconfined>> {
        self.read(|db| {
            db.prepare("SELECT at, command, asked_for_network FROM unconfined ORDER BY rowid")?
                .query_map([], |row| {
                    Ok(Unconfined { at: row.get(0)?, command: row.get(1)?, asked_for_network: row.get(2)? })
                })?
                .collect()
        })
    }

    /// Overwrites the rows, which a plain delete would leave readable in the file.
    pub fn clear_privacy_record(&self) -> Result<()> {
        self.erase(|db| db.execute_batch("DELETE FROM sent; DELETE FROM unconfined"))
    }
}

/// Masks before it cuts, as half of a secret would not be recognised.
fn kept(text: &str) -> String {
    let text = secrets::mask(text);
    let cut = if text.len() > LONGEST_TEXT { "…" } else { "" };
    format!("{}{cut}", &text[..text.floor_char_boundary(LONGEST_TEXT)])
}
