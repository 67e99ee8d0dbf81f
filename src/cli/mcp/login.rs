//! `ods mcp login`: sends the user to a server's sign-in page.

use std::process::Stdio;

use super::say;
use crate::contract::{Error, Result};
use crate::host::mcp::{Login, Server};
use crate::host::process;
use crate::ui::report;
use crate::ui::tty::Tty;

/// For a server that is being added, which must not leave a script waiting.
pub async fn first(server: &Server) -> Result<()> {
    if Tty::open().is_none() && std::env::var_os("BROWSER").is_none() {
        return Err(Error::new(format!("MCP server {}: it wants you to sign in", server.name))
            .hint("run this in a terminal, or give a key with --header"));
    }
    sign_in(server).await
}

pub async fn again(server: &Server) -> Result<()> {
    if server.definition.url.is_empty() {
        return Err(Error::usage(format!("{} is a program on this machine, and has no sign-in", server.name))
            .hint("give it a key through its \"env\""));
    }
    if !server.wants_login() {
        // Its refusal says where to sign in, and for what.
        let _ = server.start().await;
    }
    sign_in(server).await?;
    server.start().await?;
    say(&format!("Signed in to {}.", server.name))
}

async fn sign_in(server: &Server) -> Result<()> {
    let login = Login::begin(server).await?;
    report(&format!("Sign in to {} in your browser:\n  {}", server.name, login.page));
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut browser =
        tokio::process::Command::from(process::command(std::env::var_os("BROWSER").unwrap_or(usual.into())));
    // If none opens, the address is on the screen.
    let _ = browser.arg(login.page.as_str()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn();
    login.finish().await
}
