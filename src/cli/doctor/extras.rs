//! The parts that are off until the user turns them on.

use super::Check;
use crate::app::App;
use crate::contract::{Error, Result};
use crate::host::atlassian::Site;
use crate::host::desktop::Desktop;
use crate::host::machine::timer;
use crate::host::{authoring, net, when};
use crate::workflows::finetune::{Job, trainer};

pub async fn checks(app: &App) -> Vec<Check> {
    let settings = &app.config.settings;
    let off = |key: &str| Ok(format!("off; \"ods config set {key}.enabled true\" turns it on"));
    let browser = if settings.browser.enabled {
        app.browser.version().await.map(|version| format!("{version} starts"))
    } else {
        off("browser")
    };
    let desktop = match settings.desktop.enabled {
        true => {
            Desktop::open().and_then(|desktop| desktop.screenshot()).map(|_| "the screen can be seen and driven".into())
        }
        false => off("desktop"),
    };
    let site = |product| match Site::is_set(product) {
        true => Site::from_variables(product)
            .map(|site| format!("set to {}; it was not contacted", net::origin(&site.base))),
        false => Ok(format!("off; {product}_URL and {product}_TOKEN turn it on")),
    };
    let documents = match authoring::document("pdf", "漢", &[]) {
        Ok(_) => "PDFs can use this machine's fonts, Chinese and Japanese included",
        Err(_) => "PDFs can hold Latin, Greek, Cyrillic, Arabic and Hebrew; Chinese and Japanese need a font",
    };
    let finetune = match trainer() {
        Err(_) if Job::all(&app.config.paths.data.join("finetune")).is_empty() => Ok("off; it needs mlx-lm".into()),
        found => found.map(|program| format!("the trainer is {}", program.display())),
    };
    let findings = [
        ("machine", machine(app).await),
        ("documents", Ok(documents.into())),
        ("browser", browser),
        ("desktop", desktop),
        ("jira", site("JIRA")),
        ("confluence", site("CONFLUENCE")),
        ("finetune", finetune),
    ];
    let check = |(name, finding): (_, Result<String>)| match finding {
        Ok(detail) => Check::ok(name, detail),
        Err(error) => {
            Check::warn(name, error.message, error.hint.unwrap_or("turn it off, if you do not need it".into()))
        }
    };
    findings.map(check).into()
}

async fn machine(app: &App) -> Result<String> {
    let Some(timer) = timer::installed().await else { return Ok("off; \"ods machine enable\" turns it on".into()) };
    let history = app.machine().history;
    match (history.last_sample()?, history.failures()?.first()) {
        (_, Some((kind, why))) => Err(Error::new(format!("{kind}s cannot be read: {why}"))
            .hint("run \"ods machine enable\" again once that works")),
        (Some(at), _) if jiff::Timestamp::now().as_second() - at < 3600 => {
            Ok(format!("{timer} took a sample at {}", when::local_time(at)))
        }
        _ => Err(Error::new(format!("{timer} has taken no sample for an hour"))
            .hint(format!("check that {timer} runs, then \"ods machine enable\""))),
    }
}
