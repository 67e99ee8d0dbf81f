//! Tests that drive the `ods` binary as a user would.

// Tests start programs themselves; the rule is for the product.
#![allow(clippy::disallowed_methods)]

mod analyze;
mod ask;
mod backends;
mod calls;
mod config;
mod data;
mod digest;
mod doctor;
mod evolve;
mod files;
mod hosted;
mod install;
mod knowledge;
mod layers;
mod markdown;
mod markdown_terminal;
mod mcp;
mod mcp_http;
mod mcp_real;
mod mcp_serve;
mod plugins;
mod privacy;
mod prompt;
mod prompt_scripts;
mod prompts;
mod real_ollama;
mod rehearse;
mod repl;
mod runners;
mod safety;
mod secrets;
mod sessions;
mod setup;
mod shell;
mod suggest;
mod support;
mod trust;
mod undo;
mod web;
mod workers;
