//! Digests a table: its shape, a summary of each column, and the rows with extreme values.

use std::cmp::Reverse;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::lines::printable;
use super::page::{Kept, Line, Pick, Row, Section, clip, line_tokens};
use super::question::Question;
use crate::host::words::{counted, grouped};

const MAX_COLUMNS: usize = 200;
const MAX_DISTINCT: usize = 200;
const TOTALS: [&str; 4] = ["total", "totals", "subtotal", "grand total"];
/// Stands for columns lined up with blanks, as `ps` and `df` print them.
const ALIGNED: u8 = b' ';

pub struct Table {
    separator: u8,
    columns: Vec<Column>,
    rows: u64,
    /// The number of the line last read; 0 before the header.
    number: u64,
}

#[derive(Default)]
struct Column {
    name: String,
    /// Whether the question names it.
    is_asked: bool,
    empty: u64,
    numbers: u64,
    sum: f64,
    squares: f64,
    lowest: (f64, Kept),
    highest: (f64, Kept),
    /// Each value's count and first row, until there are too many.
    values: HashMap<Vec<u8>, (u64, Kept)>,
    is_varied: bool,
    first: Vec<u8>,
    last: Vec<u8>,
}

impl Table {
    /// A table has a header of names, and rows with as many cells.
    pub fn recognise(sample: &[&[u8]], question: &str) -> Option<Self> {
        let (header, rows) = sample.split_first()?;
        let mut question = Question::new(question);
        [b'\t', b',', b';', b'|', ALIGNED].into_iter().find_map(|separator| {
            let names: Vec<_> = cells(header, separator).collect();
            let is_name = |name: &&[u8]| name.len() < 40 && !name.first().is_some_and(u8::is_ascii_digit);
            let most = |test: &dyn Fn(&[u8]) -> bool| rows.iter().filter(|row| test(row)).count() * 10 > rows.len() * 9;
            let is_table = (2..=MAX_COLUMNS).contains(&names.len())
                && names.iter().all(is_name)
                && !rows.iter().take(20).any(|row| cells(row, separator).take(2).eq(names[..2].iter().copied()))
                && match separator {
                    // The last column may hold blanks, as a command line does.
                    ALIGNED => {
                        header.contains_str("  ")
                            && !header.iter().any(u8::is_ascii_digit)
                            && most(&|row| cells(row, separator).count() + 1 >= names.len())
                            && most(&|row| cells(row, separator).any(|cell| number(cell).is_some()))
                    }
                    _ => most(&|row| cells(row, separator).count() == names.len()),
                };
            let columns = names.iter().map(|name| Column {
                name: printable(name),
                is_asked: question.anywhere(name) != 0,
                ..Column::default()
            });
            is_table.then(|| Self { separator, columns: columns.collect(), rows: 0, number: 0 })
        })
    }

    /// Returns whether the line is the header.
    pub fn push(&mut self, line: Line) -> bool {
        if line.text.trim_ascii().is_empty() || line.number == self.number {
            return false;
        }
        if std::mem::replace(&mut self.number, line.number) == 0 {
            return true;
        }
        // It would be counted twice in a sum.
        let is_total = |label: &[u8]| TOTALS.iter().any(|total| label.eq_ignore_ascii_case(total.as_bytes()));
        if cells(line.text, self.separator).next().is_some_and(is_total) {
            return false;
        }
        self.rows += 1;
        self.columns.iter_mut().zip(cells(line.text, self.separator)).for_each(|(column, cell)| column.add(cell, line));
        false
    }

    pub fn title(&self) -> String {
        let (rows, columns) = (counted(self.rows, "row"), counted(self.columns.len() as u64, "column"));
        format!("Digest of a table of {rows} and {columns}, quoted with line numbers.")
    }

