//! The MCP client against a stdio server that misbehaves, and the commands that manage servers.

use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{MODEL, Model, Outcome, Reply, World, eventually, key};

fn definition(world: &World, faults: &[&str]) -> Value {
    let script = world.write(world.home.join("server.py"), include_str!("corpus/mcp_server.py"));
    json!({"command": "python3", "args": ([&[script.to_str().unwrap()], faults].concat())})
}

fn configure(world: &World, servers: Value) {
    world.write(world.ods_home.join("mcp.json"), json!({"mcpServers": servers}).to_string());
}

/// With the server `cafe` added.
fn cafe(faults: &[&str]) -> World {
    let world = World::new();
    let script = definition(&world, &[])["args"][0].as_str().unwrap().to_owned();
    let add = [&["mcp", "add", "cafe", "--", "python3", &script], faults].concat();
    world.ods(&add).run().ok().stdout_has("Added cafe: 11 tools.").stderr_is("");
    world
}

pub fn call(world: &World, tool: &str, args: Value) -> Outcome {
    world.ods(&["tools", "call", "--yes", tool, &args.to_string()]).run()
}

fn starts(world: &World) -> usize {
    if world.exists("pids") { world.read("pids").lines().count() } else { 0 }
}

fn all_have_ended(world: &World) -> bool {
    let pids = world.read("pids").lines().collect::<Vec<_>>().join(",");
    world.program("ps", &["-o", "stat=", "-p", &pids]).run().stdout.lines().all(|state| state.trim().starts_with('Z'))
}

