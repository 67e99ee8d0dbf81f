//! Sets paragraphs and tables on A4 pages.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use krilla::color::rgb;
use krilla::geom::{PathBuilder, Point, Rect};
use krilla::page::PageSettings;
use krilla::paint::Fill;
use unicode_bidi::ParagraphBidiInfo;
use unicode_segmentation::UnicodeSegmentation;

pub use super::fonts::Family;
use super::fonts::{Fonts, Run};
use crate::contract::{Error, Result};

const PAGE: (f32, f32) = (595.0, 842.0);
const MARGIN: f32 = 56.0;
const WIDTH: f32 = PAGE.0 - 2.0 * MARGIN;
const LEADING: f32 = 1.4;
const PADDING: f32 = 4.0;

pub type Colour = [u8; 3];
pub const BLACK: Colour = [0; 3];

#[derive(Clone, Default)]
pub struct Span {
    pub text: String,
    pub family: Family,
}

enum Mark {
    Glyphs(Rc<[Run]>, Point, f32, Colour),
    /// Left, top and width.
    Rule(f32, f32, f32),
}

/// Shaped pieces from left to right, and whether the line is set against the right edge.
type Line = (Vec<Rc<[Run]>>, bool);

pub struct Pdf {
    fonts: Fonts,
    /// Most words come again.
    shaped: HashMap<(String, Family, bool), Rc<[Run]>>,
    pages: Vec<Vec<Mark>>,
    y: f32,
}

fn width(runs: &[Run]) -> f32 {
    runs.iter().map(|run| run.width).sum()
}

impl Default for Pdf {
    fn default() -> Self {
        Self { fonts: Fonts::new(), shaped: HashMap::new(), pages: vec![Vec::new()], y: MARGIN }
    }
}

impl Pdf {
    pub fn gap(&mut self, points: f32) {
        self.y += points;
    }

    pub fn paragraph(&mut self, spans: &[Span], size: f32, indent: f32, colour: Colour) -> Result<()> {
        for line in self.lines(spans, (WIDTH - indent) / size)? {
            self.make_room(size * LEADING);
            self.put(&line, MARGIN + indent, WIDTH - indent, size, colour);
            self.y += size * LEADING;
        }
        Ok(())
    }

    pub fn rule(&mut self) {
        self.mark(Mark::Rule(MARGIN, self.y, WIDTH));
    }

    /// The first row is the header, and comes again on each page.
    pub fn table(&mut self, rows: &[Vec<Vec<Span>>]) -> Result<()> {
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let size = (70.0 / columns as f32).clamp(5.0, 9.0);
        // A column's share of the page grows with its widest cell, but more slowly.
        let mut shares = vec![1f32; columns];
        for (column, cell) in rows.iter().take(200).flat_map(|row| row.iter().enumerate()) {
            let widest = self
                .lines(cell, 40.0)?
                .iter()
                .map(|line| line.0.iter().map(|runs| width(runs)).sum())
                .fold(0.0, f32::max);
            shares[column] = shares[column].max((widest + 2.0).powf(0.8));
        }
        let widths: Vec<_> = shares.iter().map(|share| WIDTH * share / shares.iter().sum::<f32>()).collect();
        for (number, row) in rows.iter().enumerate() {
            if self.make_room(size * LEADING + 2.0 * PADDING) && number > 0 {
                self.row(&rows[0], &widths, size)?;
            }
            self.row(row, &widths, size)?;
        }
        Ok(())
    }

