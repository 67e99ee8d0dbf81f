//! The HTTP that rmcp needs, sent through `host::net` so that it is recorded and obeys offline mode.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Method, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::auth::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, SseError, StreamableHttpClient, StreamableHttpError,
    StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};
use url::Url;

use crate::contract::{Context, Error, Result};
use crate::host::net::{Purpose, Request, Response};

pub type Failure = StreamableHttpError<Error>;
pub type Headers = HashMap<HeaderName, HeaderValue>;
pub type Events = BoxStream<'static, Result<Sse, SseError>>;

const SESSION: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const LARGEST_EVENT: usize = 16 << 20;
const MAX_REDIRECTS: usize = 5;
/// A stream of events may rightly be idle. Whoever waits for an answer has a timeout of their own.
const IDLE: Duration = Duration::from_secs(7 * 86_400);
const OAUTH_SILENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Http(Purpose);

impl Http {
    pub fn new(server: &str) -> Self {
        Self(Purpose::Tool(format!("mcp {server}")))
    }

    fn request(&self, method: Method, url: Url, headers: &Headers, body: &[u8]) -> Request {
        let request = Request::new(method, url, self.0.clone()).single_hop(None);
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(name.clone(), value.clone()));
        if body.is_empty() { request } else { request.body(body.to_vec(), body.len() as u64) }
    }

    /// Follows redirects within the origin only, since the headers may hold keys.
    async fn send(&self, method: Method, url: &str, headers: Headers, body: &[u8]) -> Result<Response> {
        let mut url = Url::parse(url).context("bad address")?;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.request(method.clone(), url.clone(), &headers, body).send(IDLE).await?;
            let keeps_method = matches!(response.status().as_u16(), 307 | 308) || method == Method::GET;
            let target = response.header(LOCATION).and_then(|target| url.join(&target).ok());
            match target.filter(|_| response.status().is_redirection() && keeps_method) {
                Some(target) if target.origin() == url.origin() => url = target,
                _ => return Ok(response),
            }
        }
        Err(Error::new(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    /// One request of the protocol, with the statuses that mean the same for every method.
    async fn exchange(
        &self,
        (method, url, body): (Method, &str, &[u8]),
        session: Option<Arc<str>>,
        token: Option<String>,
        mut headers: Headers,
    ) -> Result<Response, Failure> {
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(session) = &session {
            headers.insert(HeaderName::from_static(SESSION), value(session)?);
        }
        if let Some(token) = token {
            headers.insert(AUTHORIZATION, value(&format!("Bearer {token}"))?);
        }
        let response = self.send(method, url, headers, body).await.map_err(Failure::Client)?;
        let challenge = response.header(WWW_AUTHENTICATE).unwrap_or_default();
        match response.status() {
            StatusCode::UNAUTHORIZED => Err(Failure::AuthRequired(AuthRequiredError::new(challenge))),
            StatusCode::FORBIDDEN if challenge.contains("insufficient_scope") => {
                Err(Failure::InsufficientScope(InsufficientScopeError::new(challenge, None)))
            }
            StatusCode::NOT_FOUND if session.is_some() => Err(Failure::SessionExpired),
            _ => Ok(response),
        }
    }
}

impl StreamableHttpClient for Http {
    type Error = Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        mut headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let body = serde_json::to_vec(&message)?;
        let response = self.exchange((Method::POST, &url, &body), session, token, headers).await?;
        let (status, session) = (response.status(), response.header(HeaderName::from_static(SESSION)));
        let is_request = matches!(message, ClientJsonRpcMessage::Request(_));
        if status == StatusCode::ACCEPTED || status.is_success() && !is_request {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        if status.is_success() && is_event_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(events(response), session));
        }
        let text = response.text().await.map_err(Failure::Client)?;
        match serde_json::from_str(&text) {
            Ok(ServerJsonRpcMessage::Error(error)) if error.id.is_none() => Err(refusal(status, &error.error.message)),
            Ok(message) => Ok(StreamableHttpPostResponse::Json(message, session)),
            Err(_) => Err(refusal(status, &text)),
        }
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        self.exchange((Method::DELETE, &url, &[]), Some(session), token, headers).await.map(drop)
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        mut headers: Headers,
    ) -> Result<Events, Failure> {
        if let Some(last_event) = last_event {
            headers.insert(HeaderName::from_static("last-event-id"), value(&last_event)?);
        }
        let response = self.exchange((Method::GET, &url, &[]), session, token, headers).await?;
        match response.status() {
            StatusCode::METHOD_NOT_ALLOWED => Err(Failure::ServerDoesNotSupportSse),
            status if status.is_success() && is_event_stream(&response) => Ok(events(response)),
            status => Err(refusal(status, "")),
        }
    }
}

impl OAuthHttpClient for Http {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let (head, body) = request.request.into_parts();
            let headers = head.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
            // rmcp follows the redirects that it allows by itself.
            let request = self.request(head.method, head.uri.to_string().parse()?, &headers, &body);
            let response = request.send(OAUTH_SILENCE).await.map_err(Error::from)?;
            let mut reply = http::Response::new(Vec::new());
            (*reply.status_mut(), *reply.headers_mut()) = (response.status(), response.headers().clone());
            // A probe of the server itself may open a stream that never ends.
            if !is_event_stream(&response) {
                *reply.body_mut() = response.text().await?.into_bytes();
            }
            Ok(reply)
        })
    }
}

fn value(text: &str) -> Result<HeaderValue, Failure> {
    HeaderValue::from_str(text).context("the server sent a value that no header can hold").map_err(Failure::Client)
}

fn is_event_stream(response: &Response) -> bool {
    response.header(CONTENT_TYPE).is_some_and(|kind| kind.to_lowercase().starts_with(EVENT_STREAM))
}

fn refusal(status: StatusCode, body: &str) -> Failure {
    let said = super::summary(Some(body).filter(|body| !body.trim_start().starts_with('<')));
    let what = if status.is_success() { "its answer is not MCP".into() } else { format!("it answered {status}") };
    Failure::UnexpectedServerResponse(if said.is_empty() { what } else { format!("{what}: {said}") }.into())
}

fn events(response: Response) -> Events {
    // The parser holds an event until the empty line that ends it.
    let (mut held, mut line_is_empty) = (0, true);
    let bounded = response.bytes().map(move |chunk| {
        for byte in chunk.as_deref().unwrap_or_default().iter().filter(|byte| **byte != b'\r') {
            held = if *byte == b'\n' && line_is_empty { 0 } else { held + 1 };
            line_is_empty = *byte == b'\n';
        }
        if held > LARGEST_EVENT {
            Err(Error::new(format!("a message is over {} MiB", LARGEST_EVENT >> 20)))
        } else {
            chunk
        }
    });
    SseStream::from_bytes_stream(bounded).boxed()
}
