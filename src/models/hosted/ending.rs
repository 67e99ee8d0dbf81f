//! How a reply ended. `genai` drops some of the reasons, so they are read from the last event on the wire.

use std::sync::Mutex;

use genai::chat::{ChatFrameSink, FrameCtx, RawFrameRef, StopReason};
use serde_json::Value;

use crate::contract::{Error, Result, Stop};
use crate::models::reply;
use crate::models::server::Server;

#[derive(Default)]
pub struct LastEvent(Mutex<String>);

impl ChatFrameSink for LastEvent {
    fn on_frame(&self, _: &FrameCtx, frame: RawFrameRef<'_>) {
        frame.data.clone_into(&mut self.0.lock().unwrap());
    }
}

impl LastEvent {
    fn json(&self) -> Value {
        serde_json::from_str(&self.0.lock().unwrap()).unwrap_or_default()
    }

    pub fn stop(&self, server: &Server, reason: Option<StopReason>) -> Result<Stop> {
        let response = &self.json()["response"];
        let items = response["output"].as_array().into_iter().flatten();
        let refusal = items.filter_map(|item| item["content"][0]["refusal"].as_str()).next();
        let cut = response["incomplete_details"]["reason"].as_str().filter(|&reason| reason != "max_output_tokens");
        match (refusal.or(cut), reason) {
            (Some(reason), _) => Err(stopped(server, reason)),
            // `genai` also reports an end when the connection merely closes.
            (_, None) => Err(reply::ended_early()),
            (_, Some(StopReason::MaxTokens(_))) => Ok(Stop::Length),
            (_, Some(StopReason::ContentFilter(reason) | StopReason::Other(reason))) => Err(stopped(server, &reason)),
            _ => Ok(Stop::Finished),
        }
    }

    /// `None` for an event of Google's that only counts tokens, which `genai` takes for a failure.
    pub fn failure(&self, server: &Server, error: &genai::Error) -> Option<Error> {
        let (event, failed) = (self.json(), format!("{} failed", server.name));
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            return Some(stopped(server, reason));
        }
        Some(match error {
            genai::Error::ChatResponse { .. }
                if event["usageMetadata"].is_object() && event["error"].is_null() && event["candidates"].is_null() =>
            {
                return None;
            }
            genai::Error::ChatResponse { body, .. } => server.failure(&failed, &body.to_string()),
            genai::Error::StreamParse { .. } if event["response"]["error"].is_object() => {
                server.failure(&failed, &event["response"].to_string())
            }
            genai::Error::StreamParse { serde_error, .. } if serde_error.is_eof() => reply::ended_early(),
            genai::Error::WebStream { error, .. } => {
                let causes = std::iter::successors(Some(&**error as &dyn std::error::Error), |cause| cause.source());
                let lead = format!("the connection to {} failed", crate::host::net::origin(&server.base));
                server.failure(&lead, &causes.last().map(ToString::to_string).unwrap_or_default()).hint("try again")
            }
            other => server.failure(&failed, &other.to_string()),
        })
    }
}

fn stopped(server: &Server, reason: &str) -> Error {
    server
        .failure(&format!("{} stopped the reply", server.name), reason)
        .hint("reword the request, or choose another model")
}
