//! The paths that the user added: finding their files, listing them and removing them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Knowledge;
use super::keywords::Keywords;
use super::progress::Progress;
use crate::contract::{Context, Error, Event, Frontend, Result};
use crate::host::changes::real_path;
use crate::host::credentials::Credentials;
use crate::host::{blocking, private};

#[derive(Serialize)]
pub struct Source {
    pub path: PathBuf,
    pub files: usize,
    pub passages: usize,
}

#[derive(Default, Serialize)]
pub struct Contents {
    pub sources: Vec<Source>,
    pub passages: usize,
    /// Passages that only their keywords can find.
    pub without_vectors: usize,
}

/// Differs whenever a file's content may.
pub(super) fn stamp(file: &Metadata) -> String {
    format!("{} {}.{} {}.{}", file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())
}

/// A shell's glob can give thousands of `tops`.
pub(super) fn is_under(path: &Path, tops: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|above| tops.contains(above))
}

/// Paths sort by their parts, so those at or under `top` stand together.
fn under<'a, T>(files: &'a BTreeMap<PathBuf, T>, top: &'a Path) -> impl Iterator<Item = &'a T> {
    files.range(top.to_owned()..).take_while(move |(file, _)| file.starts_with(top)).map(|(_, entry)| entry)
}

impl Knowledge {
    pub fn contents(&self) -> Result<Contents> {
        let mut contents = Contents::default();
        let mut files = BTreeMap::new();
        if self.has_passages() {
            let (index, held) = (Keywords::open(&self.folder)?, self.vectors.keys()?);
            let keys = index.keys()?;
            contents.passages = keys.len();
            contents.without_vectors = keys.iter().filter(|(key, _)| !held.contains(key)).count();
            files = index.files()?;
        }
        for path in self.sources()? {
            let inside = under(&files, &path).filter(|entry| entry.passages > 0);
            let (files, passages) = inside.fold((0, 0), |sum, entry| (sum.0 + 1, sum.1 + entry.passages));
            contents.sources.push(Source { path, files, passages });
        }
        Ok(contents)
    }

    /// Takes everything at or under `paths` out of the index, and gives the number of files.
    pub async fn remove(&self, paths: &[PathBuf], frontend: &dyn Frontend) -> Result<usize> {
        let paths: BTreeSet<_> = paths.iter().map(|path| real_path(path)).collect();
        let lock = super::lock(&self.folder, "index", frontend).await?;
        let (mut sources, index) = (self.sources()?, Keywords::create(&self.folder)?);
        let (mut files, edit) = (index.files()?, index.edit()?);
        drop(index);
        for path in &paths {
            let has_source = sources.range(path.clone()..).next().is_some_and(|source| source.starts_with(path));
            if !has_source && under(&files, path).next().is_none() {
                return Err(Error::new(format!("{} is not in the knowledge base", path.display()))
                    .hint("run \"ods knowledge list\""));
            }
        }
        sources.retain(|source| !is_under(source, &paths));
        let above: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
        for source in sources.iter().filter(|source| above.contains(source.as_path())) {
            let source = source.display();
            frontend.show(Event::notice(format!("adding {source} again brings this back, unless .ignore lists it")))?;
        }
        let this = self.clone();
        blocking(move || {
            let gone = files.extract_if(.., |file, _| is_under(file, &paths));
            let removed =
                gone.inspect(|(_, file)| edit.delete(&file.path)).filter(|(_, file)| file.passages > 0).count();
            edit.finish()?;
            this.save_sources(&sources)?;
            this.mark_filled(files.values().any(|file| file.passages > 0))?;
            let purge = Keywords::open(&this.folder)?.edit()?;
            purge.purge()?;
            // If another `ods` is embedding, the next `add` drops these vectors. Nothing finds them meanwhile.
            if let Some(_lock) = super::try_lock(&this.folder, "vectors")? {
                let keys = Keywords::open(&this.folder)?.keys()?;
                this.vectors.keep(&keys.into_iter().map(|(key, _)| key).collect::<HashSet<_>>())?;
            }
            drop(lock);
            Ok(removed)
        })
        .await
    }

    pub(super) fn sources(&self) -> Result<BTreeSet<PathBuf>> {
        let path = self.folder.join("sources.json");
        let attempt = format!("cannot read {}", path.display());
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeSet::new()),
            json => serde_json::from_slice(&json.context(&attempt)?).context(&attempt),
        }
    }

    pub(super) fn save_sources(&self, sources: &BTreeSet<PathBuf>) -> Result<()> {
        let json = serde_json::to_vec_pretty(sources).context("cannot add that path")?;
        private::replace(&self.folder.join("sources.json"), &json)
    }

    /// The files to index under `source`, which has its links resolved, each with its size and stamp.
    pub(super) fn walk(
        &self,
        source: &Path,
        credentials: &Credentials,
        progress: &Progress,
    ) -> Result<BTreeMap<PathBuf, (u64, String)>> {
        let own = [real_path(&self.folder), real_path(&self.model.folder)];
        let mut walk = ignore::WalkBuilder::new(source);
        walk.require_git(false).filter_entry(move |entry| !own.iter().any(|folder| folder == entry.path()));
        let mut files = BTreeMap::new();
        for entry in walk.build() {
            progress.check()?;
            let skip = |why: String| progress.show(Event::notice(format!("skipped {why}")));
            match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                Err(error) => skip(error.to_string())?,
                Ok((file, _)) if !file.is_file() => {}
                Ok((_, path)) if credentials.holds(&path) => skip(format!("{}: it holds credentials", path.display()))?,
                Ok((_, path)) if path.to_str().is_none() => skip(format!("{}: its name is not UTF-8", path.display()))?,
                Ok((file, path)) => drop(files.insert(path, (file.len(), stamp(&file)))),
            }
        }
        Ok(files)
    }
}
