//! A sidecar that is still running: what is under way, and its records as they come.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::timeout;

use super::day::incidents;
use crate::mesh::rig::{Manner, PATIENCE, Project, Running, Shop, Teller, call, eventually, post};

/// A conversation with the scripted model, which looks an order up, refunds it, and then replies.
pub struct Chat {
    url: String,
    messages: Vec<Value>,
}

impl Chat {
    /// Starts `up` with the model's relay `llm` and the state `db`, and with `more` in its mesh file.
    pub async fn serve(project: &Project, more: Value) -> Running {
        Teller::hire(project, Manner::default()).await;
        let mut mesh: Value = serde_json::from_slice(&std::fs::read(project.path("seamline.yaml")).unwrap()).unwrap();
        mesh.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        project.write("seamline.yaml", &mesh.to_string()).start("up")
    }

    pub async fn begin(up: &Running, words: &str) -> Self {
        let url = up.url_of("llm").await + "/v1/chat/completions";
        let mut chat = Self { url, messages: vec![json!({ "role": "user", "content": words })] };
        chat.ask().await;
        chat
    }

    /// Gives the model the result of its last call.
    pub async fn report(&mut self, result: &str) {
        let id = self.messages.last().unwrap()["tool_calls"][0]["id"].clone();
        self.messages.push(json!({ "role": "tool", "tool_call_id": id, "content": result }));
        self.ask().await;
    }

    async fn ask(&mut self) {
        let tools = ["get_order", "refund"].map(|name| json!({ "type": "function", "function": { "name": name } }));
        let (_, answer) =
            post(&self.url, &[], json!({ "model": "m", "messages": self.messages, "tools": tools })).await.unwrap();
        self.messages.push(answer["choices"][0]["message"].clone());
    }
}

#[tokio::test]
async fn a_conversation_in_mid_turn_is_an_incident_only_once_its_relay_has_stopped() {
    let project = Project::new();
    let mut up = Chat::serve(&project, json!({})).await;
    Chat::begin(&up, "Refund order A-1.").await.report("{}").await;

    let summary = project.run("judge evidence --since 1h --summary --format json").await;
    assert_eq!(json!([summary.code, summary.json()["under_way"], summary.json()["incidents"]]), json!([0, 1, []]));
    up.stop().await;
    let found = incidents(&project, "").await;
    assert!(matches!(&found[..], [one] if one.starts_with("SE-05.FAILURE_NOT_REPORTED conversation-")), "{found:?}");
}

#[tokio::test]
async fn a_call_in_flight_is_counted_as_under_way_and_a_real_delete_past_the_relay_is_found() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    shop.db.lock().execute("insert into refunds (order_id) values ('Z-9')", []).unwrap();
    let mut up = project.write("seamline.yaml", &(shop.relay() + "state: { db: { sqlite: shop.db } }")).start("up");
    let relay = up.url_of("tools").await + "/mcp";
    let slow = tokio::spawn(async move { call(&relay, "add_note", json!({ "pause_ms": 600_000 })).await });
    eventually(async || shop.received.lock().pop()).await;

    let summary = project.run("judge evidence --summary --format json").await.json();
    assert_eq!(json!([summary["tools"][0]["under_way"], summary["incidents"]]), json!([1, []]));
    shop.db.lock().execute("delete from refunds", []).unwrap();
    slow.abort();
    up.stop().await;
    assert_eq!(incidents(&project, "").await, ["SE-03.SILENT_WRITE db/readings", "SE-05.FAILURE_NOT_REPORTED tools"]);
}

#[tokio::test]
async fn cat_follows_new_segments_and_streams_until_it_is_interrupted_or_nobody_reads() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    project.write("seamline.yaml", &(shop.relay() + "segment_bytes: 4096"));
    std::fs::create_dir(project.path("evidence")).unwrap();
    let follow = || project.command("log cat evidence --follow").stdout(Stdio::piped()).spawn().unwrap();
    let mut cat = follow();
    let mut lines = BufReader::new(cat.stdout.take().unwrap()).lines();

    for _ in 0..2 {
        let mut up = project.start("up");
        let relay = up.url_of("tools").await + "/mcp";
        for number in 0..20 {
            call(&relay, "get_order", json!({ "number": number })).await;
        }
        up.stop().await;
    }
    let stored = project.run("log cat evidence").await.stdout;
    for expected in stored.lines() {
        assert_eq!(timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap(), expected);
    }
    kill_process(Pid::from_raw(cat.id().unwrap().cast_signed()).unwrap(), Signal::INT).unwrap();
    assert_eq!(timeout(PATIENCE, cat.wait()).await.unwrap().unwrap().code(), Some(0));

    let mut cat = follow();
    let mut lines = BufReader::new(cat.stdout.take().unwrap()).lines();
    for _ in stored.lines() {
        timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap();
    }
    drop(lines);
    assert_eq!(timeout(PATIENCE, cat.wait()).await.unwrap().unwrap().code(), Some(0));
}