#[test]
fn a_server_is_saved_for_its_owner_alone_and_starts_only_when_a_tool_is_called() {
    let world = cafe(&[]);
    assert_eq!(world.ods_home.join("mcp.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    world.server.reply(Reply::text("hello"));
    world.ods(&["ask", "hi"]).run().ok();
    world.ods(&["tools", "list"]).run().ok().stdout_has("cafe_book(guest, nights?, room)").stdout_has("cafe_slow");
    world.ods(&["mcp", "list"]).run().ok().stdout_has("(11 tools)");
    assert_eq!(starts(&world), 1);

    assert_eq!(world.results([("cafe_look", json!({})), ("cafe_a_b", json!({}))]), ["look got {}", "a.b got {}"]);
    assert_eq!(starts(&world), 2);
    world.ods(&["mcp", "remove", "cafe"]).run().ok();
    world.ods(&["tools", "list"]).run().ok().stdout_lacks("cafe_");
}

#[test]
fn a_server_that_does_not_answer_is_not_saved_and_the_cause_is_named() {
    let world = World::new();
    let add = |command: &[&str]| world.ods(&[&["mcp", "add", "x", "--timeout", "30", "--"], command].concat()).run();
    add(&["no-such-program"]).exits(1).stderr_has("cannot start no-such-program");
    add(&["sh", "-c", "echo API_KEY is missing >&2"]).exits(1).stderr_has("saying: API_KEY is missing");
    world.ods(&["mcp", "add", "x", "--timeout", "1", "--", "sleep", "99"]).run().exits(1).stderr_has("silent for 1 s");
    world.ods(&["mcp", "add", "x", "npx"]).run().exits(2).stderr_has("ods mcp add x -- COMMAND");
    world.ods(&["mcp", "add", "a b", "--", "true"]).run().exits(2).stderr_has("cannot name a server");
    assert!(!world.ods_home.join("mcp.json").exists());
}

#[test]
fn a_banner_and_stderr_go_to_the_log() {
    let world = cafe(&[]);
    call(&world, "cafe_look", json!({}))
        .ok()
        .stdout_is("look got {}\n")
        .stderr_lacks("warming")
        .stderr_lacks("Welcome");
    let log = world.read(world.ods(&["mcp", "list", "--json"]).run().ok().json()[0]["log"].as_str().unwrap());
    assert!(log.contains("warming up") && log.contains("Welcome") && !log.contains("jsonrpc"), "{log}");
}

#[test]
fn references_unions_open_schemas_and_names_that_clash_are_all_usable() {
    let world = cafe(&[]);
    call(&world, "cafe_book", json!({"guest": "{\"name\": \"Ada\"}", "nights": "3", "room": null}))
        .stdout_is("book got {\"guest\": {\"name\": \"Ada\"}, \"nights\": 3, \"room\": null}\n");
    call(&world, "cafe_book", json!({"guest": {}, "room": 7, "pool": true}))
        .exits(2)
        .stderr_has("no argument \"pool\"");
    call(&world, "cafe_a_b_2", json!({"any": [1]})).stdout_is("a/b got {\"any\": [1]}\n");

    let mut servers = json!({"one": definition(&world, &[]), "the other": definition(&world, &[])});
    servers["one"]["env"] = json!({"WHO": "first"});
    configure(&world, servers);
    call(&world, "one_env", json!({})).stdout_has("WHO=first");
    call(&world, "the-other_env", json!({})).ok().stdout_lacks("WHO=");
}

#[test]
fn tools_ask_until_allowed_and_read_only_hints_count_only_once_trusted() {
    let world = cafe(&[]);
    let runs = |tool| world.ods(&["tools", "call", tool]).run().status == 0;
    let mcp = |args: &[&str]| world.ods(&[&["mcp"], args].concat()).run().ok();
    world.ods(&["tools", "call", "cafe_look", r#"{"at": "menu"}"#]).run().exits(1).stderr_has(r#"with {"at":"menu"}"#);
    assert!(!world.read("heard").contains("tools/call"));

    mcp(&["trust", "cafe"]).stdout_has("cafe_look");
    assert!(runs("cafe_look") && !runs("cafe_env"));
    mcp(&["allow", "cafe", "env"]);
    assert!(runs("cafe_env") && !runs("cafe_a_b"));
    world.ods(&["--mode", "read-only", "tools", "call", "cafe_look"]).run().ok();
    world.ods(&["--mode", "read-only", "tools", "call", "cafe_env"]).run().exits(1).stderr_has("read-only");
    mcp(&["allow", "cafe"]);
    mcp(&["allow", "cafe", "cafe_env", "--revoke"]);
    assert!(runs("cafe_a_b") && !runs("cafe_env"));
    mcp(&["allow", "cafe", "--revoke"]);
    mcp(&["trust", "cafe", "--revoke"]);
    assert!(!runs("cafe_a_b") && !runs("cafe_look"));

    mcp(&["allow", "cafe"]);
    configure(&world, json!({"cafe": definition(&world, &["another program"])}));
    assert!(!runs("cafe_a_b"), "a grant is for a command, not for a name");
}

#[test]
fn a_crash_or_a_hang_fails_one_call_and_the_next_starts_the_server_again() {
    let world = World::new();
    let mut server = definition(&world, &[]);
    server["timeoutSeconds"] = 5.into();
    configure(&world, json!({"cafe": server}));
    let results = world.results(["cafe_crash", "cafe_hang", "cafe_look"].map(|tool| (tool, json!({}))));
    assert!(results[0].contains("it stopped, saying: out of coffee"), "{results:?}");
    assert!(results[1].contains("silent for 5 s") && results[2] == "look got {}", "{results:?}");
    call(&world, "cafe_fail", json!({})).exits(1).stdout_has("fail got");
}

#[test]
fn a_server_that_never_answers_does_not_hold_up_a_question() {
    let world = World::new();
    configure(&world, json!({"cafe": definition(&world, &["mute"])}));
    world.server.reply(Reply::text("hello"));
    world.ods(&["ask", "hi"]).run().ok().stdout_is("hello\n");
    assert_eq!(starts(&world), 0);
}

#[test]
fn a_model_can_learn_the_tools_of_a_server_that_has_never_run() {
    let world = World::new();
    configure(&world, json!({"cafe": definition(&world, &[])}));
    assert!(world.results([("cafe_list_tools", json!({}))])[0].contains("cafe_book(guest, nights?, room)"));
}

#[test]
fn a_server_of_the_protocol_without_a_handshake_works() {
    call(&cafe(&["modern"]), "cafe_look", json!({})).ok().stdout_is("look got {}\n");
}

#[test]
fn no_process_is_left_after_an_exit_or_a_kill() {
    let world = cafe(&["stubborn"]);
    eventually("the server and its child end", || all_have_ended(&world));
    let running = world.ods(&["tools", "call", "--yes", "cafe_hang"]).spawn();
    eventually("the call arrives", || world.read("heard").contains("tools/call"));
    assert!(!all_have_ended(&world));
    running.signal(Signal::KILL);
    eventually("the server and its child end", || all_have_ended(&world));
}

#[test]
fn an_interrupt_cancels_the_call_on_the_server() {
    let world = cafe(&[]);
    world.server.reply(Reply::call("cafe_hang", json!({})));
    let running = world.ods(&["ask", "--yes", "--no-stdin", "go"]).spawn();
    eventually("the call arrives", || world.read("heard").contains("tools/call"));
    running.interrupt();
    running.wait().exits(130);
    eventually("the cancellation arrives", || world.read("heard").contains("notifications/cancelled"));
}

#[test]
fn progress_is_reported_and_a_new_tool_is_usable_at_once() {
    let world = cafe(&[]);
    world.server.reply(Reply::call("cafe_slow", json!({}))).reply(Reply::text("ready"));
    world.ods(&["ask", "--yes", "--json", "go"]).run().ok().stdout_has("brewing (50%)");
    assert_eq!(world.results([("cafe_grow", json!({})), ("cafe_sprout", json!({}))])[1], "sprout got {}");
    world.ods(&["tools", "list"]).run().ok().stdout_has("cafe_sprout");
}

#[test]
fn an_image_follows_the_results_as_a_users_message_if_the_model_can_see() {
    let world = cafe(&[]);
    world.server.models([Model::named(MODEL).capabilities(&["completion", "tools", "vision"])]);
    let last_messages = {
        world.server.reply(Reply::call("cafe_picture", json!({})).and_call("cafe_look", json!({})));
        world.server.reply(Reply::text("a dot"));
        world.ods(&["ask", "--yes", "go"]).run().ok();
        let messages = world.server.chats().pop().unwrap()["messages"].as_array().unwrap().clone();
        let shape = |message: &Value| (message["role"].to_string(), message["images"].as_array().map_or(0, Vec::len));
        format!("{:?}", messages[3..].iter().map(shape).collect::<Vec<_>>()).replace(['"', '\\'], "")
    };
    assert_eq!(last_messages, "[(tool, 0), (tool, 0), (user, 1)]");
    let world_without_vision = cafe(&[]);
    world_without_vision.results([("cafe_picture", json!({}))]);
    assert!(!world_without_vision.server.chat(1).to_string().contains("iVBOR"));
}

#[test]
fn a_server_gets_only_the_variables_that_it_is_given() {
    let mut world = World::new();
    let mut server = definition(&world, &[]);
    server["env"] = json!({"KEY": "${CAFE_KEY}", "SIZE": "${CAFE_SIZE:-large}"});
    configure(&world, json!({"cafe": server}));
    call(&world, "cafe_env", json!({})).exits(1).stderr_has("the variable CAFE_KEY is not set");
    world.set_env("CAFE_KEY", "beans");
    world.set_env("OTHER_KEY", "private");
    call(&world, "cafe_env", json!({})).stdout_has("KEY=beans").stdout_has("SIZE=large").stdout_lacks("OTHER_KEY");
}

#[test]
fn offline_a_server_has_no_network() {
    let world = World::new();
    let reach =
        format!("import socket; socket.create_connection(('127.0.0.1', {})); exit('reached')", world.server.port());
    let add = ["mcp", "add", "x", "--", "python3", "-c", &reach];
    world.ods(&add).run().exits(1).stderr_has("saying: reached");
    world.ods(&[&["--offline"], &add[..]].concat()).run().exits(1).stderr_has("Errno");
}

#[test]
fn a_projects_servers_exist_only_while_it_is_trusted() {
    let world = World::new();
    let servers = |faults| json!({"mcpServers": {"cafe": definition(&world, faults)}}).to_string();
    world.write(".ods/mcp.json", servers(&[]));
    call(&world, "cafe_look", json!({})).exits(2);
    world.ods(&["tools", "list"]).run().ok().stdout_lacks("cafe_");
    assert_eq!(starts(&world), 0);
    world.ods(&["trust", "--yes"]).run().ok().stdout_has("cafe: python3");
    world.ods(&["tools", "call", "--yes", "cafe_look"]).cwd(world.mkdir("src")).run().ok();
    assert_eq!(starts(&world), 1, "it starts at the top of the project");
    world.write(".ods/mcp.json", servers(&["changed"]));
    call(&world, "cafe_look", json!({})).exits(2);
}

#[test]
fn import_keeps_what_is_there_and_says_which_servers_do_not_work() {
    let world = World::new();
    let mine = world.write("dotfiles/mcp.json", r#"{"note": "mine", "mcpServers": {"old": {"command": "true"}}}"#);
    symlink(&mine, world.ods_home.join("mcp.json")).unwrap();
    let servers = json!({"my_cafe": definition(&world, &[]), "old": {"command": "x"}, "broken": {"command": "nope"}});
    world.write("theirs.json", json!({"servers": servers}).to_string());
    let imported = world.ods(&["mcp", "import", "theirs.json"]).run().exits(1).stderr_has("cannot start nope");
    imported.stdout_has("Added my-cafe: 11 tools").stdout_has("Skipped old");
    let saved: Value = serde_json::from_str(&world.read(&mine)).unwrap();
    assert_eq!((&saved["note"], &saved["mcpServers"]["old"]["command"]), (&json!("mine"), &json!("true")));
    world.ods(&["doctor"]).run().exits(1).stdout_has("my-cafe answers").stdout_has("MCP server broken: cannot start");
}

#[test]
fn a_mistake_in_the_file_is_named_and_questions_still_work() {
    let world = World::new();
    let file = world.write(world.ods_home.join("mcp.json"), "{\n\"mcpServers\": {,}}");
    world.server.reply(Reply::text("hello"));
    world.ods(&["ask", "hi"]).run().ok().stdout_is("hello\n").stderr_has("line 2");
    world.ods(&["mcp", "add", "x", "--", "true"]).run().exits(1).stderr_has("mcp.json");
    assert_eq!(world.read(file), "{\n\"mcpServers\": {,}}");
}

#[test]
fn the_file_of_servers_counts_as_credentials() {
    let world = cafe(&[]);
    let path = json!({"path": world.ods_home.join("mcp.json")}).to_string();
    world.ods(&["tools", "call", "read_file", &path]).run().exits(1).stderr_has("credentials");
}

#[test]
fn in_the_repl_one_answer_can_allow_a_tool_for_the_session() {
    let world = cafe(&[]);
    world.server.reply(Reply::call("cafe_look", json!({"at": "menu"})));
    world.server.reply(Reply::call("cafe_look", json!({"at": "bill"}))).reply(Reply::text("all seen"));
    let mut terminal = world.ods(&[]).terminal();
    terminal.say("go").wait_for(r#"{"at":"menu"}"#).wait_for("[a]llow this tool").send("a").wait_for("all seen");
    terminal.prompt().send(key::CTRL_D);
    terminal.exits(0);
}
