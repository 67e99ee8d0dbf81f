//! The search engines. Whatever is not plainly a list of results, or plainly none, is an error.

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::{LONGEST, body, in_time};
use crate::contract::{Context, Error, Result};
use crate::host::net::{self, Purpose, Request};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    #[default]
    DuckDuckGo,
    Searxng,
    Brave,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchOptions {
    pub engine: Engine,
    /// In place of the engine's own address. SearXNG has none.
    pub url: Option<String>,
}

pub struct Found {
    pub title: String,
    pub url: Url,
    pub snippet: String,
}

impl SearchOptions {
    pub fn endpoint(&self) -> Result<Url> {
        let address = match (self.url.as_deref(), self.engine) {
            (Some(url), Engine::Searxng) if !url.ends_with("/search") => {
                &format!("{}/search", url.trim_end_matches('/'))
            }
            (Some(url), _) => url,
            (None, Engine::DuckDuckGo) => "https://html.duckduckgo.com/html/",
            (None, Engine::Brave) => "https://api.search.brave.com/res/v1/web/search",
            (None, Engine::Searxng) => {
                return Err(Error::new("SearXNG needs an address").hint("run \"ods config set search.url URL\""));
            }
        };
        Url::parse(address)
            .context("search.url is not an address")
            .map_err(|error| error.hint("start it with http:// or https://"))
    }
}

pub async fn search(options: &SearchOptions, query: &str) -> Result<Vec<Found>> {
    let (mut url, purpose) = (options.endpoint()?, Purpose::Tool("web_search".into()));
    let request = match options.engine {
        Engine::DuckDuckGo => {
            let form = url::form_urlencoded::Serializer::new(String::new()).append_pair("q", query).finish();
            let (kind, bytes) = (HeaderValue::from_static("application/x-www-form-urlencoded"), form.len() as u64);
            Request::new(Method::POST, url.clone(), purpose).header(CONTENT_TYPE, kind).body(form, bytes)
        }
        Engine::Searxng => {
            url.query_pairs_mut().append_pair("q", query).append_pair("format", "json");
            Request::new(Method::GET, url.clone(), purpose)
        }
        Engine::Brave => {
            let key = std::env::var("BRAVE_API_KEY").ok().and_then(|key| HeaderValue::from_str(key.trim()).ok());
            let key = key.ok_or_else(|| Error::new("Brave Search needs a key").hint("set BRAVE_API_KEY"))?;
            url.query_pairs_mut().append_pair("q", query).append_pair("text_decorations", "false");
            let request = Request::new(Method::GET, url.clone(), purpose)
                .header(ACCEPT, HeaderValue::from_static("application/json"));
            request.header(HeaderName::from_static("x-subscription-token"), key)
        }
    };
    let failed = |why: &str| {
        let hint = match options.engine {
            Engine::DuckDuckGo => "try again later, or set search.engine to searxng or brave",
            Engine::Searxng => {
                "check that the instance has json among its search formats, and that its limiter lets you in"
            }
            Engine::Brave => "check BRAVE_API_KEY and its quota",
        };
        Error::new(format!("the search failed: {} {why}", net::origin(&url))).hint(hint)
    };
    let page = in_time(&url, async {
        let response = request.single_hop(None).send(LONGEST).await?;
        match response.status() {
            StatusCode::OK => body(response).await,
            // DuckDuckGo's way of saying so is 202.
            StatusCode::ACCEPTED | StatusCode::TOO_MANY_REQUESTS => Err(failed("is limiting the rate of searches")),
            status => Err(failed(&format!("answered {status}"))),
        }
    });
    let page = String::from_utf8_lossy(&page.await?).into_owned();
    let found =
        if options.engine == Engine::DuckDuckGo { from_html(&page, &url) } else { from_json(&page, options.engine) };
    found.ok_or_else(|| failed("blocked it, or sent something other than results"))
}

fn from_html(page: &str, base: &Url) -> Option<Vec<Found>> {
    let page = dom_query::Document::from(page);
    let read = |result: dom_query::Selection| {
        let link = result.select("a.result__a");
        let url = base.join(&link.attr("href")?).ok()?;
        // Some links pass through DuckDuckGo, with the real address as a parameter.
        let target = url.query_pairs().find(|(name, _)| name == "uddg").and_then(|(_, target)| target.parse().ok());
        Some(Found {
            title: link.text().into(),
            url: target.unwrap_or(url),
            snippet: result.select(".result__snippet").text().into(),
        })
    };
    let found: Vec<_> = page.select(".result:not(.result--ad)").iter().filter_map(read).collect();
    (!found.is_empty() || page.select(".no-results, .result--no-result").exists()).then_some(found)
}

fn from_json(page: &str, engine: Engine) -> Option<Vec<Found>> {
    let page: Value = serde_json::from_str(page).ok()?;
    let (results, snippet) = match engine {
        // With no results, Brave leaves `web` out.
        Engine::Brave if page["web"].is_null() => return (page["type"] == "search").then(Vec::new),
        Engine::Brave => (page["web"]["results"].as_array()?, "description"),
        _ => (page["results"].as_array()?, "content"),
    };
    let text = |result: &Value, key| result[key].as_str().unwrap_or_default().to_owned();
    let read = |result| {
        Some(Found {
            title: text(result, "title"),
            url: text(result, "url").parse().ok()?,
            snippet: text(result, snippet),
        })
    };
    let found: Vec<_> = results.iter().filter_map(read).collect();
    // SearXNG answers with an empty list when the engines behind it have blocked it.
    (!found.is_empty() || page["unresponsive_engines"].as_array().is_none_or(Vec::is_empty)).then_some(found)
}
