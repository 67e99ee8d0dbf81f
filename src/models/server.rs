//! One model server's address and key, and its refusals put into words.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::hosted::Service;
use super::key::Key;
use super::options::{OLLAMA, Options, Provider};
use super::{ollama, reply};
use crate::contract::{Error, Result};
use crate::host::net::{self, Purpose, Request, Response, Unanswered};
use crate::host::privacy;

#[derive(Clone)]
pub struct Server {
    pub name: String,
    pub provider: Provider,
    /// Ends in a slash, so that routes join onto a path prefix.
    pub base: Url,
    pub silence: Duration,
    pub key: Option<Key>,
    service: Option<Service>,
    keys_file: PathBuf,
}

impl Server {
    pub async fn new(options: &Options, name: &str) -> Result<Self> {
        let mut server = Self::without_key(options, name)?;
        server.find_key().await?;
        Ok(server)
    }

    /// Reads no file and runs no command.
    pub fn without_key(options: &Options, name: &str) -> Result<Self> {
        let (provider, service) = (options.providers.get(name).cloned().unwrap_or_default(), Service::named(name));
        let url = match service {
            Some(service) if provider.url.is_empty() => service.default_url(name, &provider)?,
            _ => provider.url.clone(),
        };
        let parsed = if name == OLLAMA { ollama::parse_host(&url) } else { Url::parse(&url).ok() };
        let mut base = parsed.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let variable = if name == OLLAMA { "correct OLLAMA_HOST, or " } else { "" };
            Error::new(format!("{url:?} is not an HTTP address for {name}"))
                .hint(format!("{variable}run \"ods config set providers.{name}.url http://HOST:PORT\""))
        })?;
        let path = match base.path().trim_end_matches('/') {
            "" if name != OLLAMA => service.map_or("/v1/", Service::default_path).into(),
            prefix => format!("{prefix}/"),
        };
        base.set_path(&path);
        let (silence, keys_file) = (options.silence, options.keys_file.clone());
        Ok(Self { name: name.into(), provider, base, silence, key: None, service, keys_file })
    }

    pub async fn find_key(&mut self) -> Result<()> {
        if privacy::is_offline() {
            // Refused now, because a key's command may itself go to the network.
            self.admit_gateway(Purpose::Models, 0)?;
            net::admit(&self.base, Purpose::Models, 0)?;
        }
        let (name, usual) = (&self.name, self.service.map_or(&[][..], Service::key_variables));
        let file = (self.service.is_some() || !self.is_local()).then_some(self.keys_file.as_path());
        self.key = Key::find(name, &self.provider, usual, file).await?;
        match usual.first().filter(|_| self.key.is_none()) {
            None => Ok(()),
            Some(variable) => Err(Error::new(format!("there is no key for {name}")).hint(format!(
                "export {variable}, set providers.{name}.api_key_command, or put {name} = \"KEY\" in {}",
                self.keys_file.display()
            ))),
        }
    }

    /// A hosted provider at a loopback address is a gateway, so what it is sent leaves the machine all the same.
    pub fn admit_gateway(&self, purpose: Purpose, body_bytes: u64) -> Result<()> {
        if self.service.is_some() && self.is_local() {
            net::admit_relayed(&self.name, &self.base, purpose, body_bytes)
        } else {
            Ok(())
        }
    }

    pub fn is_local(&self) -> bool {
        net::is_loopback(&self.base)
    }

    pub fn url(&self, route: &str) -> Url {
        self.base.join(route).expect("a relative path joins onto any HTTP address")
    }

    pub fn request(&self, method: Method, route: &str, purpose: Purpose) -> Request {
        let request = Request::new(method, self.url(route), purpose);
        let Some(key) = &self.key else { return request };
        match self.service {
            Some(Service::Anthropic) => request
                .header(HeaderName::from_static("x-api-key"), key.header(""))
                .header(HeaderName::from_static("anthropic-version"), HeaderValue::from_static("2023-06-01")),
            Some(Service::Gemini) => request.header(HeaderName::from_static("x-goog-api-key"), key.header("")),
            _ => request.header(AUTHORIZATION, key.header("Bearer ")),
        }
    }

    /// Whatever the server says on `route`, which shows that it is up.
    pub async fn probe(&self, route: &str) -> Result<Response, Unanswered> {
        self.admit_gateway(Purpose::Models, 0)?;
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
        Err(self.refusal(status, &response.text().await.unwrap_or_default()))
    }

    pub fn refusal(&self, status: StatusCode, body: &str) -> Error {
        let error = self.failure(&format!("{} answered {status}", self.name), body);
        match (status, &self.key) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, Some(key)) => {
                error.hint(format!("check the key from {}, and what it is allowed", key.source))
            }
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, None) => error.hint(format!(
                "export the server's key, and run \"ods config set providers.{}.api_key_env VARIABLE\"",
                self.name
            )),
            _ => error,
        }
    }

    /// What the server said, as JSON or as text, with the key hidden.
    pub fn failure(&self, lead: &str, said: &str) -> Error {
        let said = self.key.as_ref().map_or_else(|| said.into(), |key| key.hide_in(said));
        reply::failure(lead, &serde_json::from_str(&said).unwrap_or(Value::String(said)))
    }
}
