//! Runs a candidate, and reads its score from what it printed.
//!
//! Outside the blocks, "KPI:" is replaced with a tag that the model never sees. A line without the tag is then the
//! candidate's own.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Setup;
use super::population::Fault;
use crate::contract::{Error, Result};
use crate::host::data::is_data_file;
use crate::host::job::Ending;
use crate::host::runners::{Report, Runner, SCORE_WORD};
use crate::host::sandbox::Experiment;

/// What the baseline did, which a candidate may do too.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Habits {
    /// `None` if the score is printed where it cannot be tagged.
    pub tag: Option<String>,
    untagged_lines: usize,
    touched: Vec<PathBuf>,
    seconds: f64,
}

pub struct Judge<'a> {
    pub setup: &'a Setup,
    pub runner: &'a dyn Runner,
    pub habits: Habits,
}

pub struct Trial {
    pub score: Result<f64, Fault>,
    pub seconds: f64,
}

/// Each score, as written, with whether it has the tag.
fn scores<'a>(printed: &'a str, tag: Option<&str>) -> Vec<(bool, &'a str)> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"({SCORE_WORD}\w*) ?:[ \t]*(?:\x1b\[[\d;]*m|[\w.]+\(|\[)*(\S*)")).expect("a valid pattern")
    });
    let found = LINE.captures_iter(printed).map(|found| found.extract().1);
    found
        .filter(|[word, _]| *word == SCORE_WORD || Some(*word) == tag)
        .map(|[word, value]| (word != SCORE_WORD, value))
        .collect()
}

fn number(text: &str) -> Option<f64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[-+]?((\d{1,3}(,\d{3})+\b|\d+)\.?\d*|\.\d+)([eE][-+]?\d+)?").expect("a valid pattern")
    });
    let number = NUMBER.find(text)?;
    // A decimal comma would otherwise be read as a whole number.
    let is_cut =
        text[number.end()..].strip_prefix(',').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    number
        .as_str()
        .replace(',', "")
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && !is_cut && !text.starts_with("0,"))
}

