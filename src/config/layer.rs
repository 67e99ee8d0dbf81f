//! One source of settings, checked by itself so that a mistake is named where it was made.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::Settings;
use crate::contract::{Error, Result};
use crate::host::{private, words};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Default,
    File(PathBuf),
    Variable(String),
    Flag(&'static str),
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::File(path) => path.display().fmt(f),
            Self::Variable(name) => f.write_str(name),
            Self::Flag(flag) => f.write_str(flag),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Layer {
    pub source: Source,
    pub table: Table,
}

impl Layer {
    /// A file that does not exist sets nothing.
    pub fn from_file(path: &Path) -> Result<Self> {
        Self::from_text(path, &private::read(path)?)
    }

    pub fn from_text(path: &Path, text: &str) -> Result<Self> {
        let located = |error: toml::de::Error| {
            let line = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|&b| b == b'\n').count());
            let mistake = Mistake::from(error);
            let repair = "run \"ods config edit\"";
            let section = text.lines().take(line).map(str::trim).filter(|line| line.starts_with('[')).last();
            let is_key = text.lines().nth(line).is_some_and(|line| !line.trim_start().starts_with('['));
            let under = section.filter(|_| mistake.unknown_key && is_key).map(|name| format!(" under {name}"));
            Error::new(format!("{}:{}: {}{}", path.display(), line + 1, mistake.message, under.unwrap_or_default()))
                .hint(
                    mistake.suggestion.map_or(repair.into(), |suggestion| format!("{suggestion} To fix it, {repair}")),
                )
        };
        toml::from_str::<Settings>(text).map_err(located)?;
        Ok(Self { source: Source::File(path.into()), table: text.parse().map_err(located)? })
    }

    /// Sets one dotted key from text that has no quotes to tell its type, as in a variable.
    pub fn from_pair(source: Source, key: &str, text: &str) -> Result<Self, Mistake> {
        Ok(Self::from_value(source, key, typed(key, text)?))
    }

    pub fn from_value(source: Source, key: &str, value: Value) -> Self {
        Self { source, table: nest(key, value) }
    }

    pub fn sets(&self, key: &str) -> bool {
        let mut parts = key.split('.');
        let first = parts.next().and_then(|part| self.table.get(part));
        first.and_then(|first| parts.try_fold(first, |value, part| value.get(part))).is_some()
    }
}

/// `text` as the type that `key` takes: a TOML value if the setting accepts that, else a string.
pub fn typed(key: &str, text: &str) -> Result<Value, Mistake> {
    let accepted = |value: Value| nest(key, value.clone()).try_into::<Settings>().map(|_| value);
    let as_string = || accepted(Value::String(text.into()));
    match text.parse() {
        Ok(value) => accepted(value).or_else(|error| as_string().map_err(|_| error)),
        Err(_) => as_string(),
    }
    .map_err(Mistake::from)
}

fn nest(key: &str, value: Value) -> Table {
    match key.split_once('.') {
        Some((outer, rest)) => Table::from_iter([(outer.into(), nest(rest, value).into())]),
        None => Table::from_iter([(key.into(), value)]),
    }
}

pub fn merge(weaker: &mut Table, stronger: &Table) {
    for (key, value) in stronger {
        match (weaker.get_mut(key), value) {
            (Some(Value::Table(weaker)), Value::Table(stronger)) => merge(weaker, stronger),
            _ => drop(weaker.insert(key.clone(), value.clone())),
        }
    }
}

/// What is wrong with a key or its value.
#[derive(Debug, Clone)]
pub struct Mistake {
    pub message: String,
    pub unknown_key: bool,
    pub suggestion: Option<String>,
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        // serde words it as: unknown field `modle`, expected one of `model`, `context`
        let Some(names) = error.message().strip_prefix("unknown field ") else {
            return Self { message: error.message().trim().into(), unknown_key: false, suggestion: None };
        };
        let mut names = names.split('`').skip(1).step_by(2);
        let typo = names.next().unwrap_or_default();
        Self::unknown(typo, names)
    }
}

impl Mistake {
    pub fn unknown<'a>(typo: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let suggestion = words::nearest(typo, known).map(|name| format!("did you mean {name:?}?"));
        Self { message: format!("unknown setting {typo:?}"), unknown_key: true, suggestion }
    }

    /// As an error about a key given on the command line.
    pub fn about(self, key: &str) -> Error {
        let message = if self.unknown_key { self.message } else { format!("{key}: {}", self.message) };
        Error::usage(message).hint(self.suggestion.unwrap_or("run \"ods config\" to see every setting".into()))
    }
}
