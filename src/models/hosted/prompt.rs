//! A conversation in `genai`'s terms, within the rules that the providers set for one.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use genai::chat::{self, ChatMessage, ChatRequest, ChatRole, ContentPart, MessageContent, Tool, ToolResponse};
use serde_json::Value;

use super::Format;
use crate::contract::{Message, Request, Role, ToolCall};

/// Providers check signatures for the turn in progress only, so they need not outlive the process.
const REMEMBERED: usize = 256;

/// What a provider attached to its latest calls, and wants back with them.
#[derive(Default)]
pub struct Issued(VecDeque<Original>);

struct Original {
    /// The call's id in the session.
    id: String,
    wire_id: String,
    signatures: Option<Vec<String>>,
    /// The signed thinking that came before it.
    thoughts: Vec<ContentPart>,
}

impl Issued {
    /// The calls in a finished reply to a request that offered `tools`.
    pub fn calls(&mut self, content: MessageContent, tools: &[String]) -> Vec<ToolCall> {
        let (mut calls, mut thoughts) = (Vec::new(), Vec::new());
        for part in content {
            let ContentPart::ToolCall(call) = part else {
                thoughts.push(part);
                continue;
            };
            // Where Gemini gives no id, `genai` makes one that repeats, and that other providers refuse.
            let id = if is_plain(&call.call_id) {
                call.call_id.clone()
            } else {
                format!("call_{}_{}", jiff::Timestamp::now().as_microsecond(), calls.len())
            };
            let name = tools.iter().find(|name| wire_name(name) == call.fn_name).cloned().unwrap_or(call.fn_name);
            let args = if call.fn_arguments.is_null() { Value::Object(Default::default()) } else { call.fn_arguments };
            calls.push(ToolCall { id: id.clone(), name, args });
            let thoughts = std::mem::take(&mut thoughts);
            self.0.push_front(Original { id, wire_id: call.call_id, signatures: call.thought_signatures, thoughts });
        }
        self.0.truncate(REMEMBERED);
        calls
    }

    fn find(&self, call: &ToolCall) -> Option<&Original> {
        self.0.iter().find(|original| original.id == call.id)
    }

    fn wire_id(&self, call: &ToolCall, format: Format) -> String {
        match self.find(call) {
            Some(original) => original.wire_id.clone(),
            // `genai` leaves out an id of this form, and Gemini needs none.
            None if format == Format::GenerateContent => "call#earlier#0".into(),
            None => wire_name(&call.id),
        }
    }
}

pub fn build(request: &Request, format: Format, issued: &Issued) -> ChatRequest {
    let mut system = Vec::new();
    let mut messages: Vec<ChatMessage> = Vec::new();
    for message in &request.messages {
        let role = match message.role {
            Role::System => {
                system.push(message.text.clone());
                continue;
            }
            Role::Assistant => ChatRole::Assistant,
            Role::Tool if matches!(format, Format::Responses | Format::GenerateContent) => ChatRole::Tool,
            Role::Tool | Role::User => ChatRole::User,
        };
        let parts = parts(message, format, issued);
        // Bedrock insists that roles alternate, and that one message holds all the results of a round.
        match messages.last_mut() {
            _ if parts.is_empty() => {}
            Some(last) if last.role == role => parts.into_iter().for_each(|part| last.content.push(part)),
            _ => messages.push(ChatMessage::new(role, MessageContent::from_parts(parts))),
        }
    }
    let tools = request.tools.iter().map(|tool| {
        let described = if tool.description.is_empty() { &tool.name } else { &tool.description };
        Tool::new(wire_name(&tool.name)).with_description(described).with_schema(tool.parameters.clone())
    });
    ChatRequest {
        system: Some(system.join("\n\n")).filter(|system| !system.trim().is_empty()),
        tools: (!request.tools.is_empty()).then(|| tools.collect()),
        // OpenAI keeps each response unless told not to.
        store: (format == Format::Responses).then_some(false),
        ..ChatRequest::new(messages)
    }
}

/// Blank text is refused, as are arguments that are not an object.
fn parts(message: &Message, format: Format, issued: &Issued) -> Vec<ContentPart> {
    let text = Some(message.text.as_str()).filter(|text| !text.trim().is_empty());
    if let Some(call) = &message.answers {
        let result = ToolResponse::new(issued.wire_id(call, format), text.unwrap_or("(no output)"));
        return vec![ContentPart::ToolResponse(result.with_fn_name(wire_name(&call.name)))];
    }
    let originals = message.calls.iter().filter_map(|call| issued.find(call));
    let thoughts = originals.flat_map(|original| original.thoughts.clone());
    let images =
        message.images.iter().map(|image| ContentPart::from_binary_base64(&image.media_type, &*image.base64, None));
    let calls = message.calls.iter().map(|call| {
        ContentPart::ToolCall(chat::ToolCall {
            call_id: issued.wire_id(call, format),
            fn_name: wire_name(&call.name),
            fn_arguments: call.args.as_object().cloned().unwrap_or_default().into(),
            thought_signatures: issued.find(call).and_then(|original| original.signatures.clone()),
        })
    });
    thoughts.chain(images).chain(text.map(ContentPart::from_text)).chain(calls).collect()
}

fn is_plain(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// A name that every provider takes, and takes for the client's own.
fn wire_name(name: &str) -> String {
    // `genai` turns these into tools that the provider runs itself, past the dispatcher and its questions.
    const BUILT_IN: [&str; 5] = ["web_search", "googleSearch", "googleSearchRetrieval", "codeExecution", "urlContext"];
    if is_plain(name) && !BUILT_IN.contains(&name) {
        return name.into();
    }
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let stem: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(55).collect();
    format!("{stem}_{:08x}", hasher.finish() as u32)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_whose_name_is_reserved_or_refused_is_offered_under_another_and_called_by_its_own() {
        let tools = ["web_search".into(), "files.read".into(), "files/read".into(), "long".repeat(20)];
        for name in &tools {
            let fn_name = wire_name(name);
            assert!(is_plain(&fn_name) && fn_name != *name, "{fn_name}");
            let call =
                chat::ToolCall { call_id: "1".into(), fn_name, fn_arguments: json!({}), thought_signatures: None };
            assert_eq!(Issued::default().calls(MessageContent::from_tool_calls(vec![call]), &tools)[0].name, *name);
        }
    }
}
