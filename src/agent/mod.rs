//! The agent: a conversation with a model that can call tools. Start at `turn.rs`.

mod arguments;
mod context;
mod dispatch;
mod policy;
mod registry;
mod reply;
mod selection;
mod session;
mod stall;
mod subagent;
mod turn;

pub use context::message_tokens;
pub use dispatch::{Dispatcher, unattended};
pub use policy::{Mode, Policy, Ruling};
pub use registry::Registry;
pub use session::Session;
pub use subagent::{Subagent, Workers};
pub use turn::{Agent, Connect, Limits, Outcome};
