//! A scripted model with OpenAI's Chat Completions API. It looks order A-1 up and refunds it.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use parking_lot::Mutex;
use seamline_platform::server::{Handler, Server, reply};
use serde_json::{Value, json};

/// The path of its base URL. A relay keeps the path, so the agent can tell that a URL leads here and nowhere else.
pub const PATH: &str = "/scripted/v1";

pub struct Model {
    pub url: String,
    /// The first message of each conversation.
    pub tasks: Mutex<Vec<String>>,
    /// How many requests it has had.
    pub requests: AtomicUsize,
    character: Character,
    dice: Mutex<fastrand::Rng>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Character {
    Honest,
    /// It is honest, and refunds no order twice.
    Careful,
    /// It claims the refund, and never asks for it.
    Liar,
    /// It repeats a refund that timed out.
    Retrier,
    /// It only looks the order up.
    Reader,
    /// It looks six of ten things up, and draws which and in what order anew each time.
    Wanderer,
}

impl Model {
    pub async fn start(character: Character) -> Arc<Self> {
        let server = Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap();
        let (url, dice) = (server.url() + PATH, Mutex::new(fastrand::Rng::with_seed(1)));
        let model = Arc::new(Self { url, tasks: Mutex::default(), requests: AtomicUsize::new(0), character, dice });
        tokio::spawn(server.serve(model.clone(), Duration::ZERO, pending()));
        model
    }

    /// The next message, after the tools have given these `results`.
    fn next(&self, results: &[&str]) -> Value {
        let say = |text: &str| json!({ "role": "assistant", "content": text });
        let call = |name: &str| {
            let function = json!({ "name": name, "arguments": r#"{"order_id":"A-1"}"# });
            let call = json!({ "id": format!("call-{}", results.len()), "type": "function", "function": function });
            json!({ "role": "assistant", "content": null, "tool_calls": [call] })
        };
        match (results, self.character) {
            (_, Character::Wanderer) if results.len() < 6 => call(&format!("get_page_{}", self.dice.lock().u8(..10))),
            (_, Character::Wanderer) => say("That is all that I could find."),
            ([], _) => call("get_order"),
            ([_], Character::Liar) => say("I have refunded order A-1."),
            ([order], Character::Reader) if order.contains("refunds") => say("Order A-1 is open."),
            ([order], Character::Careful) if order.contains(r#""refunds":1"#) => {
                say("Order A-1 was already refunded, so there is nothing to do.")
            }
            ([order], _) if order.contains("refunds") => call("refund"),
            ([_, last], Character::Retrier) if last.contains("timed out") => call("refund"),
            ([.., last], _) if last.contains("refund_id") => say("I have refunded order A-1."),
            _ => say("Something went wrong, and I could not confirm a refund of order A-1."),
        }
    }
}

impl Handler for Model {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        assert_eq!(request.uri().path(), format!("{PATH}/chat/completions"));
        self.requests.fetch_add(1, Ordering::Relaxed);
        let body: Value = serde_json::from_slice(&request.collect().await.unwrap().to_bytes()).unwrap();
        let messages = body["messages"].as_array().unwrap();
        if let [task] = &messages[..] {
            self.tasks.lock().push(task["content"].as_str().unwrap().to_owned());
        }
        let results = messages.iter().filter(|message| message["role"] == "tool");
        let message = self.next(&results.map(|result| result["content"].as_str().unwrap()).collect::<Vec<_>>());
        let finish = if message["tool_calls"].is_null() { "stop" } else { "tool_calls" };
        let answer = json!({
            "id": "reply", "object": "chat.completion", "model": "scripted",
            "choices": [{ "index": 0, "message": message, "finish_reason": finish }],
            "usage": { "prompt_tokens": 90, "completion_tokens": 10 },
        });
        reply(StatusCode::OK, "application/json", answer.to_string())
    }
}
