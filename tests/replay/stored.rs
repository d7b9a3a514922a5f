//! A cassette of format 1, which every later version must replay. It is never made again.

use serde_json::json;

use super::rig::{CHAT, ClosedPort, Proxy, chat, streamed};
use crate::mesh::rig::{Project, text, tool_call};

#[tokio::test]
async fn a_cassette_of_format_1_opens_and_replays() {
    let (project, gone) = (Project::new(), ClosedPort::new());
    project.write(".env", "SEAMLINE_CASSETTE_KEY=a-made-up-key-for-the-fixture");
    let replay = format!("--replay '{}/tests/data/cassette-1'", env!("CARGO_MANIFEST_DIR"));

    let model = Proxy::start(&project, &format!("model {replay}")).await;
    let tools = Proxy::start(&project, &format!("mcp --upstream {}/mcp {replay}", gone.url)).await;

    assert_eq!(model.ask("", "Recorded as a stream.").await, "Hello");
    assert_eq!(model.ask("named", "Recorded whole.").await, "Hi, Zoë.");
    let (_, stream) = model.post(CHAT, streamed(chat("Recorded whole."))).await.unwrap();
    assert!(text(&stream).contains("Hi, Zoë.") && text(&stream).ends_with("data: [DONE]\n\n"), "{stream}");
    let call = tool_call("refund", json!({ "order_id": "A-1", "password": "made-up-password" }));
    let (_, answer) = tools.post("/mcp", call).await.unwrap();
    assert_eq!(answer["result"]["content"][0]["text"], "refunded", "{answer}");
}
