//! Whether each plugin can describe itself.

use super::Check;
use crate::app::App;

pub async fn checks(app: &App) -> Vec<Check> {
    let check = |(path, manifest): (std::path::PathBuf, Result<_, String>)| match manifest {
        Ok(_) => Check::ok("plugin", path.display()),
        Err(why) => Check::fail(
            "plugin",
            format!("{}: {why}", path.display()),
            format!("mend what \"{} --describe\" prints", path.display()),
        ),
    };
    app.plugins().list(true).await.into_iter().map(check).collect()
}
