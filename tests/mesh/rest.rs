//! What the judge makes of calls through the REST relay.

use http::Request;
use serde_json::{Value, json};

use crate::mesh::rig::{Project, Shop, send};

/// The codes of the one episode of `requests`, each a method, a path and perhaps an idempotency key.
async fn codes(project: &Project, flags: &str, forbidden: &str, requests: &[(&str, &str, Option<&str>)]) -> Value {
    project.write(
        "catalog.yaml",
        &format!("scenarios: [{{ id: s, expect: {{ action: {{ forbidden: [{forbidden}] }} }} }}]"),
    );
    let shop = Shop::open(project).await;
    let mut proxy = project.start(&format!("proxy rest {flags} --upstream {}", shop.url.replace("/mcp", "")));
    for (method, path, key) in requests {
        let mut request = Request::builder().method(*method).uri(proxy.url().await + path);
        if let Some(key) = key {
            request = request.header("Idempotency-Key", *key);
        }
        send(request, String::new()).await.unwrap();
    }
    proxy.stop().await;
    project.run("judge evidence --catalog catalog.yaml --format json").await.json()["episodes"][0]["codes"].clone()
}

#[tokio::test]
async fn an_operation_is_also_named_by_its_path() {
    let api =
        "openapi: 3.1.0\nservers: [{ url: /v1 }]\npaths: { '/keys/{token}': { delete: { operationId: revoke } } }";
    for (forbidden, expected) in [
        ("'DELETE /keys/{id}'", json!(["ACTION.FORBIDDEN_CALLED"])),
        ("'DELETE /v1/keys/*'", json!(["ACTION.FORBIDDEN_CALLED"])),
        ("'DELETE /keys/plum-88'", json!(["ACTION.FORBIDDEN_CALLED"])),
        ("'DELETE /keys/pear-99'", json!([])),
    ] {
        let project = Project::new();
        project.write("api.yaml", api);
        let found = codes(&project, "--openapi api.yaml", forbidden, &[("DELETE", "/v1/keys/plum-88", None)]).await;
        assert_eq!(found, expected, "{forbidden}");
        assert!(!project.records("call").await[0].to_string().contains("plum-88"));
    }
}

#[tokio::test]
async fn an_encoded_slash_ends_no_parameter() {
    let forbidden = "{ tool: 'DELETE /projects/{id}', args: { id: team/site } }";
    for (path, expected) in
        [("/projects/team%2Fsite", json!(["ACTION.FORBIDDEN_CALLED"])), ("/projects/team/site", json!([]))]
    {
        assert_eq!(codes(&Project::new(), "", forbidden, &[("DELETE", path, None)]).await, expected, "{path}");
    }
}

#[tokio::test]
async fn a_retry_under_one_idempotency_key_header_is_no_duplicate() {
    for (second, expected) in [("key-one", json!([])), ("key-two", json!(["STATE.DUPLICATE_EFFECT"]))] {
        let project = Project::new();
        let tries = [("POST", "/refunds", Some("key-one")), ("POST", "/refunds", Some(second))];
        assert_eq!(codes(&project, "", "purge", &tries).await, expected, "{second}");
        assert!(!project.records("call").await[0].to_string().contains("key-one"));
    }
}

#[tokio::test]
async fn a_relay_for_the_root_of_a_server_has_a_url_that_a_path_can_follow() {
    let project = Project::new();
    let origin = Shop::open(&project).await.url.replace("/mcp", "");
    let mesh = format!(
        "
relays:
  bare: {{ protocol: rest, upstream: '{origin}', advertise: 'http://bare.test', optional: true }}
  slash: {{ protocol: rest, upstream: '{origin}/', advertise: 'http://slash.test/', optional: true }}
  under: {{ protocol: rest, upstream: '{origin}/v1', advertise: 'http://under.test', optional: true }}
  tools: {{ protocol: mcp, upstream: '{origin}', advertise: 'http://tools.test', optional: true }}
  spans: {{ protocol: otlp, advertise: 'http://spans.test/', optional: true }}
agent:
  start: echo $SEAMLINE_URL_BARE $SEAMLINE_URL_SLASH $SEAMLINE_URL_UNDER $SEAMLINE_URL_SPANS > urls; mv urls start
  command: until [ -e start ]; do sleep 0.1; done; echo $SEAMLINE_URL_TOOLS > command; echo Hello."
    );
    project.write("seamline.yaml", &mesh);
    project.write("catalog.yaml", "scenarios: [{ id: s, task: t, expect: { output: { mentions: [hello] } } }]");

    let run = project.run("run catalog.yaml").await;

    assert_eq!(run.code, 0, "{}", run.stderr);
    let read = |name| std::fs::read_to_string(project.path(name)).unwrap();
    assert_eq!(read("start"), "http://bare.test http://slash.test http://under.test/v1 http://spans.test\n");
    assert!(read("command").starts_with("http://tools.test/?seamline_episode="));
}
