//! Styles the emphasis, code spans and links in a stretch of one line, and tells whether one of them is still open.

use std::ops::Range;

use nu_ansi_term::Style;
use pulldown_cmark::{CowStr, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::ui::text::escape;
use crate::ui::theme::Theme;

/// Words put around the text, so that the parser sees the middle of a paragraph and keeps the outer spaces.
const BEFORE: &str = "x ";
const AFTER: &str = " x";
/// How many bytes to wait for a span to close. A lone `*` or `_` often opens nothing, as in `*args`.
const PATIENCE: usize = 300;
const PATIENCE_FOR_ITALICS: usize = 100;

/// Escaped text in one style.
pub struct Span {
    pub text: String,
    pub style: Style,
    /// Code is kept on one line where it fits, so that it can be copied.
    pub is_code: bool,
}

pub fn spans(text: &str, base: Style, theme: &Theme) -> Vec<Span> {
    let text = escape(text);
    if !text.contains(['*', '_', '~', '`', '[', '<', '&', '\\']) {
        return vec![Span { text: text.into_owned(), style: base, is_code: false }];
    }
    let source = format!("{BEFORE}{text}{AFTER}");
    let mut styler = Styler { source: &source, theme, base, open: Vec::new(), spans: Vec::new() };
    let mut literal = 0..0;
    for (event, range) in parse(&source) {
        if literal.start <= range.start && range.end <= literal.end {
            continue;
        }
        if !styler.take(event, range.clone()) {
            styler.add(&source[range.clone()], Style::new());
            literal = range;
        }
    }
    let mut spans = styler.spans;
    if let Some(first) = spans.first_mut().filter(|span| span.text.starts_with(BEFORE)) {
        first.text.drain(..BEFORE.len());
    }
    if let Some(last) = spans.last_mut().filter(|span| span.text.ends_with(AFTER)) {
        last.text.truncate(last.text.len() - AFTER.len());
    }
    spans
}

/// Whether `text`, which `next` follows, ends inside a span that is worth waiting for.
pub fn is_open(text: &str, next: char) -> bool {
    const OPENERS: [char; 5] = ['*', '_', '~', '`', '['];
    if !text.contains(OPENERS) {
        return false;
    }
    let source = format!("{BEFORE}{text}{next}");
    let end = source.len() - next.len_utf8();
    let unmatched = parse(&source[..end]).filter(|(event, _)| matches!(event, Event::Text(_)));
    let mut marks = unmatched
        .flat_map(|(_, range)| source[range.clone()].match_indices(OPENERS).map(move |(at, _)| range.start + at));
    marks.any(|at| end - at < patience(&source[..at], &source[at..]))
}

/// How long to wait for the partner of the unmatched mark that `from` starts with.
fn patience(before: &str, from: &str) -> usize {
    let Some(mark) = from.chars().next() else { return 0 };
    if before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '\\' || c == mark) {
        return 0;
    }
    let after = from.trim_start_matches(mark);
    let doubled = from.len() - after.len() > 1;
    match mark {
        '`' => PATIENCE,
        _ if after.starts_with(char::is_whitespace) || after.starts_with("/*") => 0,
        '[' => match after.split_once(']') {
            Some((_, target)) if !target.starts_with('(') || target.contains(')') => 0,
            _ => PATIENCE,
        },
        _ if doubled => PATIENCE,
        '*' | '_' if starts_italics(before, after) => PATIENCE_FOR_ITALICS,
        _ => 0,
    }
}

/// Stricter than CommonMark, which finds italics in `2*3*4`, `"*foo*"` and `*.c,*.h`.
fn starts_italics(before: &str, inner: &str) -> bool {
    before.ends_with(|c: char| " ([*_~".contains(c) || !c.is_ascii()) && !inner.starts_with(['.', '/'])
}

fn parse(source: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(source, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
}

struct Styler<'a> {
    source: &'a str,
    theme: &'a Theme,
    base: Style,
    /// The style of each open span, and what to write after it.
    open: Vec<(Style, String)>,
    spans: Vec<Span>,
}

