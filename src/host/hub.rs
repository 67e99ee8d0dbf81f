//! Downloads files from Hugging Face, or from the mirror that `HF_ENDPOINT` names.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use futures_util::StreamExt;
use reqwest::header::RANGE;
use reqwest::{Method, StatusCode};
use url::Url;

use super::machine;
use super::net::{self, Purpose, Request};
use crate::contract::{Context, Error, Event, Frontend, Result};

const RESUME: &str = "run the same command again to resume";

pub fn address() -> Result<Url> {
    let mirror = std::env::var("HF_ENDPOINT").ok().filter(|mirror| !mirror.is_empty());
    Url::parse(mirror.as_deref().unwrap_or("https://huggingface.co")).context("HF_ENDPOINT is not an address")
}

pub struct Remote<'a> {
    pub repository: &'a str,
    pub commit: &'a str,
    pub file: &'a str,
}

impl Remote<'_> {
    /// Adds to `path` what it lacks of the file, which is damaged if it has over `most` bytes.
    pub async fn download(&self, path: &Path, most: u64, silence: Duration, frontend: &dyn Frontend) -> Result<()> {
        let file = self.file;
        let unwritable = format!("cannot write {}", path.display());
        let mut output = OpenOptions::new().create(true).append(true).open(path).context(&unwritable)?;
        let mut done = output.metadata()?.len();
        let url = self.url()?;
        let mut request = Request::new(Method::GET, url.clone(), Purpose::Weights);
        if done > 0 {
            request = request.header(RANGE, format!("bytes={done}-").parse().context("cannot ask for a range")?);
        }
        frontend.show(Event::waiting(format!("fetching {file}")))?;
        let response = request.send(silence).await.map_err(|failure| {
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
            .hint(format!("free some space for {}", path.display())));
        }
        let (total, mut chunks) = (done + missing, response.bytes());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| error.hint(RESUME))?;
            done += chunk.len() as u64;
            if done > most {
                return Err(discard(file, path));
            }
            output.write_all(&chunk).context(&unwritable)?;
            frontend.show(Event::Progress { label: file.into(), done, total: total.max(done) })?;
        }
        Ok(())
    }

    fn url(&self) -> Result<Url> {
        let Self { repository, commit, file } = self;
        Url::parse(&format!("{}/{repository}/resolve/{commit}/{file}", address()?.as_str().trim_end_matches('/')))
            .context("HF_ENDPOINT is not an address")
    }
}

/// Deletes a damaged download, and says so.
pub fn discard(file: &str, path: &Path) -> Error {
    let fate = fs::remove_file(path)
        .map_or_else(|error| format!("remove {}: {error}", path.display()), |()| "it was deleted".into());
    Error::new(format!("the download of {file} is damaged; {fate}")).hint("run the same command again")
}
