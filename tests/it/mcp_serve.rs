//! `ods mcp serve`, as another client meets it.

use serde_json::{Value, json};

use crate::mcp::call;
use crate::support::{Running, World, eventually};

/// With `ods mcp serve` added as the server `inner`, so that `ods` is a client that cannot ask its user.
fn served(flags: &[&str]) -> World {
    let world = World::new();
    let home = format!("ODS_HOME={}", world.ods_home.display());
    world.ods(&[&["mcp", "add", "inner", "-e", &home, "--", "ods", "mcp", "serve"], flags].concat()).run().ok();
    world
}

fn send(running: &mut Running, mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    running.write(format!("{message}\n"));
}

fn greeted(world: &World, args: &[&str]) -> Running {
    let mut running = world.ods(args).spawn();
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}, "clientInfo": client});
    send(&mut running, json!({"id": "hello", "method": "initialize", "params": params}));
    running.wait_for_stdout("serverInfo");
    send(&mut running, json!({"method": "notifications/initialized"}));
    running
}

fn shell(id: &str, command: &str) -> Value {
    json!({"id": id, "method": "tools/call", "params": {"name": "shell", "arguments": {"command": command}}})
}

#[test]
fn looking_works_and_a_change_is_refused_with_its_preview() {
    let world = served(&[]);
    world.write("notes.txt", "keep me\n");
    call(&world, "inner_shell", json!({"command": "cat notes.txt"})).ok().stdout_has("keep me");
    let refused = call(&world, "inner_shell", json!({"command": "rm notes.txt"})).exits(1);
    refused.stdout_has("deleted  notes.txt").stdout_has("--mode apply");
    assert!(world.exists("notes.txt"));
    let listed = world.ods(&["mcp", "list", "inner"]).run().ok().stdout_has("inner_recall");
    listed.stdout_has("inner_search_knowledge").stdout_lacks("inner_inner");
}

#[test]
fn in_apply_mode_a_change_is_made_and_can_be_undone() {
    let world = served(&["--mode", "apply"]);
    call(&world, "inner_write_file", json!({"path": "new.txt", "content": "hi"})).ok();
    assert_eq!(world.read("new.txt").trim(), "hi");
    world.ods(&["undo"]).run().ok();
    assert!(!world.exists("new.txt"));
}

#[test]
fn digest_finds_the_one_odd_line_of_a_long_log() {
    let world = served(&[]);
    let line = |n: u32| if n == 7777 { "ERROR disk on fire\n".into() } else { format!("INFO served request {n}\n") };
    world.write("app.log", (0..20_000).map(line).collect::<String>());
    let digest =
        call(&world, "inner_digest", json!({"path": "app.log", "tokens": 300})).ok().stdout_has("disk on fire");
    assert!(digest.stdout.len() < 2000);
    world.write(".env", "KEY=1");
    call(&world, "inner_digest", json!({"path": ".env"})).exits(1).stdout_has("credentials");
}

#[test]
fn a_client_that_offers_elicitation_is_asked_and_its_answer_holds() {
    for (action, removed) in [("decline", false), ("accept", true)] {
        let world = World::new();
        world.write("notes.txt", "text");
        let mut running = greeted(&world, &["mcp", "serve"]);
        send(&mut running, shell("remove", "rm notes.txt"));
        running.wait_for_stdout("deleted  notes.txt");
        assert!(world.exists("notes.txt"));
        send(&mut running, json!({"id": 0, "result": {"action": action, "content": {}}}));
        running.wait_for_stdout("\"id\":\"remove\"");
        assert_eq!(world.exists("notes.txt"), !removed);
        running.close_stdin();
        running.wait().ok().stderr_is("");
    }
}

#[test]
fn a_cancelled_command_stops_and_the_next_call_is_served() {
    let world = World::new();
    let mut running = greeted(&world, &["mcp", "serve"]);
    send(&mut running, shell("slow", "sleep 987"));
    let is_sleeping =
        || world.program("ps", &["-A", "-o", "args="]).run().stdout.lines().any(|line| line == "sleep 987");
    eventually("the command runs", is_sleeping);
    send(&mut running, json!({"method": "notifications/cancelled", "params": {"requestId": "slow"}}));
    send(&mut running, shell("quick", "expr 4000 + 242"));
    running.wait_for_stdout("4242");
    eventually("the command stops", || !is_sleeping());
}

#[test]
fn a_new_file_of_very_many_lines_is_previewed_at_once() {
    let world = World::new();
    let mut running = greeted(&world, &["mcp", "serve"]);
    let arguments = json!({"path": "flags.txt", "content": "1\n".repeat(300_000)});
    send(
        &mut running,
        json!({"id": "big", "method": "tools/call", "params": {"name": "write_file", "arguments": arguments}}),
    );
    running.wait_for_stdout("created  flags.txt");
    assert!(!world.exists("flags.txt"));
}
