//! `ods ask`: pipes, the context, and what ends a turn.

use serde_json::json;

use crate::support::{MODEL, Model, Reply, World, eventually};

fn log_with(needle: &str) -> String {
    let line =
        |n: usize| format!("2026-03-01T10:{:02}:{:02}Z GET /items/{n} took {} ms\n", n / 600 % 60, n / 10 % 60, n % 90);
    (1..=40_000).map(|n| if n == 31_337 { format!("{needle}\n") } else { line(n) }).collect()
}

#[test]
fn input_that_fits_is_sent_whole_and_only_the_answer_reaches_stdout() {
    let world = World::new();
    world.server.reply(Reply::thinking("hmm").and_text("The **disk** is full."));
    let log: String = (0..150).map(|n| format!("request {n} served\n")).collect();
    world.ods(&["ask", "why?"]).stdin(&log).run().ok().stdout_is("The **disk** is full.\n").stderr_is("");
    assert!(world.server.prompt(0).contains(log.trim_end()));
}

#[test]
fn large_input_is_digested_and_the_model_can_search_the_rest() {
    let world = World::new();
    world.write("app.log", log_with("volume detached by the hypervisor"));
    for (at, line) in [(0, "cat app.log | ods ask why"), (3, "ods ask why < app.log")] {
        world.server.reply(Reply::call("search_input", json!({"pattern": "items/20123 "})));
        world.server.reply(Reply::call("search_input", json!({"line": 31_337}))).reply(Reply::text("found"));
        world.sh(line).run().ok().stdout_is("found\n").stderr_has("condensed");
        let first = world.server.prompt(at);
        assert!(first.contains("volume detached") && !first.contains("items/20123 ") && first.len() < 8000, "{first}");
        assert!(world.server.prompt(at + 1).contains("20123: 2026"));
        assert!(world.server.prompt(at + 2).contains("31338: 2026"));
    }
}

#[test]
fn a_silent_pipe_is_named_and_no_stdin_skips_it() {
    let world = World::new();
    world.server.always(Reply::text("hello"));
    let mut waiting = world.ods(&["ask", "hi"]).spawn();
    waiting.wait_for_stderr("--no-stdin");
    waiting.close_stdin();
    waiting.wait().ok().stderr_has("input is empty");
    world.ods(&["ask", "--no-stdin", "hi"]).spawn().wait().ok().stdout_is("hello\n");
}

#[test]
fn ctrl_c_answers_on_a_followed_log_and_a_second_one_quits() {
    let world = World::new();
    world.write("app.log", "worker 7 was evicted\n");
    world.server.reply(Reply::text("it was evicted\n\n").then_hang());
    let mut terminal = world.sh("trap : INT; tail -f app.log | ods ask why").terminal();
    terminal.wait_for("Ctrl+C answers").send("\x03").wait_for("it was evicted");
    assert!(world.server.prompt(0).contains("worker 7"));
    terminal.send("\x03");
    terminal.exits(130);
}

#[test]
fn binary_input_and_a_missing_question_are_named() {
    let world = World::new();
    world.sh("gzip -c /bin/sh | ods ask why").run().exits(1).stderr_has("binary");
    world.ods(&["ask"]).run().exits(2).stderr_has("no question");
    assert!(world.server.chats().is_empty());
}

#[test]
fn a_piped_answer_keeps_emoji_that_arrive_in_pieces_and_still_names_what_is_hidden() {
    let world = World::new();
    let pieces = ["⚠", "\u{fe0f} 1", "\u{fe0f}", "\u{20e3} 👩", "\u{200d}", "💻 a", "\u{200d}", "\x1b"];
    world.server.reply(Reply::chunks(&pieces));
    world.ods(&["ask", "hi"]).run().ok().stdout_is(&format!("{}<U+200D>␛\n", pieces[..6].concat()));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let world = World::new();
    world.server.reply(Reply::chunks(&["line\n"; 50]).paced(std::time::Duration::from_millis(20)));
    world.sh("set -o pipefail; ods ask hi | head -1").run().ok().stdout_is("line\n").stderr_is("");
}

