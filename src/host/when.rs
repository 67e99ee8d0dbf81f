//! Lengths of time and moments in the past, as people type them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use crate::contract::{Error, Result};

/// As in `90s`, `8h`, `1h 30m` or `2 days`.
pub fn duration(text: &str) -> Result<Duration> {
    let span = text.trim().to_lowercase().parse::<Span>();
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length
        .ok()
        .and_then(|length| length.try_into().ok())
        .ok_or_else(|| Error::usage(format!("{text:?} is not a length of time")).hint("write it as 90s, 30m, 8h or 2d"))
}
