//! Long text, a part at a time.

use crate::contract::{Error, Output, Result};
use crate::host::tokens;

/// Cuts between lines, or inside one that is very long.
pub fn paged(text: &str, wanted: usize, budget: usize) -> Result<Output> {
    let budget = budget.saturating_sub(40).max(20);
    let (mut parts, mut used, mut rest) = (vec![String::new()], 0, text.trim());
    while !rest.is_empty() {
        let window = &rest[..rest.floor_char_boundary(budget.min(400))];
        let end = window
            .find('\n')
            .or(window.rfind(' ').filter(|_| window.len() < rest.len()))
            .map_or(window.len(), |at| at + 1);
        let (piece, after) = rest.split_at(end);
        let cost = tokens::estimate(piece);
        if used + cost > budget {
            parts.push(String::new());
            used = 0;
        }
        parts.last_mut().into_iter().for_each(|part| part.push_str(piece));
        (used, rest) = (used + cost, after);
    }
    match (parts.get(wanted - 1), parts.len()) {
        (None, count) => Err(Error::usage(format!("there are only {count} pages"))),
        (Some(part), 1) if part.is_empty() => Ok("[the page has no text; it may need JavaScript]".into()),
        (Some(part), 1) => Ok(part.as_str().into()),
        (Some(part), count) => Ok(format!("{}\n[page {wanted} of {count}]", part.trim_end()).into()),
    }
}
