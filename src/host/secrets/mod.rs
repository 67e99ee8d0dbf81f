//! Finds keys, tokens and passwords in text, and hides them. It runs on every stored message, so it is a linear scan
//! with nothing to compile.

mod named;
mod shaped;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use serde_json::Value;

/// What stands in a secret's place.
pub const MASK: &str = "[secret]";

/// Byte offsets, always on character boundaries.
type Span = Range<usize>;

/// Borrows `text` exactly when it holds no secret. Valid JSON stays valid.
pub fn mask(text: &str) -> Cow<'_, str> {
    static OWN: LazyLock<Vec<String>> = LazyLock::new(|| {
        let variables = std::env::vars_os();
        let variables =
            variables.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        variables.filter(|(name, value)| named::is_secret_variable(name, value)).flat_map(spellings).collect()
    });
    // A mask can set apart a secret that was glued to the one before it.
    const PASSES: usize = 4;
    let mut text = Cow::Borrowed(text);
    for _ in 0..PASSES {
        let mut spans = find(&text);
        for value in OWN.iter() {
            spans.extend(memmem::find_iter(text.as_bytes(), value).map(|at| at..at + value.len()));
        }
        if spans.is_empty() {
            break;
        }
        text = Cow::Owned(replace(&text, spans));
    }
    text
}

pub fn holds_secret(text: &str) -> bool {
    matches!(mask(text), Cow::Owned(_))
}

pub fn mask_in_place(text: &mut String) {
    if let Cow::Owned(masked) = mask(text) {
        *text = masked;
    }
}

/// Masks every string in `value`, taking its key into account.
pub fn mask_json(value: &mut Value) {
    match value {
        Value::String(text) => mask_in_place(text),
        Value::Array(items) => items.iter_mut().for_each(mask_json),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| match value {
            Value::String(text) if named::is_secret_field(name, text) => *text = MASK.into(),
            value => mask_json(value),
        }),
        _ => {}
    }
}

/// A variable's value as it is, and as a JSON string holds it.
fn spellings((_, value): (String, String)) -> impl Iterator<Item = String> {
    let quoted = Value::from(value.trim()).to_string();
    let escaped = Some(quoted[1..quoted.len() - 1].to_owned()).filter(|escaped| escaped != value.trim());
    escaped.into_iter().chain([value.trim().to_owned()])
}

/// Looks at each word once: it may be a secret, or announce one.
fn find(text: &str) -> Vec<Span> {
    let bytes = text.as_bytes();
    let (mut spans, mut at) = (shaped::private_keys(bytes), 0);
    while at < bytes.len() {
        let word = at..run(bytes, at, is_word);
        if word.is_empty() {
            at += escape_length(&bytes[at..]);
            continue;
        }
        at = word.end;
        let secret = shaped::token(bytes, &word)
            .or_else(|| named::url_password(text, word.end))
            .or_else(|| named::value_after(text, &word));
        if let Some(secret) = secret {
            at = at.max(secret.end);
            spans.push(secret);
        }
    }
    spans
}

fn replace(text: &str, mut spans: Vec<Span>) -> String {
    spans.sort_by_key(|span| span.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans {
        if span.start >= done {
            masked.push_str(&text[done..span.start]);
            masked.push_str(MASK);
        }
        done = done.max(span.end);
    }
    masked + &text[done..]
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Where the bytes that `belongs` accepts end, counting from `start`.
fn run(bytes: &[u8], start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    start + bytes.iter().skip(start).take_while(|&&byte| belongs(byte)).count()
}

/// The length of a JSON or URL escape, whose letters are no part of the next word; otherwise 1.
fn escape_length(bytes: &[u8]) -> usize {
    let hex = |digits: Span| bytes.get(digits).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    match bytes {
        [b'\\', b'u', ..] if hex(2..6) => 6,
        [b'\\', b'n' | b'r' | b't' | b'b' | b'f' | b'\\', ..] => 2,
        [b'%', b'0'..=b'7', ..] if hex(2..3) => 3,
        _ => 1,
    }
}
