//! What every test stands on: a scratch machine, a scripted model server and a terminal.
//!
//! ```ignore
//! let world = World::new();
//! world.server.reply(Reply::text("Paris"));
//! world.ods(&["ask", "capital?"]).stdin("France").run().ok().stdout_is("Paris\n");
//! assert!(world.server.prompt(0).contains("France"));
//! ```

// A toolbox: each test module uses its own part.
#![allow(dead_code, unused_imports)]

mod agent;
mod http;
mod lab;
mod reply;
mod run;
mod server;
mod shell;
mod terminal;
mod tree;
mod wire;
mod world;

use std::time::{Duration, Instant};

pub use http::{Request, Response};
pub use reply::Reply;
pub use run::{Outcome, Run, Running};
pub use server::{MODEL, Model, Server};
pub(crate) use shell::in_every_shell;
pub use shell::{Prompt, Shell};
pub use terminal::{Terminal, key};
pub use wire::{Ending, Wire};
pub use world::World;

/// Long enough for a loaded machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `condition` holds, and fails the test if it never does.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_within(PATIENCE, condition), "gave up waiting until {what}");
}

fn holds_within(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + patience;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}
