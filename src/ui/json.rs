//! The front end for programs: each event is one line of JSON on stdout.

use std::io::Write;

use async_trait::async_trait;

use super::Terminal;
use crate::contract::{Answer, Context, Event, Frontend, Question, Result};

pub struct JsonLines;

#[async_trait]
impl Frontend for JsonLines {
    fn show(&self, event: Event) -> Result<()> {
        let line = serde_json::to_string(&event).context("cannot write an event")?;
        Ok(writeln!(std::io::stdout(), "{line}")?)
    }

    async fn approve(&self, question: Question<'_>) -> Result<Answer> {
        Terminal::new().approve(question).await
    }
}
