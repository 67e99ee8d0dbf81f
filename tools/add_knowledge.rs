//! `add_knowledge`: indexes a file or a folder. It never downloads the embedding model: that is the user's choice.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Effect, Result, Scope, TypedTool};
use crate::host::knowledge::{Download, Knowledge};
use crate::host::shell::Shell;

pub struct AddKnowledge {
    pub shell: Arc<Shell>,
    pub knowledge: Knowledge,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: String,
}

#[async_trait]
impl TypedTool for AddKnowledge {
    const NAME: &str = "add_knowledge";
    const DESCRIPTION: &str = "Index documents";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let (path, credentials) = (self.shell.resolve(&args.path), self.shell.sandbox.credentials());
        let (knowledge, frontend) = (self.knowledge.clone(), scope.frontend.clone());
        Ok(Action::new(vec![Effect::Read(path.clone())], async move {
            Ok(knowledge.add(&[path], credentials, Download::Never, &frontend).await?.to_string().into())
        }))
    }
}
