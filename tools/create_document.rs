//! `create_document`: Markdown or rows as a text file, a sheet, a Word document or a PDF.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::contract::{Action, Effect, Result, Scope, TypedTool};
use crate::host::files::Seen;
use crate::host::shell::Shell;
use crate::host::{authoring, blocking, changes};

pub struct CreateDocument {
    pub shell: Arc<Shell>,
    pub seen: Arc<Seen>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Its ending is the format
    path: String,
    /// Markdown
    #[serde(default)]
    content: String,
    /// A table: lists of cells, the header first
    #[serde(default)]
    rows: Vec<Value>,
}

#[async_trait]
impl TypedTool for CreateDocument {
    const NAME: &str = "create_document";
    const DESCRIPTION: &str = "Write a pdf, docx, xlsx, csv, md or txt file from Markdown or rows";
    const CUES: &str = "pdf docx xlsx excel spreadsheet workbook document";
    type Args = Args;

    async fn prepare(&self, args: Args, _: &Scope) -> Result<Action> {
        let (path, seen) = (self.shell.resolve(&args.path), self.seen.clone());
        seen.require(&path)?;
        let format = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let bytes = blocking(move || authoring::document(&format, &args.content, &args.rows)).await?;
        Ok(Action::new(vec![Effect::Change(changes::write(&path, &bytes)?)], async move {
            seen.note(&path);
            Ok("".into())
        }))
    }
}