    pub fn picks(&self, budget: usize) -> Vec<Pick> {
        let names: Vec<_> = self.columns.iter().map(|column| column.name.as_str()).collect();
        let header = clip(&names.join(&char::from(self.separator).to_string()), 0, 2 * line_tokens(budget));
        let mut picks = vec![Pick::one(20.0, Section::Columns, Row { order: 0, text: header + "\n" })];
        for (order, column) in (1..).zip(&self.columns) {
            let text =
                clip(&format!("- {}: {}", column.name, column.summary(self.rows)), 0, line_tokens(budget)) + "\n";
            let asked = if column.is_asked { 5.0 } else { 0.0 };
            picks.push(Pick::one(asked + if order <= 8 { 6.5 } else { 4.0 }, Section::Columns, Row { order, text }));
            let mut show = |score: f32, row: &Kept, note: String| {
                picks.push(Pick::one(asked + score, Section::Notable, row.row(0, &note, budget)))
            };
            if column.is_numeric(self.rows) {
                let mean = column.sum / column.numbers as f64;
                let deviation = (column.squares / column.numbers as f64 - mean * mean).sqrt();
                for (which, (value, row), base) in [("highest", &column.highest, 3.0), ("lowest", &column.lowest, 1.5)]
                {
                    let distance = ((value - mean).abs() / deviation) as f32;
                    if distance.is_finite() && (column.is_asked || distance > 1.8) {
                        show(base + distance.min(12.0) / 2.0, row, format!("({which} {})", column.name));
                    }
                }
            } else {
                let rare: Vec<_> =
                    column.ranked().into_iter().filter(|(_, (count, _))| count * 200 < self.rows).collect();
                for (_, (count, row)) in rare.iter().filter(|_| rare.len() <= 5) {
                    show(7.0, row, format!("({} with this {})", counted(*count, "row"), column.name));
                }
            }
        }
        picks
    }
}

impl Column {
    fn add(&mut self, cell: &[u8], line: Line) {
        if cell.is_empty() {
            self.empty += 1;
            return;
        }
        if let Some(value) = number(cell) {
            let is_first = self.numbers == 0;
            for (is_beyond, extreme) in
                [(value < self.lowest.0, &mut self.lowest), (value > self.highest.0, &mut self.highest)]
            {
                if is_first || is_beyond {
                    extreme.0 = value;
                    extreme.1.replace(line);
                }
            }
            self.numbers += 1;
            self.sum += value;
            self.squares += value * value;
        }
        if self.first.is_empty() {
            self.first = cell.to_vec();
        }
        cell.clone_into(&mut self.last);
        if let Some((count, _)) = self.values.get_mut(cell) {
            *count += 1;
        } else if self.values.len() == MAX_DISTINCT {
            (self.values, self.is_varied) = (HashMap::default(), true);
        } else if !self.is_varied {
            let row = Line { text: &line.text[..line.text.len().min(500)], ..line };
            self.values.insert(cell.to_vec(), (1, row.keep()));
        }
    }

    fn is_numeric(&self, rows: u64) -> bool {
        self.numbers * 10 > (rows - self.empty) * 9 && (self.is_varied || self.values.len() > 6)
    }

    fn ranked(&self) -> Vec<(&Vec<u8>, &(u64, Kept))> {
        let mut values: Vec<_> = self.values.iter().collect();
        values.sort_by_key(|(_, (count, row))| (Reverse(*count), row.order));
        values
    }

    fn summary(&self, rows: u64) -> String {
        let mut parts = Vec::new();
        if self.is_numeric(rows) {
            let rounded = |value: f64| {
                if value.abs() < 1.0 { (value * 1e6).round() / 1e6 } else { (value * 100.0).round() / 100.0 }
            };
            let (mean, sum) = (rounded(self.sum / self.numbers as f64), rounded(self.sum));
            parts.push(format!("{} to {}, mean {mean}, sum {sum}", self.lowest.0, self.highest.0));
            let others = rows - self.empty - self.numbers;
            parts.extend((others > 0).then(|| format!("{} not numbers", grouped(others))));
        } else if self.is_varied {
            parts.push(format!("many values, first {}, last {}", printable(&self.first), printable(&self.last)));
        } else {
            let ranked = self.ranked();
            parts.extend(
                ranked.iter().take(6).map(|(value, (count, _))| format!("{} ({})", printable(value), grouped(*count))),
            );
            parts.extend((ranked.len() > 6).then(|| counted(ranked.len() as u64 - 6, "other value")));
        }
        parts.extend((self.empty > 0).then(|| format!("{} empty", grouped(self.empty))));
        parts.join(", ")
    }
}

fn cells(row: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let mut quoted = false;
    let splits = move |&byte: &u8| {
        quoted ^= byte == b'"';
        byte == separator && !quoted
    };
    row.split(splits).filter(move |cell| separator != ALIGNED || !cell.is_empty()).map(|cell| match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        cell => cell,
    })
}

fn number(cell: &[u8]) -> Option<f64> {
    let text = str::from_utf8(cell.strip_suffix(b"%").unwrap_or(cell)).ok()?;
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
