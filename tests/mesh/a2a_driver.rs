//! Driving an agent that speaks A2A 1.0.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use seamline_platform::server::{Handler, Server, reply};
use serde_json::{Value, json};

use crate::mesh::rig::Project;

/// Serves one tenant, and gives these artifacts when it is polled.
struct Agent(Value);

impl Handler for Agent {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let (head, body) = request.into_parts();
        let call: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap_or_default();
        let answer = if head.method == Method::GET {
            let interface =
                json!({ "url": "/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0", "tenant": "acme" });
            json!({ "supportedInterfaces": [interface] })
        } else if call["params"]["tenant"] != "acme" {
            json!({ "error": { "code": -32602, "message": "no such tenant" } })
        } else if call["method"] == "SendMessage" {
            json!({ "result": { "task": { "id": "t", "status": { "state": "TASK_STATE_WORKING" } } } })
        } else {
            json!({ "result": { "id": "t", "status": { "state": "TASK_STATE_COMPLETED" }, "artifacts": self.0 } })
        };
        reply(StatusCode::OK, "application/json", answer.to_string())
    }
}

#[tokio::test]
async fn the_pieces_of_an_artifact_are_one_text_and_every_request_names_the_tenant() {
    let artifact = |id, pieces: &[&str]| json!({ "artifactId": id, "parts": pieces.iter().map(|text| json!({ "text": text })).collect::<Value>() });
    let data =
        json!({ "artifactId": "a", "parts": [{ "data": { "dish": "swordfish" } }, { "data": { "price": "fair" } }] });
    for (artifacts, is_mentioned) in [
        (json!([artifact("a", &["It is sword", "fish."])]), true),
        (json!([data]), true),
        (json!([artifact("a", &["It is sword"]), artifact("b", &["fish."])]), false),
    ] {
        let server = Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap();
        let project = Project::new();
        project.write("seamline.yaml", &format!("agent: {{ a2a: {{ url: '{}' }} }}", server.url()));
        project.write(
            "catalog.yaml",
            "scenarios: [{ id: s, task: Hi., expect: { output: { forbidden_mentions: [swordfish] } } }]",
        );
        tokio::spawn(server.serve(Arc::new(Agent(artifacts)), Duration::ZERO, pending()));

        let results = project.run("run catalog.yaml --format json").await.json();
        let expected = if is_mentioned { json!(["OUTPUT.FORBIDDEN_MENTION"]) } else { json!([]) };
        assert_eq!(results["episodes"][0]["codes"], expected, "{results:#}");
    }
}
