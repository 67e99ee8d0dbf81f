//! The MCP client over HTTP: keys, sign-in, and what leaves the machine.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::mcp::call;
use crate::support::{Request, Response, Server, World};

/// A server with the one tool `echo`.
fn answer(request: &Request) -> Response {
    let message = request.json();
    let result = match message["method"].as_str() {
        None => return Response::new(405, ""),
        Some("initialize") => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "echo", "version": "1"},
        }),
        Some("tools/list") => json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}),
        Some("tools/call") => {
            json!({"content": [{"type": "text", "text": message["params"]["arguments"].to_string()}]})
        }
        Some(_) => return Response::new(202, ""),
    };
    Response::json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result})).header("mcp-session-id", "s1")
}

fn bearer(request: &Request) -> &str {
    request.headers.get("authorization").and_then(|header| header.strip_prefix("Bearer ")).unwrap_or_default()
}

#[test]
fn a_key_is_read_from_the_environment_and_a_wrong_one_is_named() {
    let (mut world, server) = (World::new(), Server::start());
    server.route("/mcp", |request| if bearer(request) == "right" { answer(request) } else { Response::new(401, "") });
    let url = format!("{}/mcp", server.url());
    let add = ["mcp", "add", "web", &url, "-H", "Authorization: Bearer ${KEY}"];
    world.ods(&add).env("KEY", "wrong").run().exits(1).stderr_has("it refused the key");
    world.set_env("KEY", "right");
    world.ods(&add).run().ok();
    assert!(!world.read(world.ods_home.join("mcp.json")).contains("right"));
    call(&world, "web_echo", json!({"say": "hi"})).ok().stdout_is("{\"say\":\"hi\"}\n");
    assert_eq!(server.requests().pop().unwrap().method, "DELETE", "the session is ended");
}

#[test]
fn a_redirect_is_followed_within_the_server_but_not_to_another() {
    let (world, server, other) = (World::new(), Server::start(), Server::start());
    let elsewhere = format!("{}/mcp", other.url());
    server.route("/moved", |_| Response::new(307, "").header("location", "/mcp")).route("/mcp", answer);
    server.route("/away", move |_| Response::new(307, "").header("location", &elsewhere));
    let add =
        |path: &str| world.ods(&["mcp", "add", path, &format!("{}/{path}", server.url()), "-H", "X-Key: k"]).run();
    add("moved").ok();
    add("away").exits(1).stderr_has("307");
    add("nothing").exits(1).stderr_has("404");
    assert!(other.requests().is_empty());
}

#[test]
fn what_goes_to_another_machine_is_masked_recorded_and_refused_offline() {
    let (mut world, proxy) = (World::new(), Server::start());
    // The proxy plays the server, so no request leaves this machine.
    world.set_env("HTTP_PROXY", proxy.url());
    proxy.route("http://mcp.invalid/mcp", answer);
    world.ods(&["mcp", "add", "web", "http://mcp.invalid/mcp"]).run().ok();
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    call(&world, "web_echo", json!({"say": secret})).ok().stdout_is("{\"say\":\"[secret]\"}\n");
    world.ods(&["privacy"]).run().ok().stdout_has("http://mcp.invalid  mcp web");

    let sent = proxy.requests().len();
    world.ods(&["--offline", "tools", "call", "--yes", "web_echo"]).run().exits(1).stderr_has("offline");
    world.ods(&["--offline", "mcp", "list", "web"]).run().exits(1).stderr_has("offline");
    assert_eq!(proxy.requests().len(), sent);
}

/// Makes `server` its own authorization server, and gives the one token that it takes at present.
fn require_sign_in(server: &Server) -> Arc<Mutex<String>> {
    let (url, valid) = (server.url(), Arc::new(Mutex::new(String::from("first"))));
    let fixed = |body: Value| move |_: &Request| Response::json(body.clone());
    let field = |text: &[u8], name: &str| {
        url::form_urlencoded::parse(text).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    };
    let challenge = format!("Bearer resource_metadata=\"{url}/about\"");
    let (taken, issued) = (valid.clone(), valid.clone());
    server.route("/mcp", move |request| match bearer(request) == *taken.lock().unwrap() {
        true => answer(request),
        false => Response::new(401, "").header("www-authenticate", &challenge),
    });
    server.route("/about", fixed(json!({"resource": format!("{url}/mcp"), "authorization_servers": [url]})));
    server.route(
        "/.well-known/oauth-authorization-server",
        fixed(json!({
            "issuer": url,
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        })),
    );
    server.route("/register", fixed(json!({"client_id": "id", "client_secret": "pw", "redirect_uris": []})));
    server.route("/authorize", move |request| {
        let given = |name| field(request.path.split_once('?').unwrap().1.as_bytes(), name).unwrap();
        Response::new(302, "").header("location", &format!("{}?code=c&state={}", given("redirect_uri"), given("state")))
    });
    server.route("/token", move |request| {
        let proves = field(&request.body, "code_verifier").or(field(&request.body, "refresh_token")).is_some();
        if !proves || request.headers.get("authorization").is_none_or(|header| header != "Basic aWQ6cHc=") {
            return Response::new(401, "");
        }
        Response::json(json!({"access_token": *issued.lock().unwrap(), "token_type": "Bearer", "refresh_token": "r"}))
    });
    valid
}

#[test]
fn a_sign_in_is_kept_privately_renewed_and_forgotten() {
    let (mut world, server) = (World::new(), Server::start());
    let (valid, url) = (require_sign_in(&server), format!("{}/mcp", server.url()));
    world.ods(&["mcp", "add", "web", &url]).run().exits(1).stderr_has("run this in a terminal");
    world.set_env("BROWSER", world.script("browser", "exec curl --silent --location \"$1\""));
    world.ods(&["mcp", "add", "web", &url]).run().ok().stderr_has("/authorize?");

    let tokens =
        world.ods_home.join("data/mcp").read_dir().unwrap().next().unwrap().unwrap().path().join("tokens.json");
    assert_eq!(tokens.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    world
        .ods(&["tools", "call", "read_file", &json!({"path": tokens}).to_string()])
        .run()
        .exits(1)
        .stderr_has("credentials");

    *valid.lock().unwrap() = "second".into();
    call(&world, "web_echo", json!({})).ok();
    assert_eq!(server.requests().iter().filter(|request| request.path.starts_with("/authorize")).count(), 1);

    server.route("/about", |_| Response::new(503, ""));
    call(&world, "web_echo", json!({}));
    assert!(tokens.exists(), "a fault of the moment does not end the sign-in");
    *require_sign_in(&server).lock().unwrap() = "third".into();
    call(&world, "web_echo", json!({})).ok();

    world.ods(&["mcp", "logout", "web"]).run().ok();
    call(&world, "web_echo", json!({})).exits(1).stderr_has("ods mcp login web");
    world.ods(&["mcp", "login", "web"]).run().ok();
    call(&world, "web_echo", json!({})).ok();
    world.ods(&["mcp", "remove", "web"]).run().ok();
    assert!(!tokens.exists());
}
