//! The one place that makes HTTP clients. Every request passes [`admit`] before it is sent.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Body, Client, Method, StatusCode, redirect};
use serde::de::DeserializeOwned;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;
use url::{Host, Url};

use super::privacy;
use crate::contract::{Context, Error, Result};

/// The most that is held in memory of one line, or of a body that is read whole.
const MAX_HELD: usize = 16 << 20;
const MAX_REDIRECTS: usize = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a request is made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Purpose {
    /// A prompt goes to a model.
    Chat,
    /// A model server is asked what it has.
    Models,
    /// A model's weights are fetched, or handed to a server.
    Weights,
    /// The tool of this name asked for it.
    Tool(String),
}

impl Purpose {
    fn name(&self) -> &str {
        match self {
            Self::Chat => "chat",
            Self::Models => "model list",
            Self::Weights => "weights",
            Self::Tool(name) => name,
        }
    }
}

/// Decides whether a request may be made, by `ods` itself or by a server on its behalf. One that leaves the
/// machine is recorded first.
pub fn admit(url: &Url, purpose: Purpose, body_bytes: u64) -> Result<()> {
    match url.scheme() {
        "http" | "https" if is_loopback(url) => Ok(()),
        "http" | "https" => {
            let query_bytes = url.query().map_or(0, str::len) as u64;
            privacy::record_request(&origin(url), purpose.name(), body_bytes + query_bytes)
        }
        scheme => Err(Error::new(format!("cannot send a request to a {scheme}: address"))
            .hint("use an address that starts with http:// or https://")),
    }
}

