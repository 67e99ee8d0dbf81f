//! The text of a file, whatever its format.

mod docx;
mod html;
mod pdf;

use std::io::Read;
use std::path::Path;

pub use html::{all_text, html_to_markdown, serve_html};
pub use pdf::{pdf_pages, serve_pdf};

use super::files::{self, TextFile};
use crate::contract::{Error, Result};

const LARGEST_TEXT: u64 = 16_000_000;
/// PDF and Word files are mostly pictures when they are large.
const LARGEST_PACKED: u64 = 200_000_000;

pub enum Document {
    /// Text or code, line for line as in the file.
    Plain(String),
    Markdown(String),
    /// Markdown made from another format, so its line numbers mean nothing to the user.
    Converted(String),
    /// `None` stands for a page that could not be read.
    Pages(Vec<Option<String>>),
    Binary,
}

pub fn read(path: &Path) -> Result<Document> {
    let mut file = files::open(path)?;
    let size = file.metadata()?.len();
    let within = |limit: u64| match size > limit {
        true => Err(Error::new(format!("it is over {} MB", limit / 1_000_000))),
        false => Ok(()),
    };
    let format = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut bytes = Vec::new();
    if format == "docx" {
        within(LARGEST_PACKED)?;
        return docx::to_markdown(file).map(Document::Converted);
    }
    if format == "pdf" {
        within(LARGEST_PACKED)?;
        file.read_to_end(&mut bytes)?;
        return pdf_pages(&bytes).map(Document::Pages);
    }
    file.take(8192).read_to_end(&mut bytes)?;
    if files::is_binary(&bytes) {
        return Ok(Document::Binary);
    }
    within(LARGEST_TEXT)?;
    let text = TextFile::read(path)?.text;
    Ok(match format.as_str() {
        "html" | "htm" | "xhtml" => Document::Converted(html::all_text(&text)?),
        "md" | "markdown" | "mdx" => Document::Markdown(text),
        _ => Document::Plain(text),
    })
}
