//! Tools whose schema is derived from a Rust type.

use async_trait::async_trait;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::schema::plain_schema;
use super::{Action, Context, Result, Scope, Tool, ToolSpec};

#[derive(serde::Deserialize, JsonSchema)]
pub struct NoArgs {}

/// Every `TypedTool` is a `Tool`. Doc comments on the fields of `Args` reach the model, so keep them short.
#[async_trait]
pub trait TypedTool: Send + Sync {
    const NAME: &str;
    const DESCRIPTION: &str;
    /// See `Tool::cues`.
    const CUES: &str = "";
    const NEEDS_VISION: bool = false;
    type Args: DeserializeOwned + JsonSchema + Send;

    async fn prepare(&self, args: Self::Args, scope: &Scope) -> Result<Action>;
}

#[async_trait]
impl<T: TypedTool> Tool for T {
    fn name(&self) -> String {
        T::NAME.into()
    }

    fn cues(&self) -> &str {
        T::CUES
    }

    fn needs_vision(&self) -> bool {
        T::NEEDS_VISION
    }

    fn spec(&self) -> ToolSpec {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T::Args>();
        ToolSpec::from_schema(T::NAME, T::DESCRIPTION, schema.as_value())
    }

    async fn prepare(&self, args: Value, scope: &Scope) -> Result<Action> {
        TypedTool::prepare(self, serde_json::from_value(args).context("bad arguments")?, scope).await
    }
}

impl ToolSpec {
    /// `schema` may be any JSON Schema for an object, or null for no arguments.
    pub fn from_schema(name: &str, description: &str, schema: &Value) -> Self {
        let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
        schema["type"] = "object".into();
        Self { name: name.into(), description: description.into(), parameters: plain_schema(&schema) }
    }
}
