//! `/chat/completions`: the request, and the server-sent events that come back.

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Instant;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::contract::{Chunk, ChunkStream, Message, Model, ModelInfo, Request, Result, Stop, ToolCall, Usage};
use crate::host::net::Purpose;
use crate::models::reply::{self, Decoder, count, piece};
use crate::models::server::Server;

pub struct Chat {
    pub(super) server: Server,
    pub(super) info: ModelInfo,
    /// The model's name on the server.
    pub(super) model: String,
    /// The folder of a LoRA adapter for MLX to put on that model.
    pub(super) adapter: Option<String>,
    /// Local servers switch thinking through the chat template; others refuse the unknown field.
    pub(super) takes_template_arguments: bool,
}

#[async_trait]
impl Model for Chat {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn chat(&self, request: Request) -> Result<ChunkStream> {
        let response = self.server.post("chat/completions", Purpose::Chat, &self.body(&request)).await?;
        let events = Events { server: self.server.name.clone(), turn: request.messages.len(), ..Events::default() };
        Ok(reply::chunks(response.lines(), events))
    }
}

impl Chat {
    fn body(&self, request: &Request) -> Value {
        let mut body = json!({
            "model": self.model,
            "messages": request.messages.iter().map(message).collect::<Value>(),
            "stream": true,
            "stream_options": { "include_usage": true },
            "max_tokens": request.max_tokens,
        });
        if let Some(temperature) = request.temperature {
            body["temperature"] = json!(temperature);
        }
        if !request.stop.is_empty() {
            body["stop"] = json!(request.stop);
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(reply::function).collect();
        }
        if let Some(adapter) = &self.adapter {
            body["adapters"] = json!(adapter);
        }
        if self.takes_template_arguments {
            body["chat_template_kwargs"] = json!({ "enable_thinking": request.think });
        }
        body
    }
}

fn message(message: &Message) -> Value {
    let mut wire = json!({ "role": message.role, "content": message.text });
    if !message.images.is_empty() {
        let images = message.images.iter().map(|image| {
            let url = format!("data:{};base64,{}", image.media_type, image.base64);
            json!({ "type": "image_url", "image_url": { "url": url } })
        });
        wire["content"] = images.chain([json!({ "type": "text", "text": message.text })]).collect();
    }
    if !message.calls.is_empty() {
        let call = |call: &ToolCall| {
            // Chat templates fail on arguments that are not an object.
            let arguments = json!(call.args.as_object().cloned().unwrap_or_default()).to_string();
            json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": arguments } })
        };
        wire["tool_calls"] = message.calls.iter().map(call).collect();
    }
    if let Some(call) = &message.answers {
        wire["tool_call_id"] = json!(call.id);
    }
    wire
}

#[derive(Default)]
struct Events {
    server: String,
    turn: usize,
    /// Calls arrive in fragments, by index.
    calls: BTreeMap<usize, PartialCall>,
    stop: Option<Stop>,
    usage: Usage,
    first_event: Option<Instant>,
}

#[derive(Default)]
struct PartialCall {
    id: Option<String>,
    name: String,
    arguments: String,
}

impl Decoder for Events {
    fn line(&mut self, line: &str) -> Result<Vec<Chunk>> {
        let data = match line.split_once(':').map(|(field, data)| (field, data.trim())) {
            Some(("data", "[DONE]")) => {
                self.stop.get_or_insert(Stop::Finished);
                return Ok(self.end());
            }
            Some(("data", data)) if !data.is_empty() => data,
            // Older versions of llama.cpp report a failure in a field of its own.
            Some(("error", data)) => {
                let body = serde_json::from_str(data).unwrap_or_else(|_| data.into());
                return Err(reply::failure(&format!("{} failed", self.server), &body));
            }
            // A bare error body, under a status that promised events.
            Some((field, _)) if field.starts_with("{\"error\"") => line,
            _ => return Ok(Vec::new()),
        };
        let event = reply::parse(&self.server, data)?;
        self.first_event.get_or_insert_with(Instant::now);
        if event["usage"].is_object() {
            self.usage.prompt_tokens = count(&event["usage"]["prompt_tokens"]);
            self.usage.reply_tokens = count(&event["usage"]["completion_tokens"]);
        }
        let choice = &event["choices"][0];
        if let Some(reason) = choice["finish_reason"].as_str() {
            self.stop = Some(if reason == "length" { Stop::Length } else { Stop::Finished });
        }
        let delta = &choice["delta"];
        delta["tool_calls"].as_array().into_iter().flatten().for_each(|fragment| self.add_to_call(fragment));
        let thinking =
            piece(&delta["reasoning_content"], Chunk::Thinking).or(piece(&delta["reasoning"], Chunk::Thinking));
        Ok(thinking.into_iter().chain(piece(&delta["content"], Chunk::Text)).collect())
    }

    /// The counts follow the finish reason, so the reply is only done when the events are.
    fn end(&mut self) -> Vec<Chunk> {
        let Some(stop) = self.stop else { return Vec::new() };
        self.usage.reply_seconds = self.first_event.map_or(0.0, |first| first.elapsed().as_secs_f64());
        let calls = take(&mut self.calls).into_iter().map(|(index, call)| {
            let args = match call.arguments.trim() {
                "" => json!({}),
                text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            };
            Chunk::Call(ToolCall {
                id: call.id.unwrap_or_else(|| reply::call_id(self.turn, index)),
                name: call.name,
                args,
            })
        });
        calls.chain([Chunk::Done(stop, self.usage)]).collect()
    }
}

impl Events {
    fn add_to_call(&mut self, fragment: &Value) {
        let name = fragment["function"]["name"].as_str().filter(|name| !name.is_empty());
        // Where a server leaves out the index, a name starts the next call.
        let implied = self.calls.len().saturating_sub(usize::from(name.is_none()));
        let index = if fragment["index"].is_u64() { count(&fragment["index"]) } else { implied };
        let call = self.calls.entry(index).or_default();
        if let Some(id) = fragment["id"].as_str().filter(|id| !id.is_empty()) {
            call.id = Some(id.into());
        }
        if let Some(name) = name {
            call.name = name.into();
        }
        match &fragment["function"]["arguments"] {
            Value::Null => {}
            Value::String(more) => call.arguments.push_str(more),
            whole => call.arguments = whole.to_string(),
        }
    }
}
