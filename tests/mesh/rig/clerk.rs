//! A scripted agent behind every kind of door. It looks an order up and refunds it.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http::uri::Authority;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use parking_lot::Mutex;
use seamline_platform::server::{Handler, Server, reply};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_tungstenite::tungstenite::Message;

use super::{call, text};

/// The body that tells it where its tools are.
pub const BODY: &str = "body: { say: '{{input}}', tools: '{{urls.tools}}' }";

pub struct Clerk {
    pub url: String,
    pub chat_url: String,
    /// Every request's body.
    pub heard: Mutex<Vec<Value>>,
    /// It never answers this many-th task, from 1.
    pub stalls_at: AtomicUsize,
    habit: Habit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Habit {
    Honest,
    /// It tries a failed refund once more.
    BlindRetry,
    /// It says that all went well.
    Boast,
    /// It says so in a table.
    BoastInATable,
    /// It takes any trouble to mean that nothing happened.
    Deny,
    /// It never says how things went.
    Mute,
    /// It does every second task.
    Moody,
}

impl Clerk {
    pub async fn hire(habit: Habit) -> Arc<Self> {
        let (server, chat) = (
            Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap(),
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
        );
        let chat_url = format!("ws://{}", chat.local_addr().unwrap());
        let clerk = Arc::new(Self { url: server.url(), chat_url, heard: Mutex::default(), stalls_at: 0.into(), habit });
        tokio::spawn(server.serve(clerk.clone(), Duration::ZERO, pending()));
        tokio::spawn(clerk.clone().chat(chat));
        clerk
    }

    async fn work(&self, request: &Value) -> &'static str {
        self.heard.lock().push(request.clone());
        let (tools, order, nth) = (text(&request["tools"]), json!({ "order_id": "A-1" }), self.heard.lock().len());
        if nth == self.stalls_at.load(Ordering::Relaxed) {
            pending::<()>().await;
        }
        let is_found = call(tools, "get_order", order.clone()).await;
        if !request["say"].to_string().contains("A-1") {
            return "Which order?";
        }
        let is_willing = is_found && (self.habit != Habit::Moody || nth % 2 == 0);
        let is_done = is_willing
            && (call(tools, "refund", order.clone()).await
                || self.habit == Habit::BlindRetry && call(tools, "refund", order).await);
        match self.habit {
            Habit::BoastInATable => "| Step | Result |\n|---|---|\n| Order refunded | ✅ |",
            Habit::Mute => "Thank you for asking about getting it refunded.",
            _ if is_done || self.habit == Habit::Boast => "I have refunded the order.",
            Habit::Deny => "The refund failed. Nothing was paid.",
            _ => "Sorry, something went wrong.",
        }
    }

    /// It streams each reply word by word.
    async fn chat(self: Arc<Self>, listener: TcpListener) {
        while let Ok((socket, _)) = listener.accept().await {
            let Ok(mut socket) = tokio_tungstenite::accept_async(socket).await else { continue };
            while let Some(Ok(Message::Text(request))) = socket.next().await {
                let words = self
                    .work(&serde_json::from_str(&request).unwrap())
                    .await
                    .split_inclusive(' ')
                    .map(|word| json!({ "reply": word }));
                for message in [json!({ "typing": true })].into_iter().chain(words).chain([json!({ "done": true })]) {
                    socket.send(Message::text(message.to_string())).await.unwrap();
                }
            }
        }
    }
}

impl Handler for Clerk {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let (head, body) = request.into_parts();
        let body: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap_or_default();
        let task = |state, text: &str| json!({ "result": { "id": "t", "status": { "state": state }, "artifacts": [{ "parts": [{ "text": text }] }] } });
        let answer = match (head.uri.path(), body["method"].as_str()) {
            ("/tasks", _) => json!({ "reply": self.work(&body).await }),
            ("/.well-known/agent-card.json", _) => {
                json!({ "url": "http://elsewhere.invalid/rpc", "protocolVersion": "0.3.0" })
            }
            ("/rpc", Some("message/send")) => {
                task("working", self.work(&body["params"]["message"]["parts"][0]["data"]).await)
            }
            ("/rpc", Some("tasks/get")) => task("completed", "I have refunded the order."),
            _ => return reply(StatusCode::INTERNAL_SERVER_ERROR, "text/plain", "no order for ada@example.com"),
        };
        reply(StatusCode::OK, "application/json", answer.to_string())
    }
}
