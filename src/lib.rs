//! A local-first shell assistant. `docs/architecture.md` describes the layers.

pub mod cli;
pub mod config;
pub mod contract;
pub mod host;
pub mod models;
pub mod ui;
