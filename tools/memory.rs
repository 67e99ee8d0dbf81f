//! `remember`, `recall` and `forget`: durable facts.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Declared, Effect, Error, Result, Scope, TypedTool};
use crate::host::store::{Fact, Store};
use crate::host::{blocking, words};

pub struct Remember(pub Store);
pub struct Recall(pub Store);
pub struct Forget(pub Store);

#[derive(Deserialize, JsonSchema)]
pub struct FactArgs {
    fact: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct QueryArgs {
    query: String,
}

/// Memory reaches every later conversation, so a page or a file must not be able to write to it.
fn effect(verb: &str, fact: &str, asks: bool) -> Vec<Effect> {
    let what = format!("{verb} \"{fact}\", which may have come from a file or a page");
    vec![Effect::Declared(Declared { what, asks, changes: true, ..Declared::default() })]
}

fn is_the_users_own(fact: &str, scope: &Scope) -> bool {
    let said = words::keywords(&scope.said);
    !scope.tainted || words::keywords(fact).iter().all(|word| word == "user" || word == "s" || said.contains(word))
}

fn list(facts: &[Fact]) -> String {
    facts.iter().map(|Fact { id, fact }| format!("{id}: {fact}")).collect::<Vec<_>>().join("\n")
}

#[async_trait]
impl TypedTool for Remember {
    const NAME: &str = "remember";
    const DESCRIPTION: &str = "Save a lasting fact that the user tells you";
    type Args = FactArgs;

    async fn prepare(&self, FactArgs { fact }: FactArgs, scope: &Scope) -> Result<Action> {
        let (store, effects) = (self.0.clone(), effect("remembers", &fact, !is_the_users_own(&fact, scope)));
        Ok(Action::new(
            effects,
            blocking(move || Ok(format!("remembered: {}", store.remember(&fact, None)?.fact).into())),
        ))
    }
}

#[async_trait]
impl TypedTool for Recall {
    const NAME: &str = "recall";
    const DESCRIPTION: &str = "Search the facts remembered about the user";
    type Args = QueryArgs;

    async fn prepare(&self, QueryArgs { query }: QueryArgs, _: &Scope) -> Result<Action> {
        let store = self.0.clone();
        let recall = blocking(move || {
            let facts = if words::keywords(&query).is_empty() { store.facts(10)? } else { store.recall(&query, 10)? };
            Ok(if facts.is_empty() { "[nothing is remembered about that]".into() } else { list(&facts).into() })
        });
        Ok(Action::new(Vec::new(), recall))
    }
}

#[async_trait]
impl TypedTool for Forget {
    const NAME: &str = "forget";
    const DESCRIPTION: &str = "Delete a remembered fact";
    type Args = FactArgs;

    async fn prepare(&self, FactArgs { fact }: FactArgs, scope: &Scope) -> Result<Action> {
        let (store, wanted) = (self.0.clone(), words::keywords(&fact));
        let near = store.recall(&fact, 10)?;
        let mut matches = match fact.trim().parse::<i64>() {
            Ok(id) => store.facts(u32::MAX)?.into_iter().filter(|known| known.id == id).collect(),
            Err(_) => {
                near.iter().filter(|known| known.fact.eq_ignore_ascii_case(fact.trim())).cloned().collect::<Vec<_>>()
            }
        };
        if matches.is_empty() {
            matches.extend(
                near.iter()
                    .filter(|known| wanted.iter().all(|word| words::keywords(&known.fact).contains(word)))
                    .cloned(),
            );
        }
        let Ok([Fact { id, fact }]) = <[Fact; 1]>::try_from(matches) else {
            let error = Error::new("that does not name one fact");
            return Err(if near.is_empty() { error } else { error.hint(format!("give its number:\n{}", list(&near))) });
        };
        let effects = effect("forgets", &fact, scope.tainted && !scope.request.to_lowercase().contains("forget"));
        Ok(Action::new(effects, blocking(move || store.forget(Some(id)).map(|_| format!("forgot: {fact}").into()))))
    }
}
