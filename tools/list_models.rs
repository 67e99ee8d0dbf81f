//! `list_models`: what the model server has.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;

use crate::contract::{Action, NoArgs, Result, Scope, TypedTool};

/// It is given the way to list them, as a tool knows no back end.
pub struct ListModels(pub Arc<dyn Fn() -> BoxFuture<'static, Result<Vec<String>>> + Send + Sync>);

#[async_trait]
impl TypedTool for ListModels {
    const NAME: &str = "list_models";
    const DESCRIPTION: &str = "The language models that are installed";
    const CUES: &str = "models llms ollama";
    type Args = NoArgs;

    async fn prepare(&self, _: NoArgs, _: &Scope) -> Result<Action> {
        let list = self.0.clone();
        Ok(Action::new(Vec::new(), async move { Ok(list().await?.join("\n").into()) }))
    }
}
