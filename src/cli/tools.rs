//! `ods tools`: the registry, without a model.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;

use super::{Global, Status};

use crate::agent::Registry;
use crate::contract::{Context, Error, Result};
use crate::host::{plugins, private};
use crate::ui::signals::interruptible;
use crate::ui::{Terminal, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the tools
    List {
        /// With their schemas, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Write a plugin to start from, and print its path
    New { name: String },
    /// Let the model find tools by meaning too; fetches the embedding model (91 MB) if it is missing
    Index,
    /// Call one tool, under the same policy as the agent
    Call {
        /// Approve the call without asking
        #[arg(short, long)]
        yes: bool,
        name: String,
        /// The arguments, as a JSON object; - reads them from stdin
        #[arg(default_value = "{}")]
        json: String,
    },
}

pub async fn list(registry: &Registry, json: bool, terminal: &Terminal) -> Result<()> {
    let specs = interruptible(async { Ok(registry.all_specs(terminal).await) }).await?;
    terminal.settle()?;
    if json {
        return Ok(writeln!(std::io::stdout(), "{:#}", serde_json::json!(specs))?);
    }
    let lines = specs.into_iter().map(|spec| format!("{:<38} {}", spec.signature(), spec.description));
    lines.map(|line| text::clip(&line, 200)).try_for_each(|line| Ok(writeln!(std::io::stdout(), "{line}")?))
}

pub async fn run(global: &Global, command: Command) -> Status {
    let app = global.app()?;
    let mut stdout = std::io::stdout();
    match command {
        Command::List { json } => list(&app.registry(), json, &Terminal::new()).await?,
        Command::Index => {
            let (registry, terminal) = (app.registry(), Arc::new(Terminal::configured(&app.config)));
            let index = async {
                if let Some(knowledge) = &registry.knowledge {
                    knowledge.install_model(app.config.model_options().silence, &*terminal).await?;
                }
                // A search embeds whatever is new.
                app.dispatcher(registry, false)
                    .call("find_tools", &"indexing".into(), &app.scope(terminal.clone()))
                    .await
            };
            interruptible(index).await?;
            terminal.settle()?;
            writeln!(stdout, "tools are now found by meaning as well as by words")?;
        }
        Command::New { name } => {
            if !plugins::is_valid_name(&name) || app.registry().has(&name) {
                return Err(Error::usage(format!("a plugin cannot be named {name:?}"))
                    .hint("use letters, digits, _ and -, and no built-in tool's name"));
            }
            let folder = app.config.paths.config.join("tools");
            let path = folder.join(&name);
            private::create_folder(&folder)?;
            let file = std::fs::File::options().write(true).create_new(true).mode(0o755).open(&path);
            file.and_then(|mut file| {
                file.write_all(include_str!("plugin-template.sh").replace("NAME", &name).as_bytes())
            })
            .context(format_args!("cannot create {}", path.display()))?;
            writeln!(stdout, "{}", path.display())?;
            crate::ui::report(&format!("edit it, then try: ods tools call {name} '{{\"text\": \"hello\"}}'"));
        }
        Command::Call { yes, name, json } => {
            let json = if json == "-" { std::io::read_to_string(std::io::stdin())? } else { json };
            let args = serde_json::from_str(&json).map_err(|cause| {
                Error::usage(format!("the arguments are not JSON: {cause}"))
                    .hint(r#"try: ods tools call read_file '{"path": "notes.txt"}'"#)
            })?;
            let dispatcher = app.dispatcher(app.registry(), yes);
            let terminal = Arc::new(Terminal::configured(&app.config));
            let scope = app.scope(terminal.clone());
            let output = interruptible(dispatcher.call(&name, &args, &scope)).await?;
            terminal.settle()?;
            writeln!(stdout, "{}", text::escape(output.text.trim_end_matches('\n')))?;
            return Ok(output.status);
        }
    }
    Ok(0)
}
