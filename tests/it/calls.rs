//! How a model's tool calls are read, repaired and bounded.

use serde_json::json;

use crate::support::{MODEL, Model, Reply, World};

fn world_with_a_note() -> World {
    let world = World::new();
    world.write("note.txt", "one\ntwo\nthe code is 4711\n");
    world
}

fn by_letter(text: &str) -> Reply {
    Reply::chunks(&text.split_inclusive(|_| true).collect::<Vec<_>>())
}

#[test]
fn a_call_written_as_text_is_recognised_in_every_spelling() {
    let call = r#"{"name": "read_file", "arguments": {"path": "note.txt"}}"#;
    for text in [
        call.to_owned(),
        format!("```json\n{call}\n```"),
        format!("Let me read it.\n```\n{call}\n```"),
        format!("<tool_call>\n{call}\n</tool_call>"),
        format!("<tool_call>[{call}]</tool_call>\nThe file says hello."),
        format!("[TOOL_CALLS][{call}]"),
        r#"<tool_call>{"name": "read_file", "arguments": {"path": "note.txt"}</tool_call>"#.into(),
        r#"{"tool": "read_file", "path": "note.txt"}"#.into(),
        r#"read_file(path="note.txt")"#.into(),
        "<tool_call>\n<function=read_file>\n<parameter=path>\nnote.txt\n</parameter>\n</function>\n</tool_call>".into(),
        r#"<invoke name="read_file"><parameter name="path">note.txt</parameter></invoke>"#.into(),
    ] {
        let world = world_with_a_note();
        world.server.reply(by_letter(&text)).reply(Reply::text("4711"));
        world.ods(&["ask", "the code?"]).run().ok().stdout_has("4711").stdout_lacks("note.txt").stdout_lacks("hello");
        assert!(world.server.prompt(1).contains("the code is 4711"), "{text}");
    }
}

#[test]
fn an_example_in_prose_is_shown_and_not_run() {
    let call = r#"{"name": "shell", "arguments": {"command": "touch ran"}}"#;
    for text in [
        format!("A call looks like this:\n```json\n{call}\n```"),
        format!("For example: <tool_call>{call}</tool_call> makes a file."),
        format!("Write `<tool_call>{call}</tool_call>` to do that."),
        format!("```json\n{call}\n```\nThat is the format."),
        r#"{"name": "Ada", "parameters": {"age": 36}}"#.into(),
    ] {
        let world = World::new();
        world.server.reply(by_letter(&text));
        world.ods(&["ask", "--yes", "how?"]).run().ok().stdout_is(&format!("{text}\n"));
        assert!(!world.exists("ran"));
    }
}

