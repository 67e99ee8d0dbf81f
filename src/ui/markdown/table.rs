//! Lays a table out in the columns there are: as a grid if its words fit, else as one record for each row.

use std::fmt::Alignment;

use nu_ansi_term::Style;

use super::inline::spans;
use super::wrap::{Word, fill, words};
use crate::ui::theme::Theme;

const DIVIDER: &str = " │ ";
const DIVIDER_WIDTH: usize = 3;

/// The words of a cell, in the parts that `<br>` separates.
type Cell = Vec<Vec<Word>>;

/// The alignment of each column, if `row` is the line of dashes under a header.
pub fn alignments(row: &str) -> Option<Vec<Alignment>> {
    let alignment = |cell: &String| {
        let dashes = cell.trim_matches(':');
        let is_dashes = !dashes.is_empty() && dashes.chars().all(|c| c == '-');
        is_dashes.then(|| match (cell.starts_with(':'), cell.ends_with(':')) {
            (true, true) => Alignment::Center,
            (false, true) => Alignment::Right,
            _ => Alignment::Left,
        })
    };
    cells(row).iter().map(alignment).collect()
}

/// The lines of a table whose first row is the header.
pub fn draw(rows: &[String], alignments: &[Alignment], room: usize, theme: &Theme) -> Vec<String> {
    let rows: Vec<_> = rows.iter().map(|row| cells(row)).collect();
    let style = |index| if index == 0 { theme.strong } else { Style::new() };
    // A grid is preferred with its code spans whole, then with them broken at spaces.
    for code_room in [room, 0] {
        let cell = |text: &str, style| parts(text).map(|part| words(&spans(part, style, theme), code_room)).collect();
        let row = |(index, row): (usize, &Vec<String>)| row.iter().map(|text| cell(text, style(index))).collect();
        let table: Vec<Vec<Cell>> = rows.iter().enumerate().map(row).collect();
        if let Some(widths) = widths(&table, room) {
            return grid(&table, &widths, alignments, theme);
        }
    }
    records(&rows, room, theme)
}

/// Unlike pulldown-cmark, this keeps a pipeline in a code span together, and keeps cells that have no header.
fn cells(row: &str) -> Vec<String> {
    let row = row.trim();
    let mut cells = Vec::new();
    let mut cell = String::new();
    let mut ticks_left = row.matches('`').count();
    let mut in_code = false;
    for c in row.strip_prefix('|').unwrap_or(row).chars() {
        match c {
            '|' if cell.ends_with('\\') => cell.replace_range(cell.len() - 1.., "|"),
            '|' if !in_code => cells.push(std::mem::take(&mut cell).trim().to_owned()),
            '`' => {
                ticks_left -= 1;
                in_code = !in_code && ticks_left > 0;
                cell.push(c);
            }
            '\t' => cell.push(' '),
            _ => cell.push(c),
        }
    }
    if !cell.is_empty() || cells.is_empty() {
        cells.push(cell.trim().to_owned());
    }
    cells
}

fn parts(cell: &str) -> impl Iterator<Item = &str> {
    // Inside a code span the tag is content.
    cell.splitn(if cell.contains("`<br>") { 1 } else { usize::MAX }, "<br>")
}

/// Gives each column its longest word, then shares out what is left. `None` if not even those words fit.
fn widths(table: &[Vec<Cell>], room: usize) -> Option<Vec<usize>> {
    let count = table.iter().map(Vec::len).max()?;
    let (mut widths, mut wanted) = (vec![0; count], vec![0; count]);
    for (column, cell) in table.iter().flat_map(|row| row.iter().enumerate()) {
        for part in cell {
            widths[column] = part.iter().map(|word| word.width).fold(widths[column], usize::max);
            wanted[column] = wanted[column].max(part.iter().map(|word| word.gap + word.width).sum());
        }
    }
    let spare = room.checked_sub(widths.iter().sum::<usize>() + DIVIDER_WIDTH * (count - 1))?;
    for _ in 0..spare {
        let cramped = (0..count).filter(|&column| widths[column] < wanted[column]);
        let Some(narrowest) = cramped.min_by_key(|&column| widths[column]) else { break };
        widths[narrowest] += 1;
    }
    Some(widths)
}

fn grid(table: &[Vec<Cell>], widths: &[usize], alignments: &[Alignment], theme: &Theme) -> Vec<String> {
    let rows: Vec<_> = table.iter().map(|row| grid_row(row, widths, alignments, theme)).collect();
    let dashes: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
    let rule = theme.dim.paint(dashes.join("─┼─")).to_string();
    // Once a cell wraps, only rules show where a row ends.
    let wraps = rows.iter().skip(1).any(|row| row.len() > 1);
    let mut lines = Vec::new();
    for (index, row) in rows.into_iter().enumerate() {
        if index == 1 || (index > 1 && wraps) {
            lines.push(rule.clone());
        }
        lines.extend(row);
    }
    lines
}

fn grid_row(row: &[Cell], widths: &[usize], alignments: &[Alignment], theme: &Theme) -> Vec<String> {
    let filled = |(cell, &width): (&Cell, _)| cell.iter().flat_map(|part| fill(part, width)).collect();
    let cells: Vec<Vec<_>> = row.iter().zip(widths).map(filled).collect();
    let padded = |line: usize, column: usize| {
        let (text, used) = cells.get(column).and_then(|cell| cell.get(line)).cloned().unwrap_or_default();
        let spare = widths[column].saturating_sub(used);
        let left = match alignments.get(column) {
            Some(Alignment::Right) => spare,
            Some(Alignment::Center) => spare / 2,
            _ => 0,
        };
        format!("{}{text}{}", " ".repeat(left), " ".repeat(spare - left))
    };
    let divider = theme.dim.paint(DIVIDER).to_string();
    let line = |line| (0..widths.len()).map(|column| padded(line, column)).collect::<Vec<_>>().join(&divider);
    (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(|index| line(index).trim_end().to_owned()).collect()
}

fn records(rows: &[Vec<String>], room: usize, theme: &Theme) -> Vec<String> {
    let Some((header, body)) = rows.split_first() else { return Vec::new() };
    let mut lines = Vec::new();
    for index in 0..body.len().max(1) {
        let row = body.get(index).map_or(&[][..], Vec::as_slice);
        let count = if index == 0 { row.len().max(header.len()) } else { row.len() };
        lines.extend((index > 0).then(String::new));
        for column in 0..count {
            let label = header.get(column).filter(|label| !label.is_empty());
            let mut field = label.map(|label| spans(&format!("{label}:"), theme.strong, theme)).unwrap_or_default();
            for part in row.get(column).into_iter().flat_map(|cell| parts(cell)) {
                field.extend(spans(&format!(" {part}"), Style::new(), theme));
            }
            let room = room.saturating_sub(2);
            let filled = fill(&words(&field, room), room).into_iter().enumerate();
            lines.extend(filled.map(|(index, (line, _))| if index == 0 { line } else { format!("  {line}") }));
        }
    }
    lines
}
