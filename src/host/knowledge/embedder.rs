//! Turns text into vectors with fastembed, in a worker: fastembed is told where its files are only through the
//! environment, and the model's memory goes back to the system when the work is done.

use std::io::{BufRead, Write};
use std::num::NonZero;
use std::thread;

use candle_core::{DType, Device};
use fastembed::BertTextEmbedding;

use super::model::{Model, REPOSITORY};
use crate::contract::{Error, Result};
use crate::host::worker::{self, Worker};

/// What the model was trained to read.
const MOST_TOKENS: usize = 256;
/// A thread is given about this many bytes at once: fewer waste the matrix products, more overflow the cache.
const SHARE: usize = 1200;

pub struct Embedder {
    worker: Worker,
    model: Model,
}

impl Embedder {
    /// Returns at once, while the model loads.
    pub fn start(model: &Model) -> Result<Self> {
        let environment = [
            ("HF_HOME", model.folder.as_os_str()),
            // No address, so that fastembed cannot fetch a missing file behind the back of `host::net`.
            ("HF_ENDPOINT", "".as_ref()),
            // Much of a layer runs on one thread, so each thread takes texts of its own.
            ("RAYON_NUM_THREADS", "1".as_ref()),
            ("TOKENIZERS_PARALLELISM", "false".as_ref()),
        ];
        Ok(Self { worker: Worker::start(&["embed"], &environment)?, model: model.clone() })
    }

    /// How many texts of this length to embed in one call.
    pub fn batch(bytes: usize) -> usize {
        threads() * (SHARE / (bytes + 10)).max(1)
    }

    pub fn embed(&mut self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.worker.send(format!("{}\n", serde_json::Value::from(texts)).as_bytes());
        self.worker.receive().map_err(|cause| {
            Error::new(format!("the embedding model failed: {cause}"))
                .hint(format!("delete {} and run \"ods knowledge add\"", self.model.folder.display()))
        })
    }
}

fn threads() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// The worker's side: answers each line, a list of texts, with their vectors.
pub fn serve_embeddings(input: impl BufRead, mut output: impl Write) -> Result<()> {
    let model = BertTextEmbedding::from_hf(REPOSITORY, &Device::Cpu, DType::F32, MOST_TOKENS);
    let model = model.map(|model| model.with_batch_size(SHARE)).map_err(Error::new);
    for line in input.lines() {
        let texts: Vec<String> = serde_json::from_str(&line?).map_err(Error::new)?;
        worker::reply(&mut output, model.as_ref().map_err(Error::clone).and_then(|model| embed(model, &texts)))?;
    }
    Ok(())
}

fn embed(model: &BertTextEmbedding, texts: &[String]) -> Result<Vec<Vec<f32>>> {
    thread::scope(|scope| {
        let shares = texts.chunks(texts.len().div_ceil(threads()).max(1));
        let running: Vec<_> = shares.map(|share| scope.spawn(|| model.embed(share))).collect();
        let mut vectors = Vec::new();
        for share in running {
            vectors.extend(share.join().map_err(|_| Error::new("a thread panicked"))?.map_err(Error::new)?);
        }
        Ok(vectors)
    })
}
