//! MCP against the reference servers, the inspector and the conformance suite, which `tests/run.sh` installs.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use crate::mcp::call;
use crate::support::{MODEL, Model, Reply, World, eventually};

/// Makes a Node server listen on a free port of loopback alone, and write the port to a file.
const ON_LOOPBACK: &str = "const { Server } = require('net'), listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => require('fs').writeFileSync('port', `${this.address().port}\\n`));
};";

fn installed(path: &str) -> String {
    let folder = std::env::var_os("ODS_TEST_MCP").expect("ODS_TEST_MCP is not set; run tests/run.sh");
    PathBuf::from(folder).join(path).to_str().unwrap().into()
}

fn program(name: &str) -> String {
    installed(&format!("node_modules/.bin/{name}"))
}

fn world() -> World {
    let world = World::new();
    // A copy of conda's Node looks for this file where it was installed, which may be closed to `nobody`.
    world.script("node", &format!("OPENSSL_CONF=/dev/null exec '{}' \"$@\"", installed("bin/node")));
    world
}

/// Tools, images, progress, resources and prompts, in one turn.
fn use_everything(world: &World) {
    world.server.models([Model::named(MODEL).capabilities(&["completion", "tools", "vision"])]);
    let slow = json!({"duration": 0.2, "steps": 2});
    let calls = Reply::call("all_get-sum", json!({"a": "2", "b": 40})).and_call("all_get-tiny-image", json!({}));
    world.server.reply(calls.and_call("all_trigger-long-running-operation", slow)).reply(Reply::text("done"));
    let typed = "/all:args-prompt Lyon state=France @all:demo://resource/dynamic/text/7";
    world.ods(&["ask", "--yes", "--json", typed]).run().ok().stdout_has("(50%)");
    let prompt = world.server.prompt(1);
    for expected in ["weather in Lyon", "Resource 7: This is a plaintext", "2 and 40 is 42", "operation completed"] {
        assert!(prompt.contains(expected), "no {expected:?} in {prompt}");
    }
    assert!(world.server.chat(1).to_string().contains("\"images\":[\"iVBOR"));
}

fn over_http(transport: &str, path: &str) {
    let world = world();
    world.write("loopback.cjs", ON_LOOPBACK);
    let _server =
        world.program("node", &["-r", "./loopback.cjs", &program("mcp-server-everything"), transport]).spawn();
    eventually("the server listens", || world.exists("port") && world.read("port").ends_with('\n'));
    let url = format!("http://127.0.0.1:{}/{path}", world.read("port").trim());
    world.ods(&["mcp", "add", "all", &url]).run().ok();
    use_everything(&world);
}

#[test]
#[ignore = "needs the servers that tests/run.sh installs"]
fn everything_works_on_stdio() {
    let world = world();
    world.ods(&["mcp", "add", "all", "--", &program("mcp-server-everything")]).run().ok();
    use_everything(&world);
    let listed = world.ods(&["mcp", "list", "all"]).run().ok().stdout_has("/all:args-prompt city= state=");
    listed.stdout_has("@all:demo://resource/dynamic/text/{resourceId}");
    world.ods(&["ask", "/all:args-prompt"]).run().exits(2).stderr_has("needs its argument \"city\"");
    world.ods(&["ask", "read @all:demo://nothing"]).run().exits(1).stderr_has("ods mcp list all");

    world.server.reply(Reply::text("sunny"));
    let terminal = world.ods(&[]).terminal();
    terminal.say("/help").wait_for("/all:simple-prompt").say("/all:args-prompt Oslo").wait_for("sunny");
    assert!(world.server.prompt(2).contains("weather in Oslo"));
}

#[test]
#[ignore = "needs the servers that tests/run.sh installs"]
fn everything_works_on_streamable_http() {
    over_http("streamableHttp", "mcp");
}

#[test]
#[ignore = "needs the servers that tests/run.sh installs"]
fn everything_works_on_sse() {
    over_http("sse", "sse");
}

#[test]
#[ignore = "needs the servers that tests/run.sh installs"]
fn the_filesystem_server_reads_once_trusted_and_edits_once_approved() {
    let world = world();
    let file = world.write("notes.txt", "old words\n");
    world.ods(&["mcp", "add", "fs", "--", &program("mcp-server-filesystem"), "."]).run().ok();
    world.ods(&["mcp", "trust", "fs"]).run().ok();
    world
        .ods(&["tools", "call", "fs_read_text_file", &json!({"path": file}).to_string()])
        .run()
        .stdout_has("old words");
    let edit = json!({"path": file, "edits": [{"oldText": "old", "newText": "new"}]});
    world.ods(&["tools", "call", "fs_edit_file", &edit.to_string()]).run().exits(1).stderr_has("approval");
    call(&world, "fs_edit_file", edit).ok();
    assert_eq!(world.read(file), "new words\n");
}

#[test]
#[ignore = "needs the servers that tests/run.sh installs"]
fn the_git_server_commits_a_file() {
    let world = world();
    world.sh("git init -q && git config user.name t && git config user.email t@example.com && echo 1 > a").run().ok();
    let path = format!("PYTHONPATH={}", installed("python"));
    world.ods(&["mcp", "add", "repo", "-e", &path, "--", &installed("bin/python3"), "-m", "mcp_server_git"]).run().ok();
    let results = world.results([
        ("repo_git_add", json!({"repo_path": ".", "files": "a"})),
        ("repo_git_commit", json!({"repo_path": ".", "message": "Add a"})),
        ("repo_git_log", json!({"repo_path": ".", "max_count": "1", "start_timestamp": null})),
    ]);
    assert!(results[2].contains("Add a"), "{results:?}");
    world.sh("git log --format=%s").run().stdout_is("Add a\n");
}

#[test]
#[ignore = "needs the servers that tests/run.sh installs"]
fn the_official_inspector_lists_and_calls_the_tools_of_ods() {
    let world = world();
    world.write("notes.txt", "seen by the inspector");
    let inspect = |args: &[&str]| {
        world.program(program("mcp-inspector"), &[&["--cli", "ods", "mcp", "serve", "--method"], args].concat()).run()
    };
    let listed = inspect(&["tools/list"]).ok().json();
    assert!(listed["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == "digest"));
    let shell =
        |command: &str| inspect(&["tools/call", "--tool-name", "shell", "--tool-arg", &format!("command={command}")]);
    shell("cat notes.txt").ok().stdout_has("seen by the inspector");
    assert_eq!(shell("rm notes.txt").json()["isError"], true);
    assert!(world.exists("notes.txt"));
}

#[test]
#[ignore = "needs the servers that tests/run.sh installs"]
fn the_conformance_suite_passes_but_for_what_ods_does_not_offer() {
    let world = world();
    world.write("client.sh", include_str!("corpus/conformance_client.sh"));
    for scenario in include_str!("corpus/conformance.txt").lines().filter(|line| !line.starts_with('#')) {
        let args = ["client", "--command", "sh client.sh", "--timeout", "120000", "--scenario", scenario];
        let outcome = world.program(program("conformance"), &args).patience(Duration::from_secs(150)).run();
        assert!(outcome.status == 0, "{scenario} failed:\n{}{}", outcome.stdout, outcome.stderr);
    }
}
