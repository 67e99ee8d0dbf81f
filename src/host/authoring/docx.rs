//! Blocks as a Word document.

use docx_rs::{
    BreakType, Docx, LineSpacing, Paragraph, Run, RunFonts, Style, StyleType, Table, TableCell, TableRow, WidthType,
};

use super::outline::Block;
use super::pdf::{Family, Span};
use crate::contract::{Context, Result};

/// In twentieths of a point.
const TEXT_WIDTH: usize = 8500;

fn paragraph(spans: &[Span]) -> Paragraph {
    let run = |span: &Span| {
        let mut run = match span.family {
            Family::Plain => Run::new(),
            Family::Bold => Run::new().bold(),
            Family::Italic => Run::new().italic(),
            Family::Mono => Run::new().fonts(RunFonts::new().ascii("Courier New").hi_ansi("Courier New")),
        };
        // XML has no way to hold the other control characters.
        for (number, line) in
            span.text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "").split('\n').enumerate()
        {
            run = if number > 0 { run.add_break(BreakType::TextWrapping) } else { run }.add_text(line);
        }
        run
    };
    spans.iter().map(run).fold(Paragraph::new(), Paragraph::add_run)
}

pub fn write(blocks: &[Block]) -> Result<Vec<u8>> {
    let heading = |level: usize| {
        let style = Style::new(format!("Heading{level}"), StyleType::Paragraph).name(format!("heading {level}"));
        style.size(2 * super::heading_size(level) as usize).outline_lvl(level - 1)
    };
    let mut document = (1..=6).map(heading).fold(Docx::new().default_size(22), Docx::add_style);
    let spaced = |paragraph: Paragraph| paragraph.line_spacing(LineSpacing::new().after(120));
    for block in blocks {
        document = match block {
            Block::Heading(level, spans) => {
                document.add_paragraph(spaced(paragraph(spans)).style(&format!("Heading{level}")).keep_next(true))
            }
            Block::Paragraph(depth, spans) => {
                document.add_paragraph(spaced(paragraph(spans)).indent(Some(360 * *depth as i32), None, None, None))
            }
            Block::Code(text) => document
                .add_paragraph(spaced(paragraph(&[Span { text: text.trim_end().into(), family: Family::Mono }]))),
            Block::Rule => document.add_paragraph(Paragraph::new()),
            Block::Table(rows) => {
                let columns = rows.iter().map(Vec::len).max().unwrap_or(0).max(1);
                let cell = |spans: Option<&Vec<Span>>| {
                    TableCell::new().add_paragraph(paragraph(spans.map_or(&[], Vec::as_slice)))
                };
                let rows =
                    rows.iter().map(|row| TableRow::new((0..columns).map(|column| cell(row.get(column))).collect()));
                let table = Table::new(rows.collect())
                    .set_grid(vec![TEXT_WIDTH / columns; columns])
                    .width(TEXT_WIDTH, WidthType::Dxa);
                document.add_table(table).add_paragraph(Paragraph::new())
            }
        };
    }
    let mut file = std::io::Cursor::new(Vec::new());
    document.build().pack(&mut file).context("cannot write the document")?;
    Ok(file.into_inner())
}
