//! Fetches a page one redirect at a time, and makes text of it.

use std::net::SocketAddr;

use encoding_rs::{Encoding, UTF_8};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue, LOCATION};
use url::Url;

use super::address::{is_private, is_private_by_name};
use super::{LONGEST, body, in_time};
use crate::contract::{Context, Error, Result};
use crate::host::net::{self, Purpose, Request};
use crate::host::{blocking, documents};

pub enum Hop {
    Page(String),
    Redirect(Url),
    /// Nothing was sent, because the address is on this machine or a local network.
    Private,
}

pub async fn hop(url: &Url, may_be_private: bool) -> Result<Hop> {
    in_time(url, async {
        // The request goes to the very addresses that were checked. A name that only a proxy knows has none.
        let name = url.domain().map(|name| (name.to_owned(), url.port_or_known_default().unwrap_or(80)));
        let addresses: Vec<SocketAddr> = match name.filter(|_| !may_be_private && !is_private_by_name(url)) {
            Some(name) => tokio::net::lookup_host(name).await.into_iter().flatten().collect(),
            None => Vec::new(),
        };
        if !may_be_private && (is_private_by_name(url) || addresses.iter().any(|address| is_private(address.ip()))) {
            return Ok(Hop::Private);
        }
        let request = Request::new(Method::GET, url.clone(), Purpose::Tool("fetch_url".into()));
        let request =
            request.header(ACCEPT, HeaderValue::from_static("text/markdown, text/html, application/pdf, */*;q=0.5"));
        let response =
            request.single_hop(url.domain().filter(|_| !may_be_private).map(|_| addresses)).send(LONGEST).await?;
        let status = response.status();
        if let Some(target) = response.header(LOCATION).filter(|_| status.is_redirection()) {
            return url.join(&target).map(Hop::Redirect).context("the page redirects to a bad address");
        }
        if !status.is_success() {
            return Err(Error::new(format!("{} answered {status}", net::origin(url))));
        }
        let (kind, url) = (response.header(CONTENT_TYPE).unwrap_or_default().to_lowercase(), url.clone());
        let bytes = body(response).await?;
        blocking(move || text(&bytes, &kind, &url)).await.map(Hop::Page)
    })
    .await
}

fn text(bytes: &[u8], kind: &str, url: &Url) -> Result<String> {
    if bytes.starts_with(b"%PDF-") {
        let pages = documents::pdf_pages(bytes)?.into_iter().zip(1..);
        return Ok(pages
            .map(|(text, number)| {
                format!("[PDF page {number}]\n{}\n\n", text.as_deref().unwrap_or("[unreadable]").trim())
            })
            .collect());
    }
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    let is_html = kind.contains("html") || kind.is_empty() && start.contains("<html");
    // A page declares its encoding in its header, or near its start.
    let declared = |text: &str| {
        Encoding::for_label(
            text.split_once("charset=")?
                .1
                .trim_start_matches(['"', '\''])
                .split(['"', '\'', ';', ' ', '>'])
                .next()?
                .as_bytes(),
        )
    };
    let text = declared(kind).or_else(|| declared(&start).filter(|_| is_html)).unwrap_or(UTF_8).decode(bytes).0;
    match is_html {
        _ if text.contains('\0') => {
            Err(Error::new(format!("the page is not text but {kind}")).hint("download it with a shell command"))
        }
        true => documents::html_to_markdown(&text, Some(url)),
        false => Ok(text.into_owned()),
    }
}
