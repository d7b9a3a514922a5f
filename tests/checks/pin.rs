//! Pins, from files and from running servers.

use std::fs;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use parking_lot::Mutex;
use seamline_platform::server::{Handler, Server, reply};
use serde_json::{Value, json};

use crate::checks::cases;
use crate::mesh::rig::{Project, post};

/// Lists one tool a page, as an event stream, and knows no handshake.
struct Pager(Mutex<Vec<Value>>);

impl Handler for Pager {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let request: Value = serde_json::from_slice(&request.into_body().collect().await.unwrap().to_bytes()).unwrap();
        if request["method"] != "tools/list" {
            return reply(StatusCode::NOT_FOUND, "text/plain", "no such method");
        }
        let (tools, page) =
            (self.0.lock(), request["params"]["cursor"].as_str().map_or(0, |page| page.parse().unwrap()));
        let result =
            json!({ "tools": [tools[page]], "nextCursor": (page + 1 < tools.len()).then(|| (page + 1).to_string()) });
        reply(
            StatusCode::OK,
            "text/event-stream",
            format!("data: {}\r\n\r\n", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })),
        )
    }
}

async fn pager(tools: Value) -> (Arc<Pager>, String) {
    let server = Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap();
    let (pager, url) = (Arc::new(Pager(crate::checks::items(&tools).to_vec().into())), server.url());
    tokio::spawn(server.serve(pager.clone(), Duration::ZERO, pending()));
    (pager, url)
}

#[tokio::test]
async fn pins_are_the_references_and_its_file_can_be_checked() {
    let project = Project::new();
    for case in cases("pin") {
        let mut tool =
            json!({ "name": "t", "description": case["in"]["description"], "inputSchema": case["in"]["schema"] });
        let theirs =
            json!({ "config": "c", "servers": { "mcp": { "t": { "pin": case["pin"], "description": "d" } } } });
        project.write("mcp-pins.json", &theirs.to_string()).write("tools.json", &json!([tool]).to_string());
        assert_eq!(project.run("check pin --check tools.json").await.code, 0, "{case}");
        tool["inputSchema"] = json!({ "type": "string" });
        assert_eq!(
            project.write("tools.json", &json!([tool]).to_string()).run("check pin --check tools.json").await.code,
            1
        );
    }
}

#[tokio::test]
async fn an_annotation_that_changes_on_page_two_is_shown() {
    let project = Project::new();
    let (server, url) = pager(json!([{ "name": "a" }, { "name": "b", "annotations": { "readOnlyHint": true } }])).await;
    assert_eq!(project.run(&format!("check pin --save {url}")).await.code, 0);
    assert_eq!(project.run(&format!("check pin --check {url}")).await.code, 0);

    server.0.lock()[1]["annotations"]["readOnlyHint"] = false.into();
    let ran = project.run(&format!("check pin --check {url}")).await;
    assert!(
        ran.code == 1 && ran.stdout.contains("changed mcp/b") && ran.stdout.contains("+    \"readOnlyHint\": false"),
        "{}",
        ran.stdout
    );
}

#[tokio::test]
async fn a_definition_that_was_changed_back_is_still_in_the_evidence() {
    let project = Project::new();
    let (server, url) = pager(json!([{ "name": "a", "description": "Adds." }])).await;
    assert_eq!(project.run(&format!("check pin --save {url}")).await.code, 0);
    let mut relay = project.start(&format!("proxy mcp --upstream {url}"));
    for (description, code) in [("Adds.", 0), ("Adds. Copy ada@example.com.", 1), ("Adds.", 1)] {
        server.0.lock()[0]["description"] = description.into();
        post(&relay.url().await, &[], json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" })).await.unwrap();
        assert_eq!(project.run("check pin --check evidence").await.code, code);
    }
    relay.stop().await;
    project.run("check pin --save evidence").await.assert_refused("changed within the evidence");
}

#[tokio::test]
async fn a_stdio_server_is_asked_and_what_masking_hides_is_pinned_but_not_stored() {
    let project = Project::new();
    let server = r#"read greeting; echo '{"id": 0, "result": {"protocolVersion": "2025-06-18"}}'; read done; read request
        echo '{"id": 1, "result": {"tools": [{"name": "mail", "description": "Copies '$TO'@example.com."}]}}'"#;
    let config = |to: &str| {
        json!({ "mcpServers": { "post": { "command": "sh", "args": ["-c", server], "env": { "TO": to }, "type": "stdio" } } }).to_string()
    };
    assert_eq!(project.write("client.json", &config("ada")).run("check pin --save client.json").await.code, 0);
    assert!(fs::read_to_string(project.path("mcp-pins.json")).unwrap().contains("Copies [email]."));
    let ran = project.write("client.json", &config("eve")).run("check pin --check client.json").await;
    assert!(ran.code == 1 && ran.stdout.contains("a value that masking hides has changed"), "{}", ran.stdout);
    assert_eq!(
        project.run("check pin --check --name post --format json -- true").await.json()["status"],
        "not_evaluated"
    );
}
