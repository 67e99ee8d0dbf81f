//! `ods setup`: leaves a model serving that suits this machine.

use std::io::{self, Write};

use super::{Global, Status};
use crate::contract::{Frontend, Result};
use crate::host::machine;
use crate::models::ollama::{Import, Ollama, recommended};
use crate::models::{self, OLLAMA, Options};
use crate::ui::Terminal;
use crate::ui::text::escape;

pub async fn run(global: &Global) -> Status {
    let config = global.config()?;
    let terminal = Terminal::new();
    let mut options = config.model_options();
    let mut remember = global.model.is_some();
    if let (OLLAMA, name) = options.choice() {
        let unnamed = name.is_none();
        let name = install(&options, name, &terminal).await?;
        // With no setting, a better model takes over as soon as it is installed, so one is only written if needed.
        let ollama = Ollama::reach(&options, &terminal).await?;
        remember |= unnamed && ollama.pick().await != Some(&name);
        options.model = Some(ollama.full_name(&name));
    }
    let model = models::connect(&options, &terminal).await?;
    terminal.settle()?;
    let info = model.info();
    if remember {
        super::config::store("model", &info.name)?;
    }
    let place = if info.hosted { "on another machine" } else { "on this machine" };
    writeln!(io::stdout(), "Ready: {}, {place}, with a context of {} tokens.", escape(&info.name), info.context)?;
    tell_strength(&info.name)?;
    Ok(0)
}

/// Makes sure that Ollama has the named model, or else a suitable one, and returns its name.
async fn install(options: &Options, name: Option<&str>, frontend: &dyn Frontend) -> Result<String> {
    let ollama = Ollama::reach(options, frontend).await?;
    let name = match name {
        Some(name) if ollama.size_of(name).is_some() => name,
        Some(name) => ollama.pull(name, frontend).await.map(|()| name)?,
        None => match ollama.pick().await.filter(|name| ollama.fits(name)) {
            Some(name) => name,
            None => ollama.pull_suitable(frontend).await?,
        },
    };
    Ok(name.into())
}

/// Says what to expect of a stopgap model, so that its answers are not taken for the best that `ods` can do.
pub fn tell_strength(name: &str) -> Result<()> {
    if let Some(import) = Import::named(name) {
        let stronger = recommended(machine::memory().unwrap_or(0));
        writeln!(io::stdout(), "{name} is {}.", import.strength)?;
        writeln!(
            io::stdout(),
            "Where Ollama's registry can be reached, \"ods setup -m {stronger}\" gets a stronger one."
        )?;
    }
    Ok(())
}