    fn row(&mut self, cells: &[Vec<Span>], widths: &[f32], size: f32) -> Result<()> {
        let cells = cells.iter().zip(widths).map(|(cell, room)| self.lines(cell, (room - PADDING) / size));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        self.y += PADDING / 2.0;
        for number in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            self.make_room(size * LEADING);
            let mut left = MARGIN;
            for (lines, room) in cells.iter().zip(widths) {
                lines.get(number).into_iter().for_each(|line| self.put(line, left, room - PADDING, size, BLACK));
                left += room;
            }
            self.y += size * LEADING;
        }
        self.y += PADDING / 2.0;
        self.rule();
        Ok(())
    }

    /// Whether that took a new page.
    fn make_room(&mut self, height: f32) -> bool {
        let is_full = self.y + height > PAGE.1 - MARGIN;
        if is_full {
            self.pages.push(Vec::new());
            self.y = MARGIN;
        }
        is_full
    }

    fn mark(&mut self, mark: Mark) {
        self.pages.last_mut().expect("there is always a page").push(mark);
    }

    fn put(&mut self, (pieces, is_right): &Line, left: f32, room: f32, size: f32, colour: Colour) {
        let used = pieces.iter().map(|runs| width(runs)).sum::<f32>() * size;
        let mut x = if *is_right { left + room - used } else { left };
        for runs in pieces {
            self.mark(Mark::Glyphs(runs.clone(), Point::from_xy(x, self.y + size), size, colour));
            x += width(runs) * size;
        }
    }

    /// Breaks the text so that no line is wider than `room`, at a size of 1.
    fn lines(&mut self, spans: &[Span], room: f32) -> Result<Vec<Line>> {
        let (mut text, mut families) = (String::new(), Vec::new());
        for span in spans {
            text.extend(span.text.replace('\t', "    ").chars().filter(|c| *c == '\n' || !c.is_control()));
            families.resize(text.len(), span.family);
        }
        let bidi = ParagraphBidiInfo::new(&text, None);
        // The pieces of a range that have one family and one direction, each with its level.
        let mut shape = |range: Range<usize>| -> Result<Vec<_>> {
            let characters: Vec<_> = text[range.clone()]
                .char_indices()
                .map(|(at, c)| (range.start + at, c))
                .filter(|pair| pair.1 != '\n')
                .collect();
            let alike = |a: &(usize, char), b: &(usize, char)| {
                (families[a.0], bidi.levels[a.0]) == (families[b.0], bidi.levels[b.0])
            };
            let piece = |same: &[(usize, char)]| {
                let level = bidi.levels[same[0].0];
                let key = (same.iter().map(|pair| pair.1).collect::<String>(), families[same[0].0], level.is_rtl());
                if !self.shaped.contains_key(&key) {
                    self.shaped.insert(key.clone(), self.fonts.shape(&key.0, key.1, key.2)?.into());
                }
                Ok((level, self.shaped[&key].clone()))
            };
            characters.chunk_by(alike).map(piece).collect()
        };
        let measure = |pieces: &[(_, Rc<[Run]>)]| pieces.iter().map(|piece| width(&piece.1)).sum::<f32>();
        let (mut lines, mut used, mut start) = (vec![Vec::new()], 0.0, 0);
        for (end, _) in unicode_linebreak::linebreaks(&text) {
            let mut words = vec![shape(start..end)?];
            if measure(&words[0]) > room {
                let letters =
                    text[start..end].grapheme_indices(true).map(|(at, letter)| start + at..start + at + letter.len());
                words = letters.map(&mut shape).collect::<Result<_>>()?;
            }
            for word in words {
                if used > 0.0 && used + measure(&word) > room {
                    lines.push(Vec::new());
                    used = 0.0;
                }
                used += measure(&word);
                lines.last_mut().expect("never empty").extend(word);
            }
            if text[..end].ends_with('\n') && end < text.len() {
                lines.push(Vec::new());
                used = 0.0;
            }
            start = end;
        }
        let visual = |line: Vec<(unicode_bidi::Level, Rc<[Run]>)>| {
            let order = ParagraphBidiInfo::reorder_visual(&line.iter().map(|piece| piece.0).collect::<Vec<_>>());
            (order.into_iter().map(|at| line[at].1.clone()).collect(), bidi.paragraph_level.is_rtl())
        };
        Ok(lines.into_iter().map(visual).collect())
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let mut document = krilla::Document::new();
        let fill = |[red, green, blue]: Colour| {
            Some(Fill { paint: rgb::Color::new(red, green, blue).into(), ..Fill::default() })
        };
        for marks in self.pages {
            let mut page = document.start_page_with(PageSettings::from_wh(PAGE.0, PAGE.1).expect("a valid size"));
            let mut surface = page.surface();
            for mark in marks {
                match mark {
                    Mark::Glyphs(runs, mut at, size, colour) => {
                        surface.set_fill(fill(colour));
                        for run in runs.iter() {
                            surface.draw_glyphs(at, &run.glyphs, run.font.clone(), &run.text, size, false);
                            at.x += run.width * size;
                        }
                    }
                    Mark::Rule(left, top, width) => {
                        let mut path = PathBuilder::new();
                        Rect::from_xywh(left, top, width, 0.5).into_iter().for_each(|rect| path.push_rect(rect));
                        surface.set_fill(fill([190; 3]));
                        path.finish().iter().for_each(|path| surface.draw_path(path));
                    }
                }
            }
        }
        document.finish().map_err(|cause| Error::new(format!("cannot write the PDF: {cause:?}")))
    }
}
