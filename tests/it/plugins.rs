//! Executable plugins, how tools are offered, and the library.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{MODEL, Model, Reply, Response, World};

fn plugin(world: &World, name: &str, about: &str, effects: &[&str], body: &str) {
    let description =
        json!({"description": about, "effects": effects, "parameters": {"properties": {"text": {"type": "string"}}}});
    world.script(
        world.ods_home.join("tools").join(name),
        &format!("[ \"$1\" = --describe ] && exec echo '{description}'\n{body}"),
    );
}

#[test]
fn a_scaffolded_plugin_works_at_once_and_is_never_overwritten() {
    let world = World::new();
    world.ods(&["tools", "new", "greet"]).run().ok().stdout_has("tools/greet");
    world
        .ods(&["tools", "call", "greet", r#"{"text": "$(hi)"}"#])
        .run()
        .ok()
        .stdout_is("greet was called with {\"text\":\"$(hi)\"}\n");
    world.ods(&["tools", "list"]).run().ok().stdout_has("greet(text?)");
    world.ods(&["tools", "new", "greet"]).run().exits(1).stderr_has("exists");
    for name in ["../up", "shell"] {
        world.ods(&["tools", "new", name]).run().exits(2);
    }
}

#[test]
fn the_examples_work_and_a_plugins_change_is_previewed_and_undone() {
    let world = World::new();
    for (name, source) in [
        ("largest_files.py", include_str!("../../examples/tools/largest_files.py")),
        ("add_todo.sh", include_str!("../../examples/tools/add_todo.sh")),
    ] {
        std::fs::set_permissions(
            world.write(world.ods_home.join("tools").join(name), source),
            std::fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    }
    world.write("big", "12345");
    world.write("small", "1");
    world.ods(&["tools", "call", "largest_files", r#"{"count": "1"}"#]).run().ok().stdout_is("5 bytes  big\n");
    world.ods(&["tools", "call", "add_todo", r#"{"task": "pay"}"#]).run().exits(1).stderr_has("1 created");
    world.ods(&["tools", "call", "--yes", "add_todo", r#"{"task": "pay"}"#]).run().ok().stdout_has("1 open");
    assert_eq!(world.read("TODO.md"), "- [ ] pay\n");
    world.ods(&["undo"]).run().ok();
    assert!(!world.exists("TODO.md"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_plugin_gets_what_it_declared_and_no_more() {
    let world = World::new();
    world.server.route("/ping", |_| Response::new(200, "pong"));
    let (fetch, pings) = (format!("curl -s {}/ping", world.server.url()), || world.server.requests().len());
    let run = |effects: &[&str], body: &str, flags: &[&str]| {
        plugin(&world, "probe", "probe", effects, body);
        world.ods(&[&["tools", "call"], flags, &["probe"]].concat()).run()
    };
    run(&[], "touch made", &["--yes"]).exits(1).stderr_has("writes files");
    run(&["write"], &fetch, &["--yes"]).exits(1).stderr_has("needs the network");
    run(&["write"], "touch ~/made", &["--yes"]).exits(1).stderr_has("outside");
    run(&["network"], &fetch, &[]).exits(1).stderr_has("approval");
    run(&["network"], &fetch, &["--yes", "--offline"]).exits(1).stderr_has("offline");
    run(&["unconfined"], "touch ~/made", &[]).exits(1).stderr_has("approval");
    assert!(pings() == 0 && !world.exists("made") && !world.home.join("made").exists());
    run(&["network", "write"], &format!("{fetch} > page"), &["--yes"]).ok().stdout_has("1 created");
    assert_eq!((pings(), world.read("page").as_str()), (1, "pong"));
    world.ods(&["privacy"]).run().stdout_has("probe");
    run(&["unconfined"], "touch ~/made", &["--yes"]).ok();
    run(&[], "echo partial; echo broke >&2; exit 4", &[]).exits(4).stdout_is("partial\nbroke\n[exit status 4]\n");
}

#[test]
fn a_broken_plugin_is_named_and_a_projects_is_inert_until_trusted() {
    let world = World::new();
    world.script(world.ods_home.join("tools/bad"), "echo hello");
    world.script(world.path(".ods/tools/local"), "echo '{\"description\": \"of the project\"}'");
    world.ods(&["tools", "list"]).run().ok().stderr_has("tools/bad is not a tool").stdout_lacks("of the project");
    world.ods(&["doctor"]).run().exits(1).stdout_has("tools/bad --describe");
    world.sh("ods trust --yes > /dev/null; ods tools list").run().ok().stdout_has("of the project");
}

#[test]
fn tools_that_fit_are_named_the_rest_are_found_and_the_prompts_start_never_changes() {
    let world = World::new();
    plugin(&world, "weather", "Get the forecast for a city", &[], "echo sunny");
    plugin(&world, "convertCurrency", "Exchange an amount of money", &[], "cat");
    world.server.reply(Reply::text("hello")).reply(Reply::call("find_tools", json!({"query": "currencies"})));
    world
        .server
        .reply(Reply::call("call_tool", json!({"name": "convertCurrency", "arguments": "{\"text\": 5}"})))
        .reply(Reply::text("fine"));
    world.ods(&[]).stdin("hi there\nwhat is the weather in Oslo?\n").run().ok();
    let (first, last) = (world.server.chat(0), world.server.chat(3));
    assert!(!first.to_string().contains("weather") && first["tools"] == last["tools"]);
    assert!(last["messages"].as_array().unwrap().starts_with(first["messages"].as_array().unwrap()));
    assert!(
        world.server.prompt(1).contains("weather(text?): Get the forecast")
            && !world.server.prompt(1).contains("convertCurrency")
    );
    assert!(
        world.server.prompt(2).contains("convertCurrency(text?)")
            && world.server.prompt(3).ends_with("{\"text\":\"5\"}")
    );
}

#[test]
fn a_weak_model_meets_occasional_tools_only_when_they_fit() {
    let world = World::new();
    world.server.models([Model::named(MODEL).capabilities(&["completion"])]).always(Reply::text("ok"));
    world.ods(&["ask", "what is the capital of France?"]).run().ok();
    world.ods(&["ask", "forget my old address"]).run().ok();
    assert!(!world.server.prompt(0).contains("forget(") && world.server.prompt(1).contains("Tool: forget(fact)"));
}

#[test]
fn the_embedding_example_runs_its_own_tool() {
    let world = World::new();
    world.link_program("embed", std::path::Path::new(env!("CARGO_BIN_EXE_ods")).with_file_name("examples/embed"));
    world.server.reply(Reply::call("count_words", json!({"text": "to be or not"}))).reply(Reply::text("four"));
    world.program("embed", &["count"]).run().ok().stdout_is("[count_words: 4]\nfour\n");
}

#[test]
fn a_plugin_that_prints_without_end_is_stopped_at_the_limit() {
    let world = World::new();
    plugin(&world, "flood", "Prints", &[], "yes \"$(seq -s ' ' 200)\"");
    world.ods(&["tools", "call", "flood", "{}"]).run().exits(1).stdout_has("stopped after 16 MB");
}