impl Styler<'_> {
    /// Returns false for markup that should be shown as it was written.
    fn take(&mut self, event: Event, range: Range<usize>) -> bool {
        let (before, written) = (&self.source[..range.start], &self.source[range.clone()]);
        match event {
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
            Event::Start(tag) => {
                let Some((style, suffix)) = self.span(tag, range) else { return false };
                self.open.push((overlay(self.style(), style), suffix));
            }
            Event::End(_) => {
                let (_, suffix) = self.open.pop().unwrap_or_default();
                self.add(&suffix, self.theme.dim);
            }
            Event::Text(text) => {
                // In `-exec {} \;`, `-name \*.log` and `\\host` the backslash is content, not an escape.
                let backslashes = before.len() - before.trim_end_matches('\\').len();
                let is_markup = written.starts_with(['*', '_', '`', '[', ']', '#', '~'])
                    && !self.source[range.start..].starts_with("*.");
                if backslashes % 2 == 1 && !is_markup {
                    self.add("\\", Style::new());
                }
                self.add(&text, Style::new());
            }
            Event::Code(code) => {
                let text = if self.theme.code.is_plain() { CowStr::from(written) } else { code };
                let style = overlay(self.style(), self.theme.code);
                self.spans.push(Span { text: escape(&text).into_owned(), style, is_code: true });
            }
            // HTML is mostly a placeholder such as `<file>`.
            _ => return false,
        }
        true
    }

    /// The style and suffix of a span, unless it is more likely a glob, a product, a subscript or a Python name.
    fn span(&self, tag: Tag, range: Range<usize>) -> Option<(Style, String)> {
        let (before, after) = (&self.source[..range.start], &self.source[range.end..]);
        let written = &self.source[range];
        let inner = written.trim_matches(['*', '_']);
        let alphanumeric = |c: char| c.is_ascii_alphanumeric();
        let style = match tag {
            Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. } => self.theme.link,
            _ if before.ends_with(alphanumeric) => return None,
            Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. } if !before.ends_with(']') => {
                let target = format!("{dest_url} {title}");
                let is_shown = title.is_empty() && written.starts_with(&format!("[{dest_url}]"));
                return Some((self.theme.link, if is_shown { String::new() } else { format!(" ({})", target.trim()) }));
            }
            Tag::Emphasis => {
                let goes_on = after.strip_prefix('.').unwrap_or(after).starts_with(alphanumeric);
                (starts_italics(before, inner) && !inner.ends_with('/') && !goes_on).then_some(self.theme.emphasis)?
            }
            Tag::Strong => {
                let is_name = written.starts_with('_') && !inner.contains(' ');
                let is_glob = inner.starts_with('/') && inner.ends_with('/');
                (!is_name && !is_glob).then_some(self.theme.strong)?
            }
            Tag::Strikethrough if written.starts_with("~~") && !self.theme.strike.is_plain() => self.theme.strike,
            _ => return None,
        };
        Some((style, String::new()))
    }

    fn style(&self) -> Style {
        self.open.last().map_or(self.base, |&(style, _)| style)
    }

    fn add(&mut self, text: &str, style: Style) {
        // An entity such as `&#27;` has been decoded since the source was escaped.
        let text = escape(text).replace(['\n', '\t'], " ");
        let style = overlay(self.style(), style);
        match self.spans.last_mut() {
            Some(last) if text.is_empty() || (last.style == style && !last.is_code) => last.text.push_str(&text),
            _ => self.spans.push(Span { text, style, is_code: false }),
        }
    }
}

fn overlay(under: Style, over: Style) -> Style {
    Style {
        foreground: over.foreground.or(under.foreground),
        is_bold: under.is_bold || over.is_bold,
        is_dimmed: under.is_dimmed || over.is_dimmed,
        is_italic: under.is_italic || over.is_italic,
        is_underline: under.is_underline || over.is_underline,
        is_strikethrough: under.is_strikethrough || over.is_strikethrough,
        ..under
    }
}
