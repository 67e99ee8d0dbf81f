//! Finds the code in a model's reply.

/// The first block of a reply, which may have started inside one, and whether it was closed.
pub fn first_block(reply: &str) -> (&str, bool) {
    let mut parts = reply.split("```");
    let first = parts.next().unwrap_or_default();
    match parts.next() {
        Some(block)
            if first.trim().is_empty() || first.trim_end().ends_with(':') || block.starts_with(char::is_alphabetic) =>
        {
            (block.split_once('\n').map_or("", |(_, code)| code), parts.next().is_some())
        }
        rest => (first, rest.is_some()),
    }
}
