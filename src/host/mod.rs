//! The machine: its processes, network, files and stored state.

pub mod digest;
pub mod process;
pub mod tokens;
