//! Vectors on disk: a file of fixed records that grows at its end, and is searched from end to end.

use std::collections::HashSet;
use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use crate::contract::{Context, Result};

pub const DIMENSIONS: usize = 384;
/// A key, a scale, and a signed byte for each dimension.
const RECORD: usize = 8 + 4 + DIMENSIONS;

/// Names a text's vector. Equal texts share one.
pub fn key_of(text: &str) -> u64 {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    u64::from_le_bytes(*digest.as_ref().first_chunk().expect("a digest has 32 bytes"))
}

struct Record([u8; RECORD]);

impl Record {
    fn new(key: u64, vector: &[f32]) -> Self {
        let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
        let mut bytes = [0; RECORD];
        bytes[..8].copy_from_slice(&key.to_le_bytes());
        bytes[8..12].copy_from_slice(&scale.to_le_bytes());
        bytes[12..].iter_mut().zip(vector).for_each(|(byte, value)| *byte = (value / scale).round() as i8 as u8);
        Self(bytes)
    }

    fn key(&self) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|nth| self.0[nth]))
    }

    fn scale(&self) -> f32 {
        f32::from_le_bytes(std::array::from_fn(|nth| self.0[8 + nth]))
    }

    /// The model's vectors have length 1, so their product is the cosine.
    fn cosine(&self, other: &Self) -> f32 {
        let products = self.0[12..].iter().zip(&other.0[12..]).map(|(a, b)| i32::from(*a as i8) * i32::from(*b as i8));
        products.sum::<i32>() as f32 * self.scale() * other.scale()
    }
}

#[derive(Clone)]
pub struct Vectors {
    path: PathBuf,
}

impl Vectors {
    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn exist(&self) -> bool {
        self.path.metadata().is_ok_and(|file| file.len() >= RECORD as u64)
    }

    pub fn keys(&self) -> Result<HashSet<u64>> {
        let mut keys = HashSet::new();
        self.each(|record| {
            keys.insert(record.key());
            Ok(())
        })?;
        Ok(keys)
    }

    /// The cosine and key of each vector that is at least `least` alike, best first.
    pub fn near(&self, query: &[f32], least: f32) -> Result<Vec<(f32, u64)>> {
        let (query, mut near) = (Record::new(0, query), Vec::new());
        self.each(|record| {
            near.extend(Some((record.cosine(&query), record.key())).filter(|(cosine, _)| *cosine >= least));
            Ok(())
        })?;
        near.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        Ok(near)
    }

    /// The caller holds the lock.
    pub fn append(&self, vectors: impl Iterator<Item = (u64, Vec<f32>)>) -> Result<()> {
        let bytes: Vec<u8> = vectors.flat_map(|(key, vector)| Record::new(key, &vector).0).collect();
        let write = || {
            let mut file = OpenOptions::new().create(true).append(true).open(&self.path)?;
            // A process that was killed may have left part of a record.
            file.set_len(file.metadata()?.len() / RECORD as u64 * RECORD as u64)?;
            file.write_all(&bytes)
        };
        write().context(format_args!("cannot write {}", self.path.display()))
    }

    /// Drops the vectors that are not `wanted`, and gives the keys of the rest. The caller holds the lock.
    pub fn keep(&self, wanted: &HashSet<u64>) -> Result<HashSet<u64>> {
        let held = self.keys()?;
        if !held.is_subset(wanted) {
            let attempt = format!("cannot write {}", self.path.display());
            let draft = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")));
            let mut draft = BufWriter::new(draft.context(&attempt)?);
            self.each(|record| if wanted.contains(&record.key()) { draft.write_all(&record.0) } else { Ok(()) })?;
            draft.into_inner().context(&attempt)?.persist(&self.path).context(&attempt)?;
        }
        Ok(&held & wanted)
    }

    fn each(&self, mut visit: impl FnMut(&Record) -> io::Result<()>) -> Result<()> {
        let mut read = || -> io::Result<()> {
            let (mut file, mut record) =
                (BufReader::with_capacity(1 << 18, File::open(&self.path)?), Record([0; RECORD]));
            loop {
                file.read_exact(&mut record.0)?;
                visit(&record)?;
            }
        };
        match read() {
            Err(end) if matches!(end.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => Ok(()),
            failure => failure.context(format_args!("cannot use {}", self.path.display())),
        }
    }
}
