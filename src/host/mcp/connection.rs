//! A live session with one server, on whichever transport it speaks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientCapabilities, ClientConfig, ClientRequest, Implementation,
    ProgressNotificationParam, ProtocolVersion, RequestId, ServerResult,
};
use rmcp::service::{ClientInitializeError, NotificationContext, PeerRequestOptions, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{ClientHandler, ClientLifecycleMode, ClientServiceExt, Peer, RoleClient, ServiceError};
use tokio::sync::broadcast;
use tokio::task::JoinHandle;

use super::definition::expand;
use super::http::{Failure, Headers};
use super::sse::SseTransport;
use super::{Server, oauth, stdio};
use crate::contract::{Context, Error, Event, Frontend, Result};
use crate::host::net::{self, Purpose};
use crate::host::privacy;

/// Cancellations and goodbyes that are still on their way.
static PARTING: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());
const PARTING_TIME: Duration = Duration::from_millis(500);

/// Why a server gave no result.
pub enum Fault {
    /// It wants a sign-in, with this `WWW-Authenticate` header.
    Challenge(String),
    /// It answered, with an error.
    Refused(String),
    /// It answered HTTP, but not as this transport does.
    Foreign(String),
    Closed,
    Silent,
    Other(Error),
}

pub struct Connection {
    pub peer: Peer<RoleClient>,
    pub news: News,
    was_offline: bool,
    /// Taken when it is dropped.
    running: Option<(RunningService<RoleClient, News>, Option<stdio::Process>)>,
}

/// What a server says unasked.
#[derive(Clone)]
pub struct News {
    /// Its tools or prompts may not be those of the catalog.
    pub changed: Arc<AtomicBool>,
    progress: broadcast::Sender<ProgressNotificationParam>,
}

impl ClientHandler for News {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("ods", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(&self, progress: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let _ = self.progress.send(progress);
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.store(true, Ordering::Relaxed);
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.store(true, Ordering::Relaxed);
    }
}

impl Connection {
    /// Begins in the way that most servers know, and lets a refusal say which other way to try.
    pub async fn open(server: &Server) -> Result<Self, Fault> {
        let sse = server.definition.kind == "sse";
        let first = Self::attempt(server, sse, ClientLifecycleMode::Initialize).await;
        let second = match &first {
            Err(Fault::Foreign(_)) if !sse => Self::attempt(server, true, ClientLifecycleMode::Initialize).await,
            Err(Fault::Refused(_)) if !sse => {
                let preferred_versions = vec![ProtocolVersion::NO_INITIALIZE];
                Self::attempt(server, false, ClientLifecycleMode::Discover { preferred_versions }).await
            }
            _ => return first,
        };
        if matches!(second, Ok(_) | Err(Fault::Challenge(_) | Fault::Other(_))) { second } else { first }
    }

