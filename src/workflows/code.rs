//! Finds the code in a model's reply.

pub const FENCE: &str = "```";

#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// All that stands between its fences, the language's name too.
    pub text: &'a str,
    /// False for a block that the reply starts inside.
    pub opened: bool,
    pub closed: bool,
}

impl<'a> Block<'a> {
    pub fn code(self) -> &'a str {
        if self.opened { self.text.split_once('\n').map_or("", |(_, code)| code) } else { self.text }
    }
}

/// The reply's blocks, and the text outside them. After a prefilled fence a reply starts inside a block, unless the
/// server ignored it, so `may_be_code` is asked about what comes before the first fence.
pub fn split(reply: &str, may_be_code: impl FnOnce(&str) -> bool) -> (Vec<Block<'_>>, Vec<&str>) {
    let mut parts = reply.split(FENCE).peekable();
    let (mut blocks, mut prose) = (Vec::new(), Vec::new());
    let first = parts.next().unwrap_or_default();
    let may_close = parts.peek().is_some_and(|next| !next.starts_with(char::is_alphabetic));
    if may_close && !first.trim().is_empty() && may_be_code(first) {
        blocks.push(Block { text: first, opened: false, closed: true });
        prose.extend(parts.next());
    } else {
        prose.push(first);
    }
    while let Some(text) = parts.next() {
        blocks.push(Block { text, opened: true, closed: parts.peek().is_some() });
        prose.extend(parts.next());
    }
    (blocks, prose)
}

/// A reply with no fence is one block.
pub fn first_block(reply: &str, is_prefilled: bool) -> Block<'_> {
    let (blocks, _) = split(reply, |start| is_prefilled && !start.trim_end().ends_with(':'));
    blocks.first().copied().unwrap_or(Block { text: reply, opened: false, closed: false })
}
