//! Fixed procedures over a model.

pub mod analyze;
pub mod explain;
pub mod suggest;
