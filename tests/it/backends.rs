//! Reaching model servers, choosing a model, and reading its stream.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::json;

use crate::support::{MODEL, Model, Reply, Response, Run, Server, World, eventually};

/// The same scripted model, through each wire format.
const BACK_ENDS: [&str; 2] = [MODEL, "other/scripted:latest"];

fn world() -> World {
    let mut world = World::new();
    world.set_env("ODS_PROVIDERS__OTHER__URL", world.server.url());
    world
}

fn ask(world: &World, model: &str) -> Run {
    world.ods(&["ask", "-m", model, "hello"])
}

fn unused_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// Makes `server` answer at `address` too, from now on.
fn forward(address: &str, server: &Server) {
    let (listener, target) = (TcpListener::bind(address).unwrap(), server.address());
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(&target).unwrap();
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
}

#[test]
fn a_reply_that_breaks_off_keeps_its_text_and_names_the_cause() {
    let world = world();
    let half = || Reply::text("half an answer");
    for model in BACK_ENDS {
        for (reply, cause) in
            [(half().then_error("runner crashed"), "runner crashed"), (half().then_cut(), "ended early")]
        {
            world.server.reply(reply);
            ask(&world, model).run().exits(1).stdout_has("half an answer").stderr_has(cause);
        }
        world.server.reply(half().done_reason("length"));
        ask(&world, model).run().exits(1).stdout_has("half an answer").stderr_has("reply_tokens");
    }
}

#[test]
fn a_character_split_across_network_chunks_arrives_whole() {
    let world = world();
    let ollama = "{\"message\":{\"content\":\"né 日本\"},\"done\":true}\n";
    let events =
        ": keep-alive\r\n\r\ndata:{\"choices\":[{\"delta\":{\"content\":\"né 日本\"}}]}\r\n\r\ndata: [DONE]\r\n\r\n";
    for (model, body) in BACK_ENDS.into_iter().zip([ollama, events]) {
        world.server.reply(Reply::raw(body.as_bytes().chunks(2)));
        ask(&world, model).run().ok().stdout_is("né 日本\n");
    }
}

#[test]
fn thinking_stays_off_stdout_in_a_field_or_in_split_tags() {
    let world = world();
    for model in BACK_ENDS {
        for reply in [Reply::thinking("hmm").and_text("Hi"), Reply::chunks(&["<th", "ink>hmm</thi", "nk>\n\nHi"])] {
            world.server.reply(reply);
            ask(&world, model).run().ok().stdout_is("Hi\n");
        }
    }
}

#[test]
fn silence_times_out_but_a_long_reply_does_not() {
    let world = world();
    world.server.reply(Reply::text("so far").then_hang()).reply(Reply::hang());
    world.server.reply(Reply::chunks(&["a"; 30]).paced(Duration::from_millis(100)));
    let impatient = || ask(&world, MODEL).env("ODS_SILENCE_TIMEOUT", "2").run();
    impatient().exits(1).stdout_has("so far").stderr_has("silent for 2 s");
    impatient().exits(1).stderr_has("silence_timeout");
    impatient().ok().stdout_has(&"a".repeat(30));
}

#[test]
fn a_tool_call_sent_in_fragments_is_joined_and_answered_by_its_id() {
    let world = world();
    world.write("note.txt", "the code is 4711");
    let event = |call| format!("data: {}\n\n", json!({"choices": [{"delta": {"tool_calls": [call]}}]}));
    world.server.reply(Reply::raw([
        event(json!({"index": 0, "id": "c7", "function": {"name": "read_file", "arguments": "{\"pa"}})),
        event(json!({"index": 0, "function": {"arguments": "th\": \"note.txt\"}"}})),
        "data: [DONE]\n\n".into(),
    ]));
    world.server.reply(Reply::text("4711"));
    ask(&world, BACK_ENDS[1]).run().ok();
    let chat = world.server.chat(1);
    let result = chat["messages"].as_array().unwrap().last().unwrap();
    assert_eq!(result["tool_call_id"], "c7");
    assert!(result["content"].as_str().unwrap().contains("the code is 4711"));
}

