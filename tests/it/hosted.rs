//! Hosted providers, each played by a scripted server on loopback.

use std::collections::VecDeque;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::{Ending, Model, Reply, Request, Response, Run, Server, Wire, World};

const KEY: &str = "open-sesame";

#[derive(Clone, Copy)]
struct Provider {
    model: &'static str,
    variable: &'static str,
    header: &'static str,
    path: &'static str,
    wire: Wire,
}

#[rustfmt::skip]
const PROVIDERS: [Provider; 7] = [
    Provider { model: "openai/gpt-x-max", variable: "OPENAI_API_KEY", header: "authorization", path: "/v1/responses", wire: Wire::Responses },
    Provider { model: "azure/mine", variable: "AZURE_OPENAI_API_KEY", header: "authorization", path: "/openai/v1/responses", wire: Wire::Responses },
    Provider { model: "anthropic/claude-x", variable: "ANTHROPIC_API_KEY", header: "x-api-key", path: "/v1/messages", wire: Wire::Messages },
    Provider { model: "gemini/gemini-x", variable: "GEMINI_API_KEY", header: "x-goog-api-key", path: "/v1beta/models/gemini-x:streamGenerateContent", wire: Wire::GenerateContent },
    Provider { model: "vertex/gemini-x", variable: "CLOUDSDK_AUTH_ACCESS_TOKEN", header: "authorization", path: "/v1/publishers/google/models/gemini-x:streamGenerateContent", wire: Wire::GenerateContent },
    Provider { model: "vertex/claude-x@1", variable: "CLOUDSDK_AUTH_ACCESS_TOKEN", header: "authorization", path: "/v1/publishers/anthropic/models/claude-x@1:streamRawPredict", wire: Wire::Messages },
    Provider { model: "bedrock/us.anthropic.claude-x:0", variable: "AWS_BEARER_TOKEN_BEDROCK", header: "authorization", path: "/model/us.anthropic.claude-x%3A0/converse-stream", wire: Wire::Converse },
];
const OPENAI: Provider = PROVIDERS[0];

/// A world whose model is at `server`. The world's own server is still its Ollama.
struct Hosted {
    world: World,
    server: Server,
}

impl Provider {
    fn answers(self, responses: impl IntoIterator<Item = Response>) -> Hosted {
        let (mut world, server) = (World::new(), Server::start());
        let name = self.model.split('/').next().unwrap().to_uppercase();
        world.set_env(&format!("ODS_PROVIDERS__{name}__URL"), server.url());
        world.set_env("ODS_MODEL", self.model);
        world.set_env(self.variable, KEY);
        let responses = Mutex::new(VecDeque::from_iter(responses));
        server.route(self.path, move |_| {
            responses.lock().unwrap().pop_front().unwrap_or(Response::new(400, "unscripted"))
        });
        Hosted { world, server }
    }

    fn says(self, text: &str) -> Response {
        self.wire.reply(text, Ending::Finished)
    }
}

impl Hosted {
    fn ask(&self) -> Run {
        self.world.ods(&["ask", "hello"])
    }

    fn sent(&self, index: usize) -> Request {
        self.server.requests().remove(index)
    }
}

