//! Finds the time stamp in a log line.

use std::ops::Range;

use bstr::ByteSlice;

use super::lines::printable;

const NAMES: &str = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun";

pub struct Stamp {
    /// The date, the time of day and whatever trails them, such as a fraction or a zone.
    pub whole: Range<usize>,
    clock: Range<usize>,
}

pub fn find(line: &[u8]) -> Option<Stamp> {
    with_clock(line).or_else(|| in_seconds(line))
}

/// The span from one line's time to another's, with dates only when they differ.
pub fn range(first: &[u8], last: &[u8]) -> Option<String> {
    let (from, to) = (find(first)?, find(last)?);
    let same_day = first[from.whole.start..from.clock.start] == last[to.whole.start..to.clock.start];
    let show = |line: &[u8], stamp: Stamp| {
        printable(&line[if same_day { stamp.clock.start } else { stamp.whole.start }..stamp.clock.end])
    };
    let (from, to) = (show(first, from), show(last, to));
    Some(if from == to { format!("at {from}") } else { format!("{from} to {to}") })
}

fn with_clock(line: &[u8]) -> Option<Stamp> {
    let is_clock = |text: &[u8]| {
        text.iter().zip(b"00:00:00").all(|(&byte, &form)| byte == form || form == b'0' && byte.is_ascii_digit())
    };
    let mut at = line.windows(8).position(is_clock)?;
    // In `2027:10:00:01`, as web servers write it, the first match starts inside the year.
    if at > 0 && line[at - 1].is_ascii_digit() && line.get(at + 3..at + 11).is_some_and(is_clock) {
        at += 3;
    }
    let mut start =
        at - line[..at].iter().rev().take_while(|byte| byte.is_ascii_alphanumeric() || b"-/:".contains(byte)).count();
    for _ in 0..3 {
        let before = line[..start].trim_ascii_end();
        let word = &before[before.rfind_byteset(b" [\"=,").map_or(0, |gap| gap + 1)..];
        // Kubernetes puts the level's initial in front of the date.
        let digits = if word.len() == 5 { &word[1..] } else { word };
        let is_date = !word.is_empty() && digits.iter().all(|byte| byte.is_ascii_digit() || b"-/".contains(byte));
        if !is_date && !NAMES.split(' ').any(|name| name.as_bytes() == word) {
            break;
        }
        start = before.len() - word.len();
    }
    let trailing = line[at + 8..].iter().take_while(|byte| byte.is_ascii_digit() || b".,+-:Z".contains(byte)).count();
    Some(Stamp { whole: start..at + 8 + trailing, clock: at..at + 8 })
}

/// Seconds since 1970, or since boot as the kernel writes them.
fn in_seconds(line: &[u8]) -> Option<Stamp> {
    let start = line.iter().take(48).position(u8::is_ascii_digit)?;
    let digits = line[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let length = line[start..].iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b'.').count();
    let since_1970 = matches!(digits, 10 | 13) && line[start] == b'1';
    let since_boot = line[..start].trim_ascii() == b"[" && length == digits + 7;
    (since_1970 || since_boot).then_some(Stamp { whole: start..start + length, clock: start..start + digits })
}
