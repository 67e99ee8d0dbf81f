//! Brings the index up to date with the user's files: keywords first, so that search works at once, then vectors.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::embedder::Embedder;
use super::keywords::Keywords;
use super::passages::{self, Passage};
use super::progress::Progress;
use super::sources::is_under;
use super::{Knowledge, lock};
use crate::contract::{Context, Error, Event, Frontend, Result};
use crate::host::credentials::Credentials;
use crate::host::documents::{self, Document};
use crate::host::privacy;
use crate::host::words::counted;

/// The most keyword indexing that an interruption can lose.
const COMMIT_EVERY: Duration = Duration::from_secs(5);
/// How many passages are held in memory while they are embedded.
const WINDOW: usize = 2048;

/// What to do when the embedding model is missing.
pub enum Download {
    Never,
    /// Gives up when the server is silent for this long.
    Within(Duration),
}

/// Files by what became of them, and passages.
#[derive(Default, Serialize)]
pub struct Added {
    pub indexed: usize,
    pub unchanged: usize,
    pub removed: usize,
    /// Binary or empty.
    pub without_text: usize,
    pub unreadable: usize,
    pub passages: usize,
    pub embedded: usize,
    /// Why there is no search by meaning, if there is none.
    pub keywords_only: Option<String>,
}

impl Display for Added {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Indexed {} ({})", counted(self.indexed as u64, "file"), counted(self.passages as u64, "passage"))?;
        let others = [
            (self.unchanged, "unchanged"),
            (self.removed, "removed"),
            (self.without_text, "without text"),
            (self.unreadable, "unreadable"),
        ];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, fate)| write!(f, ", {count} {fate}"))?;
        f.write_str(".")?;
        self.keywords_only.iter().try_for_each(|why| write!(f, "\nKeyword search only: {why}."))
    }
}

impl Knowledge {
    /// With no `paths`, looks again at all that were added before.
    pub async fn add(
        &self,
        paths: &[PathBuf],
        credentials: Credentials,
        download: Download,
        frontend: &Arc<dyn Frontend>,
    ) -> Result<Added> {
        let real = |path: &PathBuf| path.canonicalize().context(format_args!("cannot add {}", path.display()));
        let paths = paths.iter().map(real).collect::<Result<BTreeSet<_>>>()?;
        if let Some(secret) = paths.first().filter(|_| paths.iter().all(|path| credentials.holds(path))) {
            return Err(Error::new(format!("cannot add {}: it holds credentials", secret.display()))
                .hint("copy what is not secret to another file, and add that"));
        }
        let (this, held) = (self.clone(), lock(&self.folder, "index", &**frontend).await?);
        let mut added = Progress::of(frontend, move |progress| {
            this.index_keywords(&paths, &credentials, progress).inspect(|_| drop(held))
        })
        .await?;
        if self.has_passages() && !self.has_model() {
            const LATER: &str = "\"ods knowledge add\" fetches the embedding model";
            added.keywords_only = match download {
                Download::Never => Some(format!("{LATER}, if the user runs it")),
                Download::Within(_) if privacy::is_offline() => {
                    Some(format!("ods is offline; once it is not, {LATER}"))
                }
                Download::Within(silence) => {
                    let failure = self.model.install(silence, &**frontend).await.err();
                    failure.map(|error| format!("{error}; \"ods knowledge add\" tries the download again"))
                }
            };
        }
        if self.has_model() {
            let (this, held) = (self.clone(), lock(&self.folder, "vectors", &**frontend).await?);
            added.embedded =
                Progress::of(frontend, move |progress| this.embed(progress).inspect(|_| drop(held))).await?;
        }
        Ok(added)
    }

