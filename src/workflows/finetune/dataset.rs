//! Reads training examples as people keep them, into the two forms that MLX takes: text, and chat.

use std::path::Path;

use serde_json::{Value, json};

use crate::contract::{Context, Error, Result};
use crate::host::files::TextFile;

const PAIRS: [[&str; 2]; 5] = [
    ["prompt", "completion"],
    ["prompt", "response"],
    ["instruction", "output"],
    ["question", "answer"],
    ["input", "output"],
];

#[derive(Default)]
pub struct Dataset {
    pub examples: Vec<Value>,
    /// Each as "line 7: why".
    pub bad: Vec<String>,
}

pub fn chat(prompt: &str, completion: &str) -> Value {
    json!({"messages": [{"role": "user", "content": prompt}, {"role": "assistant", "content": completion}]})
}

fn example(row: &Value) -> Result<Value, String> {
    let field = |name: &str| {
        row.as_object()?.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let text = |name: &str| match field(name) {
        Some(Value::Number(number)) => Ok(number.to_string()),
        value => value
            .and_then(Value::as_str)
            .filter(|text| !text.trim().is_empty())
            .map(String::from)
            .ok_or(format!("its {name} is empty or is not text")),
    };
    if let Some(messages) = field("messages") {
        let messages = messages.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(messages.clone());
        let is_sound = |one: &Value| {
            ["system", "user", "assistant", "tool"].iter().any(|role| one["role"] == *role)
                && one["content"].is_string()
        };
        return match messages.as_array().filter(|all| all.iter().all(is_sound)).and_then(|all| all.last()) {
            Some(last) if last["role"] == "assistant" => Ok(json!({"messages": messages})),
            _ => Err("its messages must each have a role and a content, and end with the assistant's".into()),
        };
    }
    match (row.as_str(), PAIRS.iter().find(|pair| pair.iter().all(|name| field(name).is_some()))) {
        (Some(text), _) => Ok(json!({"text": text})),
        (_, Some([asked, answered])) => {
            let input = text("input").ok().filter(|_| *asked == "instruction").map(|input| format!("\n\n{input}"));
            Ok(chat(&(text(asked)? + &input.unwrap_or_default()), &text(answered)?))
        }
        _ if field("text").is_some() => Ok(json!({"text": text("text")?})),
        _ => Err("it has no text, no prompt and completion, and no messages".into()),
    }
}

type Rows = Vec<(usize, Result<Value, String>)>;

/// The items of one JSON list, each with the line that it starts on.
fn items(text: &str) -> Result<Rows> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).context("it is not valid JSON")?;
    let (mut rows, mut line, mut at, mut counted) = (Rows::new(), 1, text.find('[').map_or(0, |open| open + 1), 0);
    loop {
        at = text.len() - text[at..].trim_start_matches([',', ' ', '\t', '\n', '\r']).len();
        line += text[std::mem::replace(&mut counted, at)..at].matches('\n').count();
        let mut values = serde_json::Deserializer::from_str(&text[at..]).into_iter();
        let Some(Ok(value)) = values.next() else { return Ok(rows) };
        rows.push((line, Ok(value)));
        at += values.byte_offset();
    }
}

/// The header is the first row that names a known column, with whichever separator it has.
fn records(text: &str) -> Result<Rows> {
    let is_known = |name: &str| {
        PAIRS.as_flattened().iter().chain(&["text", "messages"]).any(|known| name.trim().eq_ignore_ascii_case(known))
    };
    let read = |separator: &u8| {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(*separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let mut all = reader.records().flatten().filter(|record| record.iter().any(|cell| !cell.trim().is_empty()));
        let header = all.by_ref().take(10).find(|record| record.iter().any(is_known))?;
        let row = |record: csv::StringRecord| {
            let line = record.position().map_or(0, |at| {
                at.line() as usize + text[at.byte() as usize..].bytes().take_while(|byte| *byte == b'\n').count()
            });
            let is_too_long = record.iter().skip(header.len()).any(|cell| !cell.is_empty());
            (
                line,
                if is_too_long {
                    Err("it has more cells than the header; quote the text".into())
                } else {
                    Ok(header.iter().zip(&record).collect())
                },
            )
        };
        Some((header.len(), all.map(row).collect::<Rows>()))
    };
    let best = b",;\t".iter().filter_map(read).max_by_key(|(columns, _)| *columns);
    best.map(|(_, rows)| rows)
        .ok_or_else(|| Error::new("it has no header that names text, prompt and completion, or messages"))
}

impl Dataset {
    pub fn read(path: &Path) -> Result<Self> {
        let text = TextFile::read(path)?.text;
        let lines = || (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let rows = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "json" | "jsonl" if text.trim_start().starts_with('[') => items(&text),
            "json" | "jsonl" | "ndjson" => Ok(lines()
                .map(|(number, line)| (number, serde_json::from_str(line).map_err(|_| "it is not valid JSON".into())))
                .collect()),
            "csv" | "tsv" => records(&text),
            "txt" => Ok(lines().map(|(number, line)| (number, Ok(line.into()))).collect()),
            _ => Err(Error::new("it is not a .jsonl, .json, .csv, .tsv or .txt file")),
        };
        let mut dataset = Self::default();
        for (line, row) in rows.context(format_args!("cannot read {}", path.display()))? {
            let is_text = |example: &Value| example["text"].is_string();
            match row.and_then(|row| example(&row)) {
                Ok(one) if dataset.examples.first().is_none_or(|first| is_text(first) == is_text(&one)) => {
                    dataset.examples.push(one)
                }
                Ok(_) => dataset.bad.push(format!("line {line}: plain text and chats cannot be mixed")),
                Err(why) => dataset.bad.push(format!("line {line}: {why}")),
            }
        }
        Ok(dataset)
    }
}
