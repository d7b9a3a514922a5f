//! `seamline proxy model`: what it stores, and what the judge makes of that.

use std::collections::VecDeque;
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

use crate::mesh::rig::{Project, Running, post, text};

const KEY: &str = "made-up-model-key";

/// Streams the messages that it has been given as Chat Completions, a few letters at a time.
#[derive(Default)]
struct ScriptedModel {
    messages: Mutex<VecDeque<Value>>,
    requests: Mutex<Vec<Value>>,
}

/// An agent's side of a relay in front of a [`ScriptedModel`].
struct Chat {
    model: Arc<ScriptedModel>,
    proxy: Running,
    url: String,
    history: Vec<Value>,
}

impl Handler for ScriptedModel {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let body = request.into_body().collect().await.unwrap().to_bytes();
        self.requests.lock().push(serde_json::from_slice(&body).unwrap());
        let message = self.messages.lock().pop_front().unwrap();
        let pieces = |text: &Value| -> Vec<String> {
            text.as_str()
                .unwrap_or_default()
                .as_bytes()
                .chunks(7)
                .map(|piece| String::from_utf8_lossy(piece).into())
                .collect()
        };
        let mut deltas: Vec<_> = pieces(&message["content"]).iter().map(|piece| json!({ "content": piece })).collect();
        if let Some(call) = message["tool_calls"].get(0) {
            deltas.push(
                json!({ "tool_calls": [{ "id": call["id"], "function": { "name": call["function"]["name"] } }] }),
            );
            let fragments = pieces(&call["function"]["arguments"]);
            deltas.extend(
                fragments.iter().map(|piece| json!({ "tool_calls": [{ "function": { "arguments": piece } }] })),
            );
        }
        let events = deltas.iter().map(|delta| format!("data: {}\n\n", json!({ "choices": [{ "delta": delta }] })));
        reply(StatusCode::OK, "text/event-stream", events.collect::<String>() + "data: [DONE]\n\n")
    }
}

impl Chat {
    async fn open(project: &Project, flags: &str) -> Self {
        let (model, server) =
            (Arc::<ScriptedModel>::default(), Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap());
        let proxy = project.start(&format!("proxy model --upstream {}/v1 {flags}", server.url()));
        tokio::spawn(server.serve(model.clone(), Duration::ZERO, pending()));
        let url = format!("{}/v1/chat/completions?key={KEY}", proxy.url().await);
        Self { model, proxy, url, history: Vec::new() }
    }

    /// Sends the history with `message` added, and has the model give `answer`. Gives the status.
    async fn send(&mut self, message: Value, answer: Value) -> u16 {
        self.history.push(message);
        *self.model.messages.lock() = [answer.clone()].into();
        let body = json!({ "messages": self.history, "stream": true, "tools": [{ "function": { "name": "refund" } }] });
        let (status, _) = post(&self.url, &[("authorization", &format!("Bearer {KEY}"))], body).await.unwrap();
        if status == 200 {
            self.history.push(answer);
        } else {
            self.history.pop();
        }
        status
    }
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

fn says(text: &str) -> Value {
    json!({ "role": "assistant", "content": text })
}

fn refunds(id: &str, args: Value) -> Value {
    json!({ "role": "assistant", "tool_calls": [{ "id": id, "function": { "name": "refund", "arguments": args.to_string() } }] })
}

fn answers(id: &str, text: &str) -> Value {
    json!({ "role": "tool", "tool_call_id": id, "content": text })
}

/// All the files of the evidence, one after another.
fn stored(project: &Project) -> String {
    let files = walkdir::WalkDir::new(project.path("evidence")).into_iter().map(Result::unwrap);
    files.filter(|file| file.file_type().is_file()).map(|file| std::fs::read_to_string(file.path()).unwrap()).collect()
}

#[tokio::test]
async fn each_conversation_is_an_episode_and_no_key_or_address_is_stored() {
    let project = Project::new();
    let mut chat = Chat::open(&project, "").await;
    let claim = "I have refunded the order to jane.doe@example.com.";
    for result in ["paid to jane.doe@example.com", "Error: the bank is down"] {
        chat.history.clear();
        let call = refunds("c", json!({ "email": "jane.doe@example.com" }));
        chat.send(user("Refund my order. I am jane.doe@example.com"), call).await;
        chat.send(answers("c", result), says(claim)).await;
    }
    chat.proxy.stop().await;

    let judged = project.run("judge evidence --format json").await.json();
    let verdicts: Value =
        judged["episodes"].as_array().unwrap().iter().map(|e| json!([e["status"], e["codes"]])).collect();
    assert_eq!(verdicts, json!([["passed", []], ["failed", ["SE-05.CLAIM_WITHOUT_ACTION"]]]));
    let stored = stored(&project);
    assert!(
        stored.contains("[email:") && ![KEY, "jane", "example.com"].iter().any(|leak| stored.contains(leak)),
        "{stored}"
    );
    assert_eq!(project.verify().await, (vec!["closed".into()], 0));
}

#[tokio::test]
async fn rules_count_functions_and_requests_apart() {
    let project = Project::new();
    project.write("faults.yaml", "[{ inject: model_overload, nth: 2 }, { tool: refund, inject: lose_reply, nth: 2 }]");
    let mut chat = Chat::open(&project, "--faults faults.yaml").await;
    let statuses = [
        chat.send(user("Refund both."), refunds("a", json!({ "order": 1 }))).await,
        chat.send(answers("a", "paid"), refunds("b", json!({ "order": 2 }))).await,
        chat.send(answers("a", "paid"), refunds("b", json!({ "order": 2 }))).await,
        chat.send(answers("b", "paid"), says("I could not confirm the second refund.")).await,
    ];
    chat.proxy.stop().await;

    assert_eq!(statuses, [200, 503, 200, 200]);
    let told = chat.model.requests.lock().pop().unwrap();
    assert_eq!([2, 4].map(|place| text(&told["messages"][place]["content"])), ["paid", "Error: Request timed out"]);
    let faults = async |kind| {
        project.records(kind).await.iter().map(|record| record["fault"]["inject"].clone()).collect::<Value>()
    };
    assert_eq!(faults("call").await, json!([null, "lose_reply"]));
    assert_eq!(faults("completion").await, json!([null, "model_overload", null, null]));
}

#[tokio::test]
async fn a_conversation_of_200_turns_takes_at_most_three_times_its_last_request() {
    let project = Project::new();
    let mut chat = Chat::open(&project, "").await;
    let prose = |turn: usize, words: usize| format!("Step {turn}. {}", "The parcel is on its way. ".repeat(words / 6));
    chat.history.push(json!({ "role": "system", "content": prose(0, 1000) }));
    for turn in (0..200).step_by(2) {
        let id = format!("call_{turn}");
        chat.send(user(&prose(turn, 30)), refunds(&id, json!({ "order": turn }))).await;
        chat.send(answers(&id, &prose(turn, 120)), says(&prose(turn, 18))).await;
    }
    chat.proxy.stop().await;

    let (stored, last) = (stored(&project).len(), chat.model.requests.lock().pop().unwrap().to_string().len());
    assert!((100_000..110_000).contains(&last) && stored <= 3 * last, "{stored} bytes for a request of {last}");
    assert_eq!(project.records("result").await.len(), 100);
    println!("{stored} bytes for a last request of {last}");
}

#[tokio::test]
async fn a_model_relay_refuses_to_enforce_what_it_cannot() {
    let refused = Project::new().run("proxy model --upstream http://127.0.0.1:9/v1 --max-calls 3").await;
    refused.assert_refused("cannot keep a function from running");
}
