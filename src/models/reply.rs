//! Turns the lines of a streamed reply into chunks, with the same ending rules for every back end.

use futures_util::{Stream, StreamExt};
use serde_json::{Value, json};

use super::thinking::Splitter;
use crate::contract::{Chunk, ChunkStream, Error, ErrorKind, Result, ToolSpec};

/// What differs between wire formats.
pub trait Decoder: Send + 'static {
    fn line(&mut self, line: &str) -> Result<Vec<Chunk>>;

    /// What is left to say when the lines run out. Without a `Chunk::Done`, the reply was cut short.
    fn end(&mut self) -> Vec<Chunk> {
        Vec::new()
    }
}

pub fn chunks(
    mut lines: impl Stream<Item = Result<String>> + Send + Unpin + 'static,
    mut decoder: impl Decoder,
) -> ChunkStream {
    Box::pin(async_stream::stream! {
        let mut splitter = Splitter::default();
        let failure = loop {
            let line = lines.next().await;
            let last = line.is_none();
            let decoded = match line.map_or_else(|| Ok(Vec::new()), |line| decoder.line(&line?)) {
                Ok(_) if last => decoder.end(),
                Ok(decoded) => decoded,
                Err(error) => break error,
            };
            for chunk in decoded {
                let done = matches!(chunk, Chunk::Done(..));
                for piece in splitter.pass(chunk) {
                    yield Ok(piece);
                }
                if done {
                    return;
                }
            }
            if last {
                break ended_early();
            }
        };
        if let Some(held) = splitter.flush() {
            yield Ok(held);
        }
        yield Err(failure);
    })
}

pub fn ended_early() -> Error {
    Error::new("the reply ended early: the server stopped before it was done").hint("try again, or run \"ods doctor\"")
}

/// One line's JSON, or the error that it reports.
pub fn parse(server: &str, line: &str) -> Result<Value> {
    match serde_json::from_str::<Value>(line) {
        Ok(value) if value["error"].is_null() => Ok(value),
        Ok(value) => Err(failure(&format!("{server} failed"), &value)),
        Err(error) if error.is_eof() => Err(ended_early()),
        Err(_) => Err(failure(&format!("{server} sent a line that is not JSON"), &line.into())),
    }
}

/// An error body from any of the servers, with an overflowing prompt told apart.
pub fn failure(lead: &str, body: &Value) -> Error {
    const MAX_REASON: usize = 400;
    const OVERFLOW: [&str; 9] = [
        "prompt is too long",
        "Input is too long",
        "exceeds the maximum number of tokens",
        "exceeds the available context",
        "exceeds the context",
        "longer than the context",
        "maximum context length",
        "context overflows",
        "greater than the context length",
    ];
    let detail = body.get("error").unwrap_or(body);
    // Ollama passes on its runner's error body as a string.
    if let Some(Ok(inner @ Value::Object(_))) = detail.as_str().map(serde_json::from_str) {
        return failure(lead, &inner);
    }
    let reason = detail.get("message").unwrap_or(detail);
    let reason = reason.as_str().map_or_else(|| reason.to_string(), str::to_owned);
    let shown: String = reason.trim().chars().take(MAX_REASON).map(|c| if c.is_control() { ' ' } else { c }).collect();
    let error = Error::new(if shown.is_empty() { lead.into() } else { format!("{lead}: {shown}") });
    if detail["code"] == "context_length_exceeded" || OVERFLOW.iter().any(|phrase| reason.contains(phrase)) {
        let tokens = Some(count(&detail["n_prompt_tokens"])).filter(|&tokens| tokens > 0);
        return error.of_kind(ErrorKind::Overflow { tokens }).hint("send less, or raise the \"context\" setting");
    }
    error
}

/// A number of tokens; zero where the server gave none.
pub fn count(value: &Value) -> usize {
    value.as_u64().and_then(|count| count.try_into().ok()).unwrap_or(0)
}

/// A chunk made from a field, unless it is missing or empty.
pub fn piece(field: &Value, chunk: fn(String) -> Chunk) -> Option<Chunk> {
    field.as_str().filter(|text| !text.is_empty()).map(|text| chunk(text.into()))
}

/// A tool as both wire formats describe it.
pub fn function(tool: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "function": { "name": tool.name, "description": tool.description, "parameters": tool.parameters },
    })
}

/// An id for a call that came without one. The count of messages before it keeps ids apart within a conversation.
pub fn call_id(messages: usize, number: usize) -> String {
    format!("call_{messages}_{number}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overflow_is_told_from_other_failures_with_its_count_where_given() {
        let llama_cpp = json!({"error": {
            "message": "request (23923 tokens) exceeds the available context size (4096 tokens), try increasing it",
            "n_prompt_tokens": 23923,
        }});
        for (body, kind) in [
            (json!({"error": "the input length exceeds the context length"}), ErrorKind::Overflow { tokens: None }),
            (json!({"error": llama_cpp.to_string()}), ErrorKind::Overflow { tokens: Some(23923) }),
            (llama_cpp, ErrorKind::Overflow { tokens: Some(23923) }),
            (json!({"error": "context canceled"}), ErrorKind::Failed),
        ] {
            assert_eq!(failure("server", &body).kind, kind, "{body}");
        }
    }
}
