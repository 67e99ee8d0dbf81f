//! What happens during a turn, and the front end that watches it and answers its questions.

use async_trait::async_trait;
use serde::Serialize;
use serde_json::Value;

use super::{Effect, Grant, Result, Usage};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Work that may take a while has begun; it lasts until the next event.
    Waiting {
        on: String,
    },
    /// A long transfer has moved on.
    Progress {
        label: String,
        done: u64,
        total: u64,
    },
    Text {
        text: String,
    },
    Thinking {
        text: String,
    },
    ToolStarted {
        name: String,
        title: String,
        args: Value,
    },
    ToolFinished {
        name: String,
        ok: bool,
        output: String,
    },
    /// A running command is about to use the terminal, for a password perhaps, until the next event.
    TerminalLent,
    /// Code has saved a PNG.
    Plot {
        path: std::path::PathBuf,
    },
    /// Something the user should know that is not part of the answer.
    Notice {
        text: String,
    },
    Done {
        usage: Usage,
        context_used: usize,
        context: usize,
    },
}

impl Event {
    pub fn waiting(on: impl Into<String>) -> Self {
        Self::Waiting { on: on.into() }
    }

    pub fn notice(text: impl Into<String>) -> Self {
        Self::Notice { text: text.into() }
    }
}

/// A request to approve one action.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub tool: &'a str,
    pub title: &'a str,
    pub effects: &'a [Effect],
    /// What the policy saw that the effects do not say, if anything.
    pub concern: Option<&'a str>,
    /// The number of the background worker that asks, whose calls are not shown otherwise.
    pub worker: Option<usize>,
}

impl Question<'_> {
    pub fn grant(&self) -> Grant {
        if let [Effect::Declared(declared)] = self.effects { declared.grant } else { Grant::Call }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    Once,
    /// Also the same call again, until `ods` exits.
    Session,
    /// With a reason for the model, if the user gave one.
    No(Option<String>),
    /// Nobody could be asked.
    Unattended,
}

#[async_trait]
pub trait Frontend: Send + Sync {
    /// An error ends the turn: nobody is reading any more.
    fn show(&self, event: Event) -> Result<()>;

    async fn approve(&self, question: Question<'_>) -> Result<Answer>;
}

/// A front end that shows nothing and approves nothing.
pub struct Silent;

#[async_trait]
impl Frontend for Silent {
    fn show(&self, _: Event) -> Result<()> {
        Ok(())
    }

    async fn approve(&self, _: Question<'_>) -> Result<Answer> {
        Ok(Answer::Unattended)
    }
}
