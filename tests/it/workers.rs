//! Background workers.

use serde_json::json;

use crate::support::{Reply, World};

/// The main agent delegates at once, the worker runs `command`, and each then repeats the last thing it was told.
fn delegating(command: &'static str) -> World {
    let world = World::new();
    world.server.decide(move |chat| {
        let last = chat["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        match last {
            "delegate" => Reply::call("subagent", json!({"task": "the errand"})),
            "the errand" => Reply::call("shell", json!({"command": command})),
            _ => Reply::text(&format!("heard: {last}")),
        }
    });
    world
}

#[test]
fn a_workers_result_returns_and_its_context_and_shell_are_its_own() {
    let world = delegating("sleep 0.2; cd /; echo found-$((6 * 7))");
    world.ods(&["ask", "delegate"]).run().ok().stdout_has("Worker 1 (the errand) reports:\nheard: found-42");
    let workers = world.server.chats().into_iter().find(|chat| chat["messages"][1]["content"] == "the errand").unwrap();
    assert!(
        !workers["messages"].to_string().contains("delegate") && !workers["tools"].to_string().contains("subagent")
    );
}

#[test]
fn a_worker_is_stopped_at_its_timeout_with_its_command() {
    let world = delegating("sleep 603");
    world.ods(&["ask", "delegate"]).env("ODS_WORKER_TIMEOUT", "1").run().ok().stdout_has("stopped after 1 s");
    world.sh("pgrep -xf 'sleep 603'").run().exits(1);
}

#[test]
fn a_worker_asks_under_the_same_policy_and_the_draft_survives() {
    let world = delegating("until [ -e ~/go ]; do sleep 0.05; done; touch made");
    let repl = world.ods(&[]).terminal();
    repl.say("delegate").wait_for("[1 working]").prompt().send("my draft").wait_for("my draft");
    world.write(world.home.join("go"), "");
    repl.wait_for("worker 1: shell").wait_for("ell why not");
    assert!(!world.exists("made"));
    repl.send("y")
        .wait_for("heard: Worker 1")
        .wait_until("the draft", |text| text.trim_end().ends_with("\nods › my draft"));
    repl.send("\x15").say("/undo").wait_for("1 deleted");
}
