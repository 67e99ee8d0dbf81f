//! Tables as CSV and as Excel, in which no cell's text becomes a formula.

use rust_xlsxwriter::{Format, Workbook, XlsxError};

use super::outline::{Table, plain};
use crate::contract::{Context, Result};

/// One that a sheet would show with the same digits. "007" and an account's long number stay text.
fn number(text: &str) -> Option<f64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
    let is_plain =
        [whole, fraction].iter().all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()));
    text.parse().ok().filter(|_| is_plain && whole.len() <= 15 && (whole == "0" || !whole.starts_with('0')))
}

pub fn csv(table: &Table) -> Result<Vec<u8>> {
    let cell = |text: String| {
        let is_live = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
        // A sign before nothing but an amount, as in -$1,200.50 or +5%, can call nothing.
        let is_amount = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || " .,%$€£¥".contains(c));
        if is_live && !text.strip_prefix(['+', '-']).is_some_and(is_amount) && text.parse::<f64>().is_err() {
            format!("'{text}")
        } else {
            text
        }
    };
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    table
        .iter()
        .try_for_each(|row| writer.write_record(row.iter().map(|spans| cell(plain(spans)))))
        .context("cannot write the CSV")?;
    writer.into_inner().context("cannot write the CSV")
}

/// Each table comes with the heading above it, which names its sheet.
pub fn xlsx(tables: &[(String, &Table)]) -> Result<Vec<u8>> {
    let (mut book, bold, mut names) = (Workbook::new(), Format::new().set_bold(), Vec::new());
    let mut write = || -> Result<_, XlsxError> {
        for (title, table) in tables {
            let sheet = book.add_worksheet();
            let name: String = title.chars().filter(|c| !"[]:*?/\\'".contains(*c)).take(31).collect();
            if !names.contains(&name.to_lowercase()) && sheet.set_name(&name).is_ok() {
                names.push(name.to_lowercase());
            }
            for (cells, row) in table.iter().zip(0..) {
                for (column, text) in cells.iter().map(|spans| plain(spans)).enumerate() {
                    let column = u16::try_from(column).unwrap_or(u16::MAX);
                    match number(&text) {
                        _ if row == 0 => sheet.write_string_with_format(row, column, text, &bold)?,
                        Some(value) => sheet.write_number(row, column, value)?,
                        None => sheet.write_string(row, column, text)?,
                    };
                }
            }
            sheet.set_freeze_panes(1, 0)?.set_autofit_max_width(420).autofit();
        }
        book.save_to_buffer()
    };
    write().context("cannot write the workbook")
}
