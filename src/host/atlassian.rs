//! Reads Jira and Confluence, Server and Cloud. It sends only GET requests.

use std::fmt::Write;
use std::time::Duration;

use base64::Engine;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderValue};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::Url;

use super::net::{self, Purpose, Request};
use super::{blocking, documents};
use crate::contract::{Context, Error, Result};

const PAGE: usize = 10;

#[derive(Clone)]
pub struct Site {
    /// `JIRA` or `CONFLUENCE`.
    product: &'static str,
    pub base: Url,
    authorization: Option<HeaderValue>,
    is_cloud: bool,
}

fn variable(product: &str, endings: &[&str]) -> Option<String> {
    endings
        .iter()
        .find_map(|ending| std::env::var(format!("{product}_{ending}")).ok().filter(|value| !value.is_empty()))
}

fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn list<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// JQL or CQL as it is, and plain words as a search for them.
fn as_query(query: &str) -> String {
    let is_query = query.contains(['=', '~'])
        || [" in (", " is empty", "order by "].iter().any(|words| query.to_lowercase().contains(words));
    // Within the quotes, punctuation would be the search engine's own syntax.
    let words = query.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).filter(|word| !word.is_empty());
    if is_query { query.into() } else { format!("text ~ \"{}\"", words.collect::<Vec<_>>().join(" ")) }
}

fn listing(lines: impl Iterator<Item = String>, page: usize, has_more: bool) -> String {
    let lines: Vec<_> = lines.chain(has_more.then(|| format!("[more on page {}]", page + 1))).collect();
    if lines.is_empty() { "[no results]".into() } else { lines.join("\n") }
}

impl Site {
    pub fn is_set(product: &str) -> bool {
        variable(product, &["URL", "BASE_URL"]).is_some()
    }

