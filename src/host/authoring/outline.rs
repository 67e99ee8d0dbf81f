//! A document as a list of blocks, from Markdown or from rows.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::pdf::{Family, Span};

pub type Table = Vec<Vec<Vec<Span>>>;

pub enum Block {
    Heading(usize, Vec<Span>),
    /// With how deep it is in lists and quotes.
    Paragraph(usize, Vec<Span>),
    Code(String),
    /// The first row is the header.
    Table(Table),
    Rule,
}

pub fn plain(spans: &[Span]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}

/// Rows are lists of cells, or records whose keys make the header.
pub fn of_rows(rows: &[Value]) -> Table {
    let mut keys = Vec::new();
    rows.iter()
        .filter_map(Value::as_object)
        .flat_map(|record| record.keys())
        .for_each(|key| keys.extend((!keys.contains(&key)).then_some(key)));
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let cells = |row: &Value| match row {
        Value::Array(cells) => cells.iter().map(cell).collect(),
        Value::Object(_) => keys.iter().map(|key| cell(&row[key])).collect(),
        single => vec![cell(single)],
    };
    let header = (!keys.is_empty()).then(|| keys.iter().map(|key| key.to_string()).collect::<Vec<_>>());
    let spans = |(number, row): (usize, Vec<String>)| {
        let family = if number == 0 { Family::Bold } else { Family::Plain };
        row.into_iter().map(|text| vec![Span { text, family }]).collect()
    };
    header.into_iter().chain(rows.iter().map(cells)).enumerate().map(spans).collect()
}

pub fn of_markdown(text: &str) -> Vec<Block> {
    let (mut blocks, mut spans, mut table) = (Vec::new(), Vec::<Span>::new(), Table::new());
    // The next number of each open list, and the open styles and links.
    let (mut levels, mut families, mut links) = (Vec::<Option<u64>>::new(), Vec::new(), Vec::new());
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        let mut add = |text: &str, family: Option<&Family>| {
            spans.push(Span { text: text.into(), family: family.copied().unwrap_or_default() })
        };
        match event {
            Event::InlineHtml(tag) if tag.starts_with("<br") => add("\n", None),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => add(&text, families.last()),
            Event::Code(text) => add(&text, Some(&Family::Mono)),
            Event::SoftBreak => add(" ", None),
            Event::HardBreak => add("\n", None),
            Event::Rule => blocks.push(Block::Rule),
            Event::Start(Tag::Strong | Tag::Heading { .. }) => families.push(Family::Bold),
            Event::Start(Tag::Emphasis) => families.push(Family::Italic),
            Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::TableHead) => _ = families.pop(),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => links.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let address = links.pop().filter(|address| !plain(&spans).ends_with(&**address));
                spans.extend(address.map(|address| Span { text: format!(" ({address})"), family: Family::Plain }));
            }
            Event::Start(Tag::Item) => match levels.last_mut() {
                Some(Some(number)) => add(&format!("{}. ", std::mem::replace(number, *number + 1)), None),
                _ => add("• ", None),
            },
            Event::Start(Tag::TableHead) => {
                families.push(Family::Bold);
                table.push(Vec::new());
            }
            Event::Start(Tag::TableRow) => table.push(Vec::new()),
            Event::End(TagEnd::TableCell) => {
                table.last_mut().into_iter().for_each(|row| row.push(std::mem::take(&mut spans)))
            }
            Event::End(TagEnd::Table) => blocks.push(Block::Table(std::mem::take(&mut table))),
            Event::End(TagEnd::Heading(level)) => {
                families.pop();
                blocks.push(Block::Heading(level as usize, std::mem::take(&mut spans)));
            }
            Event::End(TagEnd::CodeBlock) => blocks.push(Block::Code(plain(&std::mem::take(&mut spans)))),
            Event::Start(Tag::List(_) | Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::Table(_))
            | Event::End(
                TagEnd::Paragraph | TagEnd::Item | TagEnd::HtmlBlock | TagEnd::List(_) | TagEnd::BlockQuote(_),
            ) => {
                blocks.extend((!spans.is_empty()).then(|| Block::Paragraph(levels.len(), std::mem::take(&mut spans))));
                match event {
                    Event::Start(Tag::List(first)) => levels.push(first),
                    Event::Start(Tag::BlockQuote(_)) => levels.push(None),
                    Event::End(TagEnd::List(_) | TagEnd::BlockQuote(_)) => _ = levels.pop(),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    blocks
}
