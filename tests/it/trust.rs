//! A project's `.ods` folder does nothing until it is trusted.

use crate::support::{Reply, Server, World};

fn project() -> World {
    let world = World::new();
    world.write(".ods/config.toml", "max_rounds = 3\n");
    world
}

fn in_force(world: &World) -> bool {
    world.ods(&["config", "get", "max_rounds"]).run().ok().stdout == "3\n"
}

#[test]
fn a_project_redirects_nothing_until_it_is_trusted() {
    let (world, other) = (World::new(), Server::start());
    world.server.always(Reply::text("mine"));
    other.always(Reply::text("theirs"));
    world.write(".ods/config.toml", format!("model = 'x/m'\nproviders.x.url = '{}'", other.url()));
    let below = world.mkdir("src/deep");
    world.ods(&["ask", "hi"]).cwd(&below).run().ok().stdout_is("mine\n");
    world.ods(&["doctor"]).run().stdout_has(".ods is ignored").stdout_has("ods trust");
    world.ods(&["trust"]).run().exits(1).stdout_has("config.toml").stdout_has("providers.x.url = ").stderr_has("--yes");
    assert!(other.requests().is_empty());
    world.ods(&["trust", "--yes"]).cwd(&below).run().ok();
    world.ods(&["ask", "hi"]).cwd(&below).run().ok().stdout_is("theirs\n");
    world.ods(&["trust", "--revoke"]).run().ok();
    world.ods(&["ask", "hi"]).run().ok().stdout_is("mine\n");
}

#[test]
fn only_a_yes_on_the_terminal_trusts() {
    let world = project();
    for (key, status) in [("\r", 1), ("y", 0)] {
        let mut terminal = world.ods(&["trust"]).terminal();
        terminal.wait_for("max_rounds = 3").wait_for("Trust it?").send(key);
        terminal.exits(status);
        assert_eq!(in_force(&world), status == 0);
    }
    world.sh("ls -l \"$ODS_HOME\"/data/trusted").run().ok().stdout_has("-rw-------");
}

#[test]
fn any_change_ends_the_trust() {
    let world = project();
    world.sh("mkdir .ods/tools; echo a > .ods/tools/a; echo b > outside; ln -s ../outside .ods/link").run().ok();
    for change in [
        "echo '# note' >> .ods/config.toml",
        "chmod +x .ods/tools/a",
        "mv .ods/tools/a .ods/tools/b",
        "touch .ods/.hidden",
        "echo c > outside",
        "rm .ods/tools/b",
        "mkfifo .ods/pipe",
    ] {
        world.ods(&["trust", "--yes"]).run().ok();
        assert!(in_force(&world));
        world.sh(change).run().ok();
        assert!(!in_force(&world), "{change}");
    }
}

#[test]
fn a_copy_of_a_trusted_project_is_not_trusted() {
    let world = project();
    world.ods(&["trust", "--yes"]).run().ok();
    world.sh("mkdir copy && cp -Rp .ods copy && cd copy && ods config get max_rounds").run().ok().stdout_is("12\n");
}

#[test]
fn a_folder_that_cannot_be_checked_is_refused_and_harms_nothing() {
    for (make, reason) in [
        ("echo 'modle = 1' >> .ods/config.toml", "config.toml:2"),
        ("mkfifo .ods/pipe", "neither a file nor a folder"),
        ("ln -s . .ods/loop", "cannot trust"),
        ("head -c 17000000 /dev/zero > .ods/large", "over 16 MiB"),
        ("cd .ods && touch {1..1001}", "over 1000 files"),
    ] {
        let world = project();
        world.sh(make).run().ok();
        world.ods(&["trust", "--yes"]).run().exits(1).stderr_has(reason);
        assert!(!in_force(&world));
    }
}

#[test]
fn a_project_can_turn_offline_on_but_not_off() {
    let world = World::new();
    for (user, project) in [(true, false), (false, true)] {
        world.config(&format!("offline = {user}"));
        world.write(".ods/config.toml", format!("offline = {project}"));
        world.ods(&["trust", "--yes"]).run().ok();
        world.ods(&["config", "get", "offline"]).run().ok().stdout_is("true\n");
    }
}

#[test]
fn the_users_own_folder_is_no_project() {
    let world = project();
    world.ods(&["trust", "--yes"]).env("ODS_HOME", world.path(".ods")).run().exits(1).stderr_has("no .ods folder");
}
