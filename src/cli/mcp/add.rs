//! `ods mcp add` and `ods mcp import`.

use std::collections::BTreeMap;
use std::path::Path;

use futures_util::future::join_all;
use serde_json::json;

use super::{login, say};
use crate::app::App;
use crate::cli::Status;
use crate::contract::{Context, Error, Event, Frontend, Result};
use crate::host::mcp::{self, Catalog, Definition, OAuth, Server};
use crate::host::private;
use crate::ui::{Terminal, report_error};

#[derive(clap::Args)]
pub struct Args {
    /// Its tools will be named NAME_TOOL
    name: String,
    /// The address of a Streamable HTTP or SSE server
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    url: Option<String>,
    /// The command that starts a stdio server
    #[arg(last = true)]
    command: Vec<String>,
    /// A variable for the command; '${NAME}' in a value is read when the server starts
    #[arg(short, long, value_name = "NAME=VALUE", conflicts_with = "url")]
    env: Vec<String>,
    /// A header to send, such as 'Authorization: Bearer ${TOKEN}'
    #[arg(short = 'H', long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// The OAuth client that you registered, if the server needs one
    #[arg(long, value_name = "ID", conflicts_with = "command")]
    client_id: Option<String>,
    /// That client's secret, best given as '${NAME}'
    #[arg(long, value_name = "SECRET", requires = "client_id")]
    client_secret: Option<String>,
    /// The port in the redirect address, http://127.0.0.1:PORT/callback
    #[arg(long, value_name = "PORT", conflicts_with = "command")]
    callback_port: Option<u16>,
    /// How long the server may stay silent [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

impl Args {
    fn definition(self) -> Result<Definition> {
        if self.url.as_ref().is_some_and(|url| !url.contains("://") && !url.starts_with("${")) {
            return Err(Error::usage("that is not a URL")
                .hint(format!("a command goes after two dashes: ods mcp add {} -- COMMAND", self.name)));
        }
        let mut words = self.command.into_iter();
        let mut command = words.next().unwrap_or_default();
        // The server will also be started from other folders.
        if command.contains('/') && !command.contains("${") {
            command = std::path::absolute(&command)?.to_string_lossy().into();
        }
        Ok(Definition {
            command,
            args: words.collect(),
            env: pairs(&self.env, '=', "--env takes NAME=VALUE")?,
            url: self.url.unwrap_or_default(),
            headers: pairs(&self.header, ':', "--header takes 'NAME: VALUE'")?,
            oauth: OAuth {
                client_id: self.client_id,
                client_secret: self.client_secret,
                callback_port: self.callback_port,
            },
            timeout_seconds: self.timeout,
            ..Definition::default()
        })
    }
}

fn pairs(given: &[String], separator: char, usage: &str) -> Result<BTreeMap<String, String>> {
    let split =
        |pair: &String| pair.split_once(separator).map(|(name, value)| (name.into(), value.trim_start().into()));
    given.iter().map(|pair| split(pair).ok_or_else(|| Error::usage(usage))).collect()
}

pub async fn add(app: &App, args: Args) -> Result<()> {
    let name = args.name.clone();
    if name.is_empty() || name != mcp::label(&name) {
        return Err(
            Error::usage(format!("\"{name}\" cannot name a server")).hint("use up to 32 letters, digits and dashes")
        );
    }
    let taken = || {
        Error::usage(format!("there already is a server {name}")).hint(format!("first run \"ods mcp remove {name}\""))
    };
    if mcp::definitions(&app.mcp.file, &private::read(&app.mcp.file)?)?.iter().any(|(other, _)| *other == name) {
        return Err(taken());
    }
    let server = app.mcp.unsaved(name.clone(), args.definition()?);
    let terminal = Terminal::configured(&app.config);
    terminal.show(Event::waiting(format!("connecting to {name}")))?;
    let mut started = server.start().await;
    terminal.settle()?;
    if started.is_err() && server.wants_login() {
        started = async {
            login::first(&server).await?;
            server.start().await
        }
        .await;
    }
    let catalog = started.map_err(|error| {
        // The usual hints are for a server that is saved.
        let hint = error.hint.clone().filter(|hint| !hint.contains("ods mcp login"));
        let hint = hint.map(|hint| hint.replace("its \"timeoutSeconds\" in mcp.json", "--timeout"));
        // Its log says why, and stays.
        server.log_out();
        Error { message: format!("{error}; nothing was saved"), hint, ..error }
    })?;
    if !save(app, &server)? {
        return Err(taken());
    }
    announce(app, &server, &catalog)?;
    say(&format!("Its tools ask before they run; see \"ods mcp allow\" and \"ods mcp trust {name}\"."))
}

/// A server that does not start is kept all the same, as it may lack only a variable or a sign-in.
pub async fn import(app: &App, file: &Path) -> Status {
    let text = std::fs::read_to_string(file).context(format_args!("cannot read {}", file.display()))?;
    let definitions = mcp::definitions(file, &text)?;
    if definitions.is_empty() {
        return Err(Error::new(format!("{} defines no servers", file.display()))
            .hint("it must have an \"mcpServers\" or a \"servers\" table"));
    }
    let mut added = Vec::new();
    for (name, definition) in definitions {
        let server = app.mcp.unsaved(name, definition);
        match save(app, &server)? {
            false => say(&format!("Skipped {}: there already is a server of that name.", server.name))?,
            true if server.definition.disabled => say(&format!("Added {}, which is disabled.", server.name))?,
            true => added.push(server),
        }
    }
    let terminal = Terminal::configured(&app.config);
    terminal.show(Event::waiting("connecting"))?;
    let outcomes = join_all(added.iter().map(Server::start)).await;
    terminal.settle()?;
    for (server, outcome) in added.iter().zip(&outcomes) {
        match outcome {
            Ok(catalog) => announce(app, server, catalog)?,
            Err(error) => {
                say(&format!("Added {}, but it does not work yet.", server.name))?;
                report_error(error);
            }
        }
    }
    Ok(outcomes.iter().any(Result::is_err).into())
}

/// Returns whether its name was free.
fn save(app: &App, server: &Server) -> Result<bool> {
    mcp::edit(&app.mcp.file, |table| {
        let free = table.keys().all(|key| mcp::label(key) != server.name);
        if free {
            table.insert(server.name.clone(), json!(server.definition));
        }
        Ok(free)
    })
}

fn announce(app: &App, server: &Server, catalog: &Catalog) -> Result<()> {
    say(&format!("Added {}: {}.", server.name, super::list::counts(catalog)))?;
    let registry = app.registry();
    for hidden in catalog.tools.iter().filter(|tool| registry.has(&tool.name)) {
        say(&format!("A built-in tool hides {}; add the server under another name to use it.", hidden.name))?;
    }
    Ok(())
}
