//! A web page as Markdown. Deep nesting can exhaust the parser's stack or time, so it runs in a worker with limits.

use std::io::{Read, Write};

use dom_smoothie::{Config, Readability, TextMode};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::contract::{Context, Error, Result};
use crate::host::worker::{self, Worker};

const NOT_CONTENT: [&str; 7] = ["head", "script", "style", "template", "svg", "nav", "img"];

#[derive(Serialize, Deserialize)]
struct Request {
    html: String,
    url: Option<String>,
    main_content: bool,
}

/// The page's main content. Links are made absolute when its `url` is given. This blocks.
pub fn html_to_markdown(html: &str, url: Option<&Url>) -> Result<String> {
    ask(&Request { html: html.into(), url: url.map(Url::to_string), main_content: true })
}

/// Every word that a search might be for, and no addresses.
pub fn all_text(html: &str) -> Result<String> {
    ask(&Request { html: html.into(), url: None, main_content: false })
}

fn ask(request: &Request) -> Result<String> {
    let mut worker = Worker::start(&["html"], &[])?;
    worker.send(&serde_json::to_vec(request).map_err(Error::new)?);
    worker.end_input();
    worker.receive().context("cannot read the HTML")
}

/// The worker's side.
pub fn serve_html(input: impl Read, mut output: impl Write) -> Result<()> {
    worker::limit_self();
    worker::reply(&mut output, convert(&serde_json::from_reader(input).map_err(Error::new)?))
}

fn convert(request: &Request) -> Result<String> {
    let config = Config { text_mode: TextMode::Markdown, ..Config::default() };
    let mut page = Readability::new(&*request.html, request.url.as_deref(), Some(config)).map_err(Error::new)?;
    let base = request.url.as_deref().and_then(|url| Url::parse(url).ok());
    for link in page.doc.select("a").iter() {
        // HTML never closes XHTML's `<a id="x"/>`, and as a link it would run the blocks after it into one line.
        if !request.main_content || !link.has_attr("href") {
            link.rename("span");
        } else if let Some(target) = base.as_ref().and_then(|base| base.join(&link.attr("href")?).ok()) {
            link.set_attr("href", target.as_str());
        }
    }
    let (title, whole) = (page.get_article_title(), page.doc.md(Some(&NOT_CONTENT)));
    let article = request.main_content.then(|| page.parse().ok()).flatten().map(|article| article.text_content);
    // In a long manual, the search for an article settles on one section.
    let body = article.filter(|article| article.len() >= whole.len() / 4).unwrap_or(whole);
    Ok(if title.trim().is_empty() { body.to_string() } else { format!("# {}\n\n{body}", title.trim()) })
}
