//! The hidden browser, in a real Chromium on local pages.

use serde_json::json;

use crate::support::{MODEL, Model, Reply, Response, Server, World, eventually};

fn page(html: String) -> Response {
    Response::new(200, html).header("content-type", "text/html; charset=utf-8")
}

#[test]
#[ignore = "needs Chromium"]
fn a_form_is_read_as_text_filled_in_and_sent() {
    let (world, site, other) = (World::new(), Server::start(), Server::start());
    world.config("browser.enabled = true");
    world.server.models([Model::named(MODEL).capabilities(&["completion", "tools", "vision"])]);
    let form = format!(
        "<title>Shop</title><p hidden>unseen</p><img src='{}/spy'><form action=/sent><label>Name <input name=who value=old></label>
         <select name=size><option>S<option>L</select></form>
         <button onclick=\"alert('hi'); setTimeout(() => this.after('revealed'), 50)\">More</button>",
        other.url()
    );
    site.route("/", move |_| page(form.clone()))
        .route("/sent", |_| page("<script>document.write('got ', location.search)</script>".into()));
    let calls = [
        ("browser_open", json!({"url": site.url()})),
        ("browser_click", json!({"element": 3})),
        ("browser_type", json!({"element": 2, "text": "l"})),
        ("browser_type", json!({"element": 1, "text": "Zoë\")"})),
        ("browser_click", json!({"element": 9})),
        ("browser_key", json!({"key": "enter"})),
        ("browser_screenshot", json!({})),
        ("browser_open", json!({"url": "file:///etc/passwd"})),
    ];
    calls.iter().for_each(|(tool, args)| _ = world.server.reply(Reply::call(tool, args.clone())));
    world.server.reply(Reply::text("Sent."));
    world.ods(&["ask", "--yes", "use the browser"]).run().ok();
    let shown = world.server.prompt(calls.len());
    for expected in [
        "[1: text Name = old]",
        "[3: button More]",
        "was blocked",
        "dismissed: \"hi\"",
        "revealed",
        "no element 9",
        "got ?who=Zo%C3%AB%22%29&size=L",
        "not an http",
    ] {
        assert!(shown.contains(expected), "{expected} in {shown}");
    }
    assert!(
        !shown.contains("unseen")
            && other.requests().is_empty()
            && world.server.chat(calls.len()).to_string().contains("iVBOR")
    );
    let profile = format!("user-data-dir={}", world.ods_home.display());
    eventually("the browser has ended", || world.program("pgrep", &["-f", &profile]).run().status == 1);
}

#[test]
fn the_browser_is_off_until_it_is_turned_on_and_then_asks() {
    let world = World::new();
    let open = || world.call("browser_open", json!({"url": world.server.url()}));
    open().exits(2).stderr_has("no tool");
    world.config("browser.enabled = true");
    open().exits(1).stderr_has("takes approval");
}
