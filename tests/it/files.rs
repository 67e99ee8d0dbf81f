//! The file tools.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Outcome, Reply, World};

fn call(world: &World, tool: &str, args: Value) -> Outcome {
    world.ods(&["tools", "call", "--yes", tool, &args.to_string()]).run()
}

#[test]
fn a_file_is_overwritten_only_as_it_was_last_read() {
    let world = World::new();
    world.write("plan.txt", "mine\n");
    let write = |content: &str| ("write_file", json!({"path": "plan.txt", "content": content}));
    let read = || ("read_file", json!({"path": "plan.txt"}));
    let results = world.results([
        write("blind"),
        read(),
        ("shell", json!({"command": "echo more >> plan.txt"})),
        write("stale"),
        read(),
        write("new"),
    ]);
    assert!(results[0].contains("has not been read") && results[3].contains("changed after"), "{results:?}");
    assert_eq!((results[4].trim_end(), world.read("plan.txt").as_str()), ("mine\nmore", "new"));
}

#[test]
fn an_edit_keeps_line_ends_encoding_mode_and_links() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (before, after) in [
        (b"a\r\nold\r\nz\r\n".to_vec(), b"a\r\nnew\r\ntoo\r\nz\r\n".to_vec()),
        (b"a\r\nold\nz".to_vec(), b"a\r\nnew\ntoo\nz".to_vec()),
        (b"caf\xe9\x81 old".to_vec(), b"caf\xe9\x81 new\ntoo".to_vec()),
        (utf16("\u{feff}é old\r\n"), utf16("\u{feff}é new\r\ntoo\r\n")),
    ] {
        let world = World::new();
        let path = world.write("real", before);
        world.sh("chmod 751 real && ln -s real link").run().ok();
        call(&world, "edit_file", json!({"path": "link", "old": "old", "new": "new\ntoo"})).ok();
        assert_eq!(std::fs::read(&path).unwrap(), after);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o751);
        assert!(world.path("link").is_symlink());
    }
}

#[test]
fn an_edit_that_is_not_certain_changes_nothing() {
    let world = World::new();
    world.write("a.py", "port = 80\nport = 80\ntimeout  = 5\n");
    call(&world, "edit_file", json!({"path": "a.py", "old": "port = 80", "new": "x"})).exits(1).stderr_has("2 places");
    call(&world, "edit_file", json!({"path": "a.py", "old": "timeout = 5", "new": "x"}))
        .exits(1)
        .stderr_has("line 3 is closest");
    assert_eq!(world.read("a.py"), "port = 80\nport = 80\ntimeout  = 5\n");
}

#[test]
fn files_are_listed_searched_and_found_despite_a_slip() {
    let world = World::new();
    world.write("src/app.py", "def main(:\n");
    world.write("build/out.py", "def main(:\n");
    world.write(".gitignore", "build\n");
    call(&world, "list_dir", json!({})).ok().stdout_has("src/\n");
    call(&world, "search_files", json!({"pattern": "main("})).ok().stdout_is("src/app.py:1: def main(:\n");
    call(&world, "search_files", json!({"glob": "*.py"})).ok().stdout_is("src/app.py\n");
    call(&world, "read_file", json!({"path": "src/ap.py"})).exits(1).stderr_has("did you mean app.py?");
    call(&world, "read_file", json!({"path": "/dev/zero"})).exits(1).stderr_has("not a regular file");
    call(&world, "system_info", json!({})).ok().stdout_has("available of");
    assert_eq!(
        world.ods(&["tools", "list", "--json"]).run().ok().json()[0]["parameters"]["required"],
        json!(["command"])
    );
}

#[test]
fn a_reason_for_saying_no_reaches_the_model() {
    let world = World::new();
    world
        .server
        .reply(Reply::call("write_file", json!({"path": "a.txt", "content": "draft"})))
        .reply(Reply::text("understood"));
    let terminal = world.ods(&["ask", "write it"]).terminal();
    terminal.wait_for("ell why").send("t").wait_for("why not>").enter("use b.txt").wait_for("understood");
    assert!(world.server.prompt(1).contains("declined: use b.txt") && !world.exists("a.txt"));
}

#[test]
fn a_line_that_alone_is_over_the_budget_is_shown_in_part() {
    let world = World::new();
    world.write("wide.csv", format!("head\n{}", format!("{}\n", "12345,".repeat(400)).repeat(2)));
    let read = call(&world, "read_file", json!({"path": "wide.csv", "line": 2})).ok();
    read.stdout_has("2: 12345,12345,").stdout_has("…\n[continues at line 3]");
}

#[test]
#[cfg(target_os = "linux")]
fn what_is_written_in_a_shared_folder_gets_its_group() {
    use std::os::unix::fs::MetadataExt;

    let world = World::new();
    let shared = world.mkdir("shared");
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(&shared, None, Some(1)).unwrap();
    }
    std::fs::set_permissions(&shared, PermissionsExt::from_mode(0o2775)).unwrap();
    call(&world, "write_file", json!({"path": "shared/new/a.txt", "content": "ours"})).ok();
    let [top, folder, file] = ["", "new", "new/a.txt"].map(|name| shared.join(name).metadata().unwrap());
    assert_eq!((folder.gid(), folder.mode() & 0o2000, file.gid()), (top.gid(), 0o2000, top.gid()));
    world.ods(&["undo"]).run().ok();
    assert!(!world.exists("shared/new"));
}
