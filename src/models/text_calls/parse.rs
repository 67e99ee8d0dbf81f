//! The spellings in which models write calls.

use serde_json::{Map, Value};

use crate::contract::{ToolCall, ToolSpec};
use crate::host::words;

const TAGS: [&str; 5] = ["<tool_call>", "<function=", "<invokename=", "<function_calls>", "[TOOL_CALLS]"];
const NAME_KEYS: [&str; 4] = ["name", "tool", "tool_name", "function"];
const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "input"];
const FENCES: [&str; 4] = ["```json", "```tool_call", "```xml", "```"];

pub enum Opening {
    Tagged,
    /// JSON, `name(...)`, or anything in a fence: it could also be part of an answer.
    Bare,
}

/// Whether `text` starts like a call, or is too short to tell.
pub fn opening(text: &str, line_start: bool, tools: &[ToolSpec]) -> Option<Opening> {
    if !line_start && !text.starts_with(['<', '[']) {
        return None;
    }
    let squeezed: String = text.chars().filter(|c| !c.is_whitespace()).take(64).collect();
    let fits = |text: &str, opener: &str| text.starts_with(opener) || opener.starts_with(text);
    if TAGS.iter().any(|tag| fits(&squeezed, tag)) {
        return Some(Opening::Tagged);
    }
    let body = |text: &str| {
        let object = text.strip_prefix('[').unwrap_or(text);
        TAGS.iter().any(|tag| fits(text, tag))
            || NAME_KEYS.iter().chain(&ARGUMENT_KEYS).chain(&["type"]).any(|key| fits(object, &format!("{{\"{key}\"")))
            || tools.iter().any(|tool| fits(text, &format!("{}(", tool.name)))
    };
    let fenced =
        FENCES.iter().any(|fence| fence.starts_with(&squeezed) || squeezed.strip_prefix(fence).is_some_and(body));
    (line_start && (fenced || body(&squeezed))).then_some(Opening::Bare)
}

/// The calls that `text` consists of; none if it is something else.
pub fn calls(text: &str, tools: &[ToolSpec]) -> Vec<ToolCall> {
    let text = text.trim();
    let tagged = text.starts_with('<') && text.contains('>') || text.starts_with(TAGS[4]);
    let body =
        FENCES.iter().find_map(|fence| text.strip_prefix(fence)).map_or(text, |body| body.trim_end_matches('`').trim());
    let found = match xml(body) {
        Some(found) => found,
        None if body.starts_with('<') || tagged => {
            let bodies = body.split(TAGS[0]).flat_map(|part| part.split(TAGS[4])).skip(1);
            let bodies = bodies.map(|body| body.split("</tool_call>").next().unwrap_or_default().trim());
            // The model is told that a tagged call was unreadable, rather than the user being shown it.
            bodies
                .flat_map(|body| {
                    untagged(body).or_else(|| misquoted(body)).unwrap_or_else(|| vec![(String::new(), body.into())])
                })
                .collect()
        }
        None => untagged(body).unwrap_or_default(),
    };
    // `{"name": "Ada", "parameters": ..}` may be the very answer that was asked for.
    let known = |name: &str| words::nearest(name, tools.iter().map(|tool| &tool.name)).is_some();
    if !tagged && !found.iter().all(|(name, _)| known(name)) {
        return Vec::new();
    }
    found.into_iter().map(|(name, args)| ToolCall { id: String::new(), name, args }).collect()
}

fn untagged(body: &str) -> Option<Vec<(String, Value)>> {
    if !body.starts_with(['{', '[']) {
        return function(body).map(|call| vec![call]);
    }
    let repaired = repair(body);
    let values: Vec<Value> =
        serde_json::Deserializer::from_str(&repaired).into_iter().collect::<Result<_, _>>().ok()?;
    let objects = values.iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    objects.map(object).collect()
}

