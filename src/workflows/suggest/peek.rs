//! A glance at a file that a task names, so that a command can use its real columns and keys.

use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::host::{files, secrets};

/// A JSON file up to this size is read whole.
const START: u64 = 256 << 10;
const MOST_FIELDS: usize = 16;

#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    /// In a table, from 1.
    pub column: usize,
    /// For jq: from the top, and from an item of the list.
    pub path: String,
    pub within: String,
}

#[derive(Default)]
pub struct Peek {
    /// Completes a sentence that starts with the file's name.
    pub remark: String,
    pub fields: Vec<Field>,
    /// For jq: where the list of records is.
    pub list: String,
}

impl Peek {
    pub fn at(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        files::open(path).ok()?.take(START).read_to_end(&mut start).ok()?;
        let text = String::from_utf8_lossy(&start);
        let line = text
            .trim_start_matches('\u{feff}')
            .lines()
            .next()
            .filter(|line| !line.contains(|c: char| c.is_control() && c != '\t' || c == '\u{fffd}'))?;
        let mut peek = Self { list: ".".into(), ..Self::default() };
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "csv" | "tsv" => {
                let separator = [',', ';', '\t'].into_iter().max_by_key(|mark| line.matches(*mark).count())?;
                let column = |(name, column): (&str, usize)| Field {
                    name: name.trim_matches([' ', '"']).into(),
                    column,
                    ..Field::default()
                };
                peek.fields = line.split(separator).zip(1..).take(MOST_FIELDS).map(column).collect();
                peek.remark = format!("has the header {}", &line[..line.floor_char_boundary(200)]);
            }
            ending @ ("json" | "jsonl") => {
                let first: Value = serde_json::Deserializer::from_str(&text).into_iter().next()?.ok()?;
                peek.walk(&if ending == "json" { first } else { Value::Array(vec![first]) }, "");
                let leaves = peek.fields.iter().filter(|field| {
                    !peek.fields.iter().any(|other| other.path.starts_with(&format!("{}.", field.path)))
                });
                peek.remark =
                    format!("has {}", leaves.map(|field| field.within.as_str()).take(8).collect::<Vec<_>>().join(" "));
            }
            "log" => peek.remark = format!("starts: {}", &line[..line.floor_char_boundary(100)]),
            _ => return None,
        }
        peek.remark = secrets::mask(&peek.remark).into();
        Some(peek)
    }

    fn walk(&mut self, value: &Value, path: &str) {
        match value {
            Value::Array(items) if items.first().is_some_and(Value::is_object) => {
                self.list = if path.is_empty() { "." } else { path }.into();
                self.walk(&items[0], &format!("{}[]", self.list));
            }
            Value::Object(record) => {
                for (name, inner) in record.iter().take(4 * MOST_FIELDS - self.fields.len().min(4 * MOST_FIELDS)) {
                    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                    let path = if is_plain {
                        format!("{path}.{name}")
                    } else {
                        format!("{path}.{}", Value::from(name.replace('\'', "")))
                    };
                    let within = path.rsplit("[]").next().unwrap_or_default().into();
                    self.fields.push(Field { name: name.clone(), column: 0, path: path.clone(), within });
                    self.walk(inner, &path);
                }
            }
            _ => {}
        }
    }
}