#[test]
fn ollama_is_told_not_to_truncate_and_gets_keep_alive_only_when_set() {
    let world = world();
    world.server.always(Reply::text("Hi"));
    ask(&world, MODEL).env("ODS_THINK", "true").run().ok();
    ask(&world, MODEL).env("ODS_KEEP_ALIVE", "-1").run().ok();
    let first = world.server.chat(0);
    assert_eq!(first["truncate"], false);
    assert_eq!(first["think"], false, "a model that cannot think refuses true");
    assert_eq!(world.server.chat(1)["options"]["num_predict"], 1024);
    assert_eq!(first.get("keep_alive"), None);
    assert_eq!(world.server.chat(1)["keep_alive"], -1);
}

#[test]
fn the_context_is_capped_by_the_model_and_a_loaded_one_is_reused_when_enough() {
    let model = || Model::named(MODEL).context(32768);
    for (model, sent) in
        [(model(), 8192), (model().context(4096), 4096), (model().loaded(16384), 16384), (model().loaded(2048), 8192)]
    {
        let world = world();
        world.server.models([model]).reply(Reply::text("Hi"));
        ask(&world, MODEL).run().ok();
        assert_eq!(world.server.chat(0)["options"]["num_ctx"], sent);
    }
}

#[test]
fn a_model_is_described_once_across_runs() {
    let world = world();
    world.server.always(Reply::text("Hi"));
    ask(&world, MODEL).run().ok();
    ask(&world, MODEL).run().ok();
    assert_eq!(world.server.requests().iter().filter(|request| request.path == "/api/show").count(), 1);
}

#[test]
fn with_no_config_the_best_local_chat_model_that_fits_is_picked() {
    let world = world();
    let sized = |name, megabytes: u64| Model { bytes: megabytes * 1_000_000, ..Model::named(name) };
    world.server.reply(Reply::text("Hi")).models([
        sized("embedder:1", 500).capabilities(&["embedding"]),
        Model { remote_host: Some("https://relay.invalid"), ..sized("cloud:1", 400) },
        sized("no-tools:1", 300).capabilities(&["completion"]),
        sized("tiny:1", 100),
        sized("right:1", 200),
        sized("huge:1", 90_000_000),
    ]);
    world.ods(&["ask", "hello"]).run().ok();
    assert_eq!(world.server.chat(0)["model"], "right:1");
}

#[test]
fn a_missing_model_names_the_command_that_fixes_it() {
    let world = world();
    ask(&world, "absent").run().exits(1).stderr_has("\"absent\" is not installed").stderr_has("ods models pull absent");
    world.server.models([Model::named("embedder:1").capabilities(&["embedding"])]);
    world.ods(&["ask", "hello"]).run().exits(1).stderr_has("ods setup");
    ask(&world, "embedder:1").run().exits(1).stderr_has("cannot chat");
}

#[test]
fn a_name_with_slashes_goes_to_ollama_unless_it_starts_with_a_provider() {
    let world = world();
    world.server.always(Reply::text("Hi")).models([Model::named("hf.co/team/coder:latest"), Model::named("mlx/x:1")]);
    for name in ["hf.co/team/coder", "ollama/mlx/x:1", "other/team/coder"] {
        ask(&world, name).run().ok();
    }
    let asked: Vec<_> = world.server.chats().iter().map(|chat| chat["model"].clone()).collect();
    assert_eq!(asked, ["hf.co/team/coder:latest", "mlx/x:1", "team/coder"]);
    assert_eq!(world.server.requests().last().unwrap().path, "/v1/chat/completions");
}

#[test]
fn every_form_of_ollama_host_reaches_the_server_past_a_proxy() {
    let (world, proxy) = (world(), Server::start());
    world.server.always(Reply::text("Hi"));
    for form in [":PORT", "localhost:PORT", "0.0.0.0:PORT", "[::]:PORT", "http://127.0.0.1:PORT/", "127.0.0.1:PORT/llm"]
    {
        let host = form.replace("PORT", &world.server.port().to_string());
        ask(&world, MODEL)
            .env("OLLAMA_HOST", host)
            .env("HTTP_PROXY", proxy.url())
            .env("ALL_PROXY", proxy.url())
            .run()
            .ok();
    }
    assert_eq!(world.server.requests().last().unwrap().path, "/llm/api/chat");
    assert!(proxy.requests().is_empty());
}

