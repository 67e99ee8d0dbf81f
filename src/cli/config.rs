//! `ods config`: show and change settings.

use std::io::{self, IsTerminal, Write};

use serde_json::Value;

use super::{Global, Status};
use crate::config::{self, Config, Mistake, Paths, Source};
use crate::contract::{Context, Error, Result};
use crate::host::{private, process};
use crate::ui::{self, text::escape};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show every setting and where its value comes from (the default)
    Show,
    /// Print one value; status 1 if it has none
    Get { key: String },
    /// Write one value to the config file
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove one value from the config file
    Unset { key: String },
    /// Open the config file in $VISUAL or $EDITOR, then check it
    Edit,
    /// Print the config file's path
    Path,
}

pub fn run(global: &Global, args: Args) -> Status {
    // Only reading needs the settings: the rest must work on a broken file, to mend it.
    match args.action.unwrap_or(Action::Show) {
        Action::Show => show(&global.config()?)?,
        Action::Get { key } => return get(&global.config()?, &key),
        Action::Set { key, value } => store(&key, &value)?,
        Action::Unset { key } => config::unset(&Paths::find()?.config_file(), &key)?,
        Action::Edit => edit()?,
        Action::Path => writeln!(io::stdout(), "{}", Paths::find()?.config_file().display())?,
    }
    Ok(0)
}

/// Writes a setting, and says so if a variable or the project hides it.
pub fn store(key: &str, value: &str) -> Result<()> {
    if key == "shell.key" {
        super::init::Key::parse(value)?;
    }
    let file = Paths::find()?.config_file();
    config::set(&file, key, value)?;
    if let Ok(config) = Global::default().config()
        && let name = config.source(key)
        && ![Source::Default, Source::File(file)].contains(name)
    {
        ui::report(&escape(&format!("saved, but {name} is set and takes its place")));
    }
    Ok(())
}

/// A key may have been pasted into a setting that should only say where it is, and an address may hold a password.
fn shown_entries(config: &Config) -> Result<Vec<(String, Value)>> {
    let mut entries = config.entries()?;
    for (_, value) in entries.iter_mut().filter(|(key, _)| key.contains(".api_key_") || key.ends_with("url")) {
        crate::host::secrets::mask_json(value);
    }
    Ok(entries)
}

fn show(config: &Config) -> Result<()> {
    const VALUE_COLUMNS: usize = 52;
    for (key, value) in shown_entries(config)? {
        let setting = match value {
            // Seldom set, and there are several for each provider.
            Value::Null if key.starts_with("providers.") => continue,
            Value::Null => format!("# {key} is not set"),
            value => format!("{key} = {value}"),
        };
        writeln!(io::stdout(), "{}", escape(&format!("{setting:VALUE_COLUMNS$} # {}", config.source(&key))))?;
    }
    Ok(())
}

fn get(config: &Config, key: &str) -> Status {
    let entries = shown_entries(config)?;
    let unknown = || Mistake::unknown(key, entries.iter().map(|(known, _)| known.as_str())).about(key);
    match &entries.iter().find(|(known, _)| known == key).ok_or_else(unknown)?.1 {
        Value::Null => return Ok(1),
        Value::String(text) => writeln!(io::stdout(), "{}", escape(text))?,
        value => writeln!(io::stdout(), "{value}")?,
    }
    Ok(0)
}

fn edit() -> Result<()> {
    let paths = Paths::find()?;
    private::create_folder(&paths.config)?;
    open_editor(&paths.config_file())?;
    Global::default().config().map(drop)
}

pub fn open_editor(file: &std::path::Path) -> Result<()> {
    let is_chosen =
        ["VISUAL", "EDITOR"].iter().any(|name| std::env::var_os(name).is_some_and(|editor| !editor.is_empty()));
    if !is_chosen && !io::stdin().is_terminal() {
        return Err(Error::new("there is no terminal for an editor").hint("set EDITOR"));
    }
    let status = process::editor().arg(file).status().context("cannot start the editor")?;
    if !status.success() {
        return Err(Error::new(format!("the editor failed ({status})")).hint("set VISUAL or EDITOR to your editor"));
    }
    Ok(())
}