    async fn attempt(server: &Server, sse: bool, lifecycle: ClientLifecycleMode) -> Result<Self, Fault> {
        let news = News { changed: Arc::new(true.into()), progress: broadcast::Sender::new(16) };
        let (definition, handler, was_offline) = (&server.definition, news.clone(), privacy::is_offline());
        let running = if definition.url.is_empty() {
            let (process, pipes) = stdio::start(definition, server.folder(), &server.log())?;
            (handler.serve_with_lifecycle(pipes, lifecycle).await?, Some(process))
        } else {
            let (url, headers) = (definition.address()?, headers(server)?);
            if was_offline {
                // Otherwise the refusal would come wrapped in a failure to renew the sign-in.
                net::admit(&url, Purpose::Tool(server.name.clone()), 0)?;
            }
            let client = oauth::client(server).await?;
            let service = if sse {
                handler.serve_with_lifecycle(SseTransport::open(client, &url, headers).await?, lifecycle).await?
            } else {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
                handler
                    .serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), lifecycle)
                    .await?
            };
            (service, None)
        };
        Ok(Self { peer: running.0.peer().clone(), news, was_offline, running: Some(running) })
    }

    /// A process that was started before `ods` went offline still has the network.
    pub fn is_usable(&self) -> bool {
        !self.peer.is_transport_closed() && self.was_offline == privacy::is_offline()
    }

    /// Waits for as long as the server reports progress. Dropping the future tells the server to stop.
    pub async fn request(
        self: &Arc<Self>,
        request: ClientRequest,
        silence: Duration,
        frontend: &dyn Frontend,
    ) -> Result<ServerResult, Fault> {
        let mut reports = self.news.progress.subscribe();
        let sending = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options());
        let handle = within(silence, sending).await?;
        let (token, mut pending) = (handle.progress_token.clone(), Pending(Some((self.clone(), handle.id.clone()))));
        let (mut answer, mut deadline) = (Box::pin(handle.await_response()), Box::pin(tokio::time::sleep(silence)));
        loop {
            tokio::select! {
                biased;
                report = reports.recv() => {
                    if let Some(report) = report.ok().filter(|report| report.progress_token == token) {
                        deadline.set(tokio::time::sleep(silence));
                        frontend.show(progress(report))?;
                    }
                }
                answer = &mut answer => {
                    pending.0 = None;
                    return Ok(answer?);
                }
                () = &mut deadline => return Err(Fault::Silent),
            }
        }
    }
}

pub async fn within<T, E: Into<Fault>>(time: Duration, work: impl Future<Output = Result<T, E>>) -> Result<T, Fault> {
    tokio::time::timeout(time, work).await.map_err(|_| Fault::Silent)?.map_err(Into::into)
}

fn headers(server: &Server) -> Result<Headers> {
    let parse = |(name, value): (&String, &String)| {
        let attempt = format!("cannot send the header {name:?}");
        Ok((name.parse().context(&attempt)?, expand(value)?.parse().context(&attempt)?))
    };
    server.definition.headers.iter().map(parse).collect()
}

/// Not `Event::Progress`, which counts bytes.
fn progress(report: ProgressNotificationParam) -> Event {
    let share = report.total.filter(|total| *total > 0.0).map(|total| 100.0 * report.progress / total);
    let label = super::summary(report.message.as_deref().or(Some("running")));
    Event::waiting(share.map_or(label.clone(), |share| format!("{label} ({share:.0}%)")))
}

/// A request that is still unanswered.
struct Pending(Option<(Arc<Connection>, RequestId)>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some((connection, id)) = self.0.take() {
            let notice = CancelledNotificationParam::new(Some(id), None);
            part(async move { _ = connection.peer.notify_cancelled(notice).await });
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some((service, process)) = self.running.take() {
            part(async move {
                let _ = service.cancel().await;
                drop(process);
            });
        }
    }
}

fn part(work: impl Future<Output = ()> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        let task = runtime.spawn(async { _ = tokio::time::timeout(PARTING_TIME, work).await });
        let mut parting = PARTING.lock().unwrap();
        parting.retain(|task| !task.is_finished());
        parting.push(task);
    }
}

/// Call it before the process exits, so that servers hear what was cancelled and that their sessions are over.
pub async fn finish() {
    while let Some(task) = { PARTING.lock().unwrap().pop() } {
        let _ = task.await;
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match (failure.auth_challenge().map(String::from), failure) {
            (Some(challenge), _) => Self::Challenge(challenge),
            (_, Failure::Client(error)) => Self::Other(error),
            (_, Failure::UnexpectedServerResponse(problem)) => Self::Foreign(problem.into()),
            (_, Failure::TransportChannelClosed) => Self::Closed,
            (_, other) => Self::Foreign(other.to_string()),
        }
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(error: DynamicTransportError) -> Self {
        // The only other transport is a pipe.
        error.error.downcast::<Failure>().map_or(Self::Closed, |failure| (*failure).into())
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::JsonRpcError(error) => Self::Refused(error.message.into()),
            other => Self::Foreign(super::summary(Some(&other.to_string()))),
        }
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::McpError(error) => Self::Refused(error.message.into()),
            other => Self::Other(Error::new(other)),
        }
    }
}
