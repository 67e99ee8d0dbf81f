//! The machine: its processes, network, files and stored state.

pub mod atlassian;
pub mod authoring;
pub mod browser;
pub mod changes;
pub mod credentials;
pub mod data;
pub mod desktop;
pub mod digest;
pub mod documents;
pub mod files;
pub mod hash;
pub mod hub;
pub mod input;
pub mod job;
pub mod knowledge;
pub mod library;
pub mod machine;
pub mod mcp;
pub mod net;
pub mod platform;
pub mod plugins;
pub mod privacy;
pub mod private;
pub mod process;
pub mod project;
pub mod rank;
pub mod runners;
pub mod sandbox;
pub mod search;
pub mod secrets;
pub mod shell;
pub mod store;
pub mod syntax;
pub mod tokens;
pub mod web;
pub mod when;
pub mod words;
pub mod worker;

use crate::contract::{Context, Result};

/// Runs slow file work on another thread, so that Ctrl+C is still heard. Nothing starts until it is awaited.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.context("a worker thread failed")?
}
