//! A tool prepares an action; only an approved action can run.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;

use super::{Effect, Frontend, Image, Result};

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// The name in `spec`, for tools that can give it more cheaply.
    fn name(&self) -> String {
        self.spec().name
    }

    /// Words, separated by spaces. A tool that has some stays out of the prompt until the user says one of them.
    fn cues(&self) -> &str {
        ""
    }

    /// Whether it is of use only to a model that can see images.
    fn needs_vision(&self) -> bool {
        false
    }

    /// Works out what the call would do. It must change nothing that the user could notice.
    async fn prepare(&self, args: Value, scope: &Scope) -> Result<Action>;
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object, with no references or unions. The first property is the main argument.
    pub parameters: Value,
}

/// What a tool may know of the turn that calls it.
#[derive(Clone)]
pub struct Scope {
    /// The user's request, which decides what to keep of a long output.
    pub request: String,
    /// Everything that the user has typed in this conversation.
    pub said: String,
    /// Whether the model has read text from elsewhere, which may be steering it.
    pub tainted: bool,
    /// How many tokens the output may take.
    pub tokens: usize,
    /// Names the turn, so that its changes can be undone together.
    pub turn: String,
    pub frontend: Arc<dyn Frontend>,
}

#[derive(Default)]
pub struct Output {
    pub text: String,
    /// Zero for success; a command's own exit status otherwise.
    pub status: u8,
    /// For a model that can see them.
    pub images: Vec<Image>,
    /// More to do, whose effects were not known before. It passes the policy as the first action did.
    pub next: Option<Box<Action>>,
}

impl<T: Into<String>> From<T> for Output {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

pub struct Action {
    pub effects: Vec<Effect>,
    work: BoxFuture<'static, Result<Output>>,
}

/// Proof that the policy or the user allowed an action. Only the dispatcher makes one.
pub struct Approved(pub(crate) ());

impl Action {
    /// `work` does not start until the action is approved.
    pub fn new(effects: Vec<Effect>, work: impl Future<Output = Result<Output>> + Send + 'static) -> Self {
        Self { effects, work: Box::pin(work) }
    }

    pub async fn run(self, _: Approved) -> Result<Output> {
        self.work.await
    }
}

impl ToolSpec {
    /// Each parameter's name and schema, the main one first.
    pub fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.parameters["properties"].as_object().into_iter().flatten()
    }

    pub fn requires(&self, name: &str) -> bool {
        self.parameters["required"].as_array().is_some_and(|required| required.iter().any(|entry| entry == name))
    }

    /// As in `read_file(path, line?)`.
    pub fn signature(&self) -> String {
        let names =
            self.properties().map(|(name, _)| if self.requires(name) { name.clone() } else { format!("{name}?") });
        format!("{}({})", self.name, names.collect::<Vec<_>>().join(", "))
    }
}

/// Many tools from outside the program, such as plugins or MCP servers, which cost nothing until one is wanted.
#[async_trait]
pub trait Toolbox: Send + Sync {
    /// One line for each tool: its name, a tab, and its description. It is read at every turn, so it comes from a
    /// cache; only a `thorough` listing may start a server to fill that, and report the ones that fail.
    async fn index(&self, thorough: bool, frontend: &dyn Frontend) -> String;

    /// `None` if the name is not one of this box's. A tool in the index is given without starting anything.
    async fn get(&self, name: &str) -> Result<Option<Arc<dyn Tool>>>;
}
