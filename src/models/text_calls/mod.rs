//! Tool calls as text. Models without tool support are taught to write them, and calls that any model writes into
//! its reply are recognised, so the agent sees one kind of call.

mod parse;
mod watch;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::StreamExt;
use serde_json::json;

use crate::contract::{Chunk, ChunkStream, Message, Model, ModelInfo, Request, Result, Role, Stop, Usage};
use watch::Watch;

pub fn wrap(model: Arc<dyn Model>) -> Arc<dyn Model> {
    Arc::new(TextCalls(model))
}

struct TextCalls(Arc<dyn Model>);

#[async_trait]
impl Model for TextCalls {
    fn info(&self) -> &ModelInfo {
        self.0.info()
    }

    async fn chat(&self, mut request: Request) -> Result<ChunkStream> {
        let mut watch = Watch::new(request.tools.clone());
        let watching = !request.tools.is_empty();
        if !self.info().tools {
            spell_out(&mut request);
        }
        let mut chunks = self.0.chat(request).await?;
        if !watching {
            return Ok(chunks);
        }
        Ok(Box::pin(async_stream::stream! {
            let last = loop {
                match chunks.next().await {
                    Some(Ok(Chunk::Text(text))) => {
                        let prose = watch.push(&text);
                        if !prose.is_empty() {
                            yield Ok(Chunk::Text(prose));
                        }
                        // What a model writes after its call is a result that it made up.
                        if watch.ran_past_a_call() {
                            break Ok(Chunk::Done(Stop::Finished, Usage::default()));
                        }
                    }
                    Some(last @ (Ok(Chunk::Done(..)) | Err(_))) => break last,
                    Some(other) => yield other,
                    None => return,
                }
            };
            // A call that was cut short must not run.
            for chunk in watch.finish(matches!(last, Ok(Chunk::Done(Stop::Finished, _)))) {
                yield Ok(chunk);
            }
            yield last;
        }))
    }
}

/// Rewrites tools, calls and results as plain messages. It is deterministic, so each prompt extends the last.
fn spell_out(request: &mut Request) {
    for message in &mut request.messages {
        for call in std::mem::take(&mut message.calls) {
            message.text +=
                &format!("<tool_call>{{\"name\": {}, \"arguments\": {}}}</tool_call>", json!(call.name), call.args);
        }
        if let Some(call) = message.answers.take() {
            message.role = Role::User;
            message.text = format!("Result of {}:\n{}", call.name, message.text);
        }
    }
    // Some chat templates insist that roles alternate.
    request.messages.dedup_by(|next, kept| {
        let merge = next.role == Role::User && kept.role == Role::User;
        if merge {
            kept.text = format!("{}\n\n{}", kept.text, next.text);
            kept.images.append(&mut next.images);
        }
        merge
    });
    let tools: Vec<_> =
        request.tools.drain(..).map(|tool| format!("{}: {}", tool.signature(), tool.description)).collect();
    if !tools.is_empty() {
        let protocol = format!(include_str!("protocol.md"), tools = tools.join("\n"));
        match request.messages.first_mut() {
            Some(first) if first.role == Role::System => {
                first.text = format!("{}\n{}", first.text, protocol.trim_end())
            }
            _ => request.messages.insert(0, Message::system(protocol)),
        }
    }
}