/// A shell call whose command has quotes that were not escaped.
fn misquoted(body: &str) -> Option<Vec<(String, Value)>> {
    let (start, rest) = body.split_once("\"command\":")?;
    let command = rest.trim().strip_prefix('"')?.strip_suffix('}')?.trim_end_matches(['}', ' ']).strip_suffix('"')?;
    let is_alone = start.contains("\"shell\"") && !command.contains("\":");
    is_alone.then(|| vec![("shell".into(), serde_json::json!({"command": command.replace("\\\"", "\"")}))])
}

fn object(value: &Value) -> Option<(String, Value)> {
    let fields = value.get("function").unwrap_or(value).as_object().or(value.as_object())?;
    let (name_key, name) = NAME_KEYS.iter().find_map(|key| Some((key, fields.get(*key)?.as_str()?)))?;
    let args = ARGUMENT_KEYS.iter().find_map(|key| fields.get(*key).cloned()).unwrap_or_else(|| {
        Value::Object(
            fields.iter().filter(|(key, _)| key != name_key).map(|(key, value)| (key.clone(), value.clone())).collect(),
        )
    });
    Some((name.to_owned(), args))
}

/// Mends the slips that leave no doubt: a raw newline or a lone backslash in a string, and miscounted closers.
fn repair(json: &str) -> String {
    let (mut mended, mut open, mut in_string) = (String::new(), Vec::new(), false);
    let mut chars = json.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' if in_string => match chars.next_if(|next| "\"\\/bfnrtu".contains(*next)) {
                Some(escaped) => mended.extend(['\\', escaped]),
                None => mended += "\\\\",
            },
            '\n' if in_string => mended += "\\n",
            '\t' if in_string => mended += "\\t",
            '}' | ']' if !in_string => mended.extend(open.pop()),
            _ => {
                in_string ^= c == '"';
                open.extend([('{', '}'), ('[', ']')].iter().find(|pair| pair.0 == c && !in_string).map(|pair| pair.1));
                mended.push(c);
            }
        }
    }
    mended.extend(open.iter().rev());
    mended
}

/// `name("value")` or `name(key="value", other=5)`.
fn function(text: &str) -> Option<(String, Value)> {
    let (name, list) = text.strip_suffix(')')?.split_once('(')?;
    let mut rest = list.trim();
    if let Ok(only) = serde_json::from_str(rest) {
        return Some((name.to_owned(), only));
    }
    let mut args = Map::new();
    while !rest.is_empty() {
        let (key, after) = rest.split_once(['=', ':'])?;
        let mut values = serde_json::Deserializer::from_str(after).into_iter::<Value>();
        args.insert(key.trim().to_owned(), values.next()?.ok()?);
        rest = after[values.byte_offset()..].trim_start_matches([',', ' ', '\n']);
    }
    Some((name.to_owned(), args.into()))
}

/// `<function=NAME><parameter=KEY>VALUE</parameter>`, or the same with `<invoke name="NAME">`.
fn xml(text: &str) -> Option<Vec<(String, Value)>> {
    let unwrapped =
        ["<tool_call>", "<function_calls>"].iter().fold(text, |text, tag| text.trim_start_matches(tag).trim_start());
    let (call, parameter) = [("<function=", "<parameter="), ("<invoke name=", "<parameter name=")]
        .into_iter()
        .find(|(call, _)| unwrapped.starts_with(call))?;
    let named =
        |part: &str| part.split_once('>').map(|(name, body)| (name.trim_matches('"').to_owned(), body.to_owned()));
    let read_parameter = |part: &str| {
        let (key, body) = named(part)?;
        let value = body.split_once("</parameter>")?.0;
        // The newlines that set a value on its own lines are not part of it.
        let value = value.strip_prefix('\n').map_or(value, |value| value.strip_suffix('\n').unwrap_or(value));
        Some((key, Value::from(value)))
    };
    let read_call = |part: &str| {
        let (name, body) = named(part)?;
        Some((name, Value::Object(body.split(parameter).skip(1).map(read_parameter).collect::<Option<_>>()?)))
    };
    unwrapped.split(call).skip(1).map(read_call).collect()
}
