//! Writes documents and charts.

pub mod chart;
mod docx;
mod fonts;
mod outline;
pub mod pdf;
mod sheet;

use outline::{Block, Table, plain};
use pdf::{BLACK, Family, Pdf, Span};
use serde_json::Value;

use crate::contract::{Context, Error, Result};

/// Text that stays text in a page.
pub fn html_text(text: &str) -> std::borrow::Cow<'_, str> {
    quick_xml::escape::partial_escape(text)
}

/// The bytes of a file in `format`, with the Markdown first and then the rows as a table.
pub fn document(format: &str, markdown: &str, rows: &[Value]) -> Result<Vec<u8>> {
    let (mut blocks, is_sheet) = (outline::of_markdown(markdown), ["csv", "xlsx"].contains(&format));
    if !rows.is_empty() {
        blocks.push(Block::Table(outline::of_rows(rows)));
    } else if is_sheet && tables(&blocks).is_empty() {
        // For a sheet, models write CSV as often as a Markdown table.
        let text = fenced(markdown, &blocks).unwrap_or(markdown);
        let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        let rows = reader.records().map(|record| record.map(|cells| cells.iter().collect()));
        let rows = rows.collect::<Result<Vec<Value>, _>>().context("cannot read the rows")?;
        blocks = vec![Block::Table(outline::of_rows(&rows))];
    }
    match (format, &tables(&blocks)[..]) {
        _ if markdown.trim().is_empty() && rows.is_empty() => {
            Err(Error::usage("there is nothing to write").hint("give content or rows"))
        }
        ("txt" | "md", _) if rows.is_empty() => Ok(markdown.into()),
        ("txt" | "md", [.., (_, table)]) => {
            Ok(format!("{}\n\n{}", markdown.trim_end(), markdown_table(table)).trim_start().into())
        }
        ("csv", [(_, table)]) => sheet::csv(table),
        ("csv", _) => Err(Error::usage("a CSV file holds one table").hint("write a file for each, or use .xlsx")),
        ("xlsx", tables) => sheet::xlsx(tables),
        ("docx", _) => docx::write(&blocks),
        ("pdf", _) => typeset(&blocks),
        _ => Err(Error::usage(format!("{format:?} is not a format"))
            .hint("end the path in .txt, .md, .csv, .xlsx, .docx or .pdf")),
    }
}

/// What the one code block holds. After an odd number of quotes, its fence is inside a cell.
fn fenced<'a>(markdown: &str, blocks: &'a [Block]) -> Option<&'a str> {
    let (before, _) = markdown.split_once("```")?;
    let mut codes = blocks.iter().filter_map(|block| if let Block::Code(text) = block { Some(text) } else { None });
    codes.next().filter(|_| codes.next().is_none() && before.matches('"').count().is_multiple_of(2)).map(String::as_str)
}

/// Each with the heading above it.
fn tables(blocks: &[Block]) -> Vec<(String, &Table)> {
    let (mut title, mut found) = (String::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Heading(_, spans) => title = plain(spans),
            Block::Table(table) => found.push((std::mem::take(&mut title), table)),
            _ => {}
        }
    }
    found
}

fn markdown_table(table: &Table) -> String {
    let columns = table.iter().map(Vec::len).max().unwrap_or(0);
    let cell = |spans: Option<&Vec<Span>>| {
        spans.map(|spans| plain(spans).replace('|', "\\|").replace('<', "\\<").replace('\n', "<br>"))
    };
    let line = |row: &Vec<Vec<Span>>| {
        (0..columns).map(|at| format!("| {} ", cell(row.get(at)).unwrap_or_default())).collect::<String>() + "|\n"
    };
    let mut lines: Vec<_> = table.iter().map(line).collect();
    lines.insert(1, "|---".repeat(columns) + "|\n");
    lines.concat()
}

/// In points.
fn heading_size(level: usize) -> f32 {
    [18.0, 14.0, 12.0].get(level - 1).copied().unwrap_or(11.0)
}

fn typeset(blocks: &[Block]) -> Result<Vec<u8>> {
    let mut pdf = Pdf::default();
    for block in blocks {
        match block {
            Block::Heading(level, spans) => {
                pdf.gap(6.0);
                pdf.paragraph(spans, heading_size(*level), 0.0, BLACK)?;
            }
            Block::Paragraph(depth, spans) => pdf.paragraph(spans, 10.0, 16.0 * (*depth).min(10) as f32, BLACK)?,
            Block::Code(text) => {
                pdf.paragraph(&[Span { text: text.clone(), family: Family::Mono }], 9.0, 12.0, [60; 3])?
            }
            Block::Table(rows) => pdf.table(rows)?,
            Block::Rule => pdf.rule(),
        }
        pdf.gap(6.0);
    }
    pdf.finish()
}
