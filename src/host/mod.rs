//! The machine: its processes, network, files and stored state.

pub mod process;