#[test]
fn an_answer_lost_to_thinking_is_retried_without_it() {
    let world = World::new();
    world.config("think = true");
    world.server.models([Model::named(MODEL).capabilities(&["completion", "thinking"])]);
    world.server.reply(Reply::thinking("on and on").done_reason("length")).reply(Reply::text("42"));
    world.ods(&["ask", "hi"]).run().ok().stdout_is("42\n");
    assert_eq!((&world.server.chat(0)["think"], &world.server.chat(1)["think"]), (&json!(true), &json!(false)));
}

#[test]
fn a_prompt_that_the_server_finds_too_long_is_condensed_and_sent_again() {
    let world = World::new();
    world.server.reply(Reply::http_error(400, "the input length exceeds the context length")).reply(Reply::text("ok"));
    let log: String = (0..400).map(|n| format!("request {n} served\n")).collect();
    world.ods(&["ask", "what was served?"]).stdin(log).run().ok().stderr_has("condensed");
    let (first, second) = (world.server.prompt(0), world.server.prompt(1));
    assert!(second.len() < first.len() * 3 / 4 && second.trim_end().ends_with("what was served?"), "{second}");
}

#[test]
fn a_long_tool_loop_keeps_the_request_inside_the_context() {
    let world = World::new();
    world.config("context = 5000");
    for n in 0..10 {
        world.write(
            format!("{n}.txt"),
            (0..40).map(|line| format!("file {n} says something on line {line}\n")).collect::<String>(),
        );
        world.server.reply(Reply::call("read_file", json!({"path": format!("{n}.txt")})));
    }
    world.server.reply(Reply::text("read them"));
    world.ods(&["ask", "compare the ten files"]).run().ok().stderr_has("condensed the conversation");
    let last = world.server.prompt(10);
    assert!(last.contains("compare the ten files") && last.contains("file 9 says something on line 30"), "{last}");
    assert!(last.len() < 5000 * 3, "{}", last.len());
}

#[test]
fn json_gives_one_event_a_line() {
    let world = World::new();
    world.server.reply(Reply::call("list_dir", json!({}))).reply(Reply::text("empty"));
    let lines = world.ods(&["ask", "--json", "what is here?"]).run().ok().stdout;
    let events = lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["type"].to_string());
    let kinds: Vec<_> = events.filter(|kind| kind != "\"waiting\"").collect();
    assert_eq!(kinds.join(" ").replace('"', ""), "tool_started tool_finished text done");
}

#[test]
fn each_repl_prompt_extends_the_last_and_ctrl_c_keeps_the_conversation() {
    let world = World::new();
    world.server.reply(Reply::text("first answer")).reply(Reply::hang()).reply(Reply::text("third answer"));
    let mut repl = world.ods(&[]).terminal();
    repl.say("one").wait_for("first answer").say("two");
    world.server.chat(1);
    repl.send("\x03").wait_for("interrupted");
    eventually("the generation to stop", || world.server.hang_ups() == 1);
    repl.say("three").wait_for("third answer").say("/exit");
    repl.exits(0);
    let (first, last) = (world.server.chat(0), world.server.chat(2));
    assert!(last["messages"].as_array().unwrap().starts_with(first["messages"].as_array().unwrap()));
    assert_eq!((&first["tools"], &first["options"]["num_ctx"]), (&last["tools"], &last["options"]["num_ctx"]));
    assert!(world.server.prompt(2).contains("first answer"));
}

#[test]
fn asked_why_a_log_ends_with_the_event_before_the_trouble_and_a_weak_model_gets_no_tools() {
    let world = World::new();
    world.server.models([crate::support::Model::named(crate::support::MODEL).capabilities(&["completion"])]);
    let line = |n: u32| match n {
        100 => "ERROR sitemap entry had no title\n".into(),
        1500 => "INFO pool size changed by admin\n".into(),
        1505.. if n.is_multiple_of(9) => format!("ERROR request {n} timed out\n"),
        _ => format!("INFO served page {n}\n"),
    };
    world.server.reply(Reply::text("The pool."));
    world.ods(&["ask", "why the timeouts?"]).stdin((0..2000).map(line).collect::<String>()).run().ok();
    let prompt = world.server.prompt(0);
    assert!(
        prompt.contains("cause, by timing:\n1501: INFO pool size")
            && !prompt.contains("served page *")
            && !prompt.contains("Tools:"),
        "{prompt}"
    );
}
