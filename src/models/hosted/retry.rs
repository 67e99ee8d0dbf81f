//! Whether a refused request is worth another try, and when.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

pub const RETRIES: u32 = 3;
pub const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The wait that the provider asks for, or else one that doubles. `None` if waiting would not help.
pub fn wait(status: StatusCode, headers: &HeaderMap, body: &str, retries: u32) -> Option<Duration> {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    // 529 is Anthropic's "overloaded". OpenAI reports an empty account as 429.
    if !matches!(status.as_u16(), 429 | 500 | 502..=504 | 529) || body["error"]["code"] == "insufficient_quota" {
        return None;
    }
    let header = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    // Google says it in the body.
    let mut details = body["error"]["details"].as_array().into_iter().flatten();
    let asked = header.or_else(|| details.find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')));
    Some(asked.and_then(seconds_or_date).unwrap_or(Duration::from_secs(1 << retries)))
}

fn seconds_or_date(text: &str) -> Option<Duration> {
    let until =
        || Some(Timestamp::now().duration_until(DateTimeParser::new().parse_timestamp(text).ok()?).as_secs_f64());
    let seconds = text.parse::<f64>().ok().filter(|seconds| !seconds.is_nan()).or_else(until)?;
    Some(Duration::from_secs(seconds.ceil() as u64))
}
