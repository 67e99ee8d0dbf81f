//! One model server's address and key, and its refusals put into words.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::options::{OLLAMA, Options, Provider};
use super::{ollama, reply};
use crate::contract::{Error, Result};
use crate::host::net::{self, Purpose, Request, Response, Unanswered};

#[derive(Clone)]
pub struct Server {
    pub name: String,
    pub provider: Provider,
    /// Ends in a slash, so that routes join onto a path prefix.
    pub base: Url,
    pub silence: Duration,
    key: Option<HeaderValue>,
}

impl Server {
    pub fn new(options: &Options, name: &str) -> Result<Self> {
        let provider = options.providers.get(name).cloned().unwrap_or_default();
        let parsed = if name == OLLAMA { ollama::parse_host(&provider.url) } else { Url::parse(&provider.url).ok() };
        let mut base = parsed.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let variable = if name == OLLAMA { "correct OLLAMA_HOST, or " } else { "" };
            Error::new(format!("{:?} is not an HTTP address for {name}", provider.url))
                .hint(format!("{variable}run \"ods config set providers.{name}.url http://HOST:PORT\""))
        })?;
        let path = match base.path().trim_end_matches('/') {
            "" if name != OLLAMA => "/v1/".into(),
            prefix => format!("{prefix}/"),
        };
        base.set_path(&path);
        let key = provider.api_key_env.as_deref().map(|variable| bearer(name, variable)).transpose()?;
        Ok(Self { name: name.into(), provider, base, silence: options.silence, key })
    }

    pub fn is_local(&self) -> bool {
        net::is_loopback(&self.base)
    }

    pub fn url(&self, route: &str) -> Url {
        self.base.join(route).expect("a relative path joins onto any HTTP address")
    }

    pub fn request(&self, method: Method, route: &str, purpose: Purpose) -> Request {
        let request = Request::new(method, self.url(route), purpose);
        self.key.iter().fold(request, |request, key| request.header(AUTHORIZATION, key.clone()))
    }

    /// Whatever the server says on `route`, which shows that it is up.
    pub async fn probe(&self, route: &str) -> Result<Response, Unanswered> {
        self.request(Method::GET, route, Purpose::Models).send(self.silence).await
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, Unanswered> {
        Ok(self.accepted(self.probe(route).await?).await?.json().await?)
    }

    pub async fn post(&self, route: &str, purpose: Purpose, body: &Value) -> Result<Response> {
        let sent = self.request(Method::POST, route, purpose).json(body).send(self.silence).await;
        let response = sent.map_err(|unanswered| match unanswered {
            Unanswered::Down(error) => error.hint("run \"ods doctor\""),
            Unanswered::Failed(error) => error,
        })?;
        self.accepted(response).await
    }

    /// The response if its status is a success, else the server's own reason as an error.
    pub async fn accepted(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let text = response.text().await.unwrap_or_default();
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        let error = reply::failure(&format!("{} answered {status}", self.name), &body);
        Err(match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => error.hint(format!(
                "export the server's key, and run \"ods config set providers.{}.api_key_env VARIABLE\"",
                self.name
            )),
            _ => error,
        })
    }
}

fn bearer(provider: &str, variable: &str) -> Result<HeaderValue> {
    let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
    let mut header =
        key.and_then(|key| HeaderValue::try_from(format!("Bearer {}", key.trim())).ok()).ok_or_else(|| {
            Error::new(format!("the variable named by providers.{provider}.api_key_env holds no usable key")).hint(
                format!(
                    "export the key in the variable that \"ods config get providers.{provider}.api_key_env\" names"
                ),
            )
        })?;
    header.set_sensitive(true);
    Ok(header)
}
