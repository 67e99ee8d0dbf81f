//! Renders Markdown for a terminal while it is still arriving.
//!
//! Output is only ever appended, so a reply taller than the window, or a resize, cannot repeat or lose a line. Input is
//! taken a character at a time, so the way it was cut into pieces cannot change the result. Line breaks in the source
//! are kept, since models use them for layout.

mod block;
mod code;
mod inline;
mod page;
mod prose;
mod table;
mod wrap;

use std::fmt::Alignment;
use std::mem::{replace, take};

use nu_ansi_term::Style;

pub use self::code::highlight;

use self::block::{Fence, Kind, Start};
use self::code::Highlighter;
use self::page::Page;
use self::prose::Prose;
use crate::ui::theme::Theme;

/// The most bytes held of a line of code or a table row. A longer one streams without highlighting or layout.
const LONGEST_LINE: usize = 8 * 1024;
/// A longer table is drawn in parts, each under the header.
const MOST_ROWS: usize = 200;
/// Stands in when a terminal reports a width of zero, as a fresh pty does.
const USUAL_COLUMNS: usize = 80;

/// Turns pieces of a reply into text to append to the terminal.
#[derive(Default)]
pub struct Renderer {
    page: Page,
    line: Line,
    block: Block,
    /// A carriage return came last, and is dropped if a newline follows.
    after_return: bool,
}

/// How the current line is being read.
enum Line {
    /// Only markers so far.
    Undecided(String),
    /// Held until it ends.
    Whole(String),
    /// The rest of an overlong line of code.
    LongCode(String),
    Prose(Prose),
}

impl Default for Line {
    fn default() -> Self {
        Self::Undecided(String::new())
    }
}

/// What goes on over several lines.
#[derive(Default)]
enum Block {
    #[default]
    None,
    Code(Fence, Box<Highlighter>),
    /// A row that is a header only if dashes follow.
    Header(String),
    Table(Vec<String>, Vec<Alignment>),
}

impl Renderer {
    pub fn new(theme: Theme) -> Self {
        let mut renderer = Self::default();
        renderer.page.theme = theme;
        renderer
    }

    /// Takes the next piece of the reply and returns what to write now, to a window `columns` wide.
    pub fn push(&mut self, text: &str, columns: usize) -> String {
        self.page.columns = if columns == 0 { USUAL_COLUMNS } else { columns };
        for c in text.chars() {
            if replace(&mut self.after_return, c == '\r') && c != '\n' {
                self.add('\r');
            }
            match c {
                '\r' => {}
                '\n' => self.end_line(),
                _ => self.add(c),
            }
        }
        take(&mut self.page.out)
    }

    /// Returns all that was held back, ends the line, and makes ready for another reply.
    pub fn finish(&mut self, columns: usize) -> String {
        let at_line_start = matches!(&self.line, Line::Undecided(head) if head.is_empty());
        let out = self.push(if at_line_start { "" } else { "\n" }, columns);
        self.end_block();
        out + &replace(self, Self::new(self.page.theme)).page.out
    }

    fn add(&mut self, c: char) {
        match &mut self.line {
            Line::Prose(prose) => prose.push(c, &mut self.page),
            Line::Undecided(head) if head.len() < LONGEST_LINE && block::is_undecided(head, c) => head.push(c),
            Line::Undecided(head) => {
                head.push(c);
                let head = take(head);
                let is_prose = !matches!(self.block, Block::Code(..))
                    && matches!(block::classify(&head, self.page.containers()).kind, Kind::Text | Kind::Heading);
                if is_prose { self.begin(&head, false) } else { self.line = Line::Whole(head) }
            }
            Line::Whole(text) | Line::LongCode(text) if text.len() < LONGEST_LINE => text.push(c),
            Line::Whole(text) => {
                let text = take(text);
                self.begin(&text, false);
                self.add(c);
            }
            Line::LongCode(text) => self.page.code(&code::unparsed(&replace(text, c.into()), self.page.theme.code)),
        }
    }

    fn end_line(&mut self) {
        if let Line::Undecided(text) | Line::Whole(text) = &mut self.line {
            let text = take(text);
            self.begin(&text, true);
        }
        match take(&mut self.line) {
            Line::Prose(prose) => prose.end(&mut self.page),
            Line::LongCode(text) => self.page.code(&code::unparsed(&text, self.page.theme.code)),
            Line::Undecided(_) | Line::Whole(_) => {}
        }
        self.page.end_line();
    }

    /// Writes what can be written of a line. If `text` is not the whole line, `self.line` is set to take the rest.
    fn begin(&mut self, text: &str, is_whole: bool) {
        if let Block::Code(fence, highlighter) = &mut self.block
            && let Some(line) = Fence::inside(text, self.page.containers())
        {
            if !is_whole {
                self.line = Line::LongCode(fence.code(line).into());
            } else if fence.is_closed_by(line) {
                self.end_block();
            } else {
                self.page.code(&highlighter.line(fence.code(line)));
            }
            return;
        }
        let Start { kept, opened, kind, rest } = block::classify(text, self.page.containers());
        let same_place = opened.is_empty() && kept == self.page.containers().len();
        if kind == Kind::Row && is_whole && same_place && self.extend_table(rest) {
            return;
        }
        self.end_block();
        self.page.nest(kept, opened);
        let theme = self.page.theme;
        match kind {
            Kind::Indented if is_whole => self.page.code(&code::unparsed(rest, Style::new())),
            Kind::Heading => {
                self.page.separate();
                // With no style to set a heading apart, its marks do.
                let title =
                    if theme.heading.is_plain() { rest } else { block::unindented(rest).trim_start_matches('#') };
                self.line = Line::Prose(self.prose(title, theme.heading));
            }
            Kind::Blank if is_whole => {
                self.page.show_markers();
                self.page.separate();
            }
            Kind::Rule if is_whole => self.page.line(&theme.dim.paint("─".repeat(self.page.room())).to_string()),
            Kind::Row if is_whole => self.block = Block::Header(rest.into()),
            Kind::Fence if is_whole && let Some((fence, language)) = Fence::open(rest) => {
                self.page.show_markers();
                self.page.separate();
                self.block = Block::Code(fence, Box::new(Highlighter::new(language, theme)));
            }
            _ => self.line = Line::Prose(self.prose(rest, Style::new())),
        }
    }

    fn prose(&mut self, text: &str, style: Style) -> Prose {
        let mut prose = Prose::new(style);
        text.chars().for_each(|c| prose.push(c, &mut self.page));
        prose
    }

    /// Adds `row` to the open table, if there is one.
    fn extend_table(&mut self, row: &str) -> bool {
        match &mut self.block {
            Block::Header(header) if let Some(alignments) = table::alignments(row) => {
                self.block = Block::Table(vec![take(header)], alignments);
            }
            Block::Table(rows, alignments) if rows.len() > MOST_ROWS => {
                let next = Block::Table(vec![rows[0].clone(), row.into()], alignments.clone());
                self.end_block();
                self.block = next;
            }
            Block::Table(rows, _) => rows.push(row.into()),
            _ => return false,
        }
        true
    }

    fn end_block(&mut self) {
        match take(&mut self.block) {
            Block::None => {}
            Block::Code(..) => self.page.separate(),
            Block::Header(row) => self.prose(&row, Style::new()).end(&mut self.page),
            Block::Table(rows, alignments) => {
                self.page.separate();
                for line in table::draw(&rows, &alignments, self.page.room(), &self.page.theme) {
                    self.page.line(&line);
                }
                self.page.separate();
            }
        }
    }
}
