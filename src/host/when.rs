//! Lengths of time and moments in the past, as people type them.

use std::time::Duration;

use jiff::civil::{DateTime, Time};
use jiff::{Span, SpanRelativeTo, ToSpan, Zoned};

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

/// A moment before `now`: a length of time ago, a day such as `tuesday` or `yesterday`, a date, or a time of day.
pub fn moment(text: &str, now: &Zoned) -> Result<Zoned> {
    let lower = text.trim().to_lowercase();
    let words = lower
        .trim_start_matches("since ")
        .trim_start_matches("last ")
        .trim_start_matches("this ")
        .trim_end_matches(" ago");
    let days_ago = |days: i64| now.start_of_day().ok()?.checked_sub(days.days()).ok();
    let is_named = |day: &Zoned| words.len() >= 3 && day.strftime("%A").to_string().to_lowercase().starts_with(words);
    let found = match words {
        "today" | "morning" => days_ago(0),
        "yesterday" => days_ago(1),
        "night" | "overnight" => days_ago(1).and_then(|day| day.with().hour(18).build().ok()),
        "hour" | "day" | "week" | "month" | "year" => {
            format!("1 {words}").parse::<Span>().ok().and_then(|span| now.checked_sub(span).ok())
        }
        _ => (1..=7).filter_map(days_ago).find(is_named),
    };
    let on_the_clock = || {
        let time = words.contains(':').then(|| Time::strptime("%H:%M", words).ok())??;
        (0..=1).filter_map(|days| days_ago(days)?.with().time(time).build().ok()).find(|moment| moment <= now)
    };
    let dated = || match text.trim().parse::<jiff::Timestamp>() {
        Ok(instant) => Some(instant.to_zoned(now.time_zone().clone())),
        Err(_) => text.trim().parse::<DateTime>().ok()?.to_zoned(now.time_zone().clone()).ok(),
    };
    let found =
        found.or_else(on_the_clock).or_else(dated).or_else(|| now.checked_sub(words.parse::<Span>().ok()?).ok());
    found.filter(|moment| moment <= now).ok_or_else(|| {
        Error::usage(format!("{text:?} is not a time in the past"))
            .hint("write it as 2h, yesterday, tuesday, 09:30 or 2025-03-31")
    })
}

/// Seconds since 1970, to the minute, in the user's time zone.
pub fn local_time(seconds: i64) -> String {
    let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    time.to_zoned(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_read_as_people_write_it() {
        let thursday: Zoned = "2025-04-03T10:00[UTC]".parse().unwrap();
        let read = |text| moment(text, &thursday).map(|moment| moment.strftime("%d %H:%M").to_string()).ok();
        for (text, expected) in [
            ("2h", "03 08:00"),
            ("90 minutes ago", "03 08:30"),
            ("Tuesday", "01 00:00"),
            ("last thu", "27 00:00"),
            ("yesterday", "02 00:00"),
            ("last week", "27 10:00"),
            ("9:30", "03 09:30"),
            ("22:00", "02 22:00"),
            ("2025-03-30", "30 00:00"),
            ("2025-03-30 14:05", "30 14:05"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected), "{text}");
        }
        assert_eq!(["soon", "2026-01-01", "", "03/04/2025"].map(read), [None, None, None, None]);
    }
}
