//! `digest`: a large file, condensed. It is for other MCP clients; the agent's own `read_file` does the same unasked.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Effect, Result, Scope, TypedTool};
use crate::host::shell::Shell;
use crate::host::{blocking, digest, files};

pub struct Digest(pub Arc<Shell>);

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: String,
    /// What you want to know, which decides what is kept
    question: Option<String>,
    /// The most that the digest may take
    tokens: Option<usize>,
}

#[async_trait]
impl TypedTool for Digest {
    const NAME: &str = "digest";
    const DESCRIPTION: &str = "Condense a log, table, diff or text file of any size to what matters in it";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let (path, tokens) = (self.0.resolve(&args.path), args.tokens.unwrap_or(scope.tokens).min(scope.tokens));
        let effects = vec![Effect::Read(path.clone())];
        let question = args.question.unwrap_or_default();
        Ok(Action::new(
            effects,
            blocking(move || Ok(digest::scan(files::open(&path)?, &question)?.render(tokens).text.into())),
        ))
    }
}
