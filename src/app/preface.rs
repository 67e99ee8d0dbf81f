//! What the model should know and has not been told. It rides on the message, so the prompt's start never changes.

use std::sync::Arc;

use serde_json::json;

use super::Conversation;
use crate::agent::Agent;
use crate::contract::{Event, Frontend, Result, Silent};
use crate::host::project;
use crate::host::words::says;
use crate::workflows::suggest::briefing;

/// With no more facts than this, the model is told them all.
const FEW_FACTS: u32 = 8;
/// Facts with these words bear on any request.
const STANDING: &str = "prefer always never";
/// A request with a word of each is about this machine's speed.
const SLOW_MACHINE: [&str; 2] = ["slow slower slowly sluggish", "machine box computer laptop server system"];

impl Conversation {
    /// `plain` is false when input is attached, since the question is then about that.
    pub(super) async fn preface(
        &self,
        agent: &Agent,
        request: &str,
        plain: bool,
        frontend: &dyn Frontend,
    ) -> Result<String> {
        let told = |text: &str| self.session.in_sight().any(|entry| entry.message.text.contains(text));
        let (settings, model) = (&self.app.config.settings, agent.model.info());
        let mut preface = String::new();
        if plain && !told("<context>\nProject ") {
            preface = project::describe(&self.app.folder, &self.app.shell.sandbox, settings.project_tokens).await;
        }
        match self.facts_for(request) {
            Ok(facts) => facts.iter().filter(|fact| !told(fact)).for_each(|fact| {
                if !preface.contains(fact) {
                    preface += &format!("Remembered: {fact}\n");
                }
            }),
            Err(error) => frontend.show(Event::notice(format!("memory is not used: {error:#}")))?,
        }
        if plain && model.is_weak() && !model.hosted && settings.suggest.files {
            let briefing = briefing(&self.app.agents_place(), request, &self.app.seen);
            preface.extend(Some(briefing).filter(|briefing| !told(briefing)));
        }
        // Offered the tool, a weak model gives general advice instead.
        if plain && model.is_weak() && SLOW_MACHINE.iter().all(|words| says(request, words)) {
            let status = self.dispatcher.call("machine_status", &json!({}), &self.app.scope(Arc::new(Silent))).await;
            let worded = |text| format!("This machine now:\n{text}\nName what is busy, and what is new.\n");
            preface.extend(status.map(|status| worded(status.text)));
        }
        preface += &agent.suggest_tools(request, told).await;
        Ok(if preface.is_empty() { preface } else { format!("<context>\n{preface}</context>\n") })
    }

    fn facts_for(&self, request: &str) -> Result<Vec<String>> {
        let store = &self.app.store;
        let mut facts = store.facts(FEW_FACTS + 1)?;
        if facts.len() > FEW_FACTS as usize {
            facts = [store.recall(STANDING, 3)?, store.recall(request, 5)?].concat();
        }
        Ok(facts.into_iter().map(|known| known.fact).collect())
    }
}
