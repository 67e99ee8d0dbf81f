//! The paragraphs and headings of a Word file, as Markdown.

use std::fs::File;
use std::io::Read;

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::contract::{Context, Error, Result};

const LARGEST_XML: u64 = 100_000_000;
const DAMAGED: &str = "cannot read it as a Word file";

pub fn to_markdown(file: File) -> Result<String> {
    let mut archive = zip::ZipArchive::new(file).context(DAMAGED)?;
    let mut body = archive.by_name("word/document.xml").context(DAMAGED)?.take(LARGEST_XML);
    let mut xml = String::new();
    body.read_to_string(&mut xml).context(DAMAGED)?;
    if body.limit() == 0 {
        return Err(Error::new(format!("it unpacks to over {} MB", LARGEST_XML / 1_000_000)));
    }
    paragraphs(&xml).context(DAMAGED)
}

fn paragraphs(xml: &str) -> quick_xml::Result<String> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut text, mut in_text) = (String::new(), false);
    loop {
        match reader.read_event()? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => in_text = true,
                "tab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "noBreakHyphen" => text.push('-'),
                "pStyle" => {
                    let style = tag.try_get_attribute("w:val")?;
                    if style.is_some_and(|style| style.value.starts_with("Heading") || style.value == "Title") {
                        text.push_str("# ");
                    }
                }
                // Tab stops, a second copy of a text box, and what tracked changes have replaced.
                "tabs" | "Fallback" | "moveFrom" | "pPrChange" => _ = reader.read_to_end(tag.name())?,
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => in_text = false,
                "p" => text.push_str("\n\n"),
                _ => {}
            },
            Event::Text(run) if in_text => text.push_str(&run),
            Event::GeneralRef(name) if in_text => {
                text.push_str(&quick_xml::escape::unescape(&format!("&{};", &*name))?)
            }
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}
