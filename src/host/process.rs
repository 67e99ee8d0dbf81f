//! The one place that starts programs.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

/// A command whose stdin is closed, so that it can never eat the user's piped input or keys by accident.
#[expect(clippy::disallowed_methods, reason = "this is the one way to spawn")]
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null());
    command
}
