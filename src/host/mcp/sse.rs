//! The HTTP+SSE transport of 2024, which rmcp no longer has: one stream from the server, and a POST for each message.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::StreamableHttpClient;
use rmcp::transport::{AuthClient, Transport};
use url::Url;

use super::http::{Events, Failure, Headers, Http};
use crate::contract::Error;

pub struct SseTransport {
    client: AuthClient<Http>,
    headers: Headers,
    endpoint: Arc<str>,
    events: Events,
}

impl SseTransport {
    pub async fn open(client: AuthClient<Http>, url: &Url, headers: Headers) -> Result<Self, Failure> {
        let mut events = client.get_stream(url.as_str().into(), None, None, None, headers.clone()).await?;
        let endpoint = loop {
            let event = events.try_next().await?.ok_or(Failure::UnexpectedEndOfStream)?;
            if event.event.as_deref() == Some("endpoint") {
                break url.join(event.data.unwrap_or_default().trim());
            }
        };
        // The headers and the token are for this origin alone.
        let endpoint = endpoint.ok().filter(|endpoint| endpoint.origin() == url.origin());
        let endpoint = endpoint.ok_or_else(|| Failure::Client(Error::new("it wants messages sent to another host")))?;
        Ok(Self { client, headers, endpoint: endpoint.as_str().into(), events })
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = Failure;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Failure>> + Send + 'static {
        let (client, endpoint, headers) = (self.client.clone(), self.endpoint.clone(), self.headers.clone());
        async move { client.post_message(endpoint, message, None, None, headers).await.map(drop) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            if let Ok(message) = serde_json::from_str(event.data.as_deref().unwrap_or_default()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}
