//! The text of a PDF. The parser panics, loops or swells on odd files, so it runs in a worker with limits.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use pdf_extract::{Document, PlainTextOutput};

use super::LARGEST_TEXT;
use crate::contract::{Context, Error, Result};
use crate::host::worker::{self, Worker};

/// Each page's text, or `None` where it cannot be read. This blocks.
pub fn pdf_pages(bytes: &[u8]) -> Result<Vec<Option<String>>> {
    let (mut pages, mut held, started) = (Vec::new(), 0, Instant::now());
    loop {
        let mut worker = Worker::start(&["pdf", &(pages.len() + 1).to_string()], &[])?;
        worker.send(bytes);
        worker.end_input();
        let count: usize = worker.receive().context("cannot read the PDF")?;
        while pages.len() < count {
            let page = worker.receive::<String>().ok();
            held += page.as_ref().map_or(0, String::len) as u64;
            if held > LARGEST_TEXT {
                return Err(Error::new(format!("the PDF holds over {} MB of text", LARGEST_TEXT / 1_000_000)));
            }
            pages.push(page);
            // The worker may have crashed, so a new one takes the next page.
            if pages.last() == Some(&None) {
                break;
            }
        }
        if pages.len() >= count || started.elapsed() > Duration::from_secs(worker::SECONDS) {
            pages.resize(count, None);
            return Ok(pages);
        }
    }
}

/// The worker's side: replies with the number of pages, then with each from `first_page` on.
pub fn serve_pdf(first_page: u32, mut input: impl Read, mut output: impl Write) -> Result<()> {
    worker::limit_self();
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes)?;
    let document = match open(&bytes) {
        Ok(document) => document,
        Err(error) => return worker::reply::<()>(&mut output, Err(error)),
    };
    let count = document.get_pages().len() as u32;
    worker::reply(&mut output, Ok(count))?;
    for page in first_page..=count {
        let mut text = String::new();
        let read = pdf_extract::output_doc_page(&document, &mut PlainTextOutput::new(&mut text), page);
        worker::reply(&mut output, read.map(|()| text).map_err(Error::new))?;
    }
    Ok(())
}

fn open(bytes: &[u8]) -> Result<Document> {
    let mut document = Document::load_mem(bytes).map_err(Error::new)?;
    if document.is_encrypted() {
        // A file that only restricts printing or editing has the empty password.
        document.decrypt("").map_err(|_| Error::new("it needs a password"))?;
    }
    Ok(document)
}
