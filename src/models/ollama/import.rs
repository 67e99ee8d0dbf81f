//! Builds an Ollama model from files on Hugging Face, over HTTP alone, so that the server may be anywhere.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use bytesize::ByteSize;
use ollama_rs::models::ModelOptions;
use ollama_rs::models::create::CreateModelRequest;
use reqwest::{Body, Method};
use serde_json::json;

use super::Ollama;
use super::catalog::Import;
use crate::contract::{Error, Event, Frontend, Result};
use crate::host::net::Purpose;
use crate::host::{hub, private};

/// Unlike the template that Ollama detects, this one lets the model continue an answer that was begun for it.
const TEMPLATE: &str = include_str!("chatml.tmpl");

/// Ollama knows a tokenizer's way of splitting text only by its pattern. SmolLM2's has none, and the fallback parts
/// each `-` and `(` from the space before it, which the model never saw in training. This pattern, Qwen's, is the
/// nearest that Ollama knows.
const SPLIT: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// Replaces the downloaded tokenizer with one that names `SPLIT`.
fn adapt_tokenizer(path: &Path) -> Result<PathBuf> {
    const LIST: &str = "\"pretokenizers\": [";
    let split = json!({"type": "Split", "pattern": {"Regex": SPLIT}});
    let adapted = path.with_extension("adapted");
    private::replace(&adapted, &fs::read(path)?.replacen(LIST, format!("{LIST}{split},"), 1))?;
    Ok(fs::remove_file(path).map(|()| adapted)?)
}

impl Ollama<'_> {
    pub(super) async fn import(&self, import: &Import, frontend: &dyn Frontend) -> Result<()> {
        let (name, size) = (import.name, ByteSize(import.weights_bytes).display().si());
        frontend.show(Event::notice(format!("importing {name} from Hugging Face ({}, {size})", import.repository)))?;
        let folder = self.options.cache.join("downloads");
        private::create_folder(&folder)?;
        let lock = File::open(&folder)?;
        lock.try_lock()
            .map_err(|_| Error::new("another ods is importing a model").hint("try again when it is done"))?;

        for (file, sha256) in import.files() {
            let blob = format!("api/blobs/sha256:{sha256}");
            let present = self.server.request(Method::HEAD, &blob, Purpose::Weights).send(self.server.silence).await?;
            if !present.status().is_success() {
                let path = folder.join(sha256);
                let remote = hub::Remote { repository: import.repository, commit: import.commit, file };
                remote.download(&path, import.weights_bytes, self.server.silence, frontend).await?;
                let path = if file == "tokenizer.json" { adapt_tokenizer(&path)? } else { path };
                frontend.show(Event::waiting(format!("handing {file} to Ollama")))?;
                self.upload(file, &path, &blob).await?;
            }
        }
        self.create(import, frontend).await?;
        frontend.show(Event::notice(format!(
            "Ollama keeps the source files ({size}) until it restarts, an hour or more from now"
        )))
    }

    /// Ollama checks what it receives against the pinned digest in the blob's route.
    async fn upload(&self, file: &str, path: &Path, blob: &str) -> Result<()> {
        const BLOCK: u64 = 1 << 20;
        let input = File::open(path)?;
        let bytes = input.metadata()?.len();
        let blocks = std::iter::from_fn(move || {
            let mut block = Vec::new();
            (&input).take(BLOCK).read_to_end(&mut block).map(|read| (read > 0).then_some(block)).transpose()
        });
        let body = Body::wrap_stream(futures_util::stream::iter(blocks));
        // The server has nothing to say until the last block, so a slow link gets a second for each.
        let patience = self.server.silence + Duration::from_secs(bytes / BLOCK);
        let response =
            self.server.request(Method::POST, blob, Purpose::Weights).body(body, bytes).send(patience).await?;
        match self.server.accepted(response).await {
            Ok(_) => Ok(fs::remove_file(path)?),
            Err(error) if error.message.contains("digest mismatch") => Err(hub::discard(file, path)),
            Err(error) => Err(error),
        }
    }

    /// Converts into a draft and quantizes that, since only deleting a model makes Ollama free the unquantized weights.
    async fn create(&self, import: &Import, frontend: &dyn Frontend) -> Result<()> {
        let draft = format!("{}-ods-import", import.name);
        let files = import.files().map(|(file, sha256)| (file.into(), format!("sha256:{sha256}")));
        let convert = CreateModelRequest::new(draft.clone())
            .files(files.into())
            .template(TEMPLATE.into())
            .parameters(ModelOptions::default().stop(vec!["<|im_start|>".into(), "<|im_end|>".into()]));
        self.follow("api/create", &json!(CreateModelRequest { stream: true, ..convert }), import.name, frontend)
            .await?;

        let quantize = json!({ "model": import.name, "from": draft, "quantize": import.quantize });
        let quantized = self.follow("api/create", &quantize, import.name, frontend).await;
        let delete =
            self.server.request(Method::DELETE, "api/delete", Purpose::Models).json(&json!({ "model": draft }));
        let deleted = async { self.server.accepted(delete.send(self.server.silence).await?).await }.await;
        if let Err(error) = deleted {
            frontend.show(Event::notice(format!("a draft is left ({error}); remove it with \"ollama rm {draft}\"")))?;
        }
        quantized
    }
}
