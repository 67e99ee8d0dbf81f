//! The one path from a call to its result: prepare, policy, approve, run.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::Value;

use super::{Mode, Registry, arguments};
use crate::contract::{Answer, Approved, Error, ErrorKind, Event, Output, Question, Result, Scope, ToolSpec};
use crate::host::digest;

pub struct Dispatcher {
    pub registry: Registry,
    mode: Mode,
    /// Calls that the user allowed for the rest of the session.
    allowed: Mutex<HashSet<String>>,
}

impl Dispatcher {
    pub fn new(registry: Registry, mode: Mode) -> Self {
        Self { registry, mode, allowed: Mutex::default() }
    }

    pub async fn call(&self, name: &str, args: &Value, scope: &Scope) -> Result<Output> {
        let (spec, tool) = self.registry.find(name)?;
        let args = arguments::coerce(args, spec)?;
        let title = title(spec, &args);
        scope.frontend.show(Event::ToolStarted {
            name: spec.name.clone(),
            title: title.clone(),
            args: args.clone(),
        })?;

        let call = format!("{} {args}", spec.name);
        let action = tool.prepare(args, scope).await?;
        let question = Question { tool: &spec.name, title: &title, effects: &action.effects };
        let approved = self.approve(question, call, scope).await?;
        let mut output = action.run(approved).await?;
        if crate::host::tokens::estimate(&output.text) > scope.tokens {
            output.text = digest::condense(&output.text, &scope.request, scope.tokens).text;
        }
        Ok(output)
    }

    async fn approve(&self, question: Question<'_>, call: String, scope: &Scope) -> Result<Approved> {
        if self.mode.asks_about(question.effects) && !self.allowed.lock().unwrap().contains(&call) {
            let declined = |why: String| Error::new(why).of_kind(ErrorKind::Declined);
            match scope.frontend.approve(question).await? {
                Answer::Once => {}
                Answer::Session => drop(self.allowed.lock().unwrap().insert(call)),
                Answer::No(None) => return Err(declined("the user declined".into())),
                Answer::No(Some(reason)) => return Err(declined(format!("the user declined: {reason}"))),
                Answer::Unattended => {
                    return Err(
                        declined("this needs approval, and there is no terminal to ask on".into()).hint("pass --yes")
                    );
                }
            }
            scope.frontend.show(Event::waiting("running"))?;
        }
        Ok(Approved(()))
    }
}

/// The call's main argument.
fn title(spec: &ToolSpec, args: &Value) -> String {
    let main = spec.properties().find_map(|(name, _)| args.get(name));
    main.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default()
}
