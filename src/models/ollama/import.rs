//! Builds an Ollama model from files on Hugging Face, over HTTP alone, so that the server may be anywhere.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use futures_util::StreamExt;
use ollama_rs::models::ModelOptions;
use ollama_rs::models::create::CreateModelRequest;
use reqwest::header::RANGE;
use reqwest::{Body, Method, StatusCode};
use serde_json::json;
use url::Url;

use super::Ollama;
use super::catalog::Import;
use crate::contract::{Context, Error, Event, Frontend, Result};
use crate::host::net::{self, Purpose, Request};
use crate::host::{machine, private};

/// Unlike the template that Ollama detects, this one lets the model continue an answer that was begun for it.
const TEMPLATE: &str = include_str!("chatml.tmpl");
const RESUME: &str = "run the same command again to resume";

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
                self.download(import, file, &path, frontend).await?;
                frontend.show(Event::waiting(format!("handing {file} to Ollama")))?;
                self.upload(file, &path, &blob).await?;
            }
        }
        self.create(import, frontend).await?;
        frontend.show(Event::notice(format!(
            "Ollama keeps the source files ({size}) until it restarts, an hour or more from now"
        )))
    }

    /// Adds to `path` what it lacks of the file.
    async fn download(&self, import: &Import, file: &str, path: &Path, frontend: &dyn Frontend) -> Result<()> {
        let unwritable = format!("cannot write {}", path.display());
        let mut output = OpenOptions::new().create(true).append(true).open(path).context(&unwritable)?;
        let mut done = output.metadata()?.len();
        let url = hub_url(import, file)?;
        let mut request = Request::new(Method::GET, url.clone(), Purpose::Weights);
        if done > 0 {
            request = request.header(RANGE, format!("bytes={done}-").parse().context("cannot ask for a range")?);
        }
        frontend.show(Event::waiting(format!("fetching {file}")))?;
        let response = request.send(self.server.silence).await.map_err(|failure| {
            Error::from(failure).hint("check the network, or set HF_ENDPOINT to a mirror of Hugging Face")
        })?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(()),
            StatusCode::OK => {
                output.set_len(0)?;
                done = 0;
            }
            status => {
                return Err(Error::new(format!("{} answered {status} for {file}", net::origin(&url)))
                    .hint("try again later, or set HF_ENDPOINT to a mirror of Hugging Face"));
            }
        }
        let missing = response.content_length().unwrap_or(0);
        if missing > machine::free_space(path)? {
            return Err(Error::new(format!(
                "the disk has no room for {} more of {file}",
                ByteSize(missing).display().si()
            ))
            .hint(format!("free some space for {}", self.options.cache.display())));
        }
        let (total, mut chunks) = (done + missing, response.bytes());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| error.hint(RESUME))?;
            done += chunk.len() as u64;
            if done > import.weights_bytes {
                return Err(discard(file, path));
            }
            output.write_all(&chunk).context(&unwritable)?;
            frontend.show(Event::Progress { label: file.into(), done, total: total.max(done) })?;
        }
        Ok(())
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
            Err(error) if error.message.contains("digest mismatch") => Err(discard(file, path)),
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

fn hub_url(import: &Import, file: &str) -> Result<Url> {
    let hub = crate::models::hugging_face()?;
    let address =
        format!("{}/{}/resolve/{}/{file}", hub.as_str().trim_end_matches('/'), import.repository, import.commit);
    Url::parse(&address).context("HF_ENDPOINT is not an address")
}

fn discard(file: &str, path: &Path) -> Error {
    let fate = fs::remove_file(path)
        .map_or_else(|error| format!("remove {}: {error}", path.display()), |()| "it was deleted".into());
    Error::new(format!("the download of {file} is damaged; {fate}")).hint("run the same command again")
}
