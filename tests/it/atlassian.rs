//! Jira and Confluence, against local imitations of their REST routes.

use serde_json::{Value, json};

use crate::support::{Outcome, Response, Server, World};

fn call(world: &World, tool: &str, args: Value) -> Outcome {
    world.ods(&["tools", "call", "--yes", tool, &args.to_string()]).run()
}

fn issue(key: &str) -> Value {
    json!({"key": key, "fields": {"summary": "Disk full", "status": {"name": "Open"}, "comment": {"comments": [{"body": "Again."}]}}})
}

#[test]
fn jira_is_searched_a_page_at_a_time_on_server_and_on_cloud() {
    let (mut world, site) = (World::new(), Server::start());
    call(&world, "jira_search", json!({"query": "x"})).exits(2);
    world.set_env("JIRA_URL", format!("{}/jira/", site.url()));
    world.set_env("JIRA_TOKEN", "t0ken");
    site.route("/jira/rest/api/2/search", |_| Response::json(json!({"total": 25, "issues": [issue("OPS-11")]})));
    site.route("/jira/rest/api/2/issue/OPS-11", |_| Response::json(issue("OPS-11")));
    world.call("jira_search", json!({"query": "disk"})).exits(1).stderr_has("approval");
    call(&world, "jira_search", json!({"query": "disk\" OR \"x", "page": 2}))
        .ok()
        .stdout_is("OPS-11 [Open] Disk full\n[more on page 3]\n");
    let sent = &site.requests()[0];
    assert!(
        sent.path.contains("text+%7E+%22disk+OR+x%22")
            && sent.path.contains("startAt=10")
            && sent.headers["authorization"] == "Bearer t0ken"
    );
    call(&world, "jira_get_issue", json!({"key": "ops-11"})).ok().stdout_has("Again.");
    call(&world, "jira_get_issue", json!({"key": "../../x"})).exits(2);

    world.set_env("JIRA_EMAIL", "a@example.com");
    site.route("/jira/rest/api/2/search", |_| Response::new(410, "")).route("/jira/rest/api/2/search/jql", |request| {
        let is_second = request.path.contains("nextPageToken=two");
        Response::json(if is_second {
            json!({"issues": [issue("OPS-2")]})
        } else {
            json!({"issues": [issue("OPS-1")], "nextPageToken": "two"})
        })
    });
    call(&world, "jira_search", json!({"query": "project = OPS", "page": 2}))
        .ok()
        .stdout_is("OPS-2 [Open] Disk full\n");
    assert!(site.requests().last().unwrap().headers["authorization"].starts_with("Basic "));
    assert!(site.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn confluence_is_searched_and_read_as_text() {
    let (mut world, site) = (World::new(), Server::start());
    world.set_env("CONFLUENCE_URL", format!("{}/wiki", site.url()));
    site.route("/wiki/rest/api/content/search", |request| {
        let first = json!({"results": [], "_links": {"next": "/rest/api/content/search?cursor=c&cql=x"}});
        Response::json(if request.path.contains("cursor=c") {
            json!({"results": [{"id": "7", "title": "Restarts", "space": {"key": "OPS"}}]})
        } else {
            first
        })
    });
    site.route("/wiki/rest/api/content/7", |_| {
        Response::json(json!({"title": "Restarts", "body": {"view": {"value": "<p>Drain <b>first</b></p>"}}}))
    });
    site.route("/wiki/rest/api/content/8", |_| Response::new(401, ""));
    call(&world, "confluence_search", json!({"query": "restart", "page": 2})).ok().stdout_is("7 [OPS] Restarts\n");
    call(&world, "confluence_get_page", json!({"id": 7})).ok().stdout_has("Drain **first**");
    call(&world, "confluence_get_page", json!({"id": "8"})).exits(1).stderr_has("CONFLUENCE_TOKEN");
}
