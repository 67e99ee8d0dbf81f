//! A reply as each hosted provider documents that it streams one.

use serde_json::{Value, json};

use super::Response;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Responses,
    Messages,
    GenerateContent,
    Converse,
}

/// What follows a reply's text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Finished,
    /// Signed thinking, and two calls of `read_file`, on `a.txt` and `b.txt`.
    Calls,
    Length,
    Filtered,
    /// An error that says "out of order".
    Error,
    /// The connection closes.
    Nothing,
}

const FILES: [&str; 2] = ["a.txt", "b.txt"];

impl Wire {
    /// Counts 11 tokens in and 7 out. It is sent in pieces of three bytes, which cut through characters and frames.
    pub fn reply(self, text: &str, ending: Ending) -> Response {
        let typed =
            |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()).into_bytes();
        let body: Vec<u8> = match self {
            Self::Responses => responses(text, ending).into_iter().flat_map(typed).collect(),
            Self::Messages => messages(text, ending).into_iter().flat_map(typed).collect(),
            Self::GenerateContent => generate_content(text, ending)
                .iter()
                .flat_map(|event| format!("data: {event}\r\n\r\n").into_bytes())
                .collect(),
            Self::Converse => converse(text, ending).into_iter().flat_map(frame).collect(),
        };
        Response::chunks(body.chunks(3))
    }
}

fn arguments(file: &str) -> [String; 2] {
    ["{\"path\": ".into(), format!("\"{file}\"}}")]
}

fn responses(text: &str, ending: Ending) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.output_text.delta", "output_index": 0, "delta": text})];
    for (file, index) in FILES.iter().zip(1..).filter(|_| ending == Ending::Calls) {
        let item =
            json!({"type": "function_call", "call_id": format!("id{index}"), "name": "read_file", "arguments": ""});
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": item}));
        let delta =
            |delta| json!({"type": "response.function_call_arguments.delta", "output_index": index, "delta": delta});
        events.extend(arguments(file).map(delta));
    }
    let (status, field, detail) = match ending {
        Ending::Finished | Ending::Calls => ("completed", "error", Value::Null),
        Ending::Length => ("incomplete", "incomplete_details", json!({"reason": "max_output_tokens"})),
        Ending::Filtered => ("incomplete", "incomplete_details", json!({"reason": "content_filter"})),
        Ending::Error => ("failed", "error", json!({"code": "server_error", "message": "out of order"})),
        Ending::Nothing => return events,
    };
    let usage = json!({"input_tokens": 11, "output_tokens": 7, "total_tokens": 18});
    let response = json!({"id": "resp_1", "model": "m", "status": status, "output": [], "usage": usage, field: detail});
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    events
}

fn messages(text: &str, ending: Ending) -> Vec<Value> {
    let mut blocks = vec![(json!({"type": "text", "text": ""}), vec![json!({"type": "text_delta", "text": text})])];
    if ending == Ending::Calls {
        let thought = vec![
            json!({"type": "thinking_delta", "thinking": "hm"}),
            json!({"type": "signature_delta", "signature": "c2ln"}),
        ];
        blocks.insert(0, (json!({"type": "thinking", "thinking": ""}), thought));
        blocks.extend(FILES.iter().zip(1..).map(|(file, index)| {
            let deltas = arguments(file).map(|part| json!({"type": "input_json_delta", "partial_json": part}));
            (json!({"type": "tool_use", "id": format!("id{index}"), "name": "read_file", "input": {}}), deltas.into())
        }));
    }
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 11, "output_tokens": 1}}}),
        json!({"type": "ping"}),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop = |reason| {
        vec![
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}),
            json!({"type": "message_stop"}),
        ]
    };
    events.extend(match ending {
        Ending::Finished => stop("end_turn"),
        Ending::Calls => stop("tool_use"),
        Ending::Length => stop("max_tokens"),
        Ending::Filtered => stop("refusal"),
        Ending::Error => {
            vec![json!({"type": "error", "error": {"type": "overloaded_error", "message": "out of order"}})]
        }
        Ending::Nothing => Vec::new(),
    });
    events
}

fn generate_content(text: &str, ending: Ending) -> Vec<Value> {
    let parts = |parts: Value| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
    let mut events = vec![json!({"usageMetadata": {"promptTokenCount": 11}}), parts(json!([{"text": text}]))];
    if ending == Ending::Calls {
        let [first, second] = FILES.map(|file| json!({"name": "read_file", "args": {"path": file}}));
        events.push(parts(json!([{"functionCall": first, "thoughtSignature": "c2ln"}])));
        events.push(parts(json!([{"functionCall": second}])));
    }
    let stop = |reason| json!({"candidates": [{"finishReason": reason}], "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 7}});
    events.extend(match ending {
        Ending::Finished | Ending::Calls => Some(stop("STOP")),
        Ending::Length => Some(stop("MAX_TOKENS")),
        Ending::Filtered => Some(stop("SAFETY")),
        Ending::Error => Some(json!({"error": {"code": 500, "message": "out of order", "status": "INTERNAL"}})),
        Ending::Nothing => None,
    });
    events
}

fn converse(text: &str, ending: Ending) -> Vec<(&'static str, Value)> {
    let mut blocks = vec![(None, vec![json!({"text": text})])];
    if ending == Ending::Calls {
        let thought =
            [json!({"text": "hm"}), json!({"signature": "c2ln"})].map(|part| json!({"reasoningContent": part}));
        blocks.insert(0, (None, thought.into()));
        blocks.extend(FILES.iter().zip(1..).map(|(file, index)| {
            let start = json!({"toolUse": {"toolUseId": format!("id{index}"), "name": "read_file"}});
            (Some(start), arguments(file).map(|part| json!({"toolUse": {"input": part}})).into())
        }));
    }
    let mut events = vec![("messageStart", json!({"role": "assistant"}))];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events.extend(start.map(|start| ("contentBlockStart", json!({"contentBlockIndex": index, "start": start}))));
        events.extend(
            deltas.iter().map(|delta| ("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}))),
        );
        events.push(("contentBlockStop", json!({"contentBlockIndex": index})));
    }
    let stop = |reason| {
        vec![
            ("messageStop", json!({"stopReason": reason})),
            ("metadata", json!({"usage": {"inputTokens": 11, "outputTokens": 7}})),
        ]
    };
    events.extend(match ending {
        Ending::Finished => stop("end_turn"),
        Ending::Calls => stop("tool_use"),
        Ending::Length => stop("max_tokens"),
        Ending::Filtered => stop("guardrail_intervened"),
        Ending::Error => vec![("modelStreamErrorException", json!({"message": "out of order"}))],
        Ending::Nothing => Vec::new(),
    });
    events
}

/// One message of AWS's binary event stream.
fn frame((name, payload): (&str, Value)) -> Vec<u8> {
    const STRING: u8 = 7;
    let header = |name: &str, value: &str| {
        [&[name.len() as u8], name.as_bytes(), &[STRING], &(value.len() as u16).to_be_bytes(), value.as_bytes()]
            .concat()
    };
    let kind = if name.ends_with("Exception") { "exception" } else { "event" };
    let headers = [header(":message-type", kind), header(&format!(":{kind}-type"), name)].concat();
    let payload = payload.to_string().into_bytes();
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes());
    checked([checked(lengths.concat()), headers, payload].concat())
}
