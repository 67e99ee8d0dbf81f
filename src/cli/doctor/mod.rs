//! `ods doctor`: checks each part, and says how to mend what is broken.

mod data;
mod extras;
mod files;
mod knowledge;
mod mcp;
mod model;
mod plugins;
mod sandbox;
mod shell;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use serde_json::json;

use super::{Global, Status};
use crate::app::App;
use crate::contract::{Error, Frontend, Result};
use crate::ui::Terminal;
use crate::ui::text::escape;
use crate::ui::theme::Theme;

#[derive(clap::Args)]
pub struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

/// Every check. A feature adds its own with a line here.
async fn examine(app: &App, frontend: &dyn Frontend) -> Vec<Check> {
    let config = &app.config;
    let mut checks = files::config(config);
    checks.extend(model::checks(config, frontend).await);
    checks.push(files::storage(app));
    checks.push(knowledge::check(config));
    checks.push(sandbox::check(app).await);
    checks.extend(plugins::checks(app).await);
    checks.extend(data::check(app, frontend).await);
    checks.push(shell::check());
    checks.extend(mcp::checks(app).await);
    checks.extend(extras::checks(app).await);
    checks
}

pub async fn run(global: &Global, args: Args) -> Status {
    let terminal = Terminal::new();
    let checks = match global.config().and_then(App::new) {
        Ok(app) => examine(&app, &terminal).await,
        // Without the settings, the rest would examine a server and a model that the user did not mean.
        Err(error) => vec![Check::failed("config", error, "run \"ods config edit\""), shell::check()],
    };
    terminal.settle()?;
    let ok = checks.iter().all(|check| check.status != Verdict::Fail);
    if args.json {
        writeln!(io::stdout(), "{:#}", json!({ "ok": ok, "checks": checks }))?;
    } else {
        print(&checks, if io::stdout().is_terminal() { terminal.theme } else { Theme::plain() })?;
    }
    Ok(u8::from(!ok))
}

fn print(checks: &[Check], theme: Theme) -> Result<()> {
    let width = checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    for check in checks {
        let verdict = match check.status {
            Verdict::Ok => theme.good.paint("ok  "),
            Verdict::Warn => theme.warn.paint("warn"),
            Verdict::Fail => theme.bad.paint("FAIL"),
        };
        writeln!(io::stdout(), "{verdict}  {:width$}  {}", check.name, escape(&check.detail))?;
        if let Some(fix) = &check.fix {
            writeln!(io::stdout(), "      {:width$}  fix: {}", "", escape(fix))?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Verdict,
    detail: String,
    fix: Option<String>,
}

#[derive(Serialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    Warn,
    Fail,
}

impl Check {
    fn ok(name: &'static str, detail: impl Display) -> Self {
        Self { name, status: Verdict::Ok, detail: detail.to_string(), fix: None }
    }

    fn warn(name: &'static str, detail: impl Display, fix: impl Display) -> Self {
        Self { status: Verdict::Warn, fix: Some(fix.to_string()), ..Self::ok(name, detail) }
    }

    fn fail(name: &'static str, detail: impl Display, fix: impl Display) -> Self {
        Self { status: Verdict::Fail, ..Self::warn(name, detail, fix) }
    }

    /// The error's own hint is the fix, unless it has none or only leads back here.
    fn failed(name: &'static str, error: Error, fix: impl Display) -> Self {
        let hint = error.hint.filter(|hint| !hint.contains("ods doctor"));
        Self::fail(name, error.message, hint.unwrap_or_else(|| fix.to_string()))
    }
}
