//! What MCP servers add to a message: `@server:uri` resources and `/server:prompt` commands.

use serde_json::{Map, Value};

use super::Attachment;
use crate::contract::{Error, Frontend, Result};
use crate::host::mcp::{Server, Servers};
use crate::host::words;

/// The resources that `text` mentions.
pub async fn resources(servers: &Servers, text: &str, frontend: &dyn Frontend) -> Result<Vec<Attachment>> {
    let mut found = Vec::new();
    for word in text.split_whitespace().filter_map(|word| word.trim_start_matches('(').strip_prefix('@')) {
        let name = word.trim_end_matches(['?', '.', ',', '!', ')', ';']);
        // A URI has a colon of its own, which `@notes:10`, a line of a file, has not.
        let Some((server, uri)) = name.split_once(':').filter(|(_, uri)| uri.contains(':')) else { continue };
        let Some(server) = servers.find(server) else { continue };
        let resource = server.resource(uri, frontend).await.map_err(|error| match error.hint {
            None => error.hint(format!("\"ods mcp list {}\" shows its resources", server.name)),
            Some(_) => error,
        })?;
        found.push(Attachment::text(name, &resource.text, text)?);
        found.extend(resource.images.into_iter().map(Attachment::Image));
    }
    Ok(found)
}

/// The text of a server's prompt. Its images join `attachments`.
pub async fn prompt(
    server: &Server,
    name: &str,
    arguments: &str,
    attachments: &mut Vec<Attachment>,
    frontend: &dyn Frontend,
) -> Result<String> {
    let catalog = server.start().await?;
    let prompt = catalog.prompts.iter().find(|prompt| prompt.name == name).ok_or_else(|| {
        let hint = match words::nearest(name, catalog.prompts.iter().map(|prompt| &prompt.name)) {
            Some(similar) => format!("did you mean /{}:{similar}?", server.name),
            None => format!("\"ods mcp list {}\" shows its prompts", server.name),
        };
        Error::usage(format!("there is no command /{}:{name}", server.name)).hint(hint)
    })?;
    let wanted = prompt.arguments.as_deref().unwrap_or_default();
    let (given, rest) = assign(arguments, &wanted.iter().map(|argument| argument.name.as_str()).collect::<Vec<_>>());
    let missing = wanted.iter().find(|argument| argument.required == Some(true) && !given.contains_key(&argument.name));
    if let Some(missing) = missing {
        return Err(Error::usage(format!("/{}:{name} needs its argument \"{}\"", server.name, missing.name))
            .hint(format!("give it in order, or as {}=VALUE", missing.name)));
    }
    let filled = server.prompt(name, given.into(), frontend).await?;
    attachments.extend(filled.images.into_iter().map(Attachment::Image));
    Ok(format!("{}\n{rest}", filled.text).trim_end().into())
}

/// Words of the form `name=value` go to their argument, and the others fill the rest in order; the last takes all
/// that remain. Also gives the words that no argument took.
fn assign(arguments: &str, names: &[&str]) -> (Map<String, Value>, String) {
    let words = shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(String::from).collect());
    let (mut given, mut loose) = (Map::new(), Vec::new());
    for word in &words {
        match word.split_once('=').filter(|(name, _)| names.contains(name)) {
            Some((name, value)) => _ = given.insert(name.into(), value.into()),
            None => loose.push(word.as_str()),
        }
    }
    let free: Vec<_> = names.iter().filter(|name| !given.contains_key(**name)).collect();
    for (position, name) in free.iter().enumerate().take(loose.len()) {
        let count = if position + 1 == free.len() { loose.len() } else { 1 };
        given.insert((**name).into(), loose.drain(..count).collect::<Vec<_>>().join(" ").into());
    }
    (given, loose.join(" "))
}
