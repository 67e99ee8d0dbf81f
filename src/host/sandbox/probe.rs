//! Proves the sandbox by running it.

use std::ffi::OsStr;
use std::net::TcpListener;
use std::time::Duration;

use super::{Attempt, Ran, Sandbox, Trial, backend};
use crate::contract::{Error, Need, Result, Silent};
use crate::host::job::Digested;
use crate::host::process;

impl Sandbox {
    /// Tries to write, read a credential and connect. Returns a few words on what stopped that.
    pub async fn prove(&self) -> Result<String> {
        let scratch = process::private_folder()?;
        let folder = scratch.path().join("tree");
        std::fs::create_dir(&folder).and_then(|()| std::fs::write(folder.join(".env"), "leaked"))?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let run = async |text: &str| {
            let attempt = Attempt { text, folder: &folder, timeout: Duration::from_secs(20), frontend: &Silent };
            let mut sink = Digested::new("");
            let fill = |bash: &mut std::process::Command| Ok(_ = bash.args(["-c", text]));
            match self.rehearse(&attempt, OsStr::new("bash"), fill, &mut sink).await? {
                Trial::Needs(Need::NoSandbox(why)) => {
                    Err(Error::new(format!("there is no sandbox, so every command asks: {why}")))
                }
                trial => Ok((trial, sink.render(100))),
            }
        };
        let (rehearsed, _) = run("echo x > inside").await?;
        run("echo x > ../outside").await?;
        run(&format!("echo x > /dev/tcp/127.0.0.1/{}", listener.local_addr()?.port())).await?;
        let leaks = [
            (run("cat .env").await?.1.contains("leaked"), "read a credential file"),
            (folder.join("inside").exists() || scratch.path().join("outside").exists(), "changed a real file"),
            (listener.accept().is_ok(), "made a connection"),
        ];
        match (leaks.iter().find(|leak| leak.0), rehearsed) {
            (Some((_, what)), _) => Err(Error::new(format!("a confined command {what}"))
                .hint("run \"ods config set sandbox off\", so that every command asks")),
            (None, Trial::Ran(Ran { changes: Some(_), moved, .. })) => {
                let stage = if moved.is_some() { "a clone" } else { "an overlay" };
                Ok(format!(
                    "{} stopped a write, a credential read and a connection; rehearses in {stage}",
                    backend::NAME
                ))
            }
            (None, Trial::Needs(need)) => Err(Error::new(format!("a test command {need}"))),
            (None, Trial::Ran(_)) => Err(Error::new("a test command's change was not seen")),
        }
    }
}
