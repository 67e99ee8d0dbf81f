//! Fixed procedures over a model.

pub mod analyze;
mod code;
pub mod explain;
pub mod suggest;
