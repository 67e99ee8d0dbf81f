//! The types and traits that every other layer agrees on. Nothing here does I/O.

mod change;
mod effect;
mod error;
mod event;
mod message;
mod model;
mod schema;
mod tool;
mod typed;

pub(crate) use change::any_bytes;
pub use change::{Change, Changes, Content, Kind, Node};
pub use effect::{Declared, Effect, Grant, Need};
pub use error::{Context, Error, ErrorKind, Result};
pub use event::{Answer, Event, Frontend, Question, Silent};
pub use message::{Image, Message, Role, ToolCall};
pub use model::{Chunk, ChunkStream, Model, ModelInfo, Request, Stop, Usage};
pub use tool::{Action, Approved, Output, Scope, Tool, ToolSpec, Toolbox};
pub use typed::{NoArgs, TypedTool};
