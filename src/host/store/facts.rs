//! Durable facts about the user and their work.

use std::collections::BTreeSet;

use rusqlite::{Connection, Row, TransactionBehavior};
use serde::Serialize;

use super::Store;
use crate::contract::{Error, Result};
use crate::host::{secrets, words};

const LONGEST: usize = 500;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fact {
    pub id: i64,
    pub fact: String,
}

fn fact(row: &Row) -> rusqlite::Result<Fact> {
    Ok(Fact { id: row.get(0)?, fact: row.get(1)? })
}

fn remove(db: &Connection, id: Option<i64>) -> rusqlite::Result<usize> {
    match id {
        Some(id) => db
            .execute("DELETE FROM fact_words WHERE rowid = ?", [id])
            .and(db.execute("DELETE FROM facts WHERE id = ?", [id])),
        None => db.execute("DELETE FROM fact_words", []).and(db.execute("DELETE FROM facts", [])),
    }
}

impl Store {
    /// Adds a fact, or puts it in place of the one numbered `replacing`. One that is already known is not doubled.
    pub fn remember(&self, text: &str, replacing: Option<i64>) -> Result<Fact> {
        let text = secrets::mask(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
        if text.is_empty() || text.chars().count() > LONGEST {
            return Err(Error::usage(format!("a fact has 1 to {LONGEST} characters"))
                .hint("for whole documents, use \"ods knowledge add\""));
        }
        let saved = self.with(|db| {
            let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if replacing.is_some() && remove(&db, replacing)? == 0 {
                return Ok(None);
            }
            if db.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (replacing, &text))? == 1 {
                db.execute("INSERT INTO fact_words (rowid, fact) VALUES (last_insert_rowid(), ?)", [&text])?;
            }
            let saved = db.query_row("SELECT id, fact FROM facts WHERE fact = ?", [&text], fact)?;
            db.commit().map(|()| Some(saved))
        })?;
        saved.ok_or_else(|| no_such_fact(replacing.unwrap_or_default()))
    }

    /// `None` forgets everything.
    pub fn forget(&self, id: Option<i64>) -> Result<usize> {
        let count = self.erase(|db| {
            let count = remove(db, id)?;
            // The index would otherwise keep the words until its next merge.
            db.execute("INSERT INTO fact_words (fact_words) VALUES ('optimize')", []).map(|_| count)
        })?;
        id.filter(|_| count == 0).map_or(Ok(count), |id| Err(no_such_fact(id)))
    }

    /// Newest first.
    pub fn facts(&self, most: u32) -> Result<Vec<Fact>> {
        self.read(|db| {
            db.prepare("SELECT id, fact FROM facts ORDER BY id DESC LIMIT ?")?.query_map([most], fact)?.collect()
        })
    }

    /// The facts that share most with `text`, best first.
    pub fn recall(&self, text: &str, most: u32) -> Result<Vec<Fact>> {
        // The index stems words itself. They are letters and digits only, so in quotes they cannot be operators.
        let distinct: BTreeSet<_> = words::telling(text).collect();
        let terms: Vec<_> = distinct.iter().take(60).map(|word| format!("\"{word}\"")).collect();
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let query = "SELECT rowid, fact FROM fact_words WHERE fact_words MATCH ? ORDER BY rank LIMIT ?";
        self.read(|db| db.prepare(query)?.query_map((terms.join(" OR "), most), fact)?.collect())
    }
}

fn no_such_fact(id: i64) -> Error {
    Error::new(format!("there is no fact {id}")).hint("run \"ods memory\"")
}
