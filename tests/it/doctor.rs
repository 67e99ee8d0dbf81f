//! `ods doctor`.

use serde_json::Value;

use crate::support::{MODEL, Model, Response, Run, World};

/// Asserts the one finding of that name and status, with a fix that holds `fix`, and the exit status that follows.
#[track_caller]
fn finds(doctor: Run, name: &str, status: &str, fix: &str) -> Value {
    let outcome = doctor.run().exits(i32::from(status == "fail"));
    let report = outcome.json();
    assert_eq!(report["ok"], status != "fail");
    let found =
        report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name && check["status"] == status);
    let found = found.unwrap_or_else(|| panic!("no {status} for {name}\n{outcome}"));
    assert!(found["fix"].as_str().unwrap_or_default().contains(fix), "{found}");
    found.clone()
}

fn doctor(world: &World) -> Run {
    world.ods(&["doctor", "--json"])
}

#[test]
fn a_healthy_machine_passes_without_loading_the_model() {
    let world = World::new();
    let outcome = world.ods(&["doctor"]).run().ok().stdout_has(MODEL).stdout_lacks("\x1b");
    for check in ["config", "server", "model", "memory", "context", "tools", "storage"] {
        assert!(outcome.stdout.contains(&format!("ok    {check}")), "{outcome}");
    }
    assert!(world.server.chats().is_empty());
}

#[test]
fn a_server_that_is_not_ollama_fails() {
    let world = World::new();
    world.server.route("/api/tags", |_| Response::new(200, "<html>"));
    finds(doctor(&world), "server", "fail", "OLLAMA_HOST");
}

#[test]
fn a_model_that_is_missing_too_large_or_too_cramped_is_reported() {
    let world = World::new();
    finds(doctor(&world).env("ODS_MODEL", "absent"), "model", "fail", "ods models pull absent");
    finds(doctor(&world).env("ODS_CONTEXT", "2048"), "context", "warn", "ods config set context");
    finds(doctor(&world).env("ODS_CONTEXT", "1024"), "context", "fail", "reply_tokens 256");
    world.server.models([Model { bytes: 1 << 50, ..Model::named(MODEL) }]);
    finds(doctor(&world), "memory", "fail", "ods setup -m");
}

#[test]
fn a_model_without_tools_passes_by_the_text_protocol() {
    let world = World::new();
    world.server.models([Model::named(MODEL).capabilities(&["completion"])]);
    assert!(finds(doctor(&world), "tools", "ok", "")["detail"].to_string().contains("text protocol"));
}

#[test]
fn a_stray_variable_warns_and_a_broken_file_fails() {
    let world = World::new();
    finds(doctor(&world).env("ODS_MODLE", "x"), "config", "warn", "unset ODS_MODLE");
    world.config("modle = 'x'");
    finds(doctor(&world), "config", "fail", "ods config edit");
}

#[test]
fn a_damaged_store_fails() {
    let world = World::new();
    world.write(world.ods_home.join("data/ods.db"), "not a database ".repeat(100));
    finds(doctor(&world), "storage", "fail", "data");
}

#[test]
fn the_fix_for_a_missing_integration_works() {
    for shell in ["/bin/bash", "/bin/zsh", "/usr/bin/fish"] {
        let world = World::new();
        let missing = finds(doctor(&world).env("SHELL", shell), "shell", "warn", "ods init");
        world.sh(missing["fix"].as_str().unwrap()).run().ok();
        finds(doctor(&world).env("SHELL", shell), "shell", "warn", "open a new terminal");
    }
}

#[test]
fn a_loaded_integration_fails_on_a_key_clash_or_a_lost_hook() {
    let world = World::new();
    let loaded = || doctor(&world).env("_ODS_SHELL", "zsh").env("_ODS_KEY", "ctrl-g").env("_ODS_HOOKS", "1");
    finds(loaded(), "shell", "ok", "");
    finds(loaded().env("_ODS_KEY_OWNER", "navi-widget"), "shell", "fail", "shell.key");
    finds(loaded().env("_ODS_HOOKS", ""), "shell", "fail", "to the end");
}
