//! The agent's persistent shell.

use serde_json::json;

use crate::support::{Reply, World, eventually};

fn is_running(world: &World, pid: &str) -> bool {
    let state = world.sh(&format!("ps -o stat= -p {}", pid.trim())).run().stdout;
    !state.trim().is_empty() && !state.contains('Z')
}

#[test]
fn state_survives_whatever_the_commands_do() {
    let world = World::new();
    world.mkdir("sub dir");
    let results = world.shell_results(&[
        "cd 'sub dir'; export A='x y'; B=$'1\\n2'; list=(p q); greet() { echo \"hi $1\"; }; alias g=greet; unset HOME; set -o pipefail",
        "cat",
        "cat <<EOF\nheredoc $A\nEOF",
        "C=kept; exit 3",
        "set -eu; false; echo unreachable",
        "seq 500 | less; ${EDITOR:?} file",
        "if then",
        "exec true",
        "false; g \"$A\"; echo \"${PWD##*/}|$B|${list[1]}|$C|${HOME-gone}|$(printenv A)\"; false | true",
    ]);
    assert_eq!(results[1..5], ["[done, no output]", "heredoc x y", "[exit status 3]", "[exit status 1]"]);
    assert!(results[6].contains("syntax error"), "{}", results[6]);
    assert_eq!(results[8], "hi x y\nsub dir|1\n2|q|kept|gone|x y\n[exit status 1]");
}

#[test]
fn a_variable_that_only_starts_like_one_of_bashs_own_is_kept() {
    let results =
        World::new().shell_results(&["export EPOCHS=10 COMP_LEVEL=9 BASHRC=x", "echo $EPOCHS $COMP_LEVEL $BASHRC"]);
    assert_eq!(results[1], "10 9 x");
}

#[test]
fn file_tools_follow_the_shell_into_a_folder() {
    let world = World::new();
    world.write("sub/a.txt", "inside");
    let results = world.results([("shell", json!({"command": "cd sub"})), ("read_file", json!({"path": "a.txt"}))]);
    assert_eq!(results[1].trim_end(), "inside");
}

#[test]
fn a_background_job_lives_until_ods_exits() {
    let world = World::new();
    let results = world.shell_results(&[
        "while echo tick; do sleep 0.02; done & echo $! > pid",
        "sleep 0.3; kill -0 $(cat pid) && echo alive",
    ]);
    assert!(results[0].contains("still running in the background"), "{}", results[0]);
    assert_eq!(results[1], "alive");
    eventually("the job to end", || !is_running(&world, &world.read("pid")));
}

#[test]
fn a_timeout_ends_the_whole_group_and_endless_output_is_digested() {
    let world = World::new();
    let results =
        world.results([("shell", json!({"command": "trap '' TERM; sleep 600 & echo $!; yes flood", "timeout": 1}))]);
    assert!(
        results[0].contains("stopped after 1 s") && results[0].contains("flood") && results[0].len() < 6000,
        "{}",
        results[0]
    );
    let pid =
        results[0].split(|c: char| !c.is_ascii_digit()).find(|digits| digits.len() > 2 && is_running(&world, digits));
    assert!(pid.is_none_or(|pid| !world.sh(&format!("ps -o args= -p {pid}")).run().stdout.contains("sleep 600")));
}

#[test]
fn a_password_goes_from_the_terminal_to_the_command_alone() {
    let world = World::new();
    let command = "stty -echo </dev/tty; printf 'Pass%s: ' word >/dev/tty; read -r p </dev/tty; echo \"length ${#p}\"";
    world.server.reply(Reply::call("shell", json!({"command": command}))).reply(Reply::text("let in"));
    let mut terminal = world.ods(&["ask", "--yes", "log in"]).terminal();
    terminal.wait_for("Password:").enter("hunter2").wait_for("let in");
    assert!(!terminal.exits(0).text().contains("hunter2"));
    assert!(world.server.prompt(1).contains("length 7") && !world.server.chat(1).to_string().contains("hunter2"));
}

#[test]
fn ctrl_c_stops_the_command_and_keeps_the_conversation_and_the_state() {
    let world = World::new();
    for command in ["KEPT=yes", "sleep 601", "echo \"kept=$KEPT\""] {
        world.server.reply(Reply::call("shell", json!({"command": command})));
    }
    world.server.reply(Reply::text("all there"));
    let repl = world.ods(&["--yes"]).terminal();
    let sleeping = || world.sh("pgrep -xf 'sleep 601'").run().status == 0;
    repl.say("start");
    eventually("the command to start", sleeping);
    repl.send("\x03").wait_for("interrupted");
    eventually("the command to stop", || !sleeping());
    repl.say("again").wait_for("all there");
    let prompt = world.server.prompt(3);
    assert!(
        prompt.contains("start") && prompt.contains("interrupted by the user") && prompt.contains("kept=yes"),
        "{prompt}"
    );
}
