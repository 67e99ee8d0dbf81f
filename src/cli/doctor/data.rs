//! Whether the Python kernel starts, once there is an environment for it.

use super::Check;
use crate::app::App;
use crate::contract::{Error, Frontend};

pub async fn check(app: &App, frontend: &dyn Frontend) -> Option<Check> {
    let lab = app.lab_writing_to(app.config.paths.cache.join("doctor"));
    if !lab.environment.is_ready() {
        return None;
    }
    let reply = lab
        .request(
            "python",
            "import duckdb; print('pandas', pd.__version__, 'and DuckDB', duckdb.__version__)",
            "",
            frontend,
        )
        .await;
    Some(match reply.and_then(|reply| reply.error.map_or(Ok(reply.output), |error| Err(Error::new(error)))) {
        Ok(versions) => Check::ok("data", format!("the kernel runs {}", versions.trim())),
        Err(error) => Check::failed("data", error, "run \"ods data install pandas duckdb\""),
    })
}
