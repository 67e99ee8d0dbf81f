//! Fixed procedures over a model.

pub mod explain;
pub mod suggest;