/// Admits a request to a local `gateway` that passes it on to a hosted `provider`.
pub fn admit_relayed(provider: &str, gateway: &Url, purpose: Purpose, body_bytes: u64) -> Result<()> {
    privacy::record_request(&format!("{provider} through {}", origin(gateway)), purpose.name(), body_bytes)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Scheme, host and port: how a server is named to the user, since the rest of a URL may hold a secret.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// Admits one request and gives the client to send it with.
pub fn client_for(url: &Url, purpose: Purpose, body_bytes: u64) -> Result<Client> {
    static CLIENTS: [[OnceLock<Result<Client>>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    admit(url, purpose, body_bytes)?;
    let (loopback, tls) = (is_loopback(url), url.scheme() == "https");
    CLIENTS[usize::from(loopback)][usize::from(tls)].get_or_init(|| build_client(loopback, tls, None)).clone()
}

#[expect(clippy::disallowed_methods, reason = "this is the one way to make a client")]
fn build_client(loopback: bool, tls: bool, pinned: Option<(&str, &[SocketAddr])>) -> Result<Client> {
    #[expect(deprecated, reason = "the other provider, AWS-LC, adds minutes of C to every user's build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("ods/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        // `Request::send` follows redirects itself, so that each one is admitted.
        .redirect(redirect::Policy::none());
    if let Some((name, addresses)) = pinned {
        builder = builder.resolve_to_addrs(name, addresses);
    }
    if loopback {
        let localhost = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), SocketAddr::from((Ipv6Addr::LOCALHOST, 0))];
        if !tls {
            // Reading the system's certificates takes longer than all the rest of start-up.
            builder = builder.tls_certs_only([]);
        }
        builder = builder
            .no_proxy()
            .resolve_to_addrs("localhost", &localhost)
            .tcp_keepalive(None)
            .tcp_keepalive_interval(None)
            .tcp_keepalive_retries(None)
            // Long enough for a command's first requests to share connections. One kept idle at the prompt could go stale.
            .pool_idle_timeout(Duration::from_millis(100));
    }
    builder.build().map_err(|error| Error::new(format!("cannot set up HTTP: {}", root_cause(&error))))
}

/// Why a request got no response.
#[derive(Debug)]
pub enum Unanswered {
    /// No connection could be made.
    Down(Error),
    Failed(Error),
}

impl From<Unanswered> for Error {
    fn from(unanswered: Unanswered) -> Self {
        let (Unanswered::Down(error) | Unanswered::Failed(error)) = unanswered;
        error
    }
}

impl From<Error> for Unanswered {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Request {
    inner: reqwest::Request,
    purpose: Purpose,
    body_bytes: u64,
    follows_redirects: bool,
    pinned: Option<Vec<SocketAddr>>,
}

impl Request {
    pub fn new(method: Method, url: Url, purpose: Purpose) -> Self {
        Self {
            inner: reqwest::Request::new(method, url),
            purpose,
            body_bytes: 0,
            follows_redirects: true,
            pinned: None,
        }
    }

    /// A redirect is returned rather than followed. With `pinned`, the host's name stands for just those addresses.
    pub fn single_hop(self, pinned: Option<Vec<SocketAddr>>) -> Self {
        Self { follows_redirects: false, pinned, ..self }
    }

    pub fn header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.inner.headers_mut().insert(name, value);
        self
    }

    pub fn body(mut self, body: impl Into<Body>, bytes: u64) -> Self {
        *self.inner.body_mut() = Some(body.into());
        Self { body_bytes: bytes, ..self }.header(CONTENT_LENGTH, bytes.into())
    }

    pub fn json(self, body: &serde_json::Value) -> Self {
        let text = body.to_string();
        let bytes = text.len() as u64;
        self.body(text, bytes).header(CONTENT_TYPE, HeaderValue::from_static("application/json"))
    }

    /// Gives up when the server says nothing for `silence`, now or later in the body. Total time has no limit.
    pub async fn send(self, silence: Duration) -> Result<Response, Unanswered> {
        let mut request = self.inner;
        for _ in 0..=MAX_REDIRECTS {
            let (method, url, mut headers) =
                (request.method().clone(), request.url().clone(), request.headers().clone());
            let client = match url.domain().zip(self.pinned.as_deref()) {
                None => client_for(&url, self.purpose.clone(), self.body_bytes)?,
                pinned => admit(&url, self.purpose.clone(), self.body_bytes)
                    .and_then(|()| build_client(false, true, pinned))?,
            };
            // The builder turns a password in the URL into a header.
            let sending = client.request(method.clone(), url.clone()).headers(headers.clone());
            let sending = request.body_mut().take().into_iter().fold(sending, |sending, body| sending.body(body));
            let inner = unless_silent(&url, silence, sending.send()).await?.map_err(|error| {
                let failure = Error::new(format!("no answer from {}: {}", origin(&url), root_cause(&error)));
                if error.is_connect() { Unanswered::Down(failure) } else { Unanswered::Failed(failure) }
            })?;
            let target = inner.headers().get(LOCATION).and_then(|target| url.join(target.to_str().ok()?).ok());
            match target.filter(|_| self.follows_redirects && inner.status().is_redirection() && method == Method::GET)
            {
                None => return Ok(Response { inner, silence }),
                Some(target) => {
                    if target.origin() != url.origin() {
                        headers.remove(AUTHORIZATION);
                        let plain = headers.iter().filter(|(_, value)| !value.is_sensitive());
                        headers = plain.map(|(name, value)| (name.clone(), value.clone())).collect();
                    }
                    request = reqwest::Request::new(method, target);
                    *request.headers_mut() = headers;
                }
            }
        }
        Err(Error::new(format!("{} redirects more than {MAX_REDIRECTS} times", origin(request.url()))).into())
    }
}

pub struct Response {
    inner: reqwest::Response,
    silence: Duration,
}

impl Response {
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn header(&self, name: HeaderName) -> Option<String> {
        self.inner.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    }

    pub fn headers(&self) -> &HeaderMap {
        self.inner.headers()
    }

    pub fn content_length(&self) -> Option<u64> {
        self.inner.content_length()
    }

    pub fn bytes(mut self) -> impl Stream<Item = Result<Bytes>> + Send + Unpin {
        let url = self.inner.url().clone();
        Box::pin(async_stream::try_stream! {
            let broken = |error| Error::new(format!("the reply from {} ended early: {}", origin(&url), root_cause(&error)));
            while let Some(chunk) = unless_silent(&url, self.silence, self.inner.chunk()).await?.map_err(broken)? {
                yield chunk;
            }
        })
    }

    /// Whole lines, however the network cut them.
    pub fn lines(self) -> impl Stream<Item = Result<String>> + Send + Unpin {
        let unreadable = format!("cannot read the reply from {}", origin(self.inner.url()));
        let reader = StreamReader::new(self.bytes().map_err(io::Error::other));
        FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_HELD)).map_err(move |error| match error {
            LinesCodecError::Io(error) => {
                error.downcast().unwrap_or_else(|error| Error::new(format!("{unreadable}: {error}")))
            }
            too_long => Error::new(format!("{unreadable}: {too_long}")),
        })
    }

    pub async fn text(self) -> Result<String> {
        let server = origin(self.inner.url());
        let (mut chunks, mut body) = (self.bytes(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            body.extend_from_slice(&chunk?);
            if body.len() > MAX_HELD {
                return Err(Error::new(format!("the reply from {server} is over {} MiB", MAX_HELD >> 20)));
            }
        }
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    pub async fn json<T: DeserializeOwned>(self) -> Result<T> {
        let attempt = format!("unexpected reply from {}{}", origin(self.inner.url()), self.inner.url().path());
        serde_json::from_str(&self.text().await?).context(attempt)
    }
}

/// Waits for the next word from the server at `url`.
pub async fn unless_silent<T>(url: &Url, silence: Duration, next: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(silence, next).await.map_err(|_| {
        Error::new(format!("{} was silent for {} s", origin(url), silence.as_secs()))
            .hint(format!("if it is only slow, run \"ods config set silence_timeout {}\"", silence.as_secs() * 3))
    })
}

/// The outer layers of an HTTP error only repeat the URL.
fn root_cause(error: &reqwest::Error) -> String {
    let mut cause: &dyn std::error::Error = error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
}
