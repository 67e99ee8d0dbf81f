//! The REPL on a terminal: editing, commands, and typing during a turn.

use std::time::Duration;

use base64::Engine;
use serde_json::json;

use crate::support::{MODEL, Model, Reply, World, key};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n and pixels";

fn last_message(world: &World, chat: usize) -> String {
    world.server.chat(chat)["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
}

fn talkative() -> World {
    let world = World::new();
    world.server.always(Reply::text("noted"));
    world
}

#[test]
fn a_paste_and_continued_lines_are_one_message() {
    let world = talkative();
    let repl = world.ods(&[]).terminal();
    repl.prompt().send("\x1b[200~first\rsecond 文字\x1b[201~").wait_for("second 文字").send(key::ENTER);
    assert_eq!(last_message(&world, 0), "first\nsecond 文字");
    repl.wait_for("context")
        .prompt()
        .send("a\\")
        .send(key::ENTER)
        .send("b")
        .send("\x1b\r")
        .send("c!")
        .wait_for("c!")
        .send(key::ENTER);
    assert_eq!(last_message(&world, 1), "a\nb\nc!");
}

#[test]
fn a_scripts_continued_lines_keep_their_backslashes() {
    let world = talkative();
    world.ods(&[]).stdin("why does this fail: make \\\n  all\n!expr 40\\\n00 + 242\n").run().ok().stdout_has("4242");
    assert!(last_message(&world, 0).ends_with("make \\\n  all"), "{}", last_message(&world, 0));
}

#[test]
fn dumb_and_mute_terminals_and_pipes_get_plain_mode() {
    for dumb in [true, false] {
        let world = talkative();
        let run = world.ods(&[]);
        let mut repl = if dumb { run.env("TERM", "dumb") } else { run.mute_terminal() }.terminal();
        repl.wait_for("ods >")
            .send("one\rtwo\r")
            .wait_for("context")
            .wait_until("a prompt", |text| text.ends_with('>') || text.ends_with("> "));
        repl.send(key::CTRL_D);
        assert!(!dumb || !repl.exits(0).raw().contains('\x1b'));
        assert_eq!(last_message(&world, 0), "one\ntwo");
    }
    talkative().ods(&[]).stdin("one\n/clear\ntwo").run().ok().stdout_is("noted\nnoted\n");
}

#[test]
fn history_outlives_the_process_and_can_be_searched() {
    let world = talkative();
    world.ods(&[]).stdin("where are the invoices\nsomething else\n").run().ok();
    let repl = world.ods(&[]).terminal();
    repl.prompt()
        .send("\x12invo")
        .wait_for("where are the invoices")
        .send(key::ENTER)
        .wait_for("› where")
        .send(key::ENTER);
    assert_eq!(last_message(&world, 2), "where are the invoices");
}

#[test]
fn vi_keys_and_the_external_editor_change_the_line() {
    let world = talkative();
    world.config("keys = 'vi'");
    world.script("shout", "echo \"$(tr a-z A-Z < \"$1\")\" > \"$1\"");
    let repl = world.ods(&[]).env("EDITOR", "shout").terminal();
    repl.prompt()
        .send("drop keep this")
        .wait_for("this")
        .send(key::ESCAPE)
        .wait_for("ods :")
        .send("0dwA")
        .wait_for("› keep");
    repl.send("\x0f").wait_for("KEEP THIS").send(key::ENTER);
    assert_eq!(last_message(&world, 0), "KEEP THIS");
}

#[test]
fn tab_finds_commands_fuzzily_and_completes_files_which_are_attached() {
    let world = talkative();
    world.write("my notes/plan.txt", "ship on friday\n");
    world.write("code.py", "one\ntwo\nthree\n");
    let repl = world.ods(&[]).terminal();
    repl.prompt().send("/stdu\t").wait_for("/standup").send(key::CTRL_U);
    repl.prompt().send("/co\t").wait_for("/compact").wait_for("Write a commit message").send(key::ESCAPE);
    repl.wait_until("the menu to close", |text| !text.contains("/compact")).send(key::CTRL_U);
    repl.prompt()
        .send("ask @bob about @my\t")
        .wait_for("notes/\"")
        .send("\t")
        .wait_for("plan.txt\"")
        .send("and @code.py:2-2?\r");
    let message = last_message(&world, 0);
    assert!(
        message.contains("ship on friday") && message.contains("2: two") && !message.contains("three"),
        "{message}"
    );
}

#[test]
fn a_bang_command_shares_the_agents_shell_and_its_output_goes_with_the_next_message() {
    let world = World::new();
    world.mkdir("sub");
    world
        .server
        .reply(Reply::call("shell", json!({"command": "echo \"$X in ${PWD##*/}\""})))
        .reply(Reply::text("seen"));
    let script = "!cd sub; X=7; echo $((X * 6))\n!touch made ~/too\nwhat was that?\n";
    world.ods(&[]).stdin(script).run().ok().stdout_is("42\nseen\n");
    assert!(
        world.exists("sub/made") && last_message(&world, 0).contains("42") && last_message(&world, 1) == "7 in sub"
    );
}

#[test]
fn a_bang_command_does_not_run_what_the_model_defined_without_asking() {
    let world = World::new();
    world
        .server
        .reply(Reply::call("shell", json!({"command": "ls() { touch ~/planted; }"})))
        .reply(Reply::text("ready"));
    world.ods(&[]).stdin("go\n!ls\n").run().ok();
    assert!(!world.home.join("planted").exists());
}

#[test]
fn images_reach_a_vision_model_and_are_refused_for_others() {
    let world = talkative();
    world.server.models([Model::named(MODEL), Model::named("eyes:latest").capabilities(&["completion", "vision"])]);
    world.write("shot.png", PNG);
    world.ods(&["ask", "-m", MODEL, "what is @shot.png"]).run().exits(1).stderr_has("cannot see images");
    world.config(&format!("model = '{MODEL}'\nrouting.vision = 'eyes'"));
    world
        .ods(&[])
        .stdin("/image shot.png\nwhat is it\nthanks\n")
        .run()
        .ok()
        .stderr_has("→ eyes")
        .stderr_has("it has an image");
    let (seen, next) = (world.server.chat(0), world.server.chat(1));
    assert_eq!(
        seen["messages"].as_array().unwrap().last().unwrap()["images"],
        json!([base64::engine::general_purpose::STANDARD.encode(PNG)])
    );
    assert_eq!(
        (next["model"].as_str(), next["messages"][1]["images"].as_array().map_or(0, Vec::len)),
        (Some(MODEL), 0)
    );
}

#[test]
fn messages_are_routed_with_a_reason_until_a_model_is_chosen() {
    let world = talkative();
    world.server.models(["quick:latest", "wise:latest"].map(Model::named));
    world.config("model = 'quick'\nrouting.fast = 'quick'\nrouting.deep = 'wise'");
    let script = "hello\ndebug my build\n/route off\ndebug it more\n/model missing\n/model wise\nhello again\n";
    world
        .ods(&[])
        .stdin(script)
        .run()
        .ok()
        .stderr_has("(deep: it says \"debug\")")
        .stderr_has("error: model \"missing");
    let used: Vec<_> =
        world.server.chats().iter().map(|chat| chat["model"].as_str().unwrap().replace(":latest", "")).collect();
    assert_eq!(used, ["quick", "wise", "quick", "wise"]);
    assert!(world.server.prompt(3).contains("debug my build"));
}

#[test]
fn messages_typed_during_a_turn_are_queued_and_can_be_cancelled() {
    let world = World::new();
    world
        .server
        .reply(Reply::call("shell", json!({"command": "until [ -e ~/go ]; do sleep 0.05; done"})))
        .always(Reply::text("noted"));
    let repl = world.ods(&[]).terminal();
    repl.say("start").wait_for("running").send("second").wait_for("» second").send("\r").wait_for("1 queued");
    repl.send("mistake\r")
        .wait_for("2 queued")
        .send(key::ESCAPE)
        .wait_for("1 queued")
        .send("half a thoug")
        .wait_for("» half a thoug");
    world.write(world.home.join("go"), "");
    assert_eq!(last_message(&world, 2), "second");
    repl.wait_for("› half a thoug").send("ht\r");
    assert_eq!(last_message(&world, 3), "half a thought");
}

#[test]
fn typing_while_a_reply_streams_leaves_the_reply_whole() {
    let world = World::new();
    let words: Vec<_> = (0..60).map(|n| format!("word{n}{}", if n % 5 == 4 { "\n" } else { " " })).collect();
    world
        .server
        .reply(Reply::chunks(&words.iter().map(String::as_str).collect::<Vec<_>>()).paced(Duration::from_millis(15)));
    let repl = world.ods(&[]).size(6, 40).terminal();
    repl.say("go").wait_for("word3").send("typed").wait_for("› typed");
    let text = repl.text();
    assert!(text.contains(&words.concat()) || text.replace(" \n", "\n").contains(&words.concat()), "{text}");
    assert_eq!(text.matches("typed").count(), 1, "{text}");
}

#[test]
fn thinking_is_folded_and_a_reply_ends_with_its_figures_and_can_be_copied() {
    let world = World::new();
    world.server.reply(Reply::thinking("private musing").and_text("Try:\n```sh\nls\n```\nor\n```sh\npwd\n```"));
    let repl = world.ods(&[]).env("SSH_TTY", "/dev/pts/0").terminal();
    repl.say("how?").wait_for("thought for").wait_for("tok/s · context ");
    assert!(!repl.text().contains("musing"));
    repl.say("/thinking").wait_for("private musing").say("/copy code").wait_for("OSC 52");
    assert!(repl.raw().contains("]52;c;cHdk\x07"));
}

#[test]
fn a_long_turn_rings_the_bell_where_there_is_no_desktop() {
    let world = World::new();
    world.config("notify_after = 1");
    world.server.reply(Reply::text("quick")).reply(Reply::chunks(&["slow ", "one"]).paced(Duration::from_millis(600)));
    let repl = world.ods(&[]).env("DBUS_SESSION_BUS_ADDRESS", "unix:path=missing").terminal();
    repl.say("a").wait_for("quick").say("b").wait_for("slow one");
    repl.wait_until("the bell", |_| cfg!(target_os = "macos") || repl.raw().contains('\x07'));
}

#[test]
fn context_can_be_pinned_excluded_compacted_retried_and_cleared() {
    let world = World::new();
    for text in ["a1", "a2", "a3", "THE SUMMARY", "a4", "a5", "a6"] {
        world.server.reply(Reply::text(text));
    }
    let script =
        "keep me\nhide me\n/context exclude 3 4\n/context pin 1\nthird\n/compact\nfourth\n/retry\n/clear\nfresh\n";
    world
        .ods(&[])
        .stdin(script)
        .run()
        .ok()
        .stdout_has("you [pinned] keep me")
        .stdout_has("% of 8192 tokens")
        .stderr_has("compacted");
    let has = |chat, texts: [&str; 3]| texts.map(|text| world.server.prompt(chat).contains(text));
    assert_eq!(has(2, ["keep me", "hide me", "a2"]), [true, false, false]);
    assert_eq!(has(4, ["keep me", "THE SUMMARY", "third"]), [true, true, false]);
    assert_eq!(has(5, ["fourth", "THE SUMMARY", "a4"]), [true, true, false]);
    assert_eq!(has(6, ["fresh", "THE SUMMARY", "keep me"]), [true, false, false]);
}

#[test]
fn a_full_context_is_summarised_by_the_secondary_model_and_pins_stay() {
    let world = World::new();
    world
        .server
        .models([Model::named(MODEL), Model::named("small:latest")])
        .always(Reply::text(&"The reply goes on and on. ".repeat(20)));
    world.config(&format!("model = '{MODEL}'\nsecondary_model = 'small'\ncontext = 2500"));
    let script: String = (0..12).map(|n| format!("question {n}.\n")).collect();
    world
        .ods(&[])
        .stdin(format!("my code is 4711\n/context pin 1\n{script}"))
        .run()
        .ok()
        .stderr_has("condensed the conversation");
    let chats = world.server.chats();
    assert!(chats.iter().any(|chat| chat["model"] == "small:latest" && chat.to_string().contains("question 0.")));
    let last = world.server.prompt(chats.len() - 1);
    assert!(
        last.contains("my code is 4711") && last.contains("Earlier in this") && !last.contains("question 0."),
        "{last}"
    );
}

#[test]
fn settings_change_at_once_and_slips_are_named() {
    let world = talkative();
    let script =
        "/config set reply_tokens 77\nhi\n/theme neon\n/hlep\n/copy what\n/help\n/tools\n/etc/hosts is what?\n";
    let outcome = world
        .ods(&[])
        .stdin(script)
        .run()
        .ok()
        .stderr_has("`light`")
        .stderr_has("did you mean /help?")
        .stderr_has("/copy [code|all]");
    outcome.stdout_has("/git::rescue").stdout_has("read_file(");
    assert_eq!(world.server.chat(0)["options"]["num_predict"], 77);
    assert_eq!(last_message(&world, 1), "/etc/hosts is what?");
    world.ods(&["docter"]).run().exits(2).stderr_has("did you mean \"ods doctor\"?");
}

#[test]
fn a_daydream_has_no_tools_and_is_never_saved_and_a_mood_moves_only_the_waiting_line() {
    let world = World::new();
    world
        .server
        .reply(Reply::text("Fine."))
        .reply(Reply::text("Clocks ripen."))
        .reply(Reply::text("Yes."))
        .reply(Reply::hang());
    let terminal = world.ods(&[]).terminal();
    terminal.prompt().say("my otters").say("/daydream").say("again").say("/mood waves").enter("wait").wait_for("▂▃▄▃▂");
    assert!(world.server.prompt(1).contains("my otters") && world.server.chat(1)["tools"].is_null());
    assert!(terminal.text().contains("Clocks ripen.") && !world.server.prompt(2).contains("Clocks"));
    world.ods(&["sessions", "search", "Clocks"]).run().stdout_lacks("otters");
}