    fn index_keywords(
        &self,
        paths: &BTreeSet<PathBuf>,
        credentials: &Credentials,
        progress: &mut Progress,
    ) -> Result<Added> {
        let mut sources = self.sources()?;
        sources.extend(paths.iter().cloned());
        if sources.is_empty() {
            return Err(Error::usage("nothing has been added yet").hint("run \"ods knowledge add PATH\""));
        }
        self.save_sources(&sources)?;
        progress.show(Event::waiting("looking for files"))?;
        let wanted = |path: &Path| paths.is_empty() || is_under(path, paths);
        let mut found = BTreeMap::new();
        // A source inside another is walked too: the outer one's `.gitignore` may hide it.
        for source in sources.iter().filter(|source| wanted(source)) {
            found.extend(self.walk(source, credentials, progress)?);
        }

        let index = Keywords::create(&self.folder)?;
        let (mut known, mut edit, mut added) = (index.files()?, index.edit()?, Added::default());
        drop(index);
        for (_, gone) in known.extract_if(.., |path, _| wanted(path) && !found.contains_key(path)) {
            edit.delete(&gone.path);
            added.removed += usize::from(gone.passages > 0);
        }
        for (path, _) in found.extract_if(.., |path, (_, stamp)| known.get(path).is_some_and(|old| old.stamp == *stamp))
        {
            *if known[&path].passages > 0 { &mut added.unchanged } else { &mut added.without_text } += 1;
        }
        let (mut done, total, mut committed) = (0, found.values().map(|(size, _)| size).sum(), Instant::now());
        for (path, (size, stamp)) in &found {
            progress.bytes("reading", done, total)?;
            done += size;
            known.remove(path).inspect(|old| edit.delete(&old.path));
            match read(path, progress) {
                Ok(passages) => {
                    *if passages.is_empty() { &mut added.without_text } else { &mut added.indexed } += 1;
                    added.passages += passages.len();
                    edit.insert(&path.to_string_lossy(), stamp, passages)?;
                }
                Err(error) => {
                    added.unreadable += 1;
                    progress.show(Event::notice(format!("skipped {}: {error}", path.display())))?;
                }
            }
            if added.passages > 0 && committed.elapsed() > COMMIT_EVERY {
                edit.commit()?;
                self.mark_filled(true)?;
                committed = Instant::now();
            }
        }
        edit.finish()?;
        self.mark_filled(added.passages > 0 || known.values().any(|file| file.passages > 0))?;
        Ok(added)
    }

    /// Gives a vector to each passage that lacks one.
    fn embed(&self, progress: &mut Progress) -> Result<usize> {
        let index = Keywords::open(&self.folder)?;
        let mut lacking = index.keys()?;
        let mut held = self.vectors.keep(&lacking.iter().map(|(key, _)| *key).collect::<HashSet<_>>())?;
        lacking.retain(|(key, _)| held.insert(*key));
        if lacking.is_empty() {
            return Ok(0);
        }
        let mut embedder = Embedder::start(&self.model)?;
        let text = |at| index.passage(at).map(|entry| entry.passage.with_heading());
        let (mut done, total) = (0, lacking.iter().map(|(_, at)| Ok(text(*at)?.len() as u64)).sum::<Result<u64>>()?);
        for window in lacking.chunks(WINDOW) {
            let mut waiting = window.iter().map(|(key, at)| Ok((*key, text(*at)?))).collect::<Result<Vec<_>>>()?;
            // Texts in a batch are padded to the longest.
            waiting.sort_by_key(|(_, text)| text.len());
            while let Some((_, longest)) = waiting.last() {
                progress.bytes("embedding (keyword search already works)", done, total)?;
                let batch = waiting.split_off(waiting.len().saturating_sub(Embedder::batch(longest.len())));
                let (keys, texts): (Vec<u64>, Vec<&str>) =
                    batch.iter().map(|(key, text)| (*key, text.as_str())).unzip();
                self.vectors.append(keys.into_iter().zip(embedder.embed(&texts)?))?;
                done += texts.iter().map(|text| text.len() as u64).sum::<u64>();
            }
        }
        Ok(lacking.len())
    }
}

fn read(path: &Path, progress: &Progress) -> Result<Vec<Passage>> {
    let document = documents::read(path)?;
    let passages = passages::of(&document);
    if let Document::Pages(pages) = &document {
        let (path, lost) = (path.display(), pages.iter().filter(|page| page.is_none()).count());
        if lost > 0 {
            progress.show(Event::notice(format!("{path}: {lost} of {} pages could not be read", pages.len())))?;
        } else if passages.is_empty() {
            progress.show(Event::notice(format!("{path} has no text; a scan needs OCR first")))?;
        }
    }
    Ok(passages)
}
