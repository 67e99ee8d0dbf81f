//! `ods mcp list`.

use std::io::Write;

use serde_json::{Value, json};

use super::say;
use crate::contract::Result;
use crate::host::mcp::{Catalog, Server, Servers, summary};
use crate::ui::text::clip;

pub fn counts(catalog: &Catalog) -> String {
    let count = |number: usize, noun| crate::host::words::counted(number as u64, noun);
    match catalog.prompts.len() {
        0 => count(catalog.tools.len(), "tool"),
        prompts => format!("{}, {}", count(catalog.tools.len(), "tool"), count(prompts, "prompt")),
    }
}

/// From what is cached: nothing starts.
pub fn servers(servers: &Servers, json: bool) -> Result<()> {
    let all = servers.all()?;
    if json {
        return print_json(all.iter().map(|server| describe(server)).collect());
    }
    if all.is_empty() {
        return say("No servers. Add one with \"ods mcp add NAME -- COMMAND\" or \"ods mcp add NAME URL\".");
    }
    let width = all.iter().map(|server| server.name.len()).max().unwrap_or(0);
    for server in &all {
        let grants = server.grants();
        let notes = [
            Some(server.catalog().map_or("never started".into(), |catalog| counts(&catalog))),
            grants.every_tool.then(|| "all allowed".into()),
            (!grants.every_tool && !grants.tools.is_empty()).then(|| format!("{} allowed", grants.tools.len())),
            grants.trusted.then(|| "trusted".into()),
            server.project_file.as_ref().map(|_| "from this project".into()),
        ];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        say(&format!("{:width$}  {}  ({})", server.name, clip(&server.place(), 80), notes.join(", ")))?;
    }
    Ok(())
}

pub async fn offers(server: &Server, json: bool) -> Result<()> {
    let (catalog, resources, name) = (server.start().await?, server.resources().await?, &server.name);
    if json {
        let mut described = describe(server);
        described["resources"] = resources.into_iter().map(|(uri, _)| uri).collect();
        return print_json(described);
    }
    let line = |usage: String, about: &str| say(&clip(&format!("{usage:<44} {}", summary(Some(about))), 200));
    for tool in &catalog.tools {
        let mark = if tool.read_only { "[read-only] " } else { "" };
        line(tool.spec().signature(), &format!("{mark}{}", tool.description))?;
    }
    for prompt in &catalog.prompts {
        let arguments: String =
            prompt.arguments.iter().flatten().map(|argument| format!(" {}=", argument.name)).collect();
        line(format!("/{name}:{}{arguments}", prompt.name), prompt.description.as_deref().unwrap_or_default())?;
    }
    resources.iter().try_for_each(|(uri, about)| line(format!("@{name}:{uri}"), about))
}

fn describe(server: &Server) -> Value {
    let catalog = server.catalog();
    json!({
        "name": server.name,
        "place": server.place(),
        "tools": catalog.as_ref().map(|catalog| catalog.tools.iter().map(|tool| &tool.name).collect::<Vec<_>>()),
        "prompts": catalog.as_ref().map(|catalog| catalog.prompts.iter().map(|prompt| &prompt.name).collect::<Vec<_>>()),
        "grants": server.grants(),
        "log": server.definition.url.is_empty().then(|| server.log().display().to_string()),
    })
}

fn print_json(value: Value) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{value:#}")?)
}
