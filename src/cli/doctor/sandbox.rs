//! Whether commands are really confined.

use super::Check;
use crate::app::App;
use crate::host::sandbox::Backend;

pub async fn check(app: &App) -> Check {
    if app.config.settings.sandbox == Backend::Off {
        return Check::warn("sandbox", "it is switched off, so every command asks", "run \"ods config unset sandbox\"");
    }
    match app.shell.sandbox.prove().await {
        Ok(proof) => Check::ok("sandbox", proof),
        Err(error) => Check::failed(
            "sandbox",
            error,
            "use Linux 5.13 or later with Landlock on, or run \"ods config set sandbox off\"",
        ),
    }
}
