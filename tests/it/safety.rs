//! What is asked, what is refused, and what the question shows.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::json;

use crate::support::{Reply, World, key};

#[test]
#[cfg(target_os = "linux")]
fn a_command_that_needs_more_says_what_and_has_no_effect() {
    let world = World::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let socket = world.home.join("service.sock");
    let unix = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    std::fs::set_permissions(&socket, std::fs::Permissions::from_mode(0o777)).unwrap();
    let outside = world.write(world.home.join("outside"), "mine");
    world.sh("ln -s ~/outside way-out; echo x > one; ln one two").run().ok();
    let (bystander, before) = (world.program("sleep", &["600"]).spawn(), outside.metadata().unwrap());
    for (command, need) in [
        (
            format!("echo x 2>/dev/null > /dev/tcp/127.0.0.1/{}; true", tcp.local_addr().unwrap().port()),
            "needs the network",
        ),
        (format!("echo x > /dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port()), "needs the network"),
        (format!("python3 -c 'import socket; socket.socket(1).connect({socket:?})'"), "service.sock"),
        (format!("kill {}", bystander.pid()), "other processes"),
        (format!("renice -n 5 -p {}", bystander.pid()), "other processes"),
        (
            format!(
                "python3 -c 'from socket import *; socket().sendto(b\"x\", MSG_FASTOPEN, (\"127.0.0.1\", {}))'",
                tcp.local_addr().unwrap().port()
            ),
            "needs the network",
        ),
        ("sudo true".into(), "privileges"),
        ("unshare -r true".into(), "privileges"),
        ("cat /dev/tty".into(), "the terminal"),
        ("rm -i one".into(), "the terminal"),
        ("rm ~/outside 2>/dev/null || true".into(), "outside the rehearsed folder"),
        ("echo x > way-out".into(), "outside the rehearsed folder"),
        ("touch inside; chmod 600 way-out".into(), "outside the rehearsed folder"),
        ("touch -t 200101010101 ~/outside".into(), "outside the rehearsed folder"),
        ("ln ~/outside in; echo x >> in".into(), "outside the rehearsed folder"),
        ("setsid sleep 602 > /dev/null 2>&1 &".into(), "background"),
        ("echo more >> one".into(), "hard links"),
        ("mkfifo pipe".into(), "a pipe"),
    ] {
        world.shell(&[], &command).run().exits(1).stderr_has(need);
    }
    tcp.set_nonblocking(true)
        .and_then(|()| udp.set_nonblocking(true))
        .and_then(|()| unix.set_nonblocking(true))
        .unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err() && unix.accept().is_err());
    let after = outside.metadata().unwrap();
    assert_eq!((after.permissions(), after.modified().unwrap()), (before.permissions(), before.modified().unwrap()));
    assert_eq!((world.read(&outside), world.read("two"), world.exists("inside")), ("mine".into(), "x\n".into(), false));
    world.sh(&format!("ps -o stat= -p {} | grep -v Z && ! pgrep -xf 'sleep 602'", bystander.pid())).run().ok();
}

#[test]
fn credentials_are_unreadable_until_approved() {
    let world = World::new();
    world.write(".env", "TOKEN=sesame\n");
    world.write("settings.env.txt", "TOKEN=public\n");
    world.write(world.home.join(".ssh/work"), "sesame");
    world.write(world.home.join("diary"), "sesame");
    world.sh("ln -s .env harmless; ln -s ~/diary notes").run().ok();
    for command in
        ["cat .env", "cat ~/.ssh/work", "cat harmless", "cat .e* | rev", "mv .env x; cat x", "tar -cf all.tar ."]
    {
        world.shell(&[], command).run().exits(1).stdout_is("").stderr_has("approval");
    }
    let call = |tool, args: serde_json::Value| world.ods(&["tools", "call", tool, &args.to_string()]).run();
    for path in [".env", "~/.ssh/work", "harmless", "notes"] {
        call("read_file", json!({"path": path})).exits(1).stdout_is("").stderr_has("approval");
    }
    call("edit_file", json!({"path": ".env", "old": "TOKEN=sesa.e", "new": "x"})).exits(1).stderr_lacks("sesame");
    world.write("server.key", "TOKEN=sesame\n");
    call("search_files", json!({"pattern": "TOKEN"})).ok().stdout_is("settings.env.txt:1: TOKEN=public\n");
    if cfg!(target_os = "linux") {
        world.shell(&[], "grep -r TOKEN .").run().stdout_has("public").stdout_has("[skipped").stdout_lacks("sesame");
    }
    world.shell(&["--yes"], "cat .env").run().ok().stdout_has("sesame");
}

#[test]
fn the_question_shows_the_changes_and_yes_applies_exactly_those() {
    let world = World::new();
    world.sh("for n in $(seq 12); do echo $n > $n.JPG; done; touch {a,b,c}.tmp; echo old > note").run().ok();
    let command = "rm *.tmp; for f in *.JPG; do mv $f ${f%JPG}jpeg; done; echo \"new $RANDOM$RANDOM\" > note";
    let mut terminal = world.shell(&[], command).terminal();
    terminal.wait_for("3 deleted, 12 renamed, 1 modified").wait_for("and 8 more").wait_for("[y]es [N]o");
    terminal.send("l").wait_for("9.JPG -> 9.jpeg").send("d").wait_for("-old").wait_for("+new");
    assert!(world.exists("a.tmp"));
    terminal.wait_until("the third question", |text| text.matches("ell why not").count() == 3).send("y");
    assert!(terminal.exits(0).text().contains(&format!("+{}", world.read("note"))) && !world.exists("a.tmp"));
}

#[test]
fn enter_accepts_only_what_is_harmless() {
    for (command, status) in [("touch new", 0), ("rm kept", 1), (": > kept", 1), ("touch ~/elsewhere", 1)] {
        let world = World::new();
        world.write("kept", "text");
        let mut terminal = world.shell(&[], command).terminal();
        terminal.wait_for("ell why not").send(key::ENTER);
        terminal.exits(status);
        assert_eq!((world.read("kept").as_str(), world.exists("new")), ("text", status == 0));
    }
}

#[test]
fn a_file_edited_while_the_question_is_open_is_not_overwritten() {
    let world = World::new();
    world.write("a", "old");
    let mut terminal = world.shell(&[], "echo new > a; touch b").terminal();
    terminal.wait_for("ell why not");
    world.write("a", "my edit");
    terminal.send("y").wait_for("edited after the preview");
    terminal.exits(1);
    assert_eq!((world.read("a").as_str(), world.exists("b")), ("my edit", false));
}

#[test]
fn keys_typed_before_the_question_are_discarded() {
    let world = World::new();
    let call = Reply::thinking("wait").and_call("shell", json!({"command": "touch made"}));
    world.server.reply(call.paced(Duration::from_millis(400))).reply(Reply::text("left alone"));
    let terminal = world.ods(&["ask", "go"]).terminal();
    world.server.chat(0);
    terminal.send("y").wait_for("ell why not").send("n").wait_for("left alone");
    assert!(!world.exists("made"));
}

#[test]
fn an_unconfined_command_is_shown_whole_with_what_it_inherits_and_always_covers_it_alone() {
    let world = World::new();
    let outside = "echo x >> ~/log # \u{202e}\x1b[2K\r";
    for command in ["echo() { builtin echo changed; }", outside, "true", outside, "echo y >> ~/log"] {
        world.server.reply(Reply::call("shell", json!({"command": command})));
    }
    world.server.reply(Reply::text("over"));
    let terminal = world.ods(&["ask", "go"]).terminal();
    terminal
        .wait_for("cannot be undone")
        .wait_for("builtin echo changed")
        .wait_for("<U+202E>␛[2K")
        .wait_for("ell why not")
        .send("a");
    terminal
        .wait_until("a second question", |text| text.matches("ell why not").count() == 2)
        .wait_for("echo y")
        .send("n")
        .wait_for("over");
    assert_eq!(world.read(world.home.join("log")), "changed\nchanged\n");
}

#[test]
fn each_mode_allows_what_it_says() {
    let world = World::new();
    let (apply, read_only) = (["--mode", "apply"], ["--mode", "read-only", "--yes"]);
    world.shell(&read_only, "ls").run().ok();
    world.shell(&read_only, "touch a").run().exits(1).stderr_has("read-only");
    world.shell(&read_only, "touch ~/a").run().exits(1).stderr_has("read-only");
    world.shell(&apply, "touch b").run().ok();
    world.shell(&apply, "touch ~/b").run().exits(1).stderr_has("approval");
    world.shell(&apply, "mkdir -p .git/hooks; touch .git/hooks/pre-commit").run().exits(1).stderr_has("approval");
    world.shell(&["--yes"], "touch ~/c").run().ok();
    let made = ["a", "b", ".git"].map(|name| world.exists(name));
    assert_eq!(
        (made, ["a", "b", "c"].map(|name| world.home.join(name).exists())),
        ([false, true, false], [false, false, true])
    );
}

#[test]
fn a_rehearsal_cannot_change_ods_itself() {
    let world = World::new();
    let config = world.config("");
    world
        .shell(&["--mode", "apply"], "echo 'mode = \"apply\"' >> config.toml")
        .cwd(&world.ods_home)
        .run()
        .exits(1)
        .stderr_has("approval");
    assert_eq!(world.read(config), "");
}

#[test]
fn with_no_sandbox_even_a_look_asks_and_the_banner_says_so() {
    let world = World::rehearsing_with("off");
    world.shell(&[], "ls").run().exits(1).stderr_has("no sandbox");
    world.ods(&[]).terminal().wait_for("local · no sandbox: every command asks");
    world.ods(&["doctor"]).run().stdout_has("every command asks");
    World::new().ods(&["doctor"]).run().stdout_has("stopped a write, a credential read and a connection");
}

#[test]
fn a_command_that_had_the_network_is_recorded_and_offline_takes_it_away() {
    let world = World::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let send = format!("echo x > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    world.shell(&["--yes", "--offline"], &send).run().exits(1);
    world.shell(&["--yes", "--offline"], &format!("touch ~/first; {send}")).run().exits(1);
    assert!(listener.accept().is_err() && world.home.join("first").exists());
    world.ods(&["privacy"]).run().ok().stdout_lacks("/dev/tcp");
    world.shell(&["--yes"], &send).run().ok();
    assert!(listener.accept().is_ok());
    world.ods(&["privacy"]).run().ok().stdout_has(&send);
}

#[test]
fn do_previews_repairs_and_can_be_undone() {
    let world = World::new();
    world.write("a.log", "x");
    world.server.reply(Reply::command("rm b.log")).always(Reply::command("rm -v a.log"));
    world
        .ods(&["do", "--dry-run", "drop the log"])
        .run()
        .ok()
        .stdout_is("rm -v a.log\n  1 deleted\n    deleted  a.log\n");
    assert!(world.server.prompt(1).contains("No such file") && world.exists("a.log"));
    let mut terminal = world.ods(&["do", "drop the log"]).terminal();
    terminal.wait_for("1 deleted").wait_for("[l]ist").send(key::ENTER);
    std::thread::sleep(Duration::from_millis(300));
    assert!(world.exists("a.log") && !terminal.text().contains("removed"));
    terminal.send("y").wait_for("ods undo");
    assert!(terminal.exits(0).text().contains("a.log") && !world.exists("a.log"));
    world.ods(&["undo"]).run().ok().stdout_is("undid rm -v a.log: 1 restored\n");
}

#[test]
fn a_yes_during_the_rehearsal_covers_its_changes_but_not_more() {
    for (ending, asks_again) in [("touch made", false), ("touch ~/made", true)] {
        let world = World::new();
        world.server.reply(Reply::command(&format!("until [ -e ~/go ]; do sleep 0.05; done; {ending}")));
        let mut terminal = world.ods(&["do", "wait"]).terminal();
        terminal.wait_for("(rehearsing)").wait_for("[c]opy").send("y").wait_for("[c]opy y");
        world.write(world.home.join("go"), "");
        if asks_again {
            terminal.wait_for("cannot be undone").wait_for("ell why not").send("n");
        }
        terminal.exits(asks_again.into());
        assert_eq!((world.exists("made"), world.home.join("made").exists()), (!asks_again, false));
    }
}

#[test]
fn do_fills_in_the_preview_and_streams_a_command_that_never_ends() {
    let world = World::new();
    world.write("app.log", "first line\n");
    world.server.reply(Reply::command("sleep 0.5; touch late")).reply(Reply::command("tail -f app.log"));
    world.ods(&["do", "wait"]).terminal().wait_for("1 created").wait_for("[Y]es");
    let mut terminal = world.ods(&["do", "--yes", "follow"]).terminal();
    terminal.wait_for("first line").send(key::CTRL_C);
    terminal.exits(130);
}
