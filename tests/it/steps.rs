//! A weak model is led through a request one order at a time.

use crate::support::{MODEL, Model, Reply, World};

fn world_with(capabilities: &'static [&'static str]) -> World {
    let (world, template) = (World::new(), include_str!("../../src/models/ollama/chatml.tmpl"));
    world.server.models([Model { template, ..Model::named(MODEL).capabilities(capabilities) }]);
    world
}

/// Each reply goes on from the fence, or the example, that it is begun with.
fn weak(replies: &[&str]) -> World {
    let world = world_with(&["completion"]);
    for reply in replies {
        world.server.reply(Reply::text(&format!("{reply}\n```")));
    }
    world
}

#[test]
fn every_order_is_carried_out_and_one_undo_takes_them_all_back() {
    let world = weak(&["", "[server]\nport = 9090\n[db]\nport = 5432", ""]);
    let before = "[server]\r\nport = 8080\r\n[db]\r\nport = 5432\r\n";
    world.write("app.ini", before);
    let request =
        "back up app.ini as app.bak, then raise the server's port to 9090 and count the lines in it into n.txt";
    world.ods(&["ask", "--yes", request]).run().ok().stdout_has("`cp app.ini app.bak`");
    assert_eq!((world.read("app.bak"), world.read("app.ini")), (before.into(), before.replace("8080", "9090")));
    assert_eq!(world.read("n.txt").trim(), "4");
    world.ods(&["undo", "--turn"]).run().ok();
    assert!(world.read("app.ini") == before && !world.exists("app.bak") && !world.exists("n.txt"));
}

#[test]
fn an_edit_that_changes_nothing_breaks_the_format_or_loses_lines_is_asked_for_again() {
    let broken = "{\n\"a\": 1\n\"b\": 2,\n}";
    let world = weak(&[broken, "{\n\"a\": 1\n\"b\": 2\n}", "{\n\"a\": 1\n}", "{\n\"a\": 1,\n\"b\": 2\n}"]);
    world.write("c.json", broken);
    world.ods(&["ask", "--yes", "c.json will not load. Can you repair it?"]).run().ok();
    assert_eq!(world.read("c.json"), "{\n\"a\": 1,\n\"b\": 2\n}");
}

#[test]
fn only_the_passage_of_a_long_file_is_sent_and_rewritten() {
    let line = |number: usize| if number == 500 { "retries = 3\n".into() } else { format!("k{number} = 0\n") };
    let text: String = (0..1000).map(line).collect();
    let world = weak(&[(488..512).map(line).collect::<String>().replace("= 3", "= 7").trim_end()]);
    world.write("big.conf", &text);
    world.ods(&["ask", "--yes", "raise the retries to 7"]).run().ok();
    assert_eq!(world.read("big.conf"), text.replace("= 3", "= 7"));
    assert!(!world.server.prompt(0).contains("k400"));
}

#[test]
fn a_step_that_cannot_be_done_rightly_stops_the_ones_after_it() {
    for wrong in ["cp q1.txt old.tar.gz", "touch other", "true", "tar -czf old.tar.gz q1.txt --remove-files"] {
        let world = weak(&[]);
        world.write("q1.txt", "figures");
        world.server.always(Reply::command(wrong));
        let request = "pack last year's figures into old.tar.gz and delete q1.txt";
        let run = world.ods(&["ask", "--yes", request]).env("ODS_SUGGEST__EXAMPLES", "false").run();
        run.exits(1).stderr_has("the steps after it were not tried");
        assert!(world.exists("q1.txt") && !world.exists("old.tar.gz") && !world.exists("other"), "{wrong}");
    }
}

#[test]
fn a_refused_step_changes_nothing_and_stops_the_rest() {
    let world = weak(&[""]);
    world.write("a.txt", "");
    world.ods(&["ask", "copy a.txt to b.txt and delete a.txt"]).run().exits(1).stderr_has("stopped at \"copy a.txt");
    assert!(!world.exists("b.txt") && world.server.chats().len() == 1);
}

#[test]
fn an_order_about_a_files_content_never_removes_the_file() {
    let world = weak(&[]);
    world.write("deps.txt", "alpha\nbeta\n");
    world.server.always(Reply::command("rm deps.txt"));
    world.ods(&["ask", "--yes", "drop beta from deps.txt"]).run().exits(1);
    assert_eq!(world.read("deps.txt"), "alpha\nbeta\n");
}

#[test]
fn a_deletion_stays_in_the_folder_that_is_named() {
    let world = weak(&[]);
    world.write("out/a.txt", "");
    world.write("mine.txt", "");
    world.server.always(Reply::command("rm mine.txt"));
    let run = world.ods(&["ask", "--yes", "delete the junk in out/"]).env("ODS_SUGGEST__EXAMPLES", "false").run();
    run.exits(1).stderr_has("no way to");
    assert!(world.exists("mine.txt"));
}

#[test]
fn advice_chat_unknown_orders_and_a_model_with_tools_are_left_to_the_model() {
    for (capabilities, request) in [
        (&["completion"][..], "how do I copy a.txt and delete it?"),
        (&["completion"], "write a haiku about rain"),
        (&["completion"], "copy a.txt to b.txt and zap the leftovers"),
        (&["completion"], "make a pdf of a.txt"),
        (&["completion", "tools"], "copy a.txt to b.txt"),
    ] {
        let world = world_with(capabilities);
        world.write("a.txt", "rain");
        world.server.reply(Reply::text("As you like."));
        world.ods(&["ask", "--yes", request]).run().ok().stdout_is("As you like.\n");
    }
}
