//! The tantivy index. It has an entry for each passage, and one for each file that says which version was read.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tantivy::collector::{DocSetCollector, TopDocs};
use tantivy::directory::MmapDirectory;
use tantivy::query::{BooleanQuery, PhraseQuery, Query, TermQuery};
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, STRING, Schema, TEXT, TextFieldIndexing, Value,
};
use tantivy::{DocAddress, Index, IndexWriter, ReloadPolicy, Searcher, TantivyDocument, TantivyError, Term, doc};

use super::passages::Passage;
use super::vectors::key_of;
use crate::contract::{Error, Result};
use crate::host::{private, words};

const PATH: Field = Field::from_field_id(0);
const IS_FILE: Field = Field::from_field_id(1);
const KEY: Field = Field::from_field_id(2);
const WORDS: Field = Field::from_field_id(3);
/// A `FileEntry` or a `PassageEntry`, as JSON.
const ENTRY: Field = Field::from_field_id(4);
const WRITER_MEMORY: usize = 64 << 20;

fn schema() -> Schema {
    let stemmed = TextFieldIndexing::default()
        .set_tokenizer("en_stem")
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let mut schema = Schema::builder();
    let fields = [
        schema.add_text_field("path", STRING),
        schema.add_bool_field("is_file", INDEXED),
        schema.add_u64_field("key", INDEXED | FAST),
        schema.add_text_field("words", TEXT.set_indexing_options(stemmed)),
        schema.add_text_field("entry", STORED),
    ];
    debug_assert_eq!(fields, [PATH, IS_FILE, KEY, WORDS, ENTRY]);
    schema.build()
}

#[derive(Serialize, Deserialize)]
pub struct FileEntry {
    pub path: String,
    pub stamp: String,
    pub passages: usize,
}

#[derive(Serialize, Deserialize)]
pub struct PassageEntry {
    pub path: String,
    pub stamp: String,
    pub passage: Passage,
}

/// The index as it was when opened, whatever is committed later.
pub struct Keywords {
    searcher: Searcher,
    folder: PathBuf,
}

impl Keywords {
    /// The caller holds the lock.
    pub fn create(knowledge: &Path) -> Result<Self> {
        let folder = knowledge.join("index");
        private::create_folder(&folder)?;
        let directory = MmapDirectory::open(&folder).map_err(TantivyError::from);
        Self::over(directory.and_then(|directory| Index::open_or_create(directory, schema())), folder)
    }

    pub fn open(knowledge: &Path) -> Result<Self> {
        let folder = knowledge.join("index");
        Self::over(Index::open_in_dir(&folder), folder)
    }

    fn over(index: tantivy::Result<Index>, folder: PathBuf) -> Result<Self> {
        let reader = index.and_then(|index| index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into());
        Ok(Self { searcher: reader.map_err(trouble(&folder))?.searcher(), folder })
    }

    pub fn files(&self) -> Result<BTreeMap<PathBuf, FileEntry>> {
        let entries = self.having(Term::from_field_bool(IS_FILE, true))?.into_iter().map(|at| self.entry(at));
        entries.map(|file| file.map(|file: FileEntry| (PathBuf::from(&file.path), file))).collect()
    }

    /// Each passage's key and address, in the order that is quickest to read.
    pub fn keys(&self) -> Result<Vec<(u64, DocAddress)>> {
        let mut keys = Vec::new();
        for (nth, segment) in (0..).zip(self.searcher.segment_readers()) {
            let Some(column) = segment.fast_fields().column_opt::<u64>("key").map_err(trouble(&self.folder))? else {
                continue;
            };
            keys.extend(segment.doc_ids_alive().filter_map(|id| Some((column.first(id)?, DocAddress::new(nth, id)))));
        }
        Ok(keys)
    }

    pub fn with_key(&self, key: u64) -> Result<Vec<DocAddress>> {
        self.having(Term::from_field_u64(KEY, key))
    }

    pub fn passage(&self, at: DocAddress) -> Result<PassageEntry> {
        self.entry(at)
    }