fn busy(after: &str) -> Response {
    Response::new(429, r#"{"error": {"message": "slow down"}}"#).header("retry-after", after)
}

#[test]
fn each_provider_streams_text_and_is_announced_once() {
    for provider in PROVIDERS {
        let hosted = provider.answers([provider.says("Grüße 你好"), provider.says("Hi")]);
        let asked = hosted.ask().run().ok().stdout_is("Grüße 你好\n");
        assert_eq!(asked.stderr.matches("text leaves this machine").count(), 1, "{}", asked.stderr);
        let sent = hosted.sent(0);
        assert_eq!(sent.headers[provider.header].trim_start_matches("Bearer "), KEY);
        let (body, limit) = (
            sent.json(),
            match provider.wire {
                Wire::Responses => "/max_output_tokens",
                Wire::Messages => "/max_tokens",
                Wire::GenerateContent => "/generationConfig/maxOutputTokens",
                Wire::Converse => "/inferenceConfig/maxTokens",
            },
        );
        assert_eq!(body.pointer(limit), Some(&json!(1024 + 8192)), "{body}");
        assert!(!body.to_string().contains("temperature"), "{body}");
        if provider.wire == Wire::Responses {
            assert_eq!(body["model"], provider.model.split_once('/').unwrap().1);
            assert_eq!((&body["store"], &body["reasoning"]), (&json!(false), &Value::Null));
        }
        hosted.world.ods(&["ask", "--json", "hello"]).run().ok().stdout_has(r#""prompt_tokens":11,"reply_tokens":7"#);
    }
}

#[test]
fn each_provider_gets_back_its_calls_their_signatures_and_their_results() {
    for provider in PROVIDERS {
        let hosted = provider.answers([provider.wire.reply("", Ending::Calls), provider.says("Both read")]);
        hosted.world.write("a.txt", "alpha");
        hosted.world.write("b.txt", "beta");
        hosted.ask().run().ok().stdout_is("Both read\n");
        let body = hosted.sent(1).json();
        let expected = match provider.wire {
            Wire::Responses => json!({
                "/tools/0/type": "function", "/input/1/call_id": "id1", "/input/2/arguments": r#"{"path":"b.txt"}"#,
                "/input/3/call_id": "id1", "/input/4/output": "beta",
            }),
            Wire::Messages => json!({
                "/tools/0/input_schema/type": "object", "/messages/1/content/0/signature": "c2ln",
                "/messages/1/content/2/input/path": "b.txt", "/messages/2/content/0/tool_use_id": "id1",
                "/messages/2/content/1/content": "beta",
            }),
            Wire::GenerateContent => json!({
                "/tools/0/functionDeclarations/0/parametersJsonSchema/type": "object",
                "/contents/1/parts/0/thoughtSignature": "c2ln", "/contents/1/parts/1/functionCall/args/path": "b.txt",
                "/contents/2/parts/0/functionResponse/name": "read_file",
                "/contents/2/parts/1/functionResponse/response/content": "beta",
            }),
            Wire::Converse => json!({
                "/toolConfig/tools/0/toolSpec/inputSchema/json/type": "object",
                "/messages/1/content/0/reasoningContent/reasoningText/signature": "c2ln",
                "/messages/1/content/2/toolUse/input/path": "b.txt", "/messages/2/content/0/toolResult/toolUseId": "id1",
                "/messages/2/content/1/toolResult/content/0/text": "beta",
            }),
        };
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(
                body.pointer(pointer).and_then(Value::as_str).map(str::trim),
                value.as_str(),
                "{pointer} in {body}"
            );
        }
    }
}

#[test]
fn earlier_calls_become_text_once_no_tools_are_offered() {
    let bedrock = PROVIDERS[6];
    let hosted = bedrock.answers([bedrock.wire.reply("", Ending::Calls), bedrock.says("Enough")]);
    hosted.ask().env("ODS_MAX_ROUNDS", "1").run().ok();
    let body = hosted.sent(1).json();
    assert_eq!(body["messages"].as_array().unwrap().len(), 1, "{body}");
    assert!(body.to_string().contains("b.txt") && !body.to_string().contains("toolUse"), "{body}");
}

#[test]
fn each_provider_is_sent_an_image_in_its_own_form() {
    for provider in PROVIDERS {
        let hosted = provider.answers([provider.says("A dot")]);
        hosted.world.write("dot.png", b"\x89PNG\r\n\x1a\n");
        hosted.world.ods(&["ask", "what is @dot.png"]).run().ok();
        let (pointer, prefix) = match provider.wire {
            Wire::Responses => ("/input/0/content/0/image_url", "data:image/png;base64,"),
            Wire::Messages => ("/messages/0/content/0/source/data", ""),
            Wire::GenerateContent => ("/contents/0/parts/0/inline_data/data", ""),
            Wire::Converse => ("/messages/0/content/0/image/source/bytes", ""),
        };
        let body = hosted.sent(0).json();
        assert_eq!(body.pointer(pointer), Some(&json!(format!("{prefix}iVBORw0KGgo="))), "{body}");
    }
}

#[test]
fn a_reply_that_ends_badly_keeps_its_text_and_says_why() {
    for provider in PROVIDERS {
        for (ending, why) in [
            (Ending::Error, "failed: out of order"),
            (Ending::Length, "length limit"),
            (Ending::Filtered, "stopped the reply"),
            (Ending::Nothing, "ended early"),
        ] {
            let hosted = provider.answers([provider.wire.reply("So far", ending)]);
            hosted.ask().run().exits(1).stdout_has("So far").stderr_has(why);
            assert_eq!(hosted.server.requests().len(), 1);
        }
    }
}

#[test]
fn each_provider_is_tried_again_after_the_time_that_it_names() {
    for provider in PROVIDERS {
        let hosted = provider.answers([busy("0"), busy("Sun, 06 Nov 1994 08:49:37 GMT"), provider.says("Hi")]);
        let asked = hosted.world.ods(&["ask", "--json", "hello"]).run().ok();
        assert_eq!(asked.stdout.matches("answered 429; trying again in 0 s").count(), 2, "{}", asked.stdout);
    }
}

#[test]
fn retries_are_bounded_and_nothing_falls_back() {
    let google = json!({"error": {"details": [{"retryDelay": "90.5s"}]}}).to_string();
    let broke = json!({"error": {"code": "insufficient_quota", "message": "pay up"}}).to_string();
    for (response, requests, said) in [
        (busy("0"), 4, "slow down"),
        (busy("3600"), 1, "try again in 3600 s"),
        (busy("Fri, 01 Jan 2100 00:00:00 GMT"), 1, "as it asks"),
        (Response::new(429, google), 1, "try again in 91 s"),
        (Response::new(429, broke), 1, "pay up"),
    ] {
        let hosted = OPENAI.answers(vec![response; 9]);
        hosted.ask().run().exits(1).stderr_has(said);
        assert_eq!(hosted.server.requests().len(), requests);
        assert!(hosted.world.server.requests().is_empty());
    }
}

#[test]
fn the_prompt_says_hosted_and_a_wait_is_shown_and_can_be_interrupted() {
    let hosted = OPENAI.answers([busy("60"), OPENAI.says("Awake")]);
    let terminal = hosted.world.ods(&[]).terminal();
    terminal
        .wait_for("(hosted: text leaves this machine)")
        .enter("hello")
        .wait_for("trying again in 60 s")
        .send("\x03");
    terminal.wait_for("interrupted").enter("again").wait_for("Awake");
}

#[test]
fn a_key_or_a_bare_name_turns_nothing_on() {
    let mut hosted = OPENAI.answers([]);
    hosted.world.unset_env("ODS_MODEL");
    hosted.world.server.models([Model::named("openai/local:1")]).always(Reply::text("Local"));
    hosted.ask().run().ok().stdout_is("Local\n").stderr_lacks("hosted");
    hosted.world.ods(&["models"]).run().ok().stdout_has("* ollama/openai/local:1");
    for name in ["openai", "gpt-5"] {
        hosted.ask().env("ODS_MODEL", name).run().exits(1).stderr_has("not installed");
    }
    assert!(hosted.server.requests().is_empty());
}

#[test]
fn a_loopback_gateway_is_masked_recorded_and_refused_when_offline() {
    let hosted = OPENAI.answers([OPENAI.says("```sh\nls\n```")]);
    let run = hosted.world.ods(&["do", "--print", "log in with Zq81-own-value"]).env("SHOP_TOKEN", "Zq81-own-value");
    run.run().ok().stdout_is("ls\n").stderr_has("text leaves this machine");
    assert!(hosted.sent(0).json().to_string().contains("log in with [secret]"));
    hosted.world.ods(&["privacy"]).run().ok().stdout_has("Model: hosted").stdout_has("openai through http://127.0.0.1");

    hosted.world.config("offline = true\nproviders.openai.api_key_command = 'touch ran'");
    hosted.ask().run().stderr_has("ods is offline");
    assert!(hosted.server.requests().len() == 1 && !hosted.world.exists("ran"));
}

#[test]
fn a_request_off_the_machine_is_recorded() {
    let (hosted, proxy) = (OPENAI.answers([]), Server::start());
    proxy.route("http://models.test/v1/responses", |_| OPENAI.says("Hi"));
    hosted.ask().env("HTTP_PROXY", proxy.url()).env("ODS_PROVIDERS__OPENAI__URL", "http://models.test").run().ok();
    hosted.world.ods(&["privacy"]).run().ok().stdout_has("http://models.test  chat");
}

#[test]
fn addresses_follow_from_the_usual_variables() {
    let mut world = World::new();
    // `ods privacy` names the server without contacting it.
    let privacy = |world: &World, model| world.ods(&["privacy", "--offline", "-m", model]).run();
    privacy(&world, "bedrock/m").exits(1).stderr_has("AWS_REGION");
    privacy(&world, "vertex/m").exits(1).stderr_has("GOOGLE_CLOUD_PROJECT");
    privacy(&world, "azure/m").exits(1).stderr_has("AZURE_OPENAI_ENDPOINT");
    world.set_env("AWS_REGION", "models.test/");
    privacy(&world, "bedrock/m").exits(1).stderr_has("is not a region");
    world.config("providers.bedrock.region = 'eu-west-1'");
    world.set_env("GOOGLE_CLOUD_PROJECT", "mine");
    world.set_env("GOOGLE_CLOUD_LOCATION", "us-east5");
    privacy(&world, "bedrock/m").ok().stdout_has("https://bedrock-runtime.eu-west-1.amazonaws.com");
    privacy(&world, "vertex/m").ok().stdout_has("https://us-east5-aiplatform.googleapis.com");
}

#[test]
fn the_keys_file_serves_only_while_it_is_private_and_is_never_quoted() {
    let mut hosted = OPENAI.answers([OPENAI.says("Hi")]);
    hosted.world.unset_env(OPENAI.variable);
    hosted.ask().run().exits(1).stderr_has("export OPENAI_API_KEY");
    let keys = |text: &str, mode| {
        let file = hosted.world.write(hosted.world.ods_home.join("keys"), text);
        std::fs::set_permissions(file, PermissionsExt::from_mode(mode)).unwrap();
        hosted.ask().run().stderr_lacks("sesame")
    };
    keys("openai = 'sesame'", 0o640).exits(1).stderr_has("chmod 600");
    keys("\nopenai = sesame", 0o600).exits(1).stderr_has("keys:2");
    keys("openai = 'two sesame'", 0o600).exits(1).stderr_has("no usable key");
    keys("openai = 'sesame'", 0o600).ok();
    assert_eq!(hosted.sent(0).headers["authorization"], "Bearer sesame");
}

#[test]
fn a_key_command_is_run_again_once_when_its_key_is_refused() {
    let refused = Response::new(401, r#"{"error": {"message": "Bad key: pass-2"}}"#);
    let hosted = OPENAI.answers([refused.clone(), refused]);
    hosted.world.config("providers.openai.api_key_command = 'echo >> runs; echo pass-$(($(wc -l < runs)))'");
    hosted.ask().run().exits(1).stderr_has("Bad key: [secret]").stderr_has("api_key_command").stderr_lacks("pass-2");
    let keys: Vec<_> =
        hosted.server.requests().iter().map(|request| request.headers["authorization"].clone()).collect();
    assert_eq!(keys, ["Bearer pass-1", "Bearer pass-2"]);

    let pasted = "sk-proj-a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6g7H8";
    hosted.world.config(&format!("providers.openai.api_key_command = 'echo {pasted} | tee /dev/stderr; exit 3'"));
    hosted.ask().run().exits(1).stderr_has("api_key_command failed").stderr_lacks(pasted);
    hosted.world.ods(&["config"]).run().ok().stdout_has("api_key_command").stdout_lacks(pasted).stdout_lacks(KEY);
}

#[test]
fn models_are_listed_where_the_provider_can_and_doctor_says_where_it_cannot() {
    let (anthropic, elsewhere) = (PROVIDERS[2].answers([]), Server::start());
    elsewhere.route("/moved", |_| Response::json(json!({"data": [{"id": "claude-x"}]})));
    let target = format!("{}/moved", elsewhere.url());
    anthropic.server.route("/v1/models", move |_| Response::new(307, "").header("location", &target));
    anthropic.world.ods(&["models"]).run().ok().stdout_has("* anthropic/claude-x");
    assert_eq!(anthropic.sent(0).headers["x-api-key"], KEY);
    assert_eq!(elsewhere.requests()[0].headers.get("x-api-key"), None);
    anthropic.world.ods(&["doctor"]).run().stdout_has("anthropic answers").stdout_has("prompts leave this machine");

    let gemini = PROVIDERS[3].answers([]);
    let model = |name, method| json!({"name": name, "supportedGenerationMethods": [method]});
    let models =
        json!({"models": [model("models/gemini-x", "generateContent"), model("models/vectors", "embedContent")]});
    gemini.server.route("/v1beta/models", move |_| Response::json(models.clone()));
    gemini.world.ods(&["models", "-m", "gemini/"]).run().ok().stdout_has("gemini/gemini-x").stdout_lacks("vectors");

    let azure = PROVIDERS[1].answers([]);
    azure.world.ods(&["models"]).run().exits(1).stderr_has("does not list");
    azure.world.ods(&["doctor"]).run().stdout_has("was not contacted");
}
