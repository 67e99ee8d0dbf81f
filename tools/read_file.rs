//! `read_file`: a whole file, its digest if it is large, or a range of its lines.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Effect, Result, Scope, TypedTool};
use crate::host::files::{self, Seen};
use crate::host::shell::Shell;
use crate::host::{blocking, digest, search};

pub struct ReadFile {
    pub shell: Arc<Shell>,
    pub seen: Arc<Seen>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: String,

    line: Option<u64>,
}

#[async_trait]
impl TypedTool for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Read a text file";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let (path, seen, scope) = (self.shell.resolve(&args.path), self.seen.clone(), scope.clone());
        let effects = vec![Effect::Read(path.clone())];
        let read = blocking(move || {
            let file = files::open(&path)?;
            seen.note(&path);
            if let Some(line) = args.line {
                return Ok(search::lines_from(file, line, u64::MAX, scope.tokens)?.into());
            }
            let digest = digest::scan(file, &scope.request)?.render(scope.tokens.saturating_sub(30));
            Ok(match digest.condensed {
                Some(_) => format!("{}\n[condensed; pass line to read a part exactly]", digest.text.trim_end()).into(),
                None if digest.text.is_empty() => "[empty file]".into(),
                None => digest.text.into(),
            })
        });
        Ok(Action::new(effects, read))
    }
}