    pub fn from_variables(product: &'static str) -> Result<Self> {
        let address = variable(product, &["URL", "BASE_URL"]).unwrap_or_default();
        let address = if address.contains("://") { address } else { format!("https://{address}") };
        let mut base: Url = format!("{}/", address.trim_end_matches('/'))
            .parse()
            .context(format_args!("{product}_URL is not an address"))?;
        let is_cloud = base.domain().is_some_and(|host| host.ends_with(".atlassian.net"));
        if is_cloud {
            base.set_path(if product == "JIRA" { "/" } else { "/wiki/" });
        }
        let token = variable(product, &["TOKEN", "API_TOKEN", "API_KEY", "PERSONAL_TOKEN", "PAT"]);
        let value = match (variable(product, &["EMAIL", "USER_EMAIL", "USERNAME", "USER"]), token) {
            (Some(user), Some(token)) => {
                Some(format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{user}:{token}"))))
            }
            (None, Some(_)) if is_cloud => {
                return Err(Error::new("Atlassian Cloud takes a token only with its owner's address")
                    .hint(format!("set {product}_EMAIL")));
            }
            (_, token) => token.map(|token| format!("Bearer {}", token.trim())),
        };
        let authorization =
            value.map(HeaderValue::try_from).transpose().context(format_args!("{product}_TOKEN cannot be sent"))?;
        Ok(Self { product, base, authorization, is_cloud })
    }

    async fn try_get(&self, path: &str, query: &[(&str, &str)]) -> Result<Result<Value, (StatusCode, Error)>> {
        let mut url: Url = format!("{}{}", self.base, path.trim_start_matches('/')).parse().context(path)?;
        url.query_pairs_mut().extend_pairs(query);
        let request = Request::new(Method::GET, url, Purpose::Tool(self.product.to_lowercase()))
            .header(ACCEPT, HeaderValue::from_static("application/json"));
        let request =
            self.authorization.iter().fold(request, |request, value| request.header(AUTHORIZATION, value.clone()));
        let response = request.send(Duration::from_secs(30)).await?;
        let status = response.status();
        if status.is_success() {
            return response.json().await.map(Ok).map_err(|error| error.hint(format!("check {}_URL", self.product)));
        }
        let body: Value = response.json().await.unwrap_or_default();
        let error = Error::new(
            format!(
                "{} answered {status} {}{}",
                net::origin(&self.base),
                text(&body, "/errorMessages/0"),
                text(&body, "/message")
            )
            .trim_end(),
        );
        Ok(Err((
            status,
            if [401, 403].contains(&status.as_u16()) {
                error.hint(format!("check {0}_TOKEN, and {0}_EMAIL for Cloud", self.product))
            } else {
                error
            },
        )))
    }

    async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value> {
        self.try_get(path, query).await?.map_err(|(_, error)| error)
    }

    pub async fn search_issues(&self, query: &str, page: usize) -> Result<String> {
        let (jql, size, start) = (as_query(query), PAGE.to_string(), (page - 1) * PAGE);
        let asked = [("jql", jql.as_str()), ("maxResults", &size), ("fields", "summary,status,assignee")];
        let line = |issue: &Value| {
            format!(
                "{} [{}] {} {}",
                text(issue, "/key"),
                text(issue, "/fields/status/name"),
                text(issue, "/fields/summary"),
                text(issue, "/fields/assignee/displayName")
            )
            .trim_end()
            .to_owned()
        };
        if !self.is_cloud {
            match self.try_get("rest/api/2/search", &[&asked[..], &[("startAt", &start.to_string())]].concat()).await? {
                Ok(found) => {
                    return Ok(listing(
                        list(&found, "/issues").iter().map(line),
                        page,
                        found["total"].as_u64() > Some((start + PAGE) as u64),
                    ));
                }
                // Cloud, under a name of its owner's, has retired this route.
                Err((StatusCode::GONE, _)) => {}
                Err((_, error)) => return Err(error),
            }
        }
        // Each of Cloud's pages gives the token of the next.
        let mut found = self.get("rest/api/2/search/jql", &asked).await?;
        for _ in 1..page {
            found = match text(&found, "/nextPageToken") {
                "" => Value::Null,
                token => self.get("rest/api/2/search/jql", &[&asked[..], &[("nextPageToken", token)]].concat()).await?,
            };
        }
        Ok(listing(list(&found, "/issues").iter().map(line), page, found["nextPageToken"].is_string()))
    }

    pub async fn issue(&self, key: &str) -> Result<String> {
        let fields = [("fields", "summary,status,assignee,priority,updated,description,comment")];
        let issue = self.get(&format!("rest/api/2/issue/{}", identifier(key)?.to_uppercase()), &fields).await?;
        let mut shown = format!("{} {}\n", text(&issue, "/key"), text(&issue, "/fields/summary"));
        for field in ["status/name", "assignee/displayName", "priority/name", "updated", "description"] {
            let value = text(&issue["fields"], &format!("/{field}"));
            shown.extend(
                (!value.is_empty()).then(|| format!("{}: {value}\n", field.split('/').next().unwrap_or(field))),
            );
        }
        for comment in list(&issue, "/fields/comment/comments") {
            let _ = writeln!(shown, "\n{}: {}", text(comment, "/author/displayName"), text(comment, "/body"));
        }
        Ok(shown)
    }

    pub async fn search_pages(&self, query: &str, page: usize) -> Result<String> {
        let asked = [("cql", as_query(query)), ("limit", PAGE.to_string()), ("expand", "space".into())];
        let mut found =
            self.get("rest/api/content/search", &asked.each_ref().map(|(name, value)| (*name, value.as_str()))).await?;
        for _ in 1..page {
            found = match text(&found, "/_links/next").split_once("/rest/") {
                Some((_, next)) => self.get(&format!("rest/{next}"), &[]).await?,
                None => Value::Null,
            };
        }
        let line = |one: &Value| format!("{} [{}] {}", text(one, "/id"), text(one, "/space/key"), text(one, "/title"));
        Ok(listing(list(&found, "/results").iter().map(line), page, found["_links"]["next"].is_string()))
    }

    pub async fn page(&self, id: &str) -> Result<String> {
        let page = self.get(&format!("rest/api/content/{}", identifier(id)?), &[("expand", "body.view")]).await?;
        let html = text(&page, "/body/view/value").to_owned();
        Ok(format!("# {}\n\n{}", text(&page, "/title"), blocking(move || documents::all_text(&html)).await?))
    }
}

/// It becomes part of a path, and must not lead elsewhere.
fn identifier(text: &str) -> Result<&str> {
    let is_plain =
        |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    Some(text.trim())
        .filter(is_plain)
        .ok_or_else(|| Error::usage(format!("{text:?} is not a key or an id")).hint("use one that a search gave"))
}
