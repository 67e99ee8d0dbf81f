//! `ods analyze`: from a question about data to an answer that code printed. A question first gets one query or
//! script; if that fails, it is planned, coded, run, verified and routed, a step at a time.

mod attempt;
mod record;
mod report;
mod rounds;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use attempt::{Language, Work};
pub use record::{Input, Record, Setup};
use serde::Serialize;

use crate::contract::{Error, Event, Frontend, Model, Result};
use crate::host::data::{Lab, Table, unprinted};
use crate::host::digest::condense;

pub const ROLES: [&str; 6] = ["planner", "coder", "debugger", "verifier", "router", "finalizer"];
/// A question with one of these needs more than a query.
const BEYOND_SQL: &str = "plot chart graph histogram fit train predict model cluster forecast test t-test p-value significan pca accuracy anova spearman ols chi-";

/// What the run needs from whoever started it.
#[async_trait]
pub trait Host: Send + Sync {
    async fn model(&self, name: Option<&str>) -> Result<Arc<dyn Model>>;

    /// Called before each new script runs. The user may edit the file, and an error stops the run.
    async fn review(&self, script: &std::path::Path) -> Result<()>;
}

pub struct Analysis<'a> {
    record: Record,
    lab: &'a Lab,
    host: &'a dyn Host,
    frontend: &'a dyn Frontend,
    tables: Vec<Table>,
    model_calls: usize,
    /// Why the last attempt was not accepted.
    problem: String,
}

#[derive(Serialize)]
pub struct Outcome {
    pub verified: bool,
    /// `None` unless it is verified.
    pub answer: Option<String>,
    /// What the solution printed.
    pub output: String,
    pub reason: Option<String>,
    pub plots: Vec<PathBuf>,
    pub model_calls: usize,
    pub folder: PathBuf,
}

impl<'a> Analysis<'a> {
    pub async fn run(record: Record, lab: &'a Lab, host: &'a dyn Host, frontend: &'a dyn Frontend) -> Result<Outcome> {
        let mut run = Self { record, lab, host, frontend, tables: Vec::new(), model_calls: 0, problem: String::new() };
        frontend.show(Event::waiting("reading the data"))?;
        for input in &run.record.setup.inputs {
            run.tables.extend(lab.describe(&input.path, frontend).await?);
        }
        run.record.write_prompt("profile.txt", &run.profile())?;
        let question = run.record.setup.question.to_lowercase();
        let needs_more = |word: &str| {
            BEYOND_SQL.split(' ').any(|start| word.starts_with(start) && !run.profile().to_lowercase().contains(word))
        };
        let language = match question.split(|c: char| !c.is_alphanumeric() && c != '-').any(needs_more) {
            true => Language::Python,
            false => Language::Sql,
        };
        let mut found = None;
        if run.record.setup.rounds == 0 || !run.record.setup.plan && !question.contains("why") {
            found = run.directly(language).await?.map(|work| (work.reply.output.trim().to_owned(), work));
        }
        if found.is_none() && !run.problem.contains("AMBIGUOUS") {
            found = run.rounds().await?;
        }

        let mut outcome = Outcome {
            verified: false,
            answer: None,
            output: String::new(),
            reason: None,
            plots: Vec::new(),
            model_calls: run.model_calls,
            folder: run.record.folder.clone(),
        };
        let mut solution = String::new();
        if let Some((answer, work)) = found {
            solution = run.standalone(&work).await?;
            run.record.write("solution.py", &solution)?;
            match run.confirm(&solution, &answer, &work).await? {
                Ok(reply) => {
                    (outcome.verified, outcome.answer, outcome.output, outcome.plots) =
                        (true, Some(answer), reply.output, reply.plots)
                }
                Err(problem) => run.problem = problem,
            }
        }
        outcome.reason = (!outcome.verified).then(|| run.problem.clone());
        report::write(&run.record, &run.profile(), &solution, &outcome).map(|()| outcome)
    }

    fn profile(&self) -> String {
        self.tables.iter().map(|table| format!("{}\n", table.profile)).collect()
    }

    /// The profile, within a share of the model's context.
    fn tables_for(&self, model: &dyn Model) -> String {
        format!("Tables:\n{}", condense(&self.profile(), &self.record.setup.question, model.info().context / 3).text)
    }

    /// Runs the standalone solution in a kernel that has seen nothing. The inner error is why it does not hold.
    async fn confirm(
        &self,
        solution: &str,
        answer: &str,
        work: &Work,
    ) -> Result<Result<crate::host::data::Reply, String>> {
        self.frontend.show(Event::waiting("running the solution afresh"))?;
        self.lab.restart().await;
        let reply = self.lab.request("script", solution, "", self.frontend).await?;
        self.record.check_inputs()?;
        let unbacked = unprinted(answer, &format!("{}\n{}", reply.output, self.record.setup.question)).join(", ");
        Ok(match &reply.error {
            Some(error) => Err(format!("the solution fails when run again: {error}")),
            None if !unbacked.is_empty() => Err(format!("run again, the solution does not print {unbacked}")),
            None if work.language == Language::Sql && sorted(&reply.output) != sorted(&work.reply.output) => {
                Err("run again, the query gives other rows, so there is a tie or no order".into())
            }
            None => Ok(reply),
        })
    }

    fn value<T: serde::de::DeserializeOwned>(reply: crate::host::data::Reply) -> Result<T> {
        serde_json::from_value(reply.value).map_err(|cause| Error::new(reply.error.unwrap_or(cause.to_string())))
    }
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}
