//! Checks the model server and the model.

use std::time::Duration;

use bytesize::ByteSize;

use super::Check;
use crate::config::Config;
use crate::contract::{Frontend, ModelInfo};
use crate::host::{machine, net};
use crate::models;
use crate::models::ollama::{Import, memory_needed, recommended};

/// No check loads a model, so a server that takes longer than this is stuck.
const PATIENCE: Duration = Duration::from_secs(30);
/// Below this, instructions, tools and a reply leave little room for input.
const SMALL_CONTEXT: usize = 4096;

pub async fn checks(config: &Config, frontend: &dyn Frontend) -> Vec<Check> {
    let mut options = config.model_options();
    options.silence = options.silence.min(PATIENCE);
    let asked = models::can_list(&options);
    let reached = async {
        let listed = if asked { models::list(&options, frontend).await? } else { Vec::new() };
        Ok((listed, models::address(&options)?))
    };
    let (listed, (provider, address)) = match reached.await {
        Ok(reached) => reached,
        Err(error) => {
            return vec![Check::failed(
                "server",
                error,
                "restart the server, or correct its address in \"ods config\"",
            )];
        }
    };
    let origin = net::origin(&address);
    let server = if asked {
        Check::ok("server", format!("{provider} answers at {origin}"))
    } else {
        let detail = format!("{provider} at {origin} lists no models, so it was not contacted");
        Check::warn("server", detail, "try the key and the model with \"ods ask hello\"")
    };
    let model = match models::connect(&options, frontend).await {
        Ok(model) => model,
        Err(error) => return vec![server, Check::failed("model", error, "run \"ods setup\"")],
    };
    let info = model.info();
    let entry = listed.iter().find(|entry| entry.name == info.name);
    // Some servers answer to any name, so one that is not listed may work.
    let unlisted = entry.is_none() && !listed.is_empty();
    let weights = entry.and_then(|entry| entry.bytes).filter(|_| !info.hosted);
    let memory = weights.zip(machine::memory().ok()).map(|(weights, total)| memory(weights, total));
    [server, identity(info, unlisted)].into_iter().chain(memory).chain([context(config, info), tools(info)]).collect()
}

fn identity(info: &ModelInfo, unlisted: bool) -> Check {
    let name = &info.name;
    match Import::named(name) {
        Some(import) => Check::warn("model", format!("{name} is {}", import.strength), suitable_model()),
        None if unlisted => {
            Check::warn("model", format!("the server does not list {name}"), "run \"ods models\" to see its names")
        }
        None if info.hosted => Check::ok("model", format!("{name}; prompts leave this machine")),
        None => Check::ok("model", format!("{name}, on this machine")),
    }
}

fn suitable_model() -> String {
    format!("run \"ods setup -m {}\"", recommended(machine::memory().unwrap_or(0)))
}

fn memory(weights: u64, total: u64) -> Check {
    let [needed, have] = [memory_needed(weights), total].map(|bytes| ByteSize(bytes).display().si());
    let detail = format!("the model needs about {needed} of this machine's {have}");
    if memory_needed(weights) <= total {
        Check::ok("memory", detail)
    } else {
        Check::fail("memory", detail, suitable_model())
    }
}

fn context(config: &Config, info: &ModelInfo) -> Check {
    let (tokens, reply) = (info.context, config.settings.reply_tokens);
    if tokens <= reply {
        let detail = format!("{tokens} tokens leave no room beside a reply of {reply}");
        Check::fail("context", detail, format!("run \"ods config set reply_tokens {}\"", (tokens / 4).max(1)))
    } else if tokens >= SMALL_CONTEXT {
        Check::ok("context", format!("{tokens} tokens"))
    } else if tokens == config.settings.context {
        Check::warn("context", format!("only {tokens} tokens"), "run \"ods config set context 8192\"")
    } else {
        let fix = format!("give the server a larger context, or {}", suitable_model());
        Check::warn("context", format!("the model has only {tokens} tokens"), fix)
    }
}

fn tools(info: &ModelInfo) -> Check {
    Check::ok(
        "tools",
        if info.tools {
            "the model calls tools natively"
        } else {
            "no native support; tools go through the text protocol"
        },
    )
}
