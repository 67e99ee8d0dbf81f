//! Checks the config file, the project and the store.

use super::Check;
use crate::app::App;
use crate::config::Config;
use crate::host::machine;

pub fn config(config: &Config) -> Vec<Check> {
    let file = config.paths.config_file();
    let state = if file.exists() { "is valid" } else { "does not exist, and need not" };
    let strays = config.unknown_variables.iter().map(|(name, mistake)| {
        let guess = mistake.suggestion.as_ref().map(|guess| format!("; {guess}")).unwrap_or_default();
        Check::warn("config", format!("{name} names no setting{guess}"), format!("unset {name}"))
    });
    let trusted = config.project.iter().map(|folder| Check::ok("project", format!("{} is trusted", folder.display())));
    let ignored = config.untrusted.iter().map(|folder| {
        Check::warn(
            "project",
            format!("{} is ignored: it is new or has changed", folder.display()),
            "run \"ods trust\"",
        )
    });
    [Check::ok("config", format!("{} {state}", file.display()))]
        .into_iter()
        .chain(strays)
        .chain(trusted)
        .chain(ignored)
        .collect()
}

pub fn storage(app: &App) -> Check {
    const LOW_SPACE: u64 = 100_000_000;
    let data = &app.config.paths.data;
    let folder = data.display();
    match app.store.check() {
        Err(error) => {
            Check::failed("storage", error, format!("make {folder} a folder that you can write, or set ODS_HOME"))
        }
        Ok(()) if machine::free_space(data).is_ok_and(|free| free < LOW_SPACE) => {
            Check::warn("storage", format!("{folder} has under 100 MB free"), "free some space on that disk")
        }
        Ok(()) => Check::ok("storage", format!("{folder} is writable and intact")),
    }
}
