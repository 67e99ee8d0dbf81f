//! Rehearsal against the real thing: a corpus of commands, and random ones. The corpus is written for GNU tools.
#![cfg(target_os = "linux")]

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::World;

fn behaves_as_a_direct_run(world: &World, command: &str) {
    world.plant_tree();
    let status = world.sh(command).run().status;
    let direct = world.tree();
    world.plant_tree();
    let before = world.tree();

    let refused = world.shell(&[], command).run();
    world.tree().must_equal(&before, &format!("before approval of `{command}`"));

    assert!(refused.stderr.contains("changes files ("), "`{command}` was not rehearsed\n{refused}");
    let applied = world.shell(&["--yes"], command).run();
    assert!(applied.status == status && applied.stdout.contains("[applied: "), "`{command}`\n{applied}");
    let after = world.tree();
    after.timeless().must_equal(&direct.timeless(), &format!("after `{command}`"));
    world.ods(&["undo"]).run().ok();
    world.tree().must_equal(&before, &format!("after undoing `{command}`"));
    world.ods(&["undo", "--redo"]).run().ok();
    world.tree().must_equal(&after, &format!("after redoing `{command}`"));
}

fn corpus_holds(sandbox: &str) {
    let commands: Vec<_> = include_str!("corpus/changing.txt").lines().collect();
    assert!(commands.len() >= 100);
    let world = World::rehearsing_with(sandbox);
    let fails = |command: &&str| {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| behaves_as_a_direct_run(&world, command))).is_err()
    };
    assert_eq!(commands.into_iter().filter(fails).collect::<Vec<_>>(), Vec::<&str>::new());
}

#[test]
fn changing_commands_wait_for_approval_match_a_direct_run_and_undo_exactly_in_an_overlay() {
    corpus_holds("auto");
}

#[test]
fn changing_commands_wait_for_approval_match_a_direct_run_and_undo_exactly_in_a_clone() {
    corpus_holds("clone");
}

#[test]
fn random_sequences_of_changes_do_too() {
    let name = || {
        prop::sample::select(vec![
            "a.txt",
            "b.txt",
            "src",
            "src/lib",
            "src/main.py",
            "link",
            "dirlink",
            "empty",
            "n",
            "n/m",
            "docs/n",
        ])
    };
    let verb = prop::sample::select(vec![
        "rm -rf A",
        "mv -T A B",
        "cp -aT A B",
        "mkdir -p A",
        "echo x >> A",
        "echo y > A",
        "ln -sfT A B",
        "chmod 750 A",
        "touch -t 201901010101 A",
    ]);
    let step = (verb, name(), name()).prop_map(|(verb, a, b)| verb.replace('A', a).replace('B', b));
    let config = ProptestConfig {
        cases: 25,
        max_shrink_iters: 30,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    for sandbox in ["auto", "clone"] {
        let world = World::rehearsing_with(sandbox);
        let outcome = TestRunner::new(config.clone()).run(&prop::collection::vec(step.clone(), 1..8), |steps| {
            behaves_as_a_direct_run(&world, &format!("touch sure; {}", steps.join("; ")));
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn looking_commands_ask_nothing_and_print_what_they_would_unconfined() {
    let commands: Vec<_> = include_str!("corpus/looking.txt").lines().collect();
    assert!(commands.len() >= 50);
    let mut world = World::rehearsing_with("auto");
    world.set_env("PYTHONDONTWRITEBYTECODE", "1");
    world.plant_tree();
    let mut wrong = Vec::new();
    for command in commands {
        let before = world.tree();
        let confined = world.shell(&[], command).run();
        world.tree().must_equal(&before, command);
        let direct = world.sh(&format!("exec 2>&1; {command}")).run();
        let printed: Vec<_> = confined
            .stdout
            .lines()
            .filter(|line| !line.starts_with("[exit status") && !line.starts_with("[done"))
            .collect();
        if (printed.join("\n").trim_end(), confined.status) != (direct.stdout.trim_end(), direct.status) {
            wrong.push(format!("`{command}`\n{confined}\n{direct}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_listening_port_is_shown_with_its_process() {
    let world = World::new();
    let script =
        "import socket, sys; s = socket.create_server(('127.0.0.1', 0)); print('up', flush=True); sys.stdin.read()";
    let server = world.program("python3", &["-c", script]).spawn();
    server.wait_for_stdout("up");
    world.shell(&[], "ss -ltnp").run().ok().stdout_has(&format!("pid={},", server.pid()));
}

#[test]
fn where_namespaces_are_forbidden_the_clone_takes_over() {
    let world = World::new();
    if !world.ods(&["doctor"]).run().stdout.contains("in an overlay") {
        // They are forbidden on this machine already.
        world.ods(&["doctor"]).run().stdout_has("in a clone");
        return;
    }
    let inside = "echo 0 > /proc/sys/user/max_user_namespaces; setpriv --inh-caps=-all --ambient-caps=-all ods doctor";
    world.program("unshare", &["--map-current-user", "--keep-caps", "sh", "-c", inside]).run().stdout_has("in a clone");
}

#[test]
fn a_file_is_rewritten_in_place_or_replaced_just_as_the_command_would() {
    use std::os::unix::fs::MetadataExt;
    for sandbox in ["auto", "clone"] {
        let world = World::rehearsing_with(sandbox);
        let path = world.write("app.log", "old\n");
        let _open = std::fs::File::open(&path).unwrap();
        let inode = path.metadata().unwrap().ino();
        world.shell(&["--yes"], "echo new > app.log").run().ok();
        assert_eq!(path.metadata().unwrap().ino(), inode);
        world.shell(&["--yes"], "sed -i s/new/newer/ app.log").run().ok();
        assert_ne!(path.metadata().unwrap().ino(), inode);
    }
}

#[test]
fn a_clone_does_not_show_through() {
    let world = World::rehearsing_with("clone");
    let results = world.shell_results(&["mkdir sub; cd sub; HERE=$PWD; pwd", "echo $HERE; pwd"]);
    let sub = world.path("sub").canonicalize().unwrap().display().to_string();
    assert_eq!(results, [format!("{sub}\n[applied: 1 created]"), format!("{sub}\n{sub}")]);
    world.shell(&[], "pwd > where").run().exits(1).stderr_has("full path");
    world.shell(&[], &format!("touch {sub}/x")).run().exits(1).stderr_has("full path");
    assert!(!world.exists("sub/x"));
}
