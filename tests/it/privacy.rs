//! What leaves the machine, and the record of it. `models.test` is the scripted server, reached as a proxy.

use ods::host::privacy;
use ods::host::store::Store;
use serde_json::{Value, json};

use crate::support::{MODEL, Model, Reply, Server, World};

const TOKEN: &str = "ghp_a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6g7H8";

fn hosted() -> World {
    let mut world = World::new();
    world.set_env("HTTP_PROXY", world.server.url());
    world.set_env("OLLAMA_HOST", "http://me:hunter2@models.test:8000/private");
    world.server.always(Reply::text("Paris"));
    world
}

fn record(world: &World) -> Value {
    world.ods(&["privacy", "--json"]).run().ok().json()
}

#[test]
fn by_default_nothing_leaves_and_nothing_is_recorded() {
    let (mut world, proxy) = (World::new(), Server::start());
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        world.set_env(name, proxy.url());
    }
    world.server.reply(Reply::text("Paris")).always(Reply::command("ls"));
    world.ods(&["ask", TOKEN]).run().ok();
    assert!(world.server.prompt(0).contains(TOKEN), "a local model sees everything");
    world.ods(&["do", "--print", "list"]).run().ok();
    world.ods(&["doctor"]).run().stdout_has("on this machine");
    world.ods(&["privacy"]).run().ok().stdout_has("Model: local").stdout_has("Offline: no");
    assert_eq!(record(&world)["requests"], json!([]));
    assert!(proxy.requests().is_empty());
}

#[test]
fn every_request_off_the_machine_is_listed_by_origin_until_cleared() {
    let world = hosted();
    world.ods(&["ask", "capital?"]).run().ok();
    let listed = record(&world);
    let (requests, received) = (listed["requests"].as_array().unwrap(), world.server.requests());
    assert_eq!(requests.len(), received.len());
    assert!(requests.iter().all(|request| request["origin"] == "http://models.test:8000"));
    let chat = requests.last().unwrap();
    assert_eq!((&chat["purpose"], &chat["bytes"]), (&json!("chat"), &json!(received.last().unwrap().body.len())));
    world.ods(&["privacy"]).run().ok().stdout_has("Model: hosted").stdout_has("8000  chat").stdout_lacks("hunter2");
    world.ods(&["privacy", "--clear"]).run().ok().stdout_has("off this machine: 0");
    let file = std::fs::read(world.ods_home.join("data/ods.db")).unwrap();
    assert!(!String::from_utf8_lossy(&file).contains("models.test"));
}

#[test]
fn offline_sends_nothing_by_flag_variable_or_setting() {
    let world = hosted();
    world.ods(&["--offline", "ask", "hi"]).run().exits(1).stderr_has("ods is offline");
    world.ods(&["models", "use", MODEL, "--offline"]).run().exits(1).stderr_has("ods is offline");
    world.ods(&["ask", "hi"]).env("ODS_OFFLINE", "true").run().exits(1).stderr_has("ods is offline");
    world.config("offline = true");
    world.ods(&["ask", "hi"]).run().exits(1).stderr_has("ods is offline");
    assert!(world.server.requests().is_empty());
    assert_eq!(record(&world)["requests"], json!([]));
}

#[test]
fn offline_keeps_local_models_but_not_what_ollama_would_fetch_or_pass_on() {
    let world = World::new();
    let cloud = Model { remote_host: Some("https://cloud.test"), ..Model::named("big:cloud") };
    world.server.models([Model::named(MODEL), cloud]).always(Reply::text("Paris"));
    world.ods(&["--offline", "ask", "-m", "big:cloud", "hi"]).run().exits(1).stderr_has("cloud.test is not on this");
    world.ods(&["--offline", "models", "pull", "other"]).run().exits(1).stderr_has("ods is offline");
    assert!(!world.server.requests().iter().any(|request| ["/api/chat", "/api/pull"].contains(&&*request.path)));
    world.ods(&["privacy", "-m", "big:cloud"]).run().ok().stdout_has("Model: hosted");
    world.ods(&["--offline", "ask", "hi"]).run().ok().stdout_is("Paris\n");
}

#[test]
fn a_request_that_cannot_be_recorded_is_not_sent() {
    let world = hosted();
    world.write(world.ods_home.join("data/ods.db"), "not a database, and long enough to show it");
    world.ods(&["ask", "hi"]).run().exits(1).stderr_has("the privacy record cannot be written");
    assert!(world.server.requests().is_empty());
}

#[test]
fn a_hosted_model_sees_no_secret_in_text_arguments_or_results() {
    let world = hosted();
    world.write("notes.txt", format!("deploy with {TOKEN}\n"));
    let calls = Reply::call("read_file", json!({ "path": "notes.txt" }))
        .and_call("read_file", json!({ "path": TOKEN, "password": "swordfish" }));
    world.server.reply(calls);
    world.ods(&["ask", "why is Zq81-own-value refused?"]).env("SHOP_TOKEN", "Zq81-own-value").run().ok();
    let sent = world.server.chat(1).to_string();
    assert!(sent.contains("why is [secret] refused?") && sent.contains("deploy with [secret]"), "{sent}");
    assert!([TOKEN, "swordfish", "Zq81"].iter().all(|secret| !sent.contains(secret)), "{sent}");
}

#[test]
fn a_command_that_holds_a_secret_is_not_learned() {
    let world = World::new();
    world.server.always(Reply::command("ls"));
    for command in ["echo plain".into(), format!("echo {TOKEN}")] {
        let run = world.ods(&["do", "--print", "greet"]).env("_ODS_LEARNED_TASK", "greet");
        run.env("_ODS_LEARNED_COMMAND", command).run().ok();
    }
    let prompt = world.server.prompt(1);
    assert!(prompt.contains("echo plain") && !prompt.contains(TOKEN), "{prompt}");
}

#[test]
fn unconfined_commands_are_listed_and_offline_refuses_those_that_need_the_network() {
    let world = World::new();
    // Makes the store, as the user that `ods` runs as.
    world.ods(&["doctor"]).run().stdout_has("writable and intact");
    privacy::configure(&world.ods_home.join("data"), false);
    privacy::record_command(&format!("upload {TOKEN}\n\x1b[2J"), true).unwrap();
    privacy::configure(&world.ods_home.join("data"), true);
    assert!(privacy::record_command("git push", true).unwrap_err().message.contains("ods is offline"));
    world.ods(&["privacy"]).run().ok().stdout_has("unconfined: 1").stdout_has("network  upload [secret]␊␛[2J");
}

#[test]
fn the_record_keeps_the_newest_entries_masked_and_cut() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::in_folder(folder.path());
    store.add_unconfined(&format!("echo {TOKEN} {}", "é".repeat(5000)), true).unwrap();
    let command = &store.unconfined().unwrap()[0].command;
    assert!(command.starts_with("echo [secret] é") && command.ends_with('…') && command.len() < 2010);
    (0..10_002).for_each(|bytes| store.add_sent("http://models.test", "chat", bytes).unwrap());
    let sent = store.sent().unwrap();
    assert_eq!((sent.len(), sent[0].bytes), (10_000, 2));
}
