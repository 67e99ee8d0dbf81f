//! A server that runs as a child process, and never outlives `ods`.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use tokio::io::AsyncRead;
use tokio::process::{Child, ChildStdin, Command};
use tokio_util::io::InspectReader;

use super::definition::{Definition, expand};
use crate::contract::{Context, Error, Need, Result};
use crate::host::{process, sandbox};

/// Leads the server's process group, and ends it when its own stdin closes, which even `kill -9` of `ods` does.
/// The first pause lets a server finish by itself, having seen its stdin close too.
const WATCHDOG: &str = "trap '' HUP TERM TTIN TTOU; read -r _; sleep 0.3; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// A server gets these variables and those of its `env`, not every key that the user's shell holds.
const INHERITED: [&str; 15] = [
    "HOME",
    "USER",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "LANG",
    "TZ",
    "TMPDIR",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
];

/// Dropping it ends the server and all that the server started.
pub struct Process {
    _watchdog: Child,
    _server: Child,
}

/// A relative `cwd` starts from `folder`.
pub fn start(
    definition: &Definition,
    folder: &Path,
    log: &Path,
) -> Result<(Process, (impl AsyncRead + Send + Unpin + use<>, ChildStdin))> {
    let program = expand(&definition.command)?;
    let mut command =
        Command::from(sandbox::released(program.as_ref(), &definition.command_line(), &Need::Background)?);
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited)));
    for (name, value) in &definition.env {
        command.env(name, expand(value)?);
    }
    for argument in &definition.args {
        command.arg(expand(argument)?);
    }
    let folder = folder.join(expand(definition.cwd.as_deref().unwrap_or("."))?);
    if !folder.is_dir() {
        return Err(Error::new(format!("there is no folder {}", folder.display())).hint("correct its \"cwd\""));
    }
    let log = File::create(log).context(format_args!("cannot write {}", log.display()))?;

    let mut watchdog = Command::from(process::command("/bin/sh"));
    watchdog.args(["-c", WATCHDOG]).current_dir("/").process_group(0);
    let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    command.current_dir(folder).process_group(watchdog.id().unwrap_or_default() as i32);
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?).spawn();
    let mut server = started
        .context(format_args!("cannot start {program}"))
        .map_err(|error| error.hint("install it, or give its full path"))?;
    let (Some(stdout), Some(stdin)) = (server.stdout.take(), server.stdin.take()) else {
        return Err(Error::new("its pipes could not be opened"));
    };
    Ok((Process { _watchdog: watchdog, _server: server }, (InspectReader::new(stdout, log_banners(log)), stdin)))
}

fn is_inherited(name: &str) -> bool {
    INHERITED.contains(&name)
        || ["LC_", "XDG_"].iter().any(|family| name.starts_with(family))
        || name.to_uppercase().ends_with("_PROXY")
}

/// Copies the lines that are no messages, which the transport passes over.
fn log_banners(mut log: File) -> impl FnMut(&[u8]) {
    let (mut at_start, mut in_banner) = (true, false);
    move |bytes| {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if at_start {
                in_banner = !piece.starts_with(b"{");
            }
            if in_banner {
                let _ = log.write_all(piece);
            }
            at_start = piece.ends_with(b"\n");
        }
    }
}
