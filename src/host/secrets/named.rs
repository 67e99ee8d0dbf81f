//! Secrets that the text before them announces: assignments, flags, headers and the password of a URL.

use super::{MASK, Span, run};

/// A value is judged by this many bytes, which keeps the scan linear.
const JUDGED: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Chosen by a person, so it may be a plain word.
    Password,
    /// Made by a machine.
    Key,
    /// A scheme such as `Bearer`, then the credential.
    Header,
}

/// How a value is tied to its name, which says how likely it is to be code.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Quoted,
    /// `NAME=value`
    Variable,
    /// `name=value`
    Tight,
    /// `name = value`, `name: value` or `--name value`
    Loose,
}

fn kind(name: &str) -> Option<Kind> {
    const PASSWORDS: &[&str] = &["password", "passwd", "passphrase", "_pass", "_pwd", "sshpass"];
    const KEYS: &[&str] = &["token", "secret", "credential", "credentials", "_auth", "secret_key_base"];
    const KEY_OWNERS: &[&str] =
        &["api", "secret", "access", "private", "account", "master", "signing", "encryption", "auth", "app"];
    let ends = |name: &str, endings: &[&str]| endings.iter().any(|ending| before(name, ending).is_some());
    if name.len() < "token".len() {
        None
    } else if ends(name, PASSWORDS) {
        Some(Kind::Password)
    } else if ends(name, &["authorization"]) {
        Some(Kind::Header)
    } else {
        let owner = before(name, "key").map(|owner| owner.trim_end_matches(['_', '-']));
        (ends(name, KEYS) || owner.is_some_and(|owner| ends(owner, KEY_OWNERS))).then_some(Kind::Key)
    }
}

/// What comes before `ending`, in any case.
fn before<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (head, tail) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    tail.eq_ignore_ascii_case(ending).then_some(head)
}

/// The secret that `word` names, if it names one and one follows.
pub fn value_after(text: &str, word: &Span) -> Option<Span> {
    let (name, rest) = (&text[word.clone()], &text[word.end..]);
    let offset = |rest: &str| text.len() - rest.len();
    if matches!(name, "-u" | "--user") {
        let login = rest.strip_prefix([' ', '='])?.trim_start_matches(['"', '\'']);
        let colon = run(text.as_bytes(), offset(login), |byte| byte.is_ascii_alphanumeric() || b"_.@".contains(&byte));
        return value(text, offset(text[colon..].strip_prefix(':')?), Kind::Password, Form::Loose, b' ');
    }
    let kind = if name == "Bearer" { Kind::Key } else { kind(name)? };
    let closed = strip_quote(rest).map(|(_, rest)| rest.strip_prefix(']').unwrap_or(rest));
    let spaced = closed.unwrap_or(rest).trim_start_matches([' ', '\t']);
    let after = match [":=", "=>", "=", ":"].iter().find_map(|sign| spaced.strip_prefix(sign)) {
        Some(after) if after.starts_with(['=', ':']) => return None,
        Some(after) => after.trim_start_matches([' ', '\t']),
        None if rest.starts_with(' ') && (name.starts_with("--") || name == "Bearer") => spaced,
        None => return None,
    };
    let tight = rest.starts_with('=') && rest.len() == after.len() + 1;
    let (form, quote, after) = match strip_quote(after) {
        // Such a quote closes a string: `["password=", 1]`.
        Some((_, after)) if after.starts_with([',', ':', ']', '}', ')', ';', ' ', '\t']) => return None,
        Some((quote, after)) => (Form::Quoted, quote, after),
        // A mask in place of a bare JSON value would break the document.
        None if rest.starts_with('"') => return None,
        None if tight && !name.contains(char::is_lowercase) => (Form::Variable, b' ', after),
        None => (if tight { Form::Tight } else { Form::Loose }, b' ', after),
    };
    match after_scheme(after).filter(|_| kind == Kind::Header) {
        Some(credential) => value(text, offset(credential), Kind::Header, Form::Tight, b' '),
        None => value(text, offset(after), if kind == Kind::Header { Kind::Key } else { kind }, form, quote),
    }
}

/// The byte that will close the quote, and the text after it.
fn strip_quote(text: &str) -> Option<(u8, &str)> {
    match text.as_bytes() {
        [b'\\', b'"', ..] => Some((b'\\', &text[2..])),
        [quote @ (b'"' | b'\''), ..] => Some((*quote, &text[1..])),
        _ => None,
    }
}

fn after_scheme(header: &str) -> Option<&str> {
    ["bearer ", "basic ", "token ", "bot ", "apikey ", "negotiate "].iter().find_map(|scheme| {
        let (head, credential) = header.split_at_checked(scheme.len())?;
        head.eq_ignore_ascii_case(scheme).then_some(credential)
    })
}

