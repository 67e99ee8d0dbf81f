//! The one place that starts programs.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::io::AsyncWriteExt;

use super::digest::condense;
use super::secrets;
use crate::contract::{Context, Error, Result};

/// MLX's build for Linux otherwise compiles its kernels with the system's C++ compiler, which can fail.
pub const MLX_SETTINGS: Option<(&str, &str)> =
    if cfg!(target_os = "linux") { Some(("MLX_DISABLE_COMPILE", "1")) } else { None };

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
pub fn private_folder() -> Result<tempfile::TempDir> {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new()
        .prefix("ods-")
        .permissions(std::fs::Permissions::from_mode(0o700))
        .tempdir()
        .context("cannot make a temporary folder")
        .map_err(|error| error.hint("set TMPDIR to a folder that you can write"))
}

/// Caps the memory of the command and of each process that it starts, and turns core dumps off.
pub fn limit_memory(command: &mut Command, megabytes: u64) {
    let limits = [(Resource::Data, megabytes << 20), (Resource::Core, 0)]
        .map(|(resource, most)| (resource, Rlimit { current: Some(most), maximum: Some(most) }));
    // SAFETY: the closure only makes system calls. They fail only where the limit is lower already.
    unsafe {
        command.pre_exec(move || Ok(limits.into_iter().for_each(|(resource, limit)| _ = setrlimit(resource, limit))))
    };
}

/// The user's editor, given a file as its one further argument. By custom the variables hold a shell command, such
/// as `code --wait`.
pub fn editor() -> Command {
    let mut shell = command("sh");
    shell.args(["-c", "eval \"${VISUAL:-${EDITOR:-vi}}\" '\"$1\"'", "sh"]).stdin(Stdio::inherit());
    shell
}

/// As a shell reports it: 128 + n after signal n.
pub fn status_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Runs one of the system's own programs to its end, and gives what it printed. A failure carries its complaint.
pub async fn output(mut command: Command, input: Option<&str>, limit: Duration) -> Result<String> {
    let program = command.get_program().display().to_string();
    // In a group of its own, so that Ctrl+C does not cut a request to a service short.
    command.process_group(0).stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = tokio::process::Command::from(command).kill_on_drop(true).spawn();
    let mut child = child
        .context(format_args!("cannot start {program}"))
        .map_err(|error| error.hint("install it, or put it on PATH"))?;
    let finish = async {
        if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait_with_output().await
    };
    let output = tokio::time::timeout(limit, finish)
        .await
        .map_err(|_| Error::new(format!("{program} took over {} s", limit.as_secs())))??;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(Error::new(format!(
            "{program} failed: {}",
            condense(&String::from_utf8_lossy(&output.stderr), "", 200).text.trim()
        ))),
    }
}

/// The program and arguments of `words`.
pub fn from_words(words: &[&str]) -> Command {
    let mut command = command(words[0]);
    command.args(&words[1..]);
    command
}

/// Gives the command a session of its own, which neither Ctrl+C nor a closed terminal reaches.
pub fn detach(command: &mut Command) {
    // SAFETY: `setsid` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// The end of a log, which tends to say why a server stopped.
pub fn last_words(log: &Path) -> Option<String> {
    let (mut file, mut tail) = (File::open(log).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(2000))).ok()?;
    file.take(2000).read_to_end(&mut tail).ok()?;
    let text = String::from_utf8_lossy(&tail);
    let mut lines = text.lines().rev().map(str::trim).filter(|line| !line.is_empty());
    // A stack trace may follow the line that matters.
    let line = lines.clone().find(|line| line.contains("Error") && line.contains(": ")).or(lines.next())?;
    Some(secrets::mask(line).chars().take(300).collect())
}
