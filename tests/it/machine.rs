//! Machine memory: samples, what is normal, what changed, and the timer.

use std::net::TcpListener;

use serde_json::json;

use crate::support::{Outcome, Reply, World};

fn machine(world: &World, args: &[&str]) -> Outcome {
    world.ods(&[&["machine"], args].concat()).run()
}

/// Quiet samples, five minutes apart, for the last `days`.
fn add_history(world: &World, days: i64) {
    let db = rusqlite::Connection::open(world.ods_home.join("data/ods.db")).unwrap();
    db.execute(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ? * 288)
         INSERT INTO machine_samples SELECT unixepoch() - 60 - 300 * i, 1 + i % 3, 50, 0, 50, 0.1, NULL FROM n",
        [days],
    )
    .unwrap();
}

#[test]
fn asking_why_the_machine_is_slow_names_the_hog_and_the_new_listener() {
    let world = World::new();
    machine(&world, &["sample"]).ok().stdout_is("");
    add_history(&world, 7);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // It is told apart from what other tests run by its name.
    world.write("hog.py", "import hashlib, threading\nfor _ in range(16): threading.Thread(target=hashlib.pbkdf2_hmac, args=('sha256', b'', b'', 10**9)).start()\nprint('up', flush=True)");
    let hog = world.program("python3", &["hog.py"]).spawn();
    hog.wait_for_stdout("up");
    world.server.reply(Reply::call("machine_status", json!({}))).reply(Reply::text("The hog."));
    world.ods(&["ask", "why is this box slow?"]).run().ok();
    drop(hog);
    let shown = world.server.prompt(1);
    for expected in [
        "HIGH; usually 1 to 3%",
        "at this hour, over 7 days",
        "hog.py",
        &format!("new listening port {}", listener.local_addr().unwrap()),
    ] {
        assert!(shown.contains(expected), "{expected} in {shown}");
    }
    machine(&world, &["status"]).ok().stdout_has("▁▁▁");
    machine(&world, &["baseline"]).ok().stdout_has("2%, usually 1 to 3%");
}

#[test]
fn a_tool_joins_the_prompt_only_once_the_user_says_its_cue() {
    let world = World::new();
    world.server.always(Reply::text("Yes."));
    for args in [&["ask", "hello"][..], &["ask", "-c", "is the cpu busy?"], &["ask", "-c", "thanks"]] {
        world.ods(args).run().ok();
    }
    world.ods(&["ask", "why is it slow? put it in out.pdf"]).stdin("a log").run().ok();
    let offers = |chat, tool| world.server.chat(chat)["tools"].to_string().contains(tool);
    assert_eq!([0, 1, 2, 3].map(|chat| offers(chat, "machine_status")), [false, true, true, false]);
    assert_eq!([2, 3].map(|chat| offers(chat, "create_document")), [false, true]);
    world.call("list_models", json!({})).ok().stdout_has(crate::support::MODEL);
}

#[test]
fn too_little_history_is_said_plainly() {
    let world = World::new();
    machine(&world, &["status"]).ok().stdout_has("ods machine enable").stdout_lacks("normal");
    machine(&world, &["diff"]).ok().stdout_has("no history");
    machine(&world, &["sample"]).ok();
    machine(&world, &["baseline"]).ok().stdout_has("Too little history");
    machine(&world, &["diff", "last", "tuesday"]).ok().stdout_has("when the history begins").stdout_lacks("package");
    machine(&world, &["diff", "soon"]).exits(2).stderr_has("not a time");
    add_history(&world, 1);
    machine(&world, &["baseline"]).ok().stdout_has("this hour has too little history");
}

#[test]
fn a_collector_that_fails_removes_nothing_and_the_repl_tells_of_real_changes_once() {
    let world = World::new();
    world.script("pacman", "echo 'curl 8.1'; echo 'vim 9'");
    machine(&world, &["sample"]).ok();
    for broken in ["echo locked >&2; exit 1", "true"] {
        world.script("pacman", broken);
        machine(&world, &["diff"]).ok().stdout_lacks("gone: package").stdout_has("Not known for packages");
    }
    world.script("pacman", "echo 'curl 8.2'; echo 'nmap 7'");
    let diff = machine(&world, &["diff", "2h"]).ok().stdout_lacks("Not known for packages");
    diff.stdout_has("package curl: 8.1 -> 8.2").stdout_has("new package nmap (7)").stdout_has("gone: package vim");
    world.ods(&[]).stdin("").run().ok().stderr_has("overnight: ").stderr_has("1 package new");
    world.ods(&[]).stdin("").run().ok().stderr_lacks("overnight");
    machine(&world, &["disable", "--forget"]).ok();
    machine(&world, &["diff"]).ok().stdout_has("no history");
}

#[test]
#[cfg(target_os = "linux")]
fn the_timer_is_installed_once_runs_a_sample_and_leaves_other_jobs_alone() {
    let mut world = World::new();
    world.set_env("ODS_HOME", world.home.join("my ods"));
    world.script("systemctl", "exit 1");
    world.script("crontab", "if [ \"$1\" = -l ]; then cat ~/table; else cat > ~/table; fi");
    let table = world.write(world.home.join("table"), "0 3 * * * backup\n");
    machine(&world, &["enable"]).ok();
    machine(&world, &["enable"]).ok().stdout_has("cron");
    world.sh("rm -r \"$ODS_HOME\"; test $(wc -l < ~/table) = 2 && env -i HOME=~ sh -c \"$(tail -n 1 ~/table | cut -d' ' -f6-)\"").run().ok();
    world.ods(&["doctor"]).run().stdout_has("cron took a sample");
    machine(&world, &["disable"]).ok();
    assert_eq!(world.read(table), "0 3 * * * backup\n");

    world.script("systemctl", "echo \"$@\" >> ~/calls");
    machine(&world, &["enable"]).ok().stdout_has("systemd");
    assert!(world.read(world.home.join(".config/systemd/user/ods-machine.service")).contains("my ods\" \"/"));
    machine(&world, &["disable"]).ok();
    world.sh("grep -c 'able --now ods-machine.timer' ~/calls; ls ~/.config/systemd/user").run().stdout_is("2\n");
}

#[test]
fn a_weak_model_is_given_the_status_without_having_to_call_for_it() {
    let world = World::new();
    world.server.models([crate::support::Model::named(crate::support::MODEL).capabilities(&["completion"])]);
    world.server.reply(Reply::text("It is idle."));
    world.ods(&["ask", "why is this machine slow?"]).run().ok();
    assert!(world.server.prompt(0).contains("This machine now:\ncpu"));
}
