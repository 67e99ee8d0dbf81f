//! Conversations, saved one message at a time, and the REPL's history.

use rusqlite::types::Type;
use rusqlite::{Row, TransactionBehavior};
use serde::Serialize;

use super::Store;
use crate::contract::{Error, Message, Result};
use crate::host::secrets::{self, mask};

const HISTORY: u32 = 1000;

#[derive(Debug, Clone, Default, Serialize)]
pub struct SessionHead {
    pub id: String,
    pub title: String,
    pub folder: String,
    /// Empty for the default.
    pub model: String,
    pub summary: String,
    /// Seconds since 1970.
    pub updated: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Live,
    /// Never condensed or dropped.
    Pinned,
    /// The user took it out of the model's sight.
    Excluded,
    /// The summary stands in for it.
    Folded,
}

const STATES: [(State, &str); 4] =
    [(State::Live, "live"), (State::Pinned, "pinned"), (State::Excluded, "excluded"), (State::Folded, "folded")];

#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub message: Message,
    /// The user's own words, in a message that starts a turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    pub state: State,
    /// Its row, and the state that the row has.
    #[serde(skip)]
    pub saved: Option<(i64, State)>,
}

impl From<Message> for Entry {
    fn from(message: Message) -> Self {
        Self { message, typed: None, state: State::Live, saved: None }
    }
}

impl Store {
    /// Writes whatever of a session is not yet written, all or nothing.
    pub fn save_session(&self, head: &SessionHead, entries: &mut [Entry]) -> Result<()> {
        let unsaved = |entry: &Entry| entry.saved.is_none_or(|(_, state)| state != entry.state);
        let rows = self.with(|db| {
            let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            db.prepare_cached("INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET model = ?4, summary = ?5 WHERE model != ?4 OR summary != ?5")?
                .execute((&head.id, mask(&head.title), &head.folder, &head.model, mask(&head.summary)))?;
            let mut rows = Vec::new();
            for entry in entries.iter().filter(|entry| unsaved(entry)) {
                let state = STATES[entry.state as usize].1;
                rows.push(match entry.saved {
                    Some((row, _)) => db.execute("UPDATE messages SET state = ? WHERE id = ? AND session = ?", (state, row, &head.id)).map(|_| row)?,
                    None => {
                        let mut rest = Message { text: String::new(), ..entry.message.clone() };
                        rest.calls.iter_mut().for_each(|call| secrets::mask_json(&mut call.args));
                        let rest = serde_json::to_string(&rest).map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?;
                        db.prepare_cached("INSERT INTO messages (session, state, typed, text, rest) VALUES (?, ?, ?, ?, ?)")?
                            .insert((&head.id, state, entry.typed.as_deref().map(mask), mask(&entry.message.text), rest))?
                    }
                });
            }
            db.commit().map(|()| rows)
        })?;
        for (entry, row) in entries.iter_mut().filter(|entry| unsaved(entry)).zip(rows) {
            entry.saved = Some((row, entry.state));
        }
        Ok(())
    }

    /// The most recently used first. Each of `words` must be in some message of the session.
    pub fn sessions(&self, prefix: &str, words: &[String], most: u32) -> Result<Vec<SessionHead>> {
        let query = "SELECT s.id, title, folder, model, summary, m.at FROM sessions s
                     JOIN messages m ON m.id = (SELECT max(id) FROM messages WHERE session = s.id)
                     WHERE substr(s.id, 1, length(?1)) = ?1 AND NOT EXISTS (
                         SELECT 1 FROM json_each(?2) word WHERE NOT EXISTS (
                             SELECT 1 FROM messages WHERE session = s.id AND text GLOB word.value))
                     ORDER BY m.id DESC LIMIT ?3";
        let head = |row: &Row| {
            Ok(SessionHead {
                id: row.get(0)?,
                title: row.get(1)?,
                folder: row.get(2)?,
                model: row.get(3)?,
                summary: row.get(4)?,
                updated: row.get(5)?,
            })
        };
        // SQLite knows the letter case of ASCII only, so each letter is given in both.
        let either_case = |c: char| match (c.to_lowercase().next(), c.to_uppercase().next()) {
            (Some(lower), Some(upper)) if lower != upper => format!("[{lower}{upper}]"),
            _ if "*?[".contains(c) => format!("[{c}]"),
            _ => c.into(),
        };
        let pattern = |word: &String| format!("*{}*", word.chars().map(either_case).collect::<String>());
        let words: Vec<_> = words.iter().map(pattern).collect();
        self.read(|db| {
            db.prepare(query)?.query_map((prefix, serde_json::Value::from(words).to_string(), most), head)?.collect()
        })
    }

    /// The one whose id starts with `prefix`, or the last used.
    pub fn find_session(&self, prefix: Option<&str>) -> Result<SessionHead> {
        let mut found = self.sessions(prefix.unwrap_or_default(), &[], if prefix.is_some() { 2 } else { 1 })?;
        let problem = match (found.len(), prefix) {
            (1, _) => return Ok(found.remove(0)),
            (_, None) => {
                return Err(Error::new("there is no saved session yet").hint("start one with \"ods\" or \"ods ask\""));
            }
            (0, Some(prefix)) => format!("no session's id starts with {prefix:?}"),
            (_, Some(prefix)) => format!("several sessions' ids start with {prefix:?}"),
        };
        Err(Error::new(problem).hint("run \"ods sessions\""))
    }

    pub fn entries(&self, session: &str) -> Result<Vec<Entry>> {
        let entry = |row: &Row| {
            let (name, rest): (String, String) = (row.get(1)?, row.get(4)?);
            let rest = serde_json::from_str(&rest)
                .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(4, Type::Text, cause.into()))?;
            let state = STATES.iter().find(|state| state.1 == name).map_or(State::Live, |state| state.0);
            Ok(Entry {
                message: Message { text: row.get(3)?, ..rest },
                typed: row.get(2)?,
                state,
                saved: Some((row.get(0)?, state)),
            })
        };
        self.read(|db| {
            db.prepare("SELECT id, state, typed, text, rest FROM messages WHERE session = ? ORDER BY id")?
                .query_map([session], entry)?
                .collect()
        })
    }

    /// `None` deletes them all. What was typed in them leaves the history too.
    pub fn delete_sessions(&self, id: Option<&str>) -> Result<usize> {
        self.erase(|db| {
            db.execute(
                "DELETE FROM history WHERE ?1 IS NULL OR line IN (SELECT typed FROM messages WHERE session = ?1)",
                [id],
            )?;
            db.execute("DELETE FROM sessions WHERE ?1 IS NULL OR id = ?1", [id])
        })
    }

    pub fn add_to_history(&self, line: &str) -> Result<()> {
        self.with(|db| {
            db.execute("INSERT OR REPLACE INTO history VALUES (?)", [mask(line)])?;
            db.execute("DELETE FROM history WHERE rowid <= last_insert_rowid() - ?", [HISTORY]).map(drop)
        })
    }

    /// Oldest first.
    pub fn history(&self) -> Result<Vec<String>> {
        self.read(|db| {
            db.prepare("SELECT line FROM history ORDER BY rowid")?.query_map([], |row| row.get(0))?.collect()
        })
    }
}
