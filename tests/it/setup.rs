//! `ods setup` and `ods models`.

use serde_json::{Value, json};

use crate::support::{MODEL, Model, Request, Response, Server, World};

const REPOSITORY: &str = "/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/12fd25f77366fa6b3b4b768ec3050bf629380bac";
const WEIGHTS_BLOB: &str = "/api/blobs/sha256:5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c";

fn json_lines(lines: &[Value]) -> Response {
    Response::chunks(lines.iter().map(|line| format!("{line}\n")))
}

/// Makes `route` install the model that it is asked for.
fn installs(server: &Server, route: &str) {
    let ollama = server.clone();
    server.route(route, move |request| {
        ollama.models([Model::named(request.json()["model"].as_str().unwrap())]);
        json_lines(&[json!({"status": "pulling 1a2b", "total": 10, "completed": 5}), json!({"status": "success"})])
    });
}

fn pull_fails(world: &World, reason: &'static str) {
    world.server.route("/api/pull", move |_| json_lines(&[json!({"error": reason})]));
}

fn requests(server: &Server, path: &str) -> Vec<Request> {
    server.requests().into_iter().filter(|request| request.path == path).collect()
}

/// An Ollama with no registry that lacks only the weights of smollm2:135m, and a stand-in for Hugging Face.
fn cut_off_from_the_registry() -> (World, Server) {
    let (mut world, hub) = (World::new(), Server::start());
    world.set_env("HF_ENDPOINT", hub.url());
    world.server.models([]);
    pull_fails(&world, "pull model manifest: dial tcp: no such host");
    for (_, sha256) in ods::models::ollama::Import::named("smollm2:135m").unwrap().files() {
        world.server.route(&format!("/api/blobs/sha256:{sha256}"), |_| Response::new(200, ""));
    }
    world.server.route(WEIGHTS_BLOB, |request| match (request.method.as_str(), &request.body[..]) {
        ("HEAD", _) => Response::new(404, ""),
        (_, b"all the weights") => Response::new(201, ""),
        _ => Response::new(400, r#"{"error": "digest mismatch"}"#),
    });
    installs(&world.server, "/api/create");
    world.server.route("/api/delete", |_| Response::new(200, ""));
    (world, hub)
}

fn downloads_left(world: &World) -> usize {
    world.ods_home.join("cache/downloads").read_dir().unwrap().count()
}

#[test]
fn setup_keeps_a_model_that_is_already_there() {
    let world = World::new();
    world.ods(&["setup"]).run().ok().stdout_has(MODEL);
    assert!(requests(&world.server, "/api/pull").is_empty());
    assert!(!world.ods_home.join("config.toml").exists());
}

#[test]
fn setup_pulls_a_model_when_none_suits_and_only_once() {
    let world = World::new();
    world.server.models([
        Model::named("embedder:1").capabilities(&["embedding"]),
        Model { bytes: 1 << 50, ..Model::named("huge:1") },
    ]);
    installs(&world.server, "/api/pull");
    world.ods(&["setup"]).run().ok();
    let again = world.ods(&["setup"]).run().ok();
    let pulls = requests(&world.server, "/api/pull");
    assert_eq!(pulls.len(), 1);
    again.stdout_has(pulls[0].json()["model"].as_str().unwrap());
}

#[test]
fn setup_remembers_the_model_it_is_given() {
    let world = World::new();
    installs(&world.server, "/api/pull");
    world.ods(&["setup", "-m", "chosen:1"]).run().ok();
    world.ods(&["config", "get", "model"]).run().ok().stdout_is("chosen:1\n");
}

#[test]
fn a_pull_that_fails_says_why_and_imports_nothing_else() {
    let (world, hub) = cut_off_from_the_registry();
    world.ods(&["models", "pull", "other:1"]).run().exits(1).stderr_has("no such host");
    pull_fails(&world, "pull model manifest: file does not exist");
    world.ods(&["models", "pull", "other:1"]).run().exits(1).stderr_has("no model \"other:1\"");
    pull_fails(&world, "no space left on device");
    world.ods(&["setup"]).run().exits(1).stderr_has("no space left");
    world.server.route("/api/pull", |_| json_lines(&[json!({"status": "pulling manifest"})]));
    world.ods(&["setup"]).run().exits(1).stderr_has("stopped before");
    assert!(hub.requests().is_empty());
}

#[test]
fn an_import_resumes_cleans_up_and_says_how_weak_the_model_is() {
    let (world, hub) = cut_off_from_the_registry();
    hub.route(&format!("{REPOSITORY}/model.safetensors"), |_| Response::new(302, "").header("location", "/cdn"));
    hub.route("/cdn", |request| match request.headers.get("range").map(String::as_str) {
        Some("bytes=8-") => Response::new(206, "weights"),
        _ => Response::new(200, "all the ").then_hang(),
    });
    let setup = || world.ods(&["setup", "-m", "smollm2:135m"]);
    setup().env("ODS_SILENCE_TIMEOUT", "2").run().exits(1).stderr_has("resume");
    setup().run().ok().stderr_has("Hugging Face").stdout_has("most of its answers are wrong");

    assert_eq!(downloads_left(&world), 0);
    let draft = &requests(&world.server, "/api/create")[0].json()["model"];
    assert_eq!(&requests(&world.server, "/api/delete")[0].json()["model"], draft);
}

#[test]
fn a_damaged_download_is_deleted_and_no_model_is_made() {
    let (world, hub) = cut_off_from_the_registry();
    hub.route(&format!("{REPOSITORY}/model.safetensors"), |_| Response::new(200, "<html>log in</html>"));
    world.ods(&["models", "pull", "smollm2:135m"]).run().exits(1).stderr_has("damaged");
    assert_eq!(downloads_left(&world), 0);
    assert!(requests(&world.server, "/api/create").is_empty());
}

#[test]
fn the_list_stars_the_model_in_use_and_use_changes_it() {
    let world = World::new();
    let cloud = Model { remote_host: Some("https://relay.invalid"), ..Model::named("cloud:1") };
    world.server.models([Model::named("local:1"), cloud]);
    world.ods(&["models"]).run().ok().stdout_has("* local:1").stdout_has("chat, tools, hosted");

    world.ods(&["models", "use", "absent"]).run().exits(1).stderr_has("ods models pull absent");
    world.ods(&["models", "use", "cloud:1"]).run().ok().stdout_has("leave this machine");
    assert_eq!(world.ods(&["models", "list", "--json"]).run().ok().json()["in_use"], "cloud:1");
}
