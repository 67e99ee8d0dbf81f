//! Tells from its start what kind of text the input is, and routes its lines to the analysis for that kind.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::diff::Diff;
use super::lines::break_before;
use super::log::Log;
use super::page::{Line, Section, Summary, lay_out};
use super::prose::Prose;
use super::stamp;
use super::table::Table;
use super::words::{LINE_BYTES, Splitter};
use crate::host::words::counted;

const SAMPLE_LINES: usize = 400;
/// An overlong line is analysed in pieces of this size, each short enough to be shown.
const PIECE_BYTES: usize = 360;

enum Kind {
    Log,
    JsonLines,
    Diff(Diff),
    Table(Table),
    Prose(Box<Prose>),
}

pub struct Analysis {
    kind: Kind,
    /// Runs whatever the kind, so that a wrong guess does not lose the one line that matters.
    log: Log,
    number: u64,
    order: u64,
}

impl Analysis {
    /// Analyses the start of the input; `push` takes the rest.
    pub fn of(start: &[u8], question: &str) -> Self {
        let sample: Vec<_> = start.lines().filter(|line| !line.trim_ascii().is_empty()).take(SAMPLE_LINES).collect();
        let mut analysis = Self { kind: recognise(&sample, question), log: Log::new(question), number: 1, order: 0 };
        for line in start.lines_with_terminator() {
            let text = line.strip_suffix(b"\n");
            analysis.push(text.unwrap_or(line), text.is_some());
        }
        analysis
    }

    pub fn push(&mut self, mut text: &[u8], ends_line: bool) {
        let limit =
            if text.len() > LINE_BYTES || matches!(self.kind, Kind::Prose(_)) { PIECE_BYTES } else { LINE_BYTES };
        loop {
            let (piece, rest) = text.split_at(break_before(text, limit));
            let line = Line { number: self.number, order: self.order, text: piece };
            self.order += 1;
            let is_taken = match &mut self.kind {
                Kind::Diff(diff) => diff.push(line),
                Kind::Table(table) => table.push(line),
                Kind::Prose(prose) => {
                    prose.push(line);
                    false
                }
                Kind::Log | Kind::JsonLines => false,
            };
            if !is_taken {
                self.log.push(line);
            }
            text = rest;
            if text.is_empty() {
                break;
            }
        }
        self.number += u64::from(ends_line);
    }

    pub fn finish(&mut self) {
        self.log.finish();
        if let Kind::Prose(prose) = &mut self.kind {
            prose.finish();
        }
        // A log may merely open with a diff.
        if matches!(self.kind, Kind::Diff(_)) && self.log.lines() * 10 > self.order * 9 {
            self.kind = Kind::Log;
        }
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Log => "log",
            Kind::JsonLines => "JSON lines",
            Kind::Diff(_) => "diff",
            Kind::Table(_) => "table",
            Kind::Prose(_) => "text",
        }
    }

    pub fn is_log(&self) -> bool {
        matches!(self.kind, Kind::Log | Kind::JsonLines)
    }

    pub fn has_likely_cause(&self) -> bool {
        self.is_log() && self.log.findings(0).iter().any(|pick| pick.section == Section::Prelude)
    }

    /// If the question `asks_why` and the log has a likely cause, its routine is left out.
    pub fn render(&self, lines: u64, budget: usize, asks_why: bool) -> Summary {
        let mut title = format!("Digest of {}, quoted with line numbers.", counted(lines, "line"));
        let mut picks = self.log.findings(budget);
        if !self.is_log() {
            picks.retain(|pick| pick.section != Section::Prelude);
        }
        match &self.kind {
            Kind::Log | Kind::JsonLines if asks_why && picks.iter().any(|pick| pick.section == Section::Prelude) => {
                picks.retain(|pick| pick.section != Section::Repeated);
            }
            Kind::Diff(diff) => return diff.render(budget),
            Kind::Log | Kind::JsonLines => picks.extend(self.log.edges(budget)),
            Kind::Table(table) => {
                title = table.title();
                picks.retain(|pick| pick.section == Section::Notable && pick.score > 3.0);
                picks.extend(table.picks(budget));
                picks.extend(self.log.edges(budget));
            }
            Kind::Prose(prose) => {
                // Every line of prose is rare, so only the few that stand out most are shown for that.
                picks.retain(|pick| pick.section == Section::Notable);
                picks.sort_by(|a, b| b.score.total_cmp(&a.score));
                picks.truncate(2);
                picks.iter_mut().for_each(|pick| (pick.score, pick.section) = (4.5, Section::Passages));
                picks.extend(prose.picks(budget));
            }
        }
        lay_out(&title, picks, budget)
    }
}

fn recognise(sample: &[&[u8]], question: &str) -> Kind {
    let share =
        |test: &dyn Fn(&[u8]) -> bool| sample.iter().filter(|line| test(line)).count() * 100 / sample.len().max(1);
    if Diff::recognises(sample) {
        return Kind::Diff(Diff::default());
    }
    if share(&|line| line.starts_with(b"{") && line.trim_ascii_end().ends_with(b"}")) > 60 {
        return Kind::JsonLines;
    }
    if let Some(table) = Table::recognise(sample, question) {
        return Kind::Table(table);
    }
    // Prose and source code have no time stamps, few numbers, and open their lines with many different words.
    let mut splitter = Splitter::new();
    let (mut openings, mut words, mut numbers) = (HashSet::default(), 0, 0);
    for line in sample {
        splitter.split(line);
        words += splitter.words.len();
        numbers += splitter.words.iter().filter(|word| word.has_digit).count();
        openings.extend(splitter.words.iter().find(|word| !word.has_digit).map(|word| word.hash));
    }
    let is_varied = openings.len() * 12 > sample.len() || share(&|line| line.ends_with(b".")) > 60;
    let is_output = ["error", "warning", "ERROR", "WARN", "INFO", "Traceback"].iter().any(|level| {
        sample
            .iter()
            .filter_map(|line| line.strip_prefix(level.as_bytes()))
            .any(|rest| rest.starts_with(b":") || rest.starts_with(b"[") || level.starts_with(char::is_uppercase))
    });
    let is_prose = is_varied && !is_output && numbers * 10 < words && share(&|line| stamp::find(line).is_some()) < 15;
    if is_prose { Kind::Prose(Box::new(Prose::new(question))) } else { Kind::Log }
}
