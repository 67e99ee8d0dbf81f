//! Ollama's `/api/chat`: the request, and the JSON lines that come back.

use async_trait::async_trait;
use serde_json::{Value, json};
use url::Url;

use crate::contract::{Chunk, ChunkStream, Message, Model, ModelInfo, Request, Result, Stop, ToolCall, Usage};
use crate::host::net::{self, Purpose};
use crate::models::reply::{self, Decoder, count, piece};
use crate::models::server::Server;
use crate::models::{KeepAlive, OLLAMA};

pub struct Chat {
    pub(super) server: Server,
    pub(super) info: ModelInfo,
    /// The model's name on the server.
    pub(super) model: String,
    /// Fixed for the model's life here, because a change makes Ollama load it again.
    pub(super) num_ctx: usize,
    pub(super) keep_alive: Option<KeepAlive>,
    /// gpt-oss takes a level of thinking and ignores `false`.
    pub(super) always_thinks: bool,
    /// Where Ollama passes prompts on to, for a hosted model.
    pub(super) relay: Option<Url>,
}

#[async_trait]
impl Model for Chat {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn chat(&self, request: Request) -> Result<ChunkStream> {
        let body = self.body(&request);
        if let Some(relay) = &self.relay {
            net::admit(relay, Purpose::Chat, body.to_string().len() as u64)?;
        }
        let response = self.server.post("api/chat", Purpose::Chat, &body).await?;
        Ok(reply::chunks(response.lines(), JsonLines { turn: request.messages.len(), calls: 0 }))
    }
}

impl Chat {
    fn body(&self, request: &Request) -> Value {
        let think = match request.think && self.info.thinking {
            false if self.always_thinks => json!("low"),
            think => json!(think),
        };
        let mut body = json!({
            "model": self.model,
            "messages": request.messages.iter().map(message).collect::<Value>(),
            "stream": true,
            "think": think,
            // Without this, Ollama drops part of a prompt that is too long and says nothing.
            "truncate": false,
            "options": { "num_ctx": self.num_ctx, "num_predict": request.max_tokens },
        });
        if let Some(temperature) = request.temperature {
            body["options"]["temperature"] = json!(temperature);
        }
        if request.copies {
            // Ollama's default of 1.1 counts the end of the prompt too.
            body["options"]["repeat_penalty"] = json!(1.0);
        }
        if !request.stop.is_empty() {
            body["options"]["stop"] = json!(request.stop);
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(reply::function).collect();
        }
        if let Some(keep_alive) = &self.keep_alive {
            body["keep_alive"] = json!(keep_alive);
        }
        body
    }
}

fn message(message: &Message) -> Value {
    let mut wire = json!({ "role": message.role, "content": message.text });
    if !message.images.is_empty() {
        wire["images"] = message.images.iter().map(|image| image.base64.as_str()).collect();
    }
    if !message.calls.is_empty() {
        let call = |call: &ToolCall| {
            // Ollama refuses the whole request over arguments that are not an object.
            let arguments = call.args.as_object().cloned().unwrap_or_default();
            json!({ "id": call.id, "function": { "name": call.name, "arguments": arguments } })
        };
        wire["tool_calls"] = message.calls.iter().map(call).collect();
    }
    if let Some(call) = &message.answers {
        wire["tool_name"] = json!(call.name);
        wire["tool_call_id"] = json!(call.id);
    }
    wire
}

struct JsonLines {
    turn: usize,
    calls: usize,
}

impl Decoder for JsonLines {
    fn line(&mut self, line: &str) -> Result<Vec<Chunk>> {
        if line.trim().is_empty() {
            return Ok(Vec::new());
        }
        let line = reply::parse(OLLAMA, line)?;
        let message = &line["message"];
        let mut chunks = Vec::from_iter(piece(&message["thinking"], Chunk::Thinking));
        chunks.extend(piece(&message["content"], Chunk::Text));
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            self.calls += 1;
            chunks.push(Chunk::Call(ToolCall {
                id: call["id"].as_str().map_or_else(|| reply::call_id(self.turn, self.calls), Into::into),
                name: call["function"]["name"].as_str().unwrap_or_default().into(),
                args: call["function"]["arguments"].clone(),
            }));
        }
        if line["done"] == true {
            let stop = if line["done_reason"] == "length" { Stop::Length } else { Stop::Finished };
            let usage = Usage {
                prompt_tokens: count(&line["prompt_eval_count"]),
                reply_tokens: count(&line["eval_count"]),
                reply_seconds: line["eval_duration"].as_f64().unwrap_or(0.0) / 1e9,
            };
            chunks.push(Chunk::Done(stop, usage));
        }
        Ok(chunks)
    }
}