#[test]
fn a_call_that_was_cut_short_is_not_run() {
    let world = World::new();
    world.server.reply(
        Reply::text(r#"<tool_call>{"name": "shell", "arguments": {"command": "touch ran""#).done_reason("length"),
    );
    world.ods(&["ask", "--yes", "go"]).run().exits(1).stderr_has("length limit");
    assert!(!world.exists("ran"));
}

#[test]
fn a_model_without_tool_support_gets_the_text_protocol() {
    let world = world_with_a_note();
    world.server.models([Model::named(MODEL).capabilities(&["completion"])]);
    world
        .server
        .reply(Reply::text(r#"<tool_call>{"name": "read_file", "arguments": {"path": "note.txt"}}</tool_call>"#));
    world.server.reply(Reply::text("4711"));
    world.ods(&["ask", "the code?"]).run().ok().stdout_is("4711\n");
    let second = world.server.chat(1);
    assert!(
        second["tools"].is_null()
            && second["messages"].as_array().unwrap().iter().all(|message| message["role"] != "tool")
    );
    assert!(world.server.prompt(1).contains("read_file(path") && world.server.prompt(1).contains("the code is 4711"));
}

#[test]
fn near_misses_are_coerced_and_the_rest_get_an_error_to_act_on() {
    let world = world_with_a_note();
    let call = |name, args| world.ods(&["tools", "call", name, args]).run();
    call("ReadFile", r#"{"file_path": "note.txt", "line": "3"}"#).ok().stdout_is("3: the code is 4711\n");
    call("functions.read_fiel", r#""{\"path\": \"note.txt\"}""#).ok().stdout_has("4711");
    call("read_file", r#"{"path": "note.txt", "line": "last"}"#).exits(2).stderr_has("must be of type integer");
    call("read_file", "{}").exits(2).stderr_has("read_file(path, line?)");
    call("write_file", r#"{"path": "x", "content": "", "append": true}"#).exits(2).stderr_has("no argument \"append\"");
    call("teleport", "{}").exits(2).stderr_has("the tools are shell, ");
}

#[test]
fn a_repeated_call_is_stopped_and_the_turn_still_ends_with_an_answer() {
    let world = World::new();
    for _ in 0..2 {
        world.server.reply(Reply::call("shell", json!({"command": "echo x >> count"})));
    }
    world.server.reply(Reply::text("I added a line."));
    world.ods(&["ask", "--yes", "add a line"]).run().ok().stdout_is("I added a line.\n").stderr_has("same call");
    assert_eq!(world.read("count"), "x\n");
    assert!(world.server.chat(2)["tools"].is_null());
}

#[test]
fn the_round_cap_ends_with_an_answer() {
    let world = world_with_a_note();
    world.config("max_rounds = 2");
    for line in 1..=2 {
        world.server.reply(Reply::call("read_file", json!({"path": "note.txt", "line": line})));
    }
    world.server.reply(Reply::text("4711"));
    world.ods(&["ask", "the code?"]).run().ok().stdout_is("4711\n").stderr_has("2 rounds");
}

#[test]
fn a_promise_or_a_claim_with_no_call_is_nudged_once() {
    for (text, requests) in [
        ("I will now run the tests.", 2),
        ("Done.", 2),
        ("I have deleted the file.", 2),
        ("It is 4. Let me know if I can help.", 1),
    ] {
        let world = World::new();
        world.server.always(Reply::text(text));
        let outcome = world.ods(&["ask", "go"]).run().ok();
        assert_eq!(
            (world.server.chats().len(), outcome.stderr.contains("nothing ran")),
            (requests, requests == 2),
            "{text}"
        );
    }
}

#[test]
fn with_no_terminal_a_change_is_refused() {
    let world = World::new();
    world.server.reply(Reply::call("shell", json!({"command": "touch ran"}))).reply(Reply::text("I could not."));
    world.ods(&["ask", "go"]).run().exits(1).stderr_has("--yes");
    assert!(!world.exists("ran"));
}

#[test]
fn a_weak_model_is_shown_the_small_file_that_it_is_asked_about_and_may_forget_to_escape_quotes() {
    let world = World::new();
    world.server.models([crate::support::Model::named(crate::support::MODEL).capabilities(&["completion"])]);
    world.write("app.conf", "port=80\n");
    world.server.reply(Reply::text(
        r#"<tool_call>{"name": "shell", "arguments": {"command": "echo "a b" | wc -w"}}</tool_call>"#,
    ));
    world.server.reply(Reply::text("Two."));
    world.ods(&["ask", "change the port in app.conf"]).run().ok();
    assert!(
        world.server.prompt(0).contains("app.conf holds:\nport=80") && world.server.prompt(1).contains("shell:\n2")
    );
}

#[test]
fn a_claim_of_success_after_a_refusal_is_contradicted_and_not_asked_again() {
    let world = World::new();
    world.server.reply(Reply::call("shell", json!({"command": "touch x"}))).reply(Reply::text("Done."));
    world.ods(&["ask", "go"]).run().exits(1).stderr_has("no call went through");
    assert_eq!(world.server.chats().len(), 2);
    world.ods(&["tools", "call", "browser_open", "{}"]).run().exits(2).stderr_has("browser.enabled");
}