fn value(text: &str, start: usize, kind: Kind, form: Form, quote: u8) -> Option<Span> {
    let end_before = |limit: usize| {
        let (bytes, mut at) = (text.as_bytes(), start);
        while at < limit {
            match (form, bytes[at]) {
                // No value runs past a bare double quote, so none leaves a JSON string.
                (_, b'"' | b'\n' | b'\r') => break,
                (Form::Quoted, b'\\') if quote == b'\\' && bytes.get(at + 1) == Some(&b'"') => break,
                (Form::Quoted, b'\\') => at += 1,
                (Form::Quoted, byte) if byte == quote => break,
                (Form::Quoted, _) => {}
                (_, b' ' | b'\t' | b'\'' | b'`' | b'\\') => break,
                (Form::Tight | Form::Loose, byte) if b"&;,()[]{}<>|".contains(&byte) => break,
                _ => {}
            }
            at += 1;
        }
        let value = &text[start..text.floor_char_boundary(at)];
        start + if form == Form::Variable { value.trim_end_matches([';', ',', ')']) } else { value }.len()
    };
    let end = end_before(text.len().min(start + JUDGED));
    is_secret(&text[start..end], text.as_bytes().get(end).copied(), kind, form).then(|| start..end_before(text.len()))
}

fn is_secret(value: &str, next: Option<u8>, kind: Kind, form: Form) -> bool {
    if is_stand_in(value) || form != Form::Quoted && is_code(value, next, form) {
        return false;
    }
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let mixed_case = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    // Unlike a name in camel case, random letters are capitals about half the time.
    let scrambled =
        mixed_case && value.len() >= 20 && value.bytes().filter(u8::is_ascii_uppercase).count() * 4 > value.len();
    let mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) || scrambled;
    match (kind, form) {
        (Kind::Password, Form::Loose) => mixed && value.len() >= 6,
        (Kind::Password, _) => value.len() >= 4 && !is_about_secrets(value),
        (Kind::Header, _) => value.len() >= 6 && (mixed || mixed_case || value.len() >= 16),
        (Kind::Key, Form::Variable) => value.len() >= 8 && !is_about_secrets(value),
        (Kind::Key, _) => mixed && value.len() >= 8 && !value.contains(' '),
    }
}

/// A variable, a template, a path, a flag or a keyword, written where the secret would be.
fn is_stand_in(value: &str) -> bool {
    const KEYWORDS: &[&str] = &["true", "false", "null", "none", "undefined", "string", "required"];
    let path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
        && value.bytes().filter(u8::is_ascii_uppercase).count() < 4;
    let reference = match value.as_bytes() {
        [b'$', b'{' | b'(', ..] | [b'%', b's' | b'(', ..] | [b'{' | b'<' | b'[', ..] | [b'-', b'-', ..] => true,
        [b'$', name @ ..] => name.iter().all(|&byte| super::is_word(byte)),
        _ => value.bytes().all(|byte| b"*.xX".contains(&byte)),
    };
    let address = value.starts_with("http://") || value.starts_with("https://");
    path || reference || address || value.contains(MASK) || KEYWORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// A label or a variable's name, such as `Enter your password` or `db_password`.
fn is_about_secrets(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_alphabetic() || b" _-.:".contains(&byte))
        && value.split([' ', '.', ':']).any(|word| kind(word).is_some() || word.eq_ignore_ascii_case("your"))
}

/// Whether a value without quotes reads as an expression or a type.
fn is_code(value: &str, next: Option<u8>, form: Form) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let name = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:".contains(&byte));
    let worded = name && digits <= 3 && value.split(['_', '.', ':']).all(|part| part.len() < 16);
    match form {
        Form::Variable => value.ends_with(['(', '[']),
        _ if matches!(next, Some(b'(' | b'[')) => true,
        Form::Loose => worded && (value.contains(['_', '.', ':']) || value.ends_with("Array") || next == Some(b'<')),
        _ => worded && digits == 0 && (value.contains('.') || matches!(next, Some(b',' | b')'))),
    }
}

/// The password in `://user:password@`, which starts at `at`.
pub fn url_password(text: &str, at: usize) -> Option<Span> {
    let start = text.len() - text[at..].strip_prefix("://")?.len();
    let end = run(text.as_bytes(), start, |byte| !byte.is_ascii_whitespace() && !b"/\"'`\\<>".contains(&byte));
    let (login, _) = text[start..end].rsplit_once('@')?;
    let (user, password) = login.split_once(':')?;
    (!is_stand_in(password)).then(|| start + user.len() + 1..start + login.len())
}

pub fn is_secret_field(name: &str, value: &str) -> bool {
    kind(name).is_some_and(|kind| is_secret(value, None, kind, Form::Quoted))
}

/// Such a value is masked wherever it stands, so a number or a short plain word, like `postgres`, does not count.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let plain = value.bytes().all(|byte| byte.is_ascii_digit())
        || value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let named =
        kind(name).is_some() || value.len() >= 16 && ["_key", "_pat"].iter().any(|end| before(name, end).is_some());
    named && value.trim().len() >= 8 && !plain && !is_stand_in(value)
}
