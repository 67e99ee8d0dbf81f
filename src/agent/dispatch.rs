//! The one path from a call to its result: prepare, policy, approve, journal, run.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::selection::CALL_TOOL;
use super::{Policy, Registry, Ruling, arguments};
use crate::contract::{
    Action, Answer, Approved, Effect, Error, ErrorKind, Event, Grant, Output, Question, Result, Scope, ToolSpec,
};
use crate::host::changes::Journal;
use crate::host::{digest, tokens};

/// Clones share what the user has allowed.
#[derive(Clone)]
pub struct Dispatcher {
    pub registry: Registry,
    pub policy: Policy,
    journal: Journal,
    /// Calls that the user allowed for the rest of the session.
    allowed: Arc<Mutex<HashSet<String>>>,
}

impl Dispatcher {
    /// What the model is told of a call that printed nothing.
    pub const NO_OUTPUT: &str = "[done, no output]";

    pub fn new(registry: Registry, policy: Policy, journal: Journal) -> Self {
        Self { registry, policy, journal, allowed: Arc::default() }
    }

    pub async fn call(&self, name: &str, args: &Value, scope: &Scope) -> Result<Output> {
        let (name, args) = match args["name"].as_str().filter(|_| name == CALL_TOOL) {
            Some(inner) => (inner, &args["arguments"]),
            None => (name, args),
        };
        let (spec, tool) = self.registry.find(name, &*scope.frontend).await?;
        let args = arguments::coerce(args, &spec)?;
        let title = title(&spec, &args);
        scope.frontend.show(Event::ToolStarted {
            name: spec.name.clone(),
            title: title.clone(),
            args: args.clone(),
        })?;

        let label = if spec.name == "shell" { title.clone() } else { format!("{} {title}", spec.name) };
        let mut action = tool.prepare(args.clone(), scope).await?;
        let mut output = loop {
            match self.policy.rule(&action.effects) {
                Ruling::Allow => {}
                Ruling::Refuse(error) => return Err(error),
                Ruling::Ask(concern) => {
                    let question = Question {
                        tool: &spec.name,
                        title: &title,
                        effects: &action.effects,
                        concern: concern.as_deref(),
                        worker: None,
                    };
                    self.ask(question, &args, scope).await?;
                }
            }
            let mut output = self.carry_out(&label, action, scope).await?;
            match output.next.take() {
                Some(next) => action = *next,
                None => break output,
            }
        };
        if output.text.is_empty() {
            output.text = Self::NO_OUTPUT.into();
        } else if tokens::estimate(&output.text) > scope.tokens {
            output.text = digest::condense(&output.text, &scope.request, scope.tokens).text;
        }
        Ok(output)
    }

    /// For an action that the user has accepted in a question of the caller's own, as in `ods do`.
    pub async fn accepted(&self, label: &str, action: Action, scope: &Scope) -> Result<Output> {
        match self.policy.rule(&action.effects) {
            Ruling::Refuse(error) => Err(error),
            _ => self.carry_out(label, action, scope).await,
        }
    }

    async fn carry_out(&self, label: &str, action: Action, scope: &Scope) -> Result<Output> {
        let mut applied = Vec::new();
        for effect in &action.effects {
            if let Effect::Change(changes) = effect {
                // Not on another thread: an interrupt must not leave it half-done.
                applied.push(format!("[applied: {}]", self.journal.apply(&changes.list, &scope.turn, label)?.summary));
            }
        }
        let mut output = action.run(Approved(())).await?;
        output.text =
            [output.text].into_iter().filter(|text| !text.is_empty()).chain(applied).collect::<Vec<_>>().join("\n");
        Ok(output)
    }

    async fn ask(&self, question: Question<'_>, args: &Value, scope: &Scope) -> Result<()> {
        // The same words are another command if they now need more, or inherit something new.
        let unconfined = question
            .effects
            .iter()
            .find_map(|effect| if let Effect::Unconfined { inherits, .. } = effect { Some(inherits) } else { None });
        let grant = question.grant();
        let call = match grant {
            Grant::Call => format!("{} {args} {} {:?}", question.tool, unconfined.is_some(), question.concern),
            Grant::Tool | Grant::FirstUse => question.tool.into(),
        };
        if unconfined.is_none_or(String::is_empty) && self.allowed.lock().unwrap().contains(&call) {
            return Ok(());
        }
        let declined = |why: String| Error::new(why).of_kind(ErrorKind::Declined);
        match scope.frontend.approve(question).await? {
            Answer::Once if grant != Grant::FirstUse => {}
            Answer::Once | Answer::Session => _ = self.allowed.lock().unwrap().insert(call),
            Answer::No(None) => return Err(declined("the user declined, and nothing was changed".into())),
            Answer::No(Some(reason)) => return Err(declined(format!("the user declined: {reason}"))),
            Answer::Unattended => return Err(unattended(question)),
        }
        scope.frontend.show(Event::waiting("running"))
    }
}

/// The refusal of a question that nobody could be asked.
pub fn unattended(question: Question) -> Error {
    let what = question.concern.map(str::to_owned).or_else(|| {
        question.effects.iter().find_map(|effect| match effect {
            Effect::Read(_) | Effect::Declared(_) => None,
            Effect::Change(changes) => {
                Some(format!("changes files ({})", crate::host::changes::Description::of(&changes.list).summary()))
            }
            Effect::Unconfined { need, .. } => Some(need.to_string()),
        })
    });
    let problem =
        format!("this {}, which takes approval, and there is no terminal to ask on", what.unwrap_or_default());
    Error::new(problem).of_kind(ErrorKind::Declined).hint("pass --yes")
}

/// The call's main argument.
fn title(spec: &ToolSpec, args: &Value) -> String {
    let main = spec.properties().find_map(|(name, _)| args.get(name));
    main.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default()
}
