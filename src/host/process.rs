//! The one place that starts programs.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

/// A command whose stdin is closed, so that it can never eat the user's piped input or keys by accident.
#[expect(clippy::disallowed_methods, reason = "this is the one way to spawn")]
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null());
    // What the shell integration tells `ods` is for `ods` alone.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"_ODS_")) {
        command.env_remove(name);
    }
    command
}

/// A folder for a child's working files that only this user can enter, removed when dropped.
pub fn private_folder() -> crate::contract::Result<tempfile::TempDir> {
    use std::os::unix::fs::PermissionsExt;

    use crate::contract::Context;
    tempfile::Builder::new()
        .prefix("ods-")
        .permissions(std::fs::Permissions::from_mode(0o700))
        .tempdir()
        .context("cannot make a temporary folder")
        .map_err(|error| error.hint("set TMPDIR to a folder that you can write"))
}
