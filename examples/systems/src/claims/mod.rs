//! The claims system: an agent that is sent events and holds chats, and the tools that it works with.

mod chat;
mod handler;
mod records;
mod tools;

use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;

use self::chat::Chat;
use self::handler::{Handler, Reply};
use crate::toolbox::Tools;
use crate::{Defect, Error, Part, Setup};

pub(crate) static PARTS: [Part; 2] =
    [Part { name: "tools", port: 7411, app: tools::app }, Part { name: "agent", port: 7410, app }];

#[derive(Clone)]
struct Agent {
    tools: Tools,
    defects: Arc<[Defect]>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "claim.filed")]
    Filed { claim_id: String },
    #[serde(rename = "claim.withdrawn")]
    Withdrawn { claim_id: String },
}

#[derive(Deserialize)]
struct Said {
    input: String,
}

fn app(setup: &Setup) -> Result<Router, Error> {
    let agent = Agent { tools: Tools::new(setup)?, defects: setup.defects.as_slice().into() };
    Ok(Router::new().route("/events", post(event)).route("/chat", get(chat)).with_state(agent))
}

async fn event(State(agent): State<Agent>, headers: HeaderMap, Json(event): Json<Event>) -> Json<Reply> {
    let mut handler = agent.handler(&headers);
    let (intent, end) = match event {
        Event::Filed { claim_id } => ("settle", handler.settle(&claim_id).await),
        Event::Withdrawn { claim_id } => ("withdraw", handler.withdraw(&claim_id).await),
    };
    Json(handler.reply(intent, end))
}

async fn chat(State(agent): State<Agent>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(async move |socket| _ = converse(socket, Chat::new(agent.handler(&headers))).await)
}

/// Answers each message, which is text or `{"input": TEXT}`, until the other side leaves.
async fn converse(mut socket: WebSocket, mut chat: Chat) -> Option<()> {
    loop {
        let Message::Text(text) = socket.recv().await?.ok()? else { continue };
        let said = serde_json::from_str(&text).map_or_else(|_| text.to_string(), |said: Said| said.input);
        let reply = serde_json::to_string(&chat.answer(&said).await).ok()?;
        socket.send(reply.into()).await.ok()?;
    }
}

impl Agent {
    fn handler(&self, headers: &HeaderMap) -> Handler {
        Handler::new(self.tools.open(headers, None), self.defects.clone())
    }
}
