//! The journal: undoing, refusing to, its limits, and crashes.

use serde_json::json;

use crate::support::{Reply, World};

#[test]
fn a_turn_is_undone_as_one_or_step_by_step() {
    let world = World::rehearsing_with("auto");
    world.plant_tree();
    let before = world.tree();
    let turn = || {
        world.results([
            ("shell", json!({"command": "chmod 600 b.txt; mv src code"})),
            ("edit_file", json!({"path": "b.txt", "old": "one", "new": "1"})),
            ("write_file", json!({"path": "code/new/deep.txt", "content": "x"})),
            ("shell", json!({"command": "rm b.txt"})),
        ])
    };
    turn();
    let after = world.tree();
    world.ods(&["undo", "--turn"]).run().ok().stdout_has("and 3 more");
    world.tree().must_equal(&before, "after the turn's undo");
    world.ods(&["undo", "--redo"]).run().ok();
    world.tree().must_equal(&after, "after the redo");
    world.ods(&["undo"]).run().ok();
    turn();
    for _ in 0..4 {
        world.ods(&["undo"]).run().ok();
    }
    world.tree().must_equal(&before, "after four undos");
    world.ods(&["undo"]).run().exits(1).stderr_has("nothing to undo");
    world.ods(&["undo", "--list"]).run().ok().stdout_has("rm b.txt (undone)").stdout_has("30 days and 2048 MB");
}

#[test]
fn undo_in_the_repl_takes_back_the_last_turn() {
    let world = World::new();
    for name in ["a", "b"] {
        world.server.reply(Reply::call("write_file", json!({"path": name, "content": "x"})));
    }
    world.server.reply(Reply::text("both made"));
    let repl = world.ods(&["--mode", "apply"]).terminal();
    repl.say("make two").wait_for("both made");
    assert!(world.exists("a") && world.exists("b"));
    repl.say("/undo").wait_for("2 deleted");
    assert!(!world.exists("a") && !world.exists("b"));
}

#[test]
fn later_edits_are_named_and_kept() {
    let world = World::new();
    world.write("a", "old");
    world.write("gone", "old");
    world.shell(&["--yes"], "echo new > a; rm gone; mkdir made; touch made/x other").run().ok();
    for name in ["a", "gone", "made/mine"] {
        world.write(name, "my edit");
    }
    let edited = world.tree();
    world
        .ods(&["undo"])
        .run()
        .exits(1)
        .stderr_has("work/a,")
        .stderr_has("work/gone")
        .stderr_has("made/mine")
        .stderr_lacks("other");
    world.tree().must_equal(&edited, "after the refusal");
}

#[test]
fn a_commit_can_be_undone_after_git_has_refreshed_its_index() {
    let world = World::rehearsing_with("auto");
    world.plant_tree();
    world.shell(&["--yes"], "git commit -qam second").run().ok();
    world
        .sh("touch b.txt; git status -s > /dev/null; ods undo > /dev/null; git log --format=%s")
        .run()
        .ok()
        .stdout_is("first\n");
}

#[test]
fn undo_stays_with_the_folder_it_is_run_in() {
    let world = World::new();
    let (one, two) = (world.mkdir("one"), world.mkdir("two"));
    world.shell(&["--yes"], "touch x").cwd(&one).run().ok();
    world.shell(&["--yes"], "touch x").cwd(&two).run().ok();
    world.ods(&["undo"]).cwd(&one).run().ok();
    world.ods(&["undo"]).cwd(&one).run().exits(1);
    assert!(!world.exists("one/x") && world.exists("two/x"));
    world.ods(&["undo", "2"]).cwd(&one).run().ok();
    assert!(!world.exists("two/x"));
}

#[test]
#[cfg(target_os = "linux")]
fn the_journal_keeps_to_its_size_and_a_change_too_large_says_so_first() {
    let world = World::new();
    world.config("undo.megabytes = 1");
    for name in ["a", "b", "c"] {
        world.write(name, vec![b'x'; 600_000]);
        world.shell(&["--yes"], &format!("rm {name}")).run().ok();
    }
    assert_eq!(world.ods(&["undo", "--list", "--json"]).run().json().as_array().unwrap().len(), 1);
    world.write("big", vec![b'x'; 2_000_000]);
    let mut terminal = world.shell(&[], "rm big").terminal();
    terminal.wait_for("cannot be undone").wait_for("ell why not").send("n");
    terminal.exits(1);
    assert!(world.exists("big"));
}

/// Kills `ods` as it enters its nth call of each kind that changes a file, until a run survives.
#[test]
#[cfg(target_os = "linux")]
fn a_kill_at_any_step_of_an_apply_is_rolled_back_or_complete() {
    let world = World::new();
    let plant = "chmod -R u+rwX .; find . -mindepth 1 -delete; mkdir d ro; echo 1 > d/f; echo 2 > log; echo 3 > swap; echo 4 > ro/f
                 ln -s log link; chmod 555 ro; find . -exec touch -h -t 202001020304 {} +";
    let command = "mv d e; echo more >> log; rm swap link; mkdir swap; ln -s e link; chmod 755 ro; sed -i s/4/5/ ro/f";
    world.sh(plant).run().ok();
    let before = world.tree();
    world.sh(command).run().ok();
    let after = world.tree().timeless();
    let (mut rolled_back, call) = (0, json!({"command": command}).to_string());
    for calls in [
        "?rename,?renameat,renameat2",
        "?unlink,unlinkat",
        "?rmdir",
        "?mkdir,mkdirat",
        "linkat",
        "utimensat",
        "copy_file_range",
        "pwrite64",
    ] {
        for nth in 1.. {
            world.sh(plant).run().ok();
            let inject = format!("inject={calls}:signal=KILL:when={nth}");
            let run = world
                .program("strace", &["-o", "/dev/null", "-e", &inject, "ods", "tools", "call", "--yes", "shell", &call])
                .run();
            rolled_back += usize::from(world.shell(&[], "touch next").run().exits(1).stderr.contains("rolled back"));
            let now = world.tree();
            if now.timeless() != after {
                now.must_equal(&before, &inject);
            }
            if run.status != 137 {
                assert!(run.ok().stdout.contains("[applied"));
                break;
            }
        }
    }
    assert!(rolled_back > 15, "only {rolled_back} kills fell inside an apply");
}
