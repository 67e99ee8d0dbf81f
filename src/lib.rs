//! A local-first shell assistant. `docs/architecture.md` describes the layers.

pub mod agent;
pub mod app;
pub mod cli;
pub mod config;
pub mod contract;
pub mod host;
pub mod models;
#[path = "../tools/mod.rs"]
pub mod tools;
pub mod ui;
pub mod workflows;
