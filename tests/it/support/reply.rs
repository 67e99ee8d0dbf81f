//! What the scripted model says next, in Ollama's format or OpenAI's.

use std::time::Duration;

use serde_json::{Value, json};

use super::Response;

#[derive(Clone)]
enum Piece {
    Text(String),
    Thinking(String),
    Call(String, Value),
}

#[derive(Clone)]
enum End {
    Done(String),
    Error(String),
    Cut,
    Hang,
}

#[derive(Clone)]
pub struct Reply {
    pieces: Vec<Piece>,
    end: End,
    pause: Duration,
    verbatim: Option<Response>,
}

impl Reply {
    pub fn empty() -> Self {
        Self { pieces: Vec::new(), end: End::Done("stop".into()), pause: Duration::ZERO, verbatim: None }
    }

    pub fn text(text: &str) -> Self {
        Self::empty().and_text(text)
    }

    pub fn chunks(chunks: &[&str]) -> Self {
        chunks.iter().fold(Self::empty(), |reply, chunk| reply.and_text(chunk))
    }

    /// A shell command in a code fence.
    pub fn command(command: &str) -> Self {
        Self::text(&format!("```\n{command}\n```"))
    }

    pub fn thinking(thought: &str) -> Self {
        Self::empty().and(Piece::Thinking(thought.into()))
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::empty().and_call(tool, arguments)
    }

    /// These bytes as the body, each piece in a network chunk of its own.
    pub fn raw(chunks: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Response::chunks(chunks).paced(Duration::from_millis(10)).into()
    }

    pub fn http_error(status: u16, message: &str) -> Self {
        Response::new(status, json!({"error": message}).to_string()).into()
    }

    /// Says nothing until the client hangs up.
    pub fn hang() -> Self {
        Self::empty().then_hang()
    }

    pub fn and_text(self, text: &str) -> Self {
        self.and(Piece::Text(text.into()))
    }

    pub fn and_call(self, tool: &str, arguments: Value) -> Self {
        self.and(Piece::Call(tool.into(), arguments))
    }

    pub fn done_reason(self, reason: &str) -> Self {
        Self { end: End::Done(reason.into()), ..self }
    }

    /// Ends with an error line under HTTP 200.
    pub fn then_error(self, message: &str) -> Self {
        Self { end: End::Error(message.into()), ..self }
    }

    /// Ends the body without saying that it is done.
    pub fn then_cut(self) -> Self {
        Self { end: End::Cut, ..self }
    }

    pub fn then_hang(self) -> Self {
        Self { end: End::Hang, ..self }
    }

    /// Waits this long before each piece.
    pub fn paced(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    fn and(mut self, piece: Piece) -> Self {
        self.pieces.push(piece);
        self
    }

    pub(super) fn as_ollama(&self, model: &Value) -> Response {
        let line = |mut message: Value| {
            message["role"] = json!("assistant");
            json!({"model": model, "created_at": "2025-01-01T00:00:00Z", "message": message, "done": false})
        };
        let mut lines: Vec<Value> = (self.pieces.iter())
            .map(|piece| match piece {
                Piece::Text(text) => json!({"content": text}),
                Piece::Thinking(thought) => json!({"content": "", "thinking": thought}),
                Piece::Call(name, arguments) => {
                    json!({"content": "", "tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
                }
            })
            .map(line)
            .collect();
        match &self.end {
            End::Done(reason) => {
                let mut last = line(json!({"content": ""}));
                last["done"] = json!(true);
                last["done_reason"] = json!(reason);
                last["eval_count"] = json!(self.pieces.len());
                lines.push(last);
            }
            End::Error(message) => lines.push(json!({"error": message})),
            End::Cut | End::Hang => {}
        }
        self.respond("application/x-ndjson", lines.iter().map(|line| format!("{line}\n")).collect())
    }

    pub(super) fn as_openai(&self, model: &Value) -> Response {
        let event = |delta: Value, reason: Option<&str>| {
            let choice = json!({"index": 0, "delta": delta, "finish_reason": reason});
            json!({"id": "chat", "object": "chat.completion.chunk", "model": model, "choices": [choice]}).to_string()
        };
        let mut events = Vec::new();
        let mut calls = 0;
        for piece in &self.pieces {
            let delta = match piece {
                Piece::Text(text) => json!({"content": text}),
                Piece::Thinking(thought) => json!({"reasoning_content": thought}),
                Piece::Call(name, arguments) => {
                    let function = json!({"name": name, "arguments": arguments.to_string()});
                    let call = json!({"index": calls, "id": format!("call_{calls}"), "type": "function", "function": function});
                    calls += 1;
                    json!({"tool_calls": [call]})
                }
            };
            events.push(event(delta, None));
        }
        match &self.end {
            End::Done(reason) => {
                let reason = if calls > 0 && reason == "stop" { "tool_calls" } else { reason };
                events.extend([event(json!({}), Some(reason)), "[DONE]".into()]);
            }
            End::Error(message) => events.push(json!({"error": {"message": message}}).to_string()),
            End::Cut | End::Hang => {}
        }
        self.respond("text/event-stream", events.iter().map(|event| format!("data: {event}\n\n")).collect())
    }

    fn respond(&self, content_type: &str, chunks: Vec<String>) -> Response {
        let response = (self.verbatim.clone())
            .unwrap_or_else(|| Response::chunks(chunks).header("content-type", content_type).paced(self.pause));
        if matches!(self.end, End::Hang) { response.then_hang() } else { response }
    }
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self { verbatim: Some(response), ..Self::empty() }
    }
}
