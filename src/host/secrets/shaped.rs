//! Secrets that their shape gives away: vendors' tokens, JWTs and PEM private keys.

use memchr::memmem;

use super::{Span, escape_length, is_word, run};

/// The shortest token, prefix included.
const SHORTEST: usize = 20;
const PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "glrt-",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "xoxr-",
    "xoxs-",
    "xapp-",
    "AIza",
    "GOCSPX-",
    "hf_",
    "npm_",
    "pypi-",
    "gsk_",
    "xai-",
    "pplx-",
    "tvly-",
    "r8_",
    "dop_v1_",
    "shpat_",
    "dckr_pat_",
    "tskey-",
    "lin_api_",
    "AGE-SECRET-KEY-",
];

/// The token that starts at `word`.
pub fn token(bytes: &[u8], word: &Span) -> Option<Span> {
    // As in `${KEY:-default}`.
    let start = run(bytes, word.start, |byte| byte == b'-');
    let text = &bytes[start..word.end];
    let next_part = |end: usize| (bytes.get(end) == Some(&b'.')).then(|| run(bytes, end + 1, is_word));
    let end = match text {
        [b'e', b'y', b'J', ..] if text.len() >= 10 => next_part(next_part(word.end).filter(|end| end - word.end > 2)?)?,
        b"ya29" | b"hvs" => {
            next_part(word.end).filter(|end| end - start >= SHORTEST && is_random(&bytes[start..*end]))?
        }
        b"SG" => next_part(next_part(word.end).filter(|end| end - word.end > SHORTEST)?)?,
        _ if text.len() < SHORTEST => return None,
        [b'A', b'K' | b'S', b'I', b'A', id @ ..] => {
            let is_id = id.len() == 16 && id.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
            is_id.then_some(word.end)?
        }
        _ => {
            let rest = PREFIXES.iter().find_map(|prefix| text.strip_prefix(prefix.as_bytes()))?;
            is_random(rest).then_some(word.end)?
        }
    };
    Some(start..end)
}

/// Tells a token from a name such as `hf_hub_download_with_retries` or `sk-learn-1-6-release-notes`.
fn is_random(text: &[u8]) -> bool {
    let has = |class: fn(&u8) -> bool| text.iter().any(class);
    let unbroken = text.split(|byte| !byte.is_ascii_alphanumeric()).any(|part| part.len() >= 16);
    unbroken || has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit)
}

/// The base64 after each `BEGIN ... PRIVATE KEY` line. Its lines may be numbered, quoted or escaped, and its end cut off.
pub fn private_keys(bytes: &[u8]) -> Vec<Span> {
    let mut spans = Vec::new();
    for begin in memmem::find_iter(bytes, b"-----BEGIN ") {
        let label = begin + "-----BEGIN ".len();
        let label = label..run(bytes, label, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
        if memmem::find(&bytes[label.clone()], b"PRIVATE KEY").is_some() {
            let start = run(bytes, label.end, |byte| byte == b'-');
            let end = memmem::find(&bytes[start..], b"-----").map_or(bytes.len(), |length| start + length);
            spans.extend(key_lines(&bytes[..end], start, bytes[end..].starts_with(b"-----END")));
        }
    }
    spans
}

fn key_lines(bytes: &[u8], start: usize, closed: bool) -> Vec<Span> {
    const FULL_LINE: usize = 40;
    /// Room for the headers of an encrypted key. After more than this, the text has moved on.
    const LONGEST_GAP: usize = 200;
    let (mut lines, mut at, mut last) = (Vec::<Span>::new(), start, start);
    while at < bytes.len() && at - last <= LONGEST_GAP {
        let line = at..base64_end(bytes, at);
        if line.is_empty() {
            at += escape_length(&bytes[at..]);
            continue;
        }
        at = line.end;
        let (text, gap) = (&bytes[line.clone()], &bytes[last..line.start]);
        let full = text.len() >= FULL_LINE && text.iter().any(u8::is_ascii_uppercase);
        // Past a quote, a short word may be JSON's own.
        let tail = closed && !lines.is_empty() && !gap.contains(&b'"') && !text.iter().all(u8::is_ascii_digit);
        if full || tail {
            last = line.end;
            match lines.last_mut() {
                Some(before) if gap.trim_ascii().is_empty() || gap == b"\\n" => before.end = line.end,
                _ => lines.push(line),
            }
        }
    }
    lines
}

fn base64_end(bytes: &[u8], mut at: usize) -> usize {
    loop {
        at = run(bytes, at, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        if !bytes[at..].starts_with(b"\\/") {
            return at;
        }
        at += 2;
    }
}
