//! Workers: agents that take one task into the background, with a context of their own and the same policy.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use super::{Agent, Session};
use crate::contract::{Action, Answer, Error, Event, Frontend, Message, Question, Result, Scope, TypedTool};
use crate::host::digest;
use crate::host::store::Entry;

const MOST_AT_ONCE: usize = 4;

#[derive(Default)]
pub struct Workers {
    roster: Mutex<Roster>,
    finished: Notify,
}

#[derive(Default)]
struct Roster {
    started: usize,
    running: Vec<(usize, String, AbortHandle)>,
    reports: Vec<String>,
}

impl Workers {
    /// Each one's number and task.
    pub fn running(&self) -> Vec<(usize, String)> {
        self.roster.lock().unwrap().running.iter().map(|(number, task, _)| (*number, task.clone())).collect()
    }

    pub fn cancel_all(&self) {
        let mut roster = self.roster.lock().unwrap();
        roster.running.drain(..).for_each(|(_, _, worker)| worker.abort());
        roster.reports.clear();
    }

    /// Whether a report is waiting or still to come.
    pub fn is_busy(&self) -> bool {
        let roster = self.roster.lock().unwrap();
        !roster.running.is_empty() || !roster.reports.is_empty()
    }

    pub fn has_reports(&self) -> bool {
        !self.roster.lock().unwrap().reports.is_empty()
    }

    /// Returns when there is a report to take.
    pub async fn reported(&self) {
        while !self.has_reports() {
            self.finished.notified().await;
        }
    }

    pub fn take_reports(&self) -> Option<Message> {
        let reports = std::mem::take(&mut self.roster.lock().unwrap().reports);
        (!reports.is_empty()).then(|| Message::user(reports.join("\n\n")))
    }
}

/// The `subagent` tool.
pub struct Subagent {
    pub workers: Arc<Workers>,
    /// Makes an agent that has a shell of its own, and no such tool as this.
    pub hire: Arc<dyn Fn() -> Agent + Send + Sync>,
    pub timeout: Duration,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    task: String,
}

#[async_trait]
impl TypedTool for Subagent {
    const NAME: &str = "subagent";
    const DESCRIPTION: &str = "Delegate a task to a background worker";
    type Args = Args;

    async fn prepare(&self, Args { task }: Args, scope: &Scope) -> Result<Action> {
        let (workers, hire, timeout, scope) = (self.workers.clone(), self.hire.clone(), self.timeout, scope.clone());
        Ok(Action::new(Vec::new(), async move {
            let agent = hire();
            let mut roster = workers.roster.lock().unwrap();
            if roster.running.len() >= MOST_AT_ONCE {
                return Err(
                    Error::new(format!("{MOST_AT_ONCE} workers are running already")).hint("wait for their reports")
                );
            }
            roster.started += 1;
            let (number, title, all) = (roster.started, task.clone(), workers.clone());
            let worker = tokio::spawn(async move {
                let report = work(&agent, number, &task, timeout, scope).await;
                let mut roster = all.roster.lock().unwrap();
                roster.running.retain(|worker| worker.0 != number);
                roster.reports.push(report);
                all.finished.notify_one();
            });
            roster.running.push((number, title, worker.abort_handle()));
            Ok(format!("worker {number} has started; its report will follow").into())
        }))
    }
}

async fn work(agent: &Agent, number: usize, task: &str, timeout: Duration, scope: Scope) -> String {
    let mut session = Session::default();
    session.parent = Some((scope.turn, scope.said));
    let request = Entry { typed: Some(task.into()), ..Message::user(task).into() };
    let frontend = Arc::new(Backstage { number, frontend: scope.frontend });
    let result = match tokio::time::timeout(timeout, agent.turn(&mut session, request, frontend)).await {
        Ok(Ok(outcome)) => format!("reports:\n{}", digest::condense(&outcome.answer, task, scope.tokens).text),
        Ok(Err(error)) => format!("failed: {error}"),
        Err(_) => format!("was stopped after {} s, unfinished.", timeout.as_secs()),
    };
    format!("Worker {number} ({}) {result}", &task[..task.floor_char_boundary(80)])
}

/// Shows nothing of a worker but its questions.
struct Backstage {
    number: usize,
    frontend: Arc<dyn Frontend>,
}

#[async_trait]
impl Frontend for Backstage {
    fn show(&self, event: Event) -> Result<()> {
        if event == Event::TerminalLent { Err(Error::new("a worker cannot use the terminal")) } else { Ok(()) }
    }

    async fn approve(&self, question: Question<'_>) -> Result<Answer> {
        self.frontend.approve(Question { worker: Some(self.number), ..question }).await
    }
}
