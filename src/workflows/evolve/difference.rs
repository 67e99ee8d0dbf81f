//! The difference between two versions, as lines, a page or a PDF.

use std::path::Path;

use super::checkpoint::Checkpoint;
use crate::contract::Result;
use crate::host::authoring::html_text;
use crate::host::authoring::pdf::{BLACK, Colour, Family, Pdf, Span};
use crate::host::files::TextFile;

/// A unified diff.
pub struct Difference(pub String);

impl Difference {
    pub fn of_files(old: &Path, new: &Path, names: [&str; 2]) -> Result<Self> {
        let (old, new) = (TextFile::read(old)?.text, TextFile::read(new)?.text);
        Ok(Self(similar::TextDiff::from_lines(&old, &new).unified_diff().header(names[0], names[1]).to_string()))
    }

    /// `old` is a project or a checkpoint.
    pub fn up_to(old: &Path, new: &Checkpoint) -> Result<Self> {
        let mut text = String::new();
        for path in new.files() {
            let name =
                |folder: &Path| Path::new(folder.file_name().unwrap_or_default()).join(&path).display().to_string();
            text += &Self::of_files(&old.join(&path), &new.folder.join(&path), [&name(old), &name(&new.folder)])?.0;
        }
        Ok(Self(text))
    }

    fn coloured(&self) -> impl Iterator<Item = (&str, Colour)> {
        let colours = [('+', [17, 99, 41]), ('-', [179, 29, 40]), ('@', [110; 3])];
        self.0.lines().map(move |line| {
            (line, colours.iter().find(|(mark, _)| line.starts_with(*mark)).map_or(BLACK, |found| found.1))
        })
    }

    pub fn html(&self, title: &str) -> String {
        let line = |(text, [red, green, blue]): (&str, Colour)| {
            format!("<span style=\"color: rgb({red} {green} {blue})\">{}</span>\n", html_text(text))
        };
        format!(
            include_str!("difference.html"),
            title = html_text(title),
            lines = self.coloured().map(line).collect::<String>()
        )
    }

    pub fn pdf(&self, title: &str) -> Result<Vec<u8>> {
        let mut pdf = Pdf::default();
        pdf.paragraph(&[Span { text: title.into(), family: Family::Bold }], 16.0, 0.0, BLACK)?;
        pdf.gap(10.0);
        for (line, colour) in self.coloured() {
            pdf.paragraph(&[Span { text: line.into(), family: Family::Mono }], 8.5, 0.0, colour)?;
        }
        pdf.finish()
    }
}
