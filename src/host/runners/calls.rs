//! Talking to a service: running its own program, reading its replies, and naming and staging what it is sent.

use std::time::Duration;

use serde_json::Value;

use crate::contract::{Context, Error, Result};
use crate::host::{privacy, process};

/// Building an image is one call.
const LONGEST_CALL: Duration = Duration::from_secs(3600);

/// One that every service takes as the name of a job or an image.
pub fn unique_name() -> String {
    format!("ods-{}", crate::host::hash::nonce())
}

/// Runs a service's own command-line program, and gives what it printed. `sends` has it put in the privacy record.
pub async fn call(program: &str, args: &[&str], sends: bool) -> Result<String> {
    let title = [program]
        .iter()
        .chain(args.iter().take_while(|arg| !arg.starts_with('-')).take(3))
        .copied()
        .collect::<Vec<_>>()
        .join(" ");
    if sends {
        privacy::record_command(&title, true)?;
    }
    let mut command = process::command(program);
    command.args(args).env("AWS_PAGER", "");
    Ok(process::output(command, None, LONGEST_CALL).await?.trim().into())
}

pub async fn call_for_json(program: &str, args: &[&str], sends: bool) -> Result<Value> {
    serde_json::from_str(&call(program, args, sends).await?).context(format_args!("unexpected output from {program}"))
}

/// A field that a service's reply must have, as text.
pub fn field(reply: &Value, pointer: &str) -> Result<String> {
    let value = reply.pointer(pointer).ok_or_else(|| Error::new(format!("the reply has no {pointer}: {reply}")))?;
    Ok(value.as_str().map_or_else(|| value.to_string(), Into::into))
}

/// A private folder that holds `bytes` as a file, with that file's path.
pub fn staged(name: &str, bytes: &[u8]) -> Result<(tempfile::TempDir, String)> {
    let folder = process::private_folder()?;
    let path = folder.path().join(name);
    std::fs::write(&path, bytes)?;
    Ok((folder, path.to_string_lossy().into_owned()))
}
