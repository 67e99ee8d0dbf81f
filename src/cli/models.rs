//! `ods models`: list, fetch and choose models.

use std::io::{self, Write};

use bytesize::ByteSize;
use serde_json::json;

use super::{Global, Status};
use crate::contract::{Error, Result, Silent};
use crate::models::ollama::Ollama;
use crate::models::{self, OLLAMA};
use crate::ui::text::escape;
use crate::ui::{self, Terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the list as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the server's models, with a star on the one in use (the default)
    List,
    /// Fetch a model into Ollama
    Pull {
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        name: String,
    },
    /// Make a model the default
    Use {
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        name: String,
    },
}

pub async fn run(global: &Global, args: Args) -> Status {
    match args.action.unwrap_or(Action::List) {
        Action::List => list(global, args.json).await?,
        Action::Pull { name } => pull(global, &name).await?,
        Action::Use { name } => choose(global, &name).await?,
    }
    Ok(0)
}

async fn list(global: &Global, as_json: bool) -> Result<()> {
    let options = global.config()?.model_options();
    let listed = models::list(&options, &Terminal::new()).await?;
    let model = models::connect(&options, &Silent).await;
    let in_use = model.as_ref().ok().map(|model| model.info().name.as_str());
    if as_json {
        return Ok(writeln!(io::stdout(), "{:#}", json!({ "in_use": in_use, "models": listed }))?);
    }
    let width = listed.iter().map(|model| model.name.chars().count()).max().unwrap_or(0);
    for model in &listed {
        let star = if in_use == Some(&model.name) { '*' } else { ' ' };
        let size = model.bytes.map(|bytes| ByteSize(bytes).display().si().to_string()).unwrap_or_default();
        let traits = model.capabilities.iter().map(|word| if word == "completion" { "chat" } else { word });
        let traits: Vec<_> = traits.chain(model.hosted.then_some("hosted")).collect();
        let row = format!("{star} {:width$}  {size:>8}  {}", model.name, traits.join(", "));
        writeln!(io::stdout(), "{}", escape(row.trim_end()))?;
    }
    if let Err(error) = &model {
        ui::report(&escape(&format!("{error:#}")));
    }
    Ok(())
}

async fn pull(global: &Global, name: &str) -> Result<()> {
    let options = global.with_model(name).config()?.model_options();
    let (OLLAMA, Some(name)) = options.choice() else {
        return Err(Error::usage(format!("{name:?} does not name an Ollama model"))
            .hint("other servers fetch their own models; then run \"ods models use PROVIDER/MODEL\""));
    };
    let terminal = Terminal::new();
    Ollama::reach(&options, &terminal).await?.pull(name, &terminal).await?;
    terminal.settle()?;
    writeln!(io::stdout(), "Installed {}.", escape(name))?;
    super::setup::tell_strength(name)
}

async fn choose(global: &Global, name: &str) -> Result<()> {
    let model = models::connect(&global.with_model(name).config()?.model_options(), &Terminal::new()).await?;
    let info = model.info();
    super::config::store("model", &info.name)?;
    let caution = if info.hosted { " Prompts to it leave this machine." } else { "" };
    Ok(writeln!(io::stdout(), "Using {}.{caution}", escape(&info.name))?)
}
