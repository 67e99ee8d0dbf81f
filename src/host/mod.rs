//! The machine: its processes, network, files and stored state.

pub mod digest;
pub mod machine;
pub mod net;
pub mod private;
pub mod process;
pub mod tokens;
