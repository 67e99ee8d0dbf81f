//! The knowledge base: the user's documents, cut into passages that are found by keyword and by meaning.
//!
//! The keyword index alone says what is indexed, and changes in atomic commits. Vectors are a cache beside it, keyed
//! by the text that they stand for, so the two cannot disagree whenever a process stops.

mod add;
mod closeness;
mod embedder;
mod keywords;
mod model;
mod passages;
mod progress;
mod search;
mod sources;
mod vectors;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use add::{Added, Download};
pub use embedder::serve_embeddings;
pub use search::{Found, Hit, Only};
pub use sources::{Contents, Source};

use self::model::Model;
use self::vectors::Vectors;
use super::private;
use crate::contract::{Context, Event, Frontend, Result};

/// A handle: nothing is opened until it is used.
#[derive(Clone)]
pub struct Knowledge {
    folder: PathBuf,
    model: Model,
    vectors: Vectors,
}

impl Knowledge {
    pub fn new(data: &Path, cache: &Path) -> Self {
        let folder = data.join("knowledge");
        Self { model: Model::in_folder(cache.join("embedding")), vectors: Vectors::at(folder.join("vectors")), folder }
    }

    /// Costs one `stat`.
    pub fn has_passages(&self) -> bool {
        self.folder.join("filled").exists()
    }

    pub fn has_model(&self) -> bool {
        self.model.is_installed()
    }

    fn mark_filled(&self, filled: bool) -> Result<()> {
        let marker = self.folder.join("filled");
        match (filled, marker.exists()) {
            (true, false) => private::replace(&marker, b""),
            (false, true) => fs::remove_file(&marker).context(format_args!("cannot remove {}", marker.display())),
            _ => Ok(()),
        }
    }
}

/// The right to change one thing in `folder`, until the file is dropped. `None` if another process has it.
fn try_lock(folder: &Path, name: &str) -> Result<Option<File>> {
    private::create_folder(folder)?;
    let path = folder.join(format!("{name}.lock"));
    let attempt = format!("cannot lock {}", path.display());
    let file = File::create(&path).context(&attempt)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        outcome => outcome.map(|()| Some(file)).context(&attempt),
    }
}

async fn lock(folder: &Path, name: &str, frontend: &dyn Frontend) -> Result<File> {
    let mut waiting = Some(Event::notice(format!("waiting for another ods to finish with the {name}")));
    loop {
        if let Some(file) = try_lock(folder, name)? {
            return Ok(file);
        }
        waiting.take().map_or(Ok(()), |notice| frontend.show(notice))?;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
