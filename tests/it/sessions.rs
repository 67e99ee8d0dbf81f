//! Saved conversations, and what they survive.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Reply, World};

fn echoing() -> World {
    let world = World::new();
    world.server.decide(|chat| {
        Reply::text(&format!(
            "re:{}",
            chat["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
        ))
    });
    world
}

fn saved_texts(world: &World) -> Vec<String> {
    let db = rusqlite::Connection::open_with_flags(
        world.ods_home.join("data/ods.db"),
        rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY,
    )
    .unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    db.prepare("SELECT text FROM messages")
        .unwrap()
        .query_map([], |row| row.get(0))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn a_piped_question_becomes_a_conversation_that_can_be_found_exported_and_deleted() {
    let world = World::new();
    world.server.always(Reply::text("the disk"));
    world.ods(&["ask", "why?"]).stdin("no space ``` left\npassword=hunter2x9\n").run().ok();
    world.ods(&["ask", "-c", "which one?"]).run().ok();
    assert!(world.server.prompt(1).contains("no space") && world.server.prompt(1).contains("the disk"));
    world.ods(&["ask", "unrelated"]).run().ok();
    let found = world.ods(&["sessions", "search", "SPACE", "which", "--json"]).run().ok().json();
    assert_eq!((found.as_array().unwrap().len(), &found[0]["title"]), (1, &json!("why?")));
    let id = &found[0]["id"].as_str().unwrap()[..6];
    world.ods(&["resume", id]).stdin("and now?\n").run().ok().stderr_has("› which one?");
    assert!(world.server.prompt(3).contains("no space") && !world.server.prompt(3).contains("unrelated"));
    world
        .ods(&["sessions", "export", id])
        .run()
        .ok()
        .stdout_has("````\n<input>")
        .stdout_has("and now?")
        .stdout_lacks("hunter2x9");
    for file in ["ods.db", "ods.db-wal"] {
        assert_eq!(world.ods_home.join("data").join(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    world.ods(&["sessions", "delete", id, "zz"]).run().exits(1).stderr_has("no session");
    world.ods(&["sessions", "delete", id]).run().ok();
    world.ods(&["sessions"]).run().ok().stdout_has("unrelated").stdout_lacks("why?");
    world.sh("grep -rqa 'no space' \"$ODS_HOME\"").run().exits(1);
}

#[test]
fn nothing_is_kept_when_saving_is_off() {
    let world = echoing();
    world.config("save_sessions = false");
    world.ods(&[]).stdin("hello\n").run().ok();
    world.ods(&["ask", "-c", "more"]).run().exits(1).stderr_has("no saved session");
}

#[test]
fn a_call_left_open_by_a_kill_does_not_break_resume() {
    let world = World::new();
    world
        .server
        .reply(Reply::call("list_dir", json!({})).and_call("shell", json!({"command": "sleep 5"})))
        .always(Reply::text("back"));
    let running = world.ods(&["ask", "--no-stdin", "look"]).spawn();
    running.wait_for_stderr("● shell");
    running.signal(Signal::KILL);
    running.wait();
    for chat in [1, 2] {
        world.ods(&["ask", "-c", "go on"]).run().ok();
        let messages = world.server.chat(chat)["messages"].clone();
        let roles: Vec<_> =
            messages.as_array().unwrap().iter().take(6).map(|message| message["role"].as_str().unwrap()).collect();
        assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "user"]);
        assert!(messages[3]["content"] == "[empty folder]" && messages[4].to_string().contains("interrupted"));
    }
}

#[test]
fn a_hundred_kills_lose_no_finished_message() {
    let world = echoing();
    let (mut seed, mut finished) = (7u64, Vec::new());
    for round in 0..100 {
        let mut repl = world.ods(&[]).spawn();
        repl.write((0..200).map(|turn| format!("m{round}.{turn}.\n")).collect::<String>());
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        // Every tenth is killed as it starts, and the first of those as it creates the store.
        if round % 10 != 0 {
            repl.wait_for_stdout("re:");
        }
        std::thread::sleep(Duration::from_micros((seed >> 33) % 20_000));
        repl.signal(Signal::KILL);
        // A turn's figures are printed once it is over.
        let turns = repl.wait().stderr.matches("· context").count();
        finished.extend((0..turns).flat_map(|turn| [format!("m{round}.{turn}."), format!("re:m{round}.{turn}.")]));
    }
    world.ods(&["ask", "-c", "still there?"]).run().ok();
    let saved = saved_texts(&world);
    assert!(finished.len() > 50, "{}", finished.len());
    assert_eq!(finished.iter().find(|text| !saved.contains(text)), None);
}

#[test]
fn eight_instances_at_once_lose_no_message() {
    let world = echoing();
    let mut instances: Vec<_> = (0..8).map(|_| world.ods(&[]).spawn()).collect();
    for (number, repl) in instances.iter_mut().enumerate() {
        repl.write((0..25).map(|turn| format!("m{number}.{turn}\n")).collect::<String>());
        repl.close_stdin();
    }
    instances.into_iter().for_each(|repl| drop(repl.wait().ok().stderr_lacks("saved").stderr_lacks("not used")));
    let saved: std::collections::HashSet<_> = saved_texts(&world).into_iter().collect();
    assert_eq!(saved.len(), 8 * 25 * 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_named_and_the_messages_are_saved_once_there_is_room() {
    let world = echoing();
    world.ods(&["ask", "before"]).run().ok();
    let mut repl = world.sh("trap '' XFSZ; exec ods").spawn();
    repl.write("one\n");
    repl.wait_for_stderr("· context");
    let limit = |bytes: &str| drop(world.sh(&format!("prlimit --pid {} --fsize={bytes}:", repl.pid())).run().ok());
    limit("1");
    let pid = repl.pid();
    repl.write("two\n");
    repl.wait_for_stdout("re:two");
    repl.wait_for_stderr("not being saved");
    world.sh(&format!("prlimit --pid {pid} --fsize=unlimited:")).run().ok();
    repl.write("three\n");
    repl.close_stdin();
    repl.wait().ok();
    assert_eq!(saved_texts(&world), ["before", "re:before", "one", "re:one", "two", "re:two", "three", "re:three"]);
}

#[test]
fn search_ignores_the_case_of_any_letter_and_an_export_keeps_invisible_ones() {
    let (world, question) = (World::new(), "ÉCOLE [1]\u{200b}");
    world.server.reply(Reply::text("yes"));
    world.ods(&["ask", question]).run().ok();
    world.ods(&["sessions", "search", "école", "[1]"]).run().ok().stdout_has("ÉCOLE");
    world.ods(&["sessions", "search", "é*e"]).run().stdout_lacks("ÉCOLE");
    let export = world.ods(&["sessions", "export", "--json"]).run().ok().stdout_lacks("\u{200b}");
    assert!(export.json().to_string().contains(question));
}
