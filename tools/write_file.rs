//! `write_file`: creates a file, or replaces one that the model has read.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Result, Scope, TypedTool};
use crate::host::files::{Seen, TextFile};
use crate::host::shell::Shell;

pub struct WriteFile {
    pub shell: Arc<Shell>,
    pub seen: Arc<Seen>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: String,
    content: String,
}

#[async_trait]
impl TypedTool for WriteFile {
    const NAME: &str = "write_file";
    const DESCRIPTION: &str = "Create or replace a file";
    type Args = Args;

    async fn prepare(&self, args: Args, _: &Scope) -> Result<Action> {
        let path = self.shell.resolve(&args.path);
        let file = if path.exists() { TextFile::read(&path)? } else { TextFile::empty() };
        self.seen.require(&path)?;
        file.rewrite(path, &args.content, self.seen.clone())
    }
}