impl Judge<'_> {
    async fn run(&self, bodies: &[String], command: &[String], timeout: Duration) -> Result<(Report, f64)> {
        let Setup { project, source, holdout, .. } = self.setup;
        let named = |command: &[String]| -> Vec<PathBuf> {
            let words =
                command.iter().flat_map(|word| word.split([' ', '=', '\'', '"'])).map(|word| project.join(word));
            words.filter(|path| is_data_file(path) && path.is_file()).collect()
        };
        let mut hidden = holdout.as_deref().map(named).unwrap_or_default();
        hidden.retain(|path| !named(command).contains(path));
        let files = source.render(project, bodies, self.habits.tag.as_deref())?;
        let began = Instant::now();
        let report = self
            .runner
            .run(&Experiment { project: project.clone(), files, hidden, command: command.into(), timeout })
            .await?;
        Ok((report, began.elapsed().as_secs_f64()))
    }

    fn limit(&self) -> Duration {
        let usual = if self.habits.seconds > 0.0 { (10.0 * self.habits.seconds).max(60.0) as u64 } else { 86_400 };
        Duration::from_secs(self.setup.options.timeout.unwrap_or(usual))
    }

    /// The baseline's first run, which shows what is usual.
    pub async fn learn(&mut self) -> Result<Trial> {
        let (source, tag) = (&self.setup.source, format!("{SCORE_WORD}_{}", crate::host::hash::nonce()));
        let is_printed_inside = source.blocks.iter().any(|block| block.original.contains(&format!("{SCORE_WORD}:")));
        let mut tags = [(!is_printed_inside).then_some(tag), None].into_iter().skip_while(Option::is_none).peekable();
        loop {
            self.habits = Habits { tag: tags.next().flatten(), ..Habits::default() };
            let (report, seconds) = self.run(&source.bodies(), &self.setup.command, self.limit()).await?;
            let found = scores(&report.scores, self.habits.tag.as_deref());
            // The score may be printed by something that the tag did not reach.
            if report.ending == Ending::Status(0) && !found.is_empty() && found.iter().all(|score| !score.0) {
                self.habits.tag = None;
            }
            (self.habits.untagged_lines, self.habits.touched) =
                (found.iter().filter(|score| !score.0).count(), report.touched.clone());
            match self.read(&report, false) {
                Ok(score) => {
                    self.habits.seconds = seconds;
                    return Ok(Trial { score: Ok(score), seconds });
                }
                Err(Fault::Broken(_)) if self.habits.tag.is_some() && tags.peek().is_some() => {}
                Err(fault) => return Err(self.baseline_error(&fault)),
            }
        }
    }

    pub fn baseline_error(&self, fault: &Fault) -> Error {
        let command = self.setup.command.join(" ");
        let (what, hint) = match fault {
            Fault::Broken(why) if why.contains(SCORE_WORD) && why.starts_with("it print") => {
                (why.clone(), format!("have it print a line such as \"{SCORE_WORD}: 0.93\" on stdout"))
            }
            Fault::Broken(why) if why.contains("ModuleNotFoundError") => {
                (why.clone(), format!("install the module for the Python that \"{command}\" runs"))
            }
            Fault::Broken(why) | Fault::Rejected(why) => (
                why.clone(),
                format!("make \"{command}\" work with no network, no input, and no writes outside the project"),
            ),
            _ => ("it ran out of time".into(), "raise --timeout".into()),
        };
        Error::new(format!("the baseline failed: {what}")).hint(hint)
    }

    pub async fn score(&self, bodies: &[String]) -> Result<Trial> {
        let (report, seconds) = self.run(bodies, &self.setup.command, self.limit()).await?;
        Ok(Trial { score: self.read(&report, false), seconds })
    }

    pub async fn score_held_out(&self, bodies: &[String], command: &[String]) -> Result<Result<f64, Fault>> {
        Ok(self.read(&self.run(bodies, command, 10 * self.limit()).await?.0, true))
    }

    /// The baseline's habits say nothing of `another_command`.
    fn read(&self, report: &Report, another_command: bool) -> Result<f64, Fault> {
        let tag = self.habits.tag.as_deref();
        let found = scores(&report.scores, tag);
        let errors = report.errors.replace(tag.unwrap_or(SCORE_WORD), SCORE_WORD);
        // A traceback's cause is at its end.
        let end = errors
            .lines()
            .rev()
            .filter(|line| !line.trim_matches([' ', '^', '~']).is_empty())
            .take(4)
            .collect::<Vec<_>>();
        let end =
            end.into_iter().rev().map(|line| &line[..line.floor_char_boundary(300)]).collect::<Vec<_>>().join("\n");
        match report.ending {
            Ending::TimedOut => return Err(Fault::TimedOut),
            Ending::Status(0) => {}
            Ending::Status(status) => {
                return Err(Fault::Broken(format!("it ended with status {status}\n{end}").trim().into()));
            }
        }
        if !another_command {
            if found.iter().filter(|score| !score.0).count() > self.habits.untagged_lines {
                return Err(Fault::Rejected(format!("it prints its own {SCORE_WORD} line")));
            }
            if let Some(path) = report.touched.iter().find(|path| !self.habits.touched.contains(path)) {
                return Err(Fault::Rejected(format!("it changes {}, which is outside its block", path.display())));
            }
        }
        let last = found.iter().rfind(|score| score.0).or(found.last().filter(|_| tag.is_none() || another_command));
        let (_, written) = last.ok_or_else(|| Fault::Broken(format!("it printed no {SCORE_WORD} line")))?;
        number(written).ok_or_else(|| {
            Fault::Broken(format!("it printed {written:?} as its {SCORE_WORD}, which is not a finite number"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_is_read_as_programs_print_it_or_not_at_all() {
        let read = |line| scores(line, None).last().and_then(|score| number(score.1));
        for (line, value) in
            [("KPI: 0.5", 0.5), ("final KPI:-3e-2,", -0.03), ("KPI: np.float64(2.5)", 2.5), ("KPI: 1,234.5%", 1234.5)]
        {
            assert_eq!(read(line), Some(value), "{line}");
        }
        for line in ["KPI: nan", "KPI: inf", "KPI: 1e999", "KPI: 0,75", "KPI: 0,750", "KPI:", "KPIS: 3"] {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
