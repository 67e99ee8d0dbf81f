//! Servers that speak OpenAI's chat API: reaching one, and learning what its model can do.

mod chat;

use std::process::Command;

use futures_util::future::join;
use reqwest::StatusCode;
use serde_json::{Value, json};

use chat::Chat;

use super::options::{LLAMA_CPP, LM_STUDIO, MLX, VLLM};
use super::reply::count;
use super::server::Server;
use super::{Listed, Options, launch};
use crate::contract::{Error, Frontend, ModelInfo, Result};
use crate::host::net::{self, Purpose, Unanswered};
use crate::host::process;

/// What `mlx_lm.server` calls the model that it was started with.
const MLX_DEFAULT: &str = "default_model";

pub async fn connect(options: &Options, provider: &str, name: Option<&str>, frontend: &dyn Frontend) -> Result<Chat> {
    let server = Server::new(options, provider).await?;
    // MLX lists its models by scanning the disk, and says nothing there that a chat needs.
    let route = if provider == MLX { "../health" } else { "models" };
    let listing = reach(options, &server, route, name, frontend).await?;
    let first_chat_model = || entries(&listing).map(|(id, _)| id).filter(|id| !id.contains("embed")).min();
    let name = name.or((provider == MLX).then_some(MLX_DEFAULT)).or_else(first_chat_model).ok_or_else(|| {
        Error::new(format!("{provider} has no chat model")).hint(format!("load one, or name it: -m {provider}/MODEL"))
    })?;
    let entry = entries(&listing).find(|(id, _)| *id == name).map_or(&Value::Null, |(_, entry)| entry);

    let llama_cpp = provider == LLAMA_CPP || entries(&listing).any(|(_, entry)| entry["owned_by"] == "llamacpp");
    let (props, prefill) = if llama_cpp {
        join(properties(&server, name), continues_last_message(&server, name)).await
    } else {
        Default::default()
    };
    let reported = [&entry["max_model_len"], &props["default_generation_settings"]["n_ctx"]].map(count);
    let limits = reported.into_iter().chain(server.provider.context).filter(|&tokens| tokens > 0);
    let template = &props["chat_template_caps"];
    let info = ModelInfo {
        name: format!("{provider}/{name}"),
        context: limits.fold(options.context, usize::min),
        tools: server.provider.tools.unwrap_or(!llama_cpp || template["supports_tool_calls"] == true),
        vision: props["modalities"]["vision"] == true,
        thinking: props["chat_template"].as_str().is_some_and(|template| template.contains("enable_thinking")),
        prefill,
        hosted: !server.is_local(),
    };
    let takes_template_arguments = llama_cpp || [MLX, VLLM].contains(&provider);
    let base = adapted_model(name).filter(|_| provider == MLX);
    Ok(Chat {
        server,
        info,
        adapter: base.as_ref().map(|_| name.into()),
        model: base.unwrap_or(name.into()),
        takes_template_arguments,
    })
}

/// If `name` is the folder of an adapter, the model that it was trained on.
fn adapted_model(name: &str) -> Option<String> {
    let settings =
        std::fs::read(std::path::Path::new(name).join("adapter_config.json")).ok().filter(|_| name.starts_with('/'))?;
    Some(serde_json::from_slice::<Value>(&settings).ok()?["model"].as_str()?.into())
}

pub async fn list(
    options: &Options,
    provider: &str,
    name: Option<&str>,
    frontend: &dyn Frontend,
) -> Result<Vec<Listed>> {
    let server = Server::new(options, provider).await?;
    let listing = reach(options, &server, "models", name, frontend).await?;
    let listed = |(id, entry): (&str, &Value)| Listed {
        name: format!("{provider}/{id}"),
        bytes: entry["meta"]["size"].as_u64(),
        capabilities: Vec::new(),
        hosted: !server.is_local(),
    };
    Ok(entries(&listing).map(listed).collect())
}

/// The server's answer on `route`, once it is up.
async fn reach(
    options: &Options,
    server: &Server,
    route: &str,
    name: Option<&str>,
    frontend: &dyn Frontend,
) -> Result<Value> {
    let response = match server.probe(route).await {
        Err(Unanswered::Down(down)) => match mlx_command(options, server, name)? {
            Some(command) => launch::start(options, server, command, route, frontend).await?,
            None => return Err(down.hint(how_to_start(server))),
        },
        response => response?,
    };
    // Not every server lists its models, and one that is named needs no list.
    if name.is_some() && response.status() == StatusCode::NOT_FOUND {
        return Ok(Value::Null);
    }
    match server.accepted(response).await?.json().await {
        // MLX sends an empty body when it has no download cache to list.
        Err(_) if server.name == MLX => Ok(Value::Null),
        answer => answer,
    }
}

fn entries(listing: &Value) -> impl Iterator<Item = (&str, &Value)> {
    listing["data"].as_array().into_iter().flatten().filter_map(|entry| Some((entry["id"].as_str()?, entry)))
}

/// llama.cpp's own description of the model, or null from a server too old to give one.
async fn properties(server: &Server, name: &str) -> Value {
    let query = url::form_urlencoded::Serializer::new(String::new()).append_pair("model", name).finish();
    server.get(&format!("../props?{query}")).await.unwrap_or_default()
}

/// Has llama.cpp render a prompt, since its flags and the model's template both decide this.
async fn continues_last_message(server: &Server, name: &str) -> bool {
    const OPENING: &str = "The answer is";
    let messages = json!([{ "role": "user", "content": "?" }, { "role": "assistant", "content": OPENING }]);
    let body = json!({ "model": name, "messages": messages });
    let Ok(response) = server.post("../apply-template", Purpose::Models, &body).await else { return false };
    let rendered: Value = response.json().await.unwrap_or_default();
    rendered["prompt"].as_str().is_some_and(|prompt| prompt.ends_with(OPENING))
}

/// The command that starts MLX's server, where `ods` can and may.
fn mlx_command(options: &Options, server: &Server, name: Option<&str>) -> Result<Option<Command>> {
    let name =
        name.filter(|&name| name != MLX_DEFAULT && server.name == MLX && launch::may_start(options, server, "/v1/"));
    let (Some(name), Some(program)) = (name, launch::find("mlx_lm.server", &[])) else { return Ok(None) };
    let name = adapted_model(name).unwrap_or(name.into());
    if !name.starts_with('/') {
        // The server takes any other name for a repository, and fetches it.
        net::admit(&crate::host::hub::address()?, Purpose::Weights, 0)?;
    }
    let host = server.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let port = server.base.port_or_known_default().unwrap_or_default();
    let mut command = process::command(program);
    command
        .args([format!("--model={name}"), format!("--host={host}"), format!("--port={port}")])
        .envs(process::MLX_SETTINGS);
    Ok(Some(command))
}

fn how_to_start(server: &Server) -> String {
    let port = server.base.port_or_known_default().unwrap_or_default();
    let start = match server.name.as_str() {
        MLX => format!("install mlx-lm and run \"mlx_lm.server --model MODEL --port {port}\""),
        LLAMA_CPP => format!("run \"llama-server -m MODEL.gguf --port {port}\""),
        LM_STUDIO => format!("run \"lms server start --port {port}\""),
        VLLM => format!("run \"vllm serve MODEL --port {port}\""),
        _ => "start the server".into(),
    };
    format!("{start}, or correct providers.{}.url", server.name)
}