#[test]
fn a_key_is_sent_to_its_server_and_not_to_where_that_redirects() {
    let (mut world, elsewhere) = (world(), Server::start());
    world.set_env("ODS_PROVIDERS__OTHER__API_KEY_ENV", "OTHER_KEY");
    ask(&world, BACK_ENDS[1]).run().exits(1).stderr_has("api_key_env");

    let target = format!("{}/v1/models", elsewhere.url());
    world
        .server
        .reply(Reply::text("Hi"))
        .route("/v1/models", move |_| Response::new(307, "").header("location", &target));
    ask(&world, "other").env("OTHER_KEY", "sesame").run().ok();
    assert_eq!(world.server.requests().last().unwrap().headers["authorization"], "Bearer sesame");
    assert_eq!(elsewhere.requests()[0].headers.get("authorization"), None);
}

#[test]
fn a_local_server_that_is_down_is_started_on_loopback() {
    for (program, model, variable, expected) in [
        ("data/ollama/bin/ollama", MODEL, "OLLAMA_HOST", "serve http://127.0.0.1:PORT 1"),
        (
            "../bin/mlx_lm.server",
            "mlx/team/coder",
            "ODS_PROVIDERS__MLX__URL",
            "--model=team/coder --host=127.0.0.1 --port=PORT",
        ),
    ] {
        let (mut world, address) = (world(), unused_address());
        let record = world.path("started");
        world.script(
            world.ods_home.join(program),
            &format!("echo \"$* $OLLAMA_HOST $OLLAMA_NO_CLOUD\" >{}; exec /bin/sleep 5", record.display()),
        );
        world.set_env("PATH", world.bin.clone());
        world.server.reply(Reply::text("Hi"));

        let mut running = ask(&world, model).env(variable, format!("http://{address}")).spawn();
        running.close_stdin();
        eventually("the server is started", || record.exists() && world.read(&record).ends_with('\n'));
        forward(&address, &world.server);
        running.wait().ok().stdout_is("Hi\n").stderr_has("started");
        let started = world.read(&record);
        assert!(started.starts_with(&expected.replace("PORT", address.rsplit(':').next().unwrap())), "{started}");
    }
}

#[test]
fn a_server_that_cannot_be_started_says_why() {
    let mut world = world();
    world.set_env("OLLAMA_HOST", unused_address());
    world.script("ollama", "echo 'models folder is read-only' >&2; exit 1");
    ask(&world, MODEL).run().exits(1).stderr_has("models folder is read-only").stderr_has("ollama.log");
    ask(&world, MODEL).env("ODS_START_SERVER", "false").run().exits(1).stderr_has("ollama serve");
    let down = format!("http://{}", unused_address());
    ask(&world, "llamacpp").env("ODS_PROVIDERS__LLAMACPP__URL", down).run().exits(1).stderr_has("llama-server -m");
}

#[test]
fn mlx_works_when_it_cannot_list_its_models() {
    let mut world = world();
    world.set_env("ODS_PROVIDERS__MLX__URL", world.server.url());
    world.server.reply(Reply::text("Hi")).route("/v1/models", |_| Response::new(200, ""));
    ask(&world, "mlx/coder").run().ok().stdout_is("Hi\n");
    world.ods(&["doctor", "-m", "mlx/coder"]).run().ok();
}

#[test]
fn llama_cpp_is_asked_for_its_context_and_tool_support() {
    let mut world = world();
    world.set_env("ODS_PROVIDERS__LLAMACPP__URL", world.server.url());
    let props =
        json!({"default_generation_settings": {"n_ctx": 5000}, "chat_template_caps": {"supports_tool_calls": true}});
    world.server.route("/props", move |_| Response::json(props.clone()));
    world.ods(&["doctor", "-m", "llamacpp"]).run().ok().stdout_has("5000 tokens").stdout_has("natively");
}
