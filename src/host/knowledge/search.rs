//! Finds passages by keyword and by meaning, and merges the two rankings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tantivy::DocAddress;

use super::embedder::Embedder;
use super::keywords::{Keywords, PassageEntry};
use super::passages::Passage;
use super::{Knowledge, sources};
use crate::contract::{Error, Result};

/// How many passages each kind of search puts forward.
const CANDIDATES: usize = 100;
/// Below this cosine, texts have nothing to do with each other.
const LEAST_ALIKE: f32 = 0.15;
const LONGEST_QUERY: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
pub enum Only {
    Keyword,
    Vector,
}

#[derive(Serialize)]
pub struct Hit {
    pub path: PathBuf,
    #[serde(flatten)]
    pub passage: Passage,
    /// From 0 to 1, and comparable only within one search.
    pub score: f32,
    /// The file has changed or gone since it was indexed.
    pub stale: bool,
}

pub struct Found {
    pub hits: Vec<Hit>,
    /// Why the search fell back to keywords, if the model failed.
    pub trouble: Option<Error>,
}

impl Hit {
    /// Where the passage stands, with a path that is relative if it is under `here`.
    pub fn citation(&self, here: &Path) -> String {
        let path = self.path.strip_prefix(here).unwrap_or(&self.path).display();
        let place = match &self.passage {
            Passage { line: Some(first), end_line: Some(last), .. } if last > first => format!(":{first}-{last}"),
            Passage { line: Some(line), .. } => format!(":{line}"),
            Passage { page: Some(page), .. } => format!(", page {page}"),
            Passage { heading: Some(heading), .. } => format!(", under \"{heading}\""),
            _ => String::new(),
        };
        format!("{path}{place}{}", if self.stale { " (changed since it was indexed)" } else { "" })
    }
}

/// Scores with their passages, best first.
type Ranking = Vec<(f32, DocAddress)>;

impl Knowledge {
    /// This blocks.
    pub fn search(&self, query: &str, count: usize, only: Option<Only>) -> Result<Found> {
        if query.trim().is_empty() || query.len() > LONGEST_QUERY {
            return Err(Error::usage(format!("a query takes from 1 to {LONGEST_QUERY} bytes of text")));
        }
        if !self.has_passages() {
            return Err(Error::new("nothing is indexed").hint("run \"ods knowledge add PATH\""));
        }
        let by_meaning = only != Some(Only::Keyword) && self.has_model() && self.vectors.exist();
        if only == Some(Only::Vector) && !by_meaning {
            return Err(Error::new("there are no vectors to search").hint("run \"ods knowledge add\""));
        }
        // Started first, so that the model loads while the keywords are searched.
        let embedder = by_meaning.then(|| Embedder::start(&self.model));
        let index = Keywords::open(&self.folder)?;
        let (mut rankings, mut trouble) = (Vec::new(), None);
        if only != Some(Only::Vector) {
            rankings.push(index.search(query, CANDIDATES)?);
        }
        match embedder.map(|embedder| self.nearest(&index, &mut embedder?, query)) {
            Some(Err(error)) if only.is_none() => trouble = Some(error),
            ranking => rankings.extend(ranking.transpose()?),
        }
        let hits = fuse(&rankings).into_iter().take(count).map(|(score, at)| {
            let PassageEntry { path, stamp, passage } = index.passage(at)?;
            let stale = !std::fs::metadata(&path).is_ok_and(|file| sources::stamp(&file) == stamp);
            Ok(Hit { path: path.into(), passage, score, stale })
        });
        Ok(Found { hits: hits.collect::<Result<_>>()?, trouble })
    }

    fn nearest(&self, index: &Keywords, embedder: &mut Embedder, query: &str) -> Result<Ranking> {
        let mut ranking = Ranking::new();
        for (cosine, key) in self.vectors.near(&embedder.embed(&[query])?.concat(), LEAST_ALIKE)? {
            let room = CANDIDATES - ranking.len();
            if room == 0 {
                break;
            }
            ranking.extend(index.with_key(key)?.into_iter().take(room).map(|at| (cosine, at)));
        }
        Ok(ranking)
    }
}

/// The mean of a passage's scores, once each ranking is scaled to run from 1 down to the 0 of what it left out.
/// Unlike a fusion of ranks, this lets a search that is sure of its answer outvote one that is guessing.
fn fuse(rankings: &[Ranking]) -> Ranking {
    let mut sums = BTreeMap::new();
    for ranking in rankings {
        let Some(&(best, _)) = ranking.first() else { continue };
        let floor = ranking.get(CANDIDATES - 1).map(|last| last.0).filter(|last| *last < best).unwrap_or(0.0);
        for (score, at) in ranking {
            *sums.entry(*at).or_insert(0.0) += (score - floor) / (best - floor) / rankings.len() as f32;
        }
    }
    let mut fused: Ranking = sums.into_iter().map(|(at, score)| (score, at)).collect();
    fused.sort_by(|a, b| b.0.total_cmp(&a.0));
    fused
}
