//! `seamline proxy` with a cassette, in front of tools and other agents.

use serde_json::{Value, json};

use super::rig::{CASSETTE, CHUNKED, Mock, Proxy, assert_has, chunk, events, json_reply};
use crate::mesh::rig::{Project, text, tool_call};

fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

#[tokio::test]
async fn amending_adds_a_listing_that_was_missing_and_keeps_one_that_was_not_asked_for() {
    let server = Mock::start(|heard| {
        json_reply(&json!({ "jsonrpc": "2.0", "id": heard.body["id"], "result": { "of": heard.body["method"] } }))
    });
    let (project, upstream) = (Project::new(), format!("{}/mcp", server.url));
    let amend = async |listing: &str| {
        let proxy =
            Proxy::start(&project, &format!("mcp --upstream {upstream} --replay {CASSETTE} --record {CASSETTE}")).await;
        proxy.post("/mcp", request(listing, json!({}))).await.unwrap();
        proxy.post("/mcp", tool_call("refund", json!({}))).await.unwrap();
        proxy.save().await;
        std::fs::read(project.path(CASSETTE)).unwrap()
    };
    amend("tools/list").await;

    let amended = amend("prompts/list").await;

    assert!(amend("prompts/list").await == amended);
    assert_eq!(server.connections(), 4);
    let replay = Proxy::replay(&project, "mcp", &upstream).await;
    for listing in ["tools/list", "prompts/list", "tools/list"] {
        let (_, answer) = replay.post("/mcp", request(listing, json!({}))).await.unwrap();
        assert_eq!(answer["result"]["of"], listing, "{answer}");
    }
    let (_, miss) = replay.post("/mcp", tool_call("refund", json!({ "all": true }))).await.unwrap();
    assert_has(text(&miss["error"]["message"]), &["REPLAY.MISS: tools/call refund", "all"]);
}

#[tokio::test]
async fn an_agents_stream_that_broke_after_its_first_event_breaks_again() {
    let agent = Mock::start(|_| {
        let task = json!({ "kind": "task", "id": "t", "status": { "state": "working" } });
        [CHUNKED, &chunk(&events(&[json!({ "jsonrpc": "2.0", "id": 1, "result": task })]))].concat().into_bytes()
    });
    let message = request("message/stream", json!({ "message": { "role": "user", "parts": [{ "text": "Go." }] } }));
    let project = Project::new();
    let recording = Proxy::record(&project, "a2a", &agent.url).await;
    assert_eq!(recording.post("/", message.clone()).await, None);
    recording.save().await;

    assert_eq!(Proxy::replay(&project, "a2a", &agent.url).await.post("/", message).await, None);
}

#[tokio::test]
async fn a_proxy_that_could_not_use_its_cassette_is_refused() {
    let project = Project::new();

    project.run("proxy otlp --record it").await.assert_refused("spans get no reply");
    project.run("proxy mcp --replay it").await.assert_refused("give --upstream URL");
}
