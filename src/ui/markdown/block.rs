//! Decides from the start of a line which block it belongs to.
//!
//! pulldown-cmark needs a whole document for this, as a later line can change an earlier one. Here each line is judged
//! once, and more leniently, since models often indent a nested list too little.

/// Deeper markers are shown as text.
const DEEPEST: usize = 16;
const TAB: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Container {
    Quote,
    /// `offset` and `content` are the source columns of the marker and of the text after it.
    Item {
        marker: Marker,
        offset: usize,
        content: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Marker {
    Bullet,
    /// A number, or a `+`, which next to a `-` carries meaning.
    Written(String),
    Task {
        done: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Blank,
    Rule,
    Fence,
    Indented,
    Row,
    Heading,
    Text,
}

/// What the start of a line says.
pub struct Start<'a> {
    /// How many of the open containers go on.
    pub kept: usize,
    pub opened: Vec<Container>,
    pub kind: Kind,
    /// The line without the containers' markers.
    pub rest: &'a str,
}

/// The opening line of a code block.
pub struct Fence {
    run: String,
    indent: usize,
}

impl Fence {
    /// The fence that `line` opens, and its language.
    pub fn open(line: &str) -> Option<(Self, &str)> {
        let text = unindented(line);
        let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = text.trim_start_matches(mark);
        let run = &text[..text.len() - info.len()];
        let language = info.trim_start().split([' ', ',', ':', '{']).next().unwrap_or_default();
        (run.len() >= 3 && !info.contains(mark)).then(|| (Self { run: run.into(), indent: indent(line) }, language))
    }

    pub fn is_closed_by(&self, line: &str) -> bool {
        let mark = |c| self.run.starts_with(c);
        indent(line) < self.indent + TAB && line.trim().starts_with(&self.run) && line.trim().chars().all(mark)
    }

    /// The code in a line of this block, or `None` if the quote around the block has ended.
    pub fn inside<'a>(mut line: &'a str, containers: &[Container]) -> Option<&'a str> {
        for container in containers {
            line = match container {
                Container::Quote => after_quote(line)?,
                Container::Item { content, .. } => dedent(line, *content),
            };
        }
        Some(line)
    }

    pub fn code<'a>(&self, line: &'a str) -> &'a str {
        dedent(line, self.indent)
    }
}

/// Whether a line could still be all markers after `head` and `next`, so that it is too early to classify it.
pub fn is_undecided(head: &str, next: char) -> bool {
    match next {
        'x' | 'X' => head.ends_with('['),
        _ => next.is_ascii_digit() || " \t>-*+_=#.)`~[]".contains(next),
    }
}

pub fn classify<'a>(line: &'a str, containers: &[Container]) -> Start<'a> {
    let mut rest = line;
    let mut kept = 0;
    while let Some(inner) = containers.get(kept).and_then(|container| continued(container, rest)) {
        (rest, kept) = (inner, kept + 1);
    }
    let mut opened = Vec::new();
    while kept + opened.len() < DEEPEST
        && !is_rule(rest)
        && let Some((container, inner)) = open(rest)
    {
        opened.push(container);
        rest = inner;
    }
    let text = unindented(rest);
    let hashes = text.len() - text.trim_start_matches('#').len();
    let kind = match text {
        "" => Kind::Blank,
        _ if is_rule(text) => Kind::Rule,
        _ if Fence::open(text).is_some() => Kind::Fence,
        _ if text.starts_with('|') => Kind::Row,
        _ if kept == 0 && opened.is_empty() && indent(rest) >= TAB => Kind::Indented,
        _ if (1..=6).contains(&hashes) && text[hashes..].starts_with(' ') => Kind::Heading,
        _ => Kind::Text,
    };
    Start { kept, opened, kind, rest }
}

pub fn unindented(line: &str) -> &str {
    line.trim_start_matches([' ', '\t'])
}

fn continued<'a>(container: &Container, line: &'a str) -> Option<&'a str> {
    match *container {
        Container::Quote => after_quote(line),
        Container::Item { offset, content, .. } => {
            (unindented(line).is_empty() || indent(line) >= offset + 2).then(|| dedent(line, content))
        }
    }
}

fn open(line: &str) -> Option<(Container, &str)> {
    if let Some(inner) = after_quote(line) {
        return Some((Container::Quote, inner));
    }
    let (word, inner) = unindented(line).split_once([' ', '\t'])?;
    let inner = Some(unindented(inner)).filter(|inner| !inner.is_empty())?;
    let is_number = |digits: &str| (1..=9).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit());
    let (marker, text) = match (word, inner.split_at_checked(4)) {
        ("-" | "*" | "+", Some((tick @ ("[ ] " | "[x] " | "[X] "), text))) => {
            (Marker::Task { done: tick != "[ ] " }, text)
        }
        ("-" | "*", _) => (Marker::Bullet, inner),
        ("+", _) => (Marker::Written(word.into()), inner),
        _ if word.strip_suffix(['.', ')']).is_some_and(is_number) => (Marker::Written(word.into()), inner),
        _ => return None,
    };
    let offset = indent(line);
    let content = offset + unindented(line).len() - inner.len();
    Some((Container::Item { marker, offset, content }, text))
}

fn after_quote(line: &str) -> Option<&str> {
    // `>=` and `>&2` are operators.
    let inner = unindented(line).strip_prefix('>').filter(|inner| !inner.starts_with(['=', '&']))?;
    Some(inner.strip_prefix(' ').unwrap_or(inner))
}

fn is_rule(line: &str) -> bool {
    let marks = || line.chars().filter(|c| !matches!(c, ' ' | '\t'));
    "-*_=".chars().any(|mark| marks().all(|c| c == mark)) && marks().count() >= 3
}

fn indent(line: &str) -> usize {
    line.chars().map_while(blank_width).sum()
}

fn blank_width(c: char) -> Option<usize> {
    match c {
        ' ' => Some(1),
        '\t' => Some(TAB),
        _ => None,
    }
}

fn dedent(line: &str, columns: usize) -> &str {
    let mut removed = 0;
    let blanks = line.chars().map_while(blank_width).take_while(|width| {
        removed += width;
        removed <= columns
    });
    &line[blanks.count()..]
}
