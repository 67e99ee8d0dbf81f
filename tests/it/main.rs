//! Tests that drive the `ods` binary as a user would.

// Tests start programs themselves; the rule is for the product.
#![allow(clippy::disallowed_methods)]

mod analyze;
mod ask;
mod atlassian;
mod backends;
mod browser;
mod calls;
mod config;
mod data;
mod desktop;
mod digest;
mod doctor;
mod documents;
mod evolve;
mod files;
mod finetune;
mod hosted;
mod install;
mod knowledge;
mod layers;
mod machine;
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
mod steps;
mod suggest;
mod support;
mod trust;
mod undo;
mod web;
mod workers;
