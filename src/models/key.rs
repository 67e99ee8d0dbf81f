//! A provider's key: where it is found, and keeping it out of what is shown.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use reqwest::header::HeaderValue;
use tokio::io::AsyncReadExt;

use super::options::Provider;
use crate::contract::{Context, Error, Result};
use crate::host::{process, secrets};

/// Long enough to unlock a password manager.
const COMMAND_PATIENCE: Duration = Duration::from_secs(60);
const LONGEST: usize = 16 << 10;

/// Has neither `Debug` nor `Display`, so that it cannot slip into a message.
#[derive(Clone)]
pub struct Key {
    secret: String,
    /// Where it was found, in words.
    pub source: String,
}

impl Key {
    /// The first of: the provider's command, the variable that it names, the `usual` variables, and the `file`.
    pub async fn find(name: &str, provider: &Provider, usual: &[&str], file: Option<&Path>) -> Result<Option<Self>> {
        // The settings are named and not quoted, because people paste keys into them.
        let (text, source) = if let Some(command) = &provider.api_key_command {
            let source = format!("the command in providers.{name}.api_key_command");
            let printed = run(command).await.context(format!("{source} failed"));
            (printed.map_err(|error| error.hint("run it yourself to see why"))?, source)
        } else if let Some(named) = &provider.api_key_env {
            (variable(named).unwrap_or_default(), format!("the variable named by providers.{name}.api_key_env"))
        } else if let Some(found) = usual.iter().find_map(|&name| Some((variable(name)?, name.into()))) {
            found
        } else if let Some(file) = file
            && let Some(text) = read(file)?.remove(name)
        {
            (text, file.display().to_string())
        } else {
            return Ok(None);
        };
        let secret = text.trim().to_owned();
        if !(1..LONGEST).contains(&secret.len()) || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::new(format!("{source} gives no usable key"))
                .hint("it must give the key alone, as one word on one line"));
        }
        Ok(Some(Self { secret, source }))
    }

    pub fn reveal(&self) -> &str {
        &self.secret
    }

    pub fn header(&self, prefix: &str) -> HeaderValue {
        let mut header = HeaderValue::try_from(format!("{prefix}{}", self.secret)).expect("a key is visible ASCII");
        header.set_sensitive(true);
        header
    }

    /// Some servers quote the key that they refuse.
    pub fn hide_in(&self, text: &str) -> String {
        text.replace(&self.secret, secrets::MASK)
    }
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

async fn run(script: &str) -> io::Result<String> {
    let mut command = tokio::process::Command::from(process::command("sh"));
    let mut child =
        command.args(["-c", script]).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn()?;
    let finished = async {
        let mut printed = String::new();
        child.stdout.take().expect("stdout is piped").take(LONGEST as u64).read_to_string(&mut printed).await?;
        let status = child.wait().await?;
        if status.success() { Ok(printed) } else { Err(io::Error::other(status.to_string())) }
    };
    let late = |_| io::Error::other(format!("it took over {} s", COMMAND_PATIENCE.as_secs()));
    tokio::time::timeout(COMMAND_PATIENCE, finished).await.map_err(late)?
}

fn read(path: &Path) -> Result<BTreeMap<String, String>> {
    let (shown, attempt) = (path.display(), format!("cannot read {}", path.display()));
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        file => file.context(&attempt)?,
    };
    if file.metadata().context(&attempt)?.permissions().mode() & 0o077 != 0 {
        return Err(Error::new(format!("{shown} is open to other users")).hint(format!("run: chmod 600 '{shown}'")));
    }
    let text = io::read_to_string(file).context(&attempt)?;
    // The parser's own message would quote the line.
    toml::from_str(&text).map_err(|error| {
        let line = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        Error::new(format!("{shown}:{}: cannot read this line", line + 1)).hint("write each as: PROVIDER = \"KEY\"")
    })
}