    /// The best passages by BM25. The query is plain words: no character in it has a special meaning.
    pub fn search(&self, query: &str, count: usize) -> Result<Vec<(f32, DocAddress)>> {
        let mut analyzer = self.searcher.index().tokenizer_for_field(WORDS).map_err(trouble(&self.folder))?;
        let (mut terms, mut filler, mut clauses) = (Vec::new(), Vec::new(), Vec::<Box<dyn Query>>::new());
        for word in query.split_whitespace() {
            let mut parts = Vec::new();
            analyzer.token_stream(word).process(&mut |token| {
                let term = Term::from_field_text(WORDS, &token.text);
                let is_filler = words::is_filler(&word[token.offset_from..token.offset_to].to_lowercase());
                if is_filler { &mut filler } else { &mut terms }.push(term.clone());
                parts.push(term);
            });
            // A name such as `max_rounds` counts for more where its parts stand together.
            if parts.len() > 1 {
                clauses.push(Box::new(PhraseQuery::new(parts)));
            }
        }
        let mut seen = HashSet::new();
        for term in if terms.is_empty() { filler } else { terms } {
            if seen.insert(term.clone()) {
                clauses.push(Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs)));
            }
        }
        let best = TopDocs::with_limit(count).order_by_score();
        self.searcher.search(&BooleanQuery::union(clauses), &best).map_err(trouble(&self.folder))
    }

    /// The caller holds the lock.
    pub fn edit(&self) -> Result<Edit> {
        let writer = self.searcher.index().writer_with_num_threads(1, WRITER_MEMORY).map_err(trouble(&self.folder))?;
        Ok(Edit { writer, folder: self.folder.clone() })
    }

    fn having(&self, term: Term) -> Result<Vec<DocAddress>> {
        let found = self.searcher.search(&TermQuery::new(term, IndexRecordOption::Basic), &DocSetCollector);
        let mut found = Vec::from_iter(found.map_err(trouble(&self.folder))?);
        found.sort_unstable();
        Ok(found)
    }

    fn entry<T: serde::de::DeserializeOwned>(&self, at: DocAddress) -> Result<T> {
        let stored: TantivyDocument = self.searcher.doc(at).map_err(trouble(&self.folder))?;
        let json = stored.get_first(ENTRY).and_then(|entry| entry.as_str()).unwrap_or_default();
        serde_json::from_str(json).map_err(trouble(&self.folder))
    }
}

pub struct Edit {
    writer: IndexWriter,
    folder: PathBuf,
}

impl Edit {
    pub fn delete(&self, path: &str) {
        self.writer.delete_term(Term::from_field_text(PATH, path));
    }

    pub fn insert(&self, path: &str, stamp: &str, passages: Vec<Passage>) -> Result<()> {
        let name = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
        let file = FileEntry { path: path.into(), stamp: stamp.into(), passages: passages.len() };
        self.add(doc!(PATH => path, IS_FILE => true), &file)?;
        passages.into_iter().try_for_each(|passage| {
            let text = passage.with_heading();
            let key = key_of(&text);
            let document = doc!(PATH => path, KEY => key, WORDS => &*name, WORDS => text);
            self.add(document, &PassageEntry { path: path.into(), stamp: stamp.into(), passage })
        })
    }

    pub fn commit(&mut self) -> Result<()> {
        self.writer.commit().map(drop).map_err(trouble(&self.folder))
    }

    pub fn finish(mut self) -> Result<()> {
        self.commit()?;
        self.writer.wait_merging_threads().map_err(trouble(&self.folder))
    }

    /// Takes deleted text off the disk: until its segment is rewritten, a deleted entry is only marked.
    pub fn purge(mut self) -> Result<()> {
        let segments = self.writer.index().searchable_segment_metas().map_err(trouble(&self.folder))?;
        let marked: Vec<_> = segments.iter().filter(|part| part.has_deletes()).map(|part| part.id()).collect();
        // A segment's files are kept for as long as its description is.
        drop(segments);
        if !marked.is_empty() {
            self.writer.merge(&marked).wait().map_err(trouble(&self.folder))?;
        }
        self.writer.garbage_collect_files().wait().map_err(trouble(&self.folder))?;
        self.writer.wait_merging_threads().map_err(trouble(&self.folder))
    }

    fn add(&self, mut document: TantivyDocument, entry: &impl Serialize) -> Result<()> {
        document.add_text(ENTRY, serde_json::to_string(entry).map_err(trouble(&self.folder))?);
        self.writer.add_document(document).map(drop).map_err(trouble(&self.folder))
    }
}

fn trouble<E: Display>(folder: &Path) -> impl Fn(E) -> Error {
    move |cause| {
        Error::new(format!("cannot use the index in {}: {cause}", folder.display()))
            .hint("if the disk has room, delete that folder and run \"ods knowledge add\" to build it again")
    }
}
