//! The stored samples, and the changes between one inventory and the next.

use std::ops::Range;

use rusqlite::{Connection, TransactionBehavior, params};
use serde::Serialize;

use super::inventory::{Items, Listing};
use super::sample::Sample;
use crate::contract::Result;
use crate::host::store::Store;

const DAY: i64 = 86_400;
const KEPT: i64 = 400 * DAY;
const KEPT_IN_DETAIL: i64 = 30 * DAY;

#[derive(Clone)]
pub struct History(pub Store);

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    /// When it was first seen, in seconds since 1970.
    pub at: i64,
    pub kind: String,
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl History {
    pub fn add_sample(&self, sample: &Sample) -> Result<()> {
        let (at, [cpu, memory, swap, disk, load]) = (sample.at, sample.values);
        self.0.with(|db| {
            let row = params![at, cpu, memory, swap, disk, load, serde_json::json!(sample).to_string()];
            db.execute("INSERT OR REPLACE INTO machine_samples VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
            db.execute(
                "UPDATE machine_samples SET detail = NULL WHERE at < ? AND detail IS NOT NULL",
                [at - KEPT_IN_DETAIL],
            )?;
            db.execute("DELETE FROM machine_samples WHERE at < ?", [at - KEPT])?;
            db.execute("DELETE FROM machine_changes WHERE at < ?", [at - KEPT]).map(drop)
        })
    }

    /// A source that failed or is gone keeps what it last listed. One that is new has nothing to compare with.
    pub(super) fn add_inventory(&self, at: i64, listings: &[Listing]) -> Result<()> {
        self.0.with(|db| {
            let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            db.execute("UPDATE machine_sources SET error = source || ' was not found'", [])?;
            for Listing { kind, source, items } in listings {
                let old: Items = db
                    .prepare("SELECT name, value FROM machine_items WHERE source = ?")?
                    .query_map([source], |row| row.try_into())?
                    .collect::<Result<_, _>>()?;
                let error = match items {
                    // No machine loses every package, service or user.
                    Ok(new) if new.is_empty() && !old.is_empty() && ["package", "service", "user"].contains(kind) => {
                        Some(format!("{source} listed nothing"))
                    }
                    items => items.as_ref().err().map(|error| error.message.clone()),
                };
                let is_known =
                    db.execute("UPDATE machine_sources SET error = ? WHERE source = ?", (&error, source))? > 0;
                if let (Ok(new), None) = (items, error) {
                    db.execute("INSERT OR IGNORE INTO machine_sources VALUES (?, ?, ?, NULL)", (source, kind, at))?;
                    store_items(&db, source, is_known.then_some((at, kind)), &old, new)?;
                }
            }
            db.commit()
        })
    }

    /// When the first inventory was taken.
    pub fn began(&self) -> Result<Option<i64>> {
        self.0.read(|db| db.query_row("SELECT min(first) FROM machine_sources", [], |row| row.get(0)))
    }

    pub fn last_sample(&self) -> Result<Option<i64>> {
        self.0.read(|db| db.query_row("SELECT max(at) FROM machine_samples", [], |row| row.get(0)))
    }

    pub(super) fn values(&self, during: Range<i64>) -> Result<Vec<(i64, [f64; 5])>> {
        self.0.read(|db| {
            db.prepare("SELECT at, cpu, memory, swap, disk, load FROM machine_samples WHERE at >= ? AND at < ?")?
                .query_map([during.start, during.end], |row| {
                    Ok((row.get(0)?, [row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?]))
                })?
                .collect()
        })
    }

    /// Each thing once, from how it was then to how it is now, newest first. What came and went again is left out.
    pub(super) fn changes(&self, since: i64) -> Result<Vec<Change>> {
        let mut all: Vec<Change> = self.0.read(|db| {
            db.prepare("SELECT at, kind, name, before, after FROM machine_changes WHERE at >= ? ORDER BY at, rowid")?
                .query_map([since], |row| {
                    Ok(Change {
                        at: row.get(0)?,
                        kind: row.get(1)?,
                        name: row.get(2)?,
                        before: row.get(3)?,
                        after: row.get(4)?,
                    })
                })?
                .collect()
        })?;
        all.sort_by(|a, b| (&a.kind, &a.name).cmp(&(&b.kind, &b.name)));
        let things = all.chunk_by(|a, b| (&a.kind, &a.name) == (&b.kind, &b.name));
        let overall = things.map(|steps| Change { before: steps[0].before.clone(), ..steps[steps.len() - 1].clone() });
        let mut overall: Vec<_> = overall.filter(|change| change.before != change.after).collect();
        // One upgrade changes hundreds of packages, which must not push a new port out of sight.
        overall.sort_by_key(|change| (change.kind == "package", -change.at));
        Ok(overall)
    }

    /// The kinds of thing whose latest reading failed, each with why.
    pub fn failures(&self) -> Result<Vec<(String, String)>> {
        self.0.read(|db| {
            db.prepare("SELECT kind, error FROM machine_sources WHERE error IS NOT NULL")?
                .query_map([], |row| row.try_into())?
                .collect()
        })
    }

    pub fn forget(&self) -> Result<()> {
        let clear = |db: &Connection, table| db.execute(&format!("DELETE FROM machine_{table}"), []).map(drop);
        self.0.erase(|db| ["samples", "sources", "items", "changes"].into_iter().try_for_each(|table| clear(db, table)))
    }
}

/// With `news`, a time and a kind, each difference is also noted as a change.
fn store_items(
    db: &Connection,
    source: &str,
    news: Option<(i64, &str)>,
    old: &Items,
    new: &Items,
) -> rusqlite::Result<()> {
    for name in old
        .keys()
        .chain(new.keys().filter(|name| !old.contains_key(*name)))
        .filter(|name| old.get(*name) != new.get(*name))
    {
        match new.get(name) {
            Some(value) => {
                db.execute("INSERT OR REPLACE INTO machine_items VALUES (?, ?, ?)", (source, name, value))?
            }
            None => db.execute("DELETE FROM machine_items WHERE source = ? AND name = ?", (source, name))?,
        };
        if let Some((at, kind)) = news {
            db.execute(
                "INSERT INTO machine_changes VALUES (?, ?, ?, ?, ?)",
                (at, kind, name, old.get(name), new.get(name)),
            )?;
        }
    }
    Ok(())
}
