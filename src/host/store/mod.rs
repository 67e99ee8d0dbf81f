//! The one SQLite file that holds what `ods` remembers. Each kind of record has a module of queries,
//! which passes any text through `host::secrets` first.

mod commands;
mod facts;
mod privacy;
mod sessions;

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};

pub use commands::Example;
pub use facts::Fact;
pub use privacy::{Sent, Unconfined};
pub use sessions::{Entry, SessionHead, State};

use crate::contract::{Context, Error, Result};

/// Append only: a released migration never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/01-commands.sql"),
    include_str!("migrations/02-privacy.sql"),
    include_str!("migrations/03-sessions.sql"),
    include_str!("migrations/04-machine.sql"),
];

/// A handle that opens the file when it is first used.
#[derive(Clone)]
pub struct Store {
    path: PathBuf,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Store {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join("ods.db"), connection: Arc::default() }
    }

    /// Proves that the file is sound and can be written.
    pub fn check(&self) -> Result<()> {
        let verdict: String = self.with(|db| {
            db.transaction_with_behavior(TransactionBehavior::Immediate)?
                .query_row("PRAGMA quick_check", [], |row| row.get(0))
        })?;
        if verdict == "ok" { Ok(()) } else { Err(self.damaged(verdict)) }
    }

    /// Opens the file ahead of its first use. Trouble is reported at that use.
    pub fn warm(&self) {
        let _ = self.read(|_| Ok(()));
    }

    /// Like `read`, for a deletion: the text is overwritten, in the log too.
    pub(super) fn erase<T: Default>(&self, delete: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.read(|db| {
            db.pragma_update(None, "secure_delete", true)?;
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let deleted = delete(&transaction)?;
            transaction.commit().and_then(|()| db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")).map(|()| deleted)
        })
    }

    /// Like `with`, for a query that has nothing to find while there is no file.
    pub(super) fn read<T: Default>(&self, query: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        if self.path.exists() { self.with(query) } else { Ok(T::default()) }
    }

    pub(super) fn with<T>(&self, query: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap();
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => slot.insert(self.connect()?),
        };
        query(connection).map_err(|cause| self.explain(cause))
    }

    fn connect(&self) -> Result<Connection> {
        // SQLite gives its side files the mode of this one. An existing file is left alone, because closing any
        // descriptor of it would drop this process's locks.
        if !self.path.exists() {
            let folder = self.path.parent().unwrap_or(Path::new("."));
            let create = || OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path);
            super::private::create_folder(folder)
                .and_then(|()| create().context(format_args!("cannot create {}", self.path.display())))
                .map_err(|error| error.hint("make that folder writable, or set ODS_HOME to one that is"))?;
        }
        let (connection, version) = Connection::open(&self.path)
            .and_then(|mut connection| {
                connection.busy_timeout(Duration::from_secs(20))?;
                // NORMAL under WAL survives a killed process; only a power cut can lose the last commits.
                connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")?;
                // Folding the log into the file waits for the disk, so it happens every few runs rather than at each exit.
                connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
                connection.execute_batch("PRAGMA wal_autocheckpoint = 64; PRAGMA journal_size_limit = 524288")?;
                let version = migrate(&mut connection)?;
                Ok((connection, version))
            })
            .map_err(|cause| self.explain(cause))?;
        if version > MIGRATIONS.len() {
            return Err(Error::new(format!("{} was written by a newer ods", self.path.display())).hint("update ods"));
        }
        Ok(connection)
    }

    fn explain(&self, cause: rusqlite::Error) -> Error {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        match cause.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => self.damaged(cause),
            _ => Error::new(format!("cannot use {}: {cause}", self.path.display()))
                .hint("check that the disk has room and that the file is yours"),
        }
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        let path = self.path.display();
        Error::new(format!("{path} is damaged: {cause}")).hint(format!("set it aside: mv '{path}' '{path}.damaged'"))
    }
}

/// Returns the version that the file had. It is read again under the write lock, as two instances may start at once.
fn migrate(connection: &mut Connection) -> rusqlite::Result<usize> {
    let version =
        |db: &Connection| db.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0)).map(|n| n as usize);
    let found = version(connection)?;
    if found >= MIGRATIONS.len() {
        return Ok(found);
    }
    // Changing the journal mode does not wait for other writers by itself.
    for _ in 0..2000 {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) => {
                std::thread::sleep(Duration::from_millis(10));
            }
            outcome => {
                outcome?;
                break;
            }
        }
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = version(&transaction)?;
    for (done, migration) in MIGRATIONS.iter().enumerate().skip(found) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", done as u32 + 1)?;
    }
    transaction.commit()?;
    Ok(found)
}
