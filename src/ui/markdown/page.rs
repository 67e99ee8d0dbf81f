//! Writes lines behind the margin of the open lists and quotes, with single blank lines between blocks.

use super::block::{Container, Marker};
use super::inline::Span;
use super::wrap::words;
use crate::ui::text::width;
use crate::ui::theme::Theme;

#[derive(Default)]
pub struct Page {
    pub theme: Theme,
    pub columns: usize,
    /// What is ready for the terminal.
    pub out: String,
    containers: Vec<Container>,
    /// How many of the containers have had their first line, which carries an item's marker.
    begun: usize,
    /// The columns taken after the margin, while a line is open.
    used: Option<usize>,
    has_lines: bool,
    wants_blank: bool,
}

impl Page {
    pub fn containers(&self) -> &[Container] {
        &self.containers
    }

    /// Closes all but the first `kept` containers, and opens others inside them.
    pub fn nest(&mut self, kept: usize, opened: Vec<Container>) {
        self.containers.truncate(kept);
        self.containers.extend(opened);
        self.begun = self.begun.min(kept);
    }

    /// The columns that the margin leaves.
    pub fn room(&self) -> usize {
        let margin = self.containers.iter().map(|container| width(marker(container, 0)) + 1).sum();
        self.columns.saturating_sub(margin).max(1)
    }

    /// Asks for a blank line, which is written only between two other lines.
    pub fn separate(&mut self) {
        self.wants_blank = self.has_lines;
    }

    /// Adds words to the open line, wrapping it. With `joined`, the first of them is the rest of the last one.
    pub fn flow(&mut self, spans: &[Span], mut joined: bool) {
        let room = self.room();
        for word in words(spans, room) {
            let continues = std::mem::take(&mut joined) && word.gap == 0;
            if !continues && self.used.is_some_and(|used| word.overflows(used, room)) {
                self.end_line();
            }
            let used = self.open_line(true);
            self.used = Some(word.append(&mut self.out, used));
        }
    }

    pub fn line(&mut self, painted: &str) {
        self.open_line(true);
        self.out.push_str(painted);
        self.end_line();
    }

    /// Adds code to the open line. It gets no margin, which would be copied with it and break a heredoc.
    pub fn code(&mut self, painted: &str) {
        self.open_line(false);
        self.out.push_str(painted);
    }

    /// Writes the marker of an item that has no text to carry it.
    pub fn show_markers(&mut self) {
        if self.containers[self.begun..].iter().any(|container| *container != Container::Quote) {
            self.line("");
        }
    }

    pub fn end_line(&mut self) {
        if self.used.take().is_some() {
            self.out.push('\n');
        }
    }

    fn open_line(&mut self, with_margin: bool) -> usize {
        if let Some(used) = self.used {
            return used;
        }
        if std::mem::take(&mut self.wants_blank) {
            let margin = self.margin(if with_margin { self.begun } else { 0 });
            self.out.push_str(margin.trim_end());
            self.out.push('\n');
        }
        if with_margin {
            self.out.push_str(&self.margin(self.containers.len()));
            self.begun = self.containers.len();
        }
        self.has_lines = true;
        *self.used.insert(0)
    }

    fn margin(&self, depth: usize) -> String {
        let part = |(level, container)| {
            let marker = marker(container, level);
            match container {
                Container::Quote => format!("{} ", self.theme.dim.paint(marker)),
                Container::Item { .. } if level < self.begun => " ".repeat(width(marker) + 1),
                Container::Item { .. } => format!("{} ", self.theme.accent.paint(marker)),
            }
        };
        self.containers[..depth].iter().enumerate().map(part).collect()
    }
}

fn marker(container: &Container, level: usize) -> &str {
    match container {
        Container::Quote => "│",
        Container::Item { marker, .. } => match marker {
            Marker::Bullet => ["•", "◦"][level % 2],
            Marker::Written(marker) => marker,
            Marker::Task { done: true } => "[x]",
            Marker::Task { done: false } => "[ ]",
        },
    }
}
