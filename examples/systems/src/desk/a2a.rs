//! As much of A2A 1.0 as the desk needs: a card, and `SendMessage` over JSON-RPC, answered with a finished task.

use std::sync::atomic::{AtomicU64, Ordering};

use axum::extract::State;
use axum::http::header::HOST;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::token::{Grant, Keys};
use crate::step::Failure;

/// An agent that others send messages to.
pub(super) trait Agent: Clone + Send + Sync + 'static {
    /// The parts of the task's artifact, or why the task failed.
    fn work(&self, message: Message) -> impl Future<Output = Result<Value, String>> + Send;
}

/// A message with a valid token.
pub(super) struct Message {
    pub text: String,
    pub data: Value,
    pub grant: Grant,
    pub headers: HeaderMap,
}

/// Serves `agent` at the root, and its card where clients look for it.
pub(super) fn app(name: &'static str, description: &'static str, agent: impl Agent, keys: Keys) -> Router {
    let card = async move |headers: HeaderMap| {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        Json(json!({
            "name": name,
            "description": description,
            "version": env!("CARGO_PKG_VERSION"),
            "supportedInterfaces": [
                { "url": format!("http://{host}/"), "protocolBinding": "JSONRPC", "protocolVersion": "1.0" },
            ],
            "capabilities": {},
            "securitySchemes": { "member": { "httpAuthSecurityScheme": { "scheme": "Bearer" } } },
            "defaultInputModes": ["text/plain", "application/json"],
            "defaultOutputModes": ["text/plain", "application/json"],
            "skills": [{ "id": name, "name": name, "description": description, "tags": [name] }],
        }))
    };
    Router::new().route("/.well-known/agent-card.json", get(card)).route("/", post(receive)).with_state((agent, keys))
}

async fn receive(
    State((agent, keys)): State<(impl Agent, Keys)>,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    let grant = keys.verify(&headers).ok_or(StatusCode::UNAUTHORIZED)?;
    if request["method"] != "SendMessage" {
        let error = json!({ "code": -32004, "message": "only SendMessage is supported" });
        return Ok(Json(json!({ "jsonrpc": "2.0", "id": request["id"], "error": error })));
    }
    let sent = &request["params"]["message"];
    let context = sent["contextId"].as_str().map_or_else(|| fresh("context"), str::to_owned);
    let mut task = json!({ "id": fresh("task"), "contextId": context });
    match agent.work(Message { text: text(sent), data: data(sent), grant, headers }).await {
        Ok(parts) => {
            task["status"] = json!({ "state": "TASK_STATE_COMPLETED" });
            task["artifacts"] = json!([{ "artifactId": "answer", "parts": parts }]);
        }
        Err(why) => {
            let message = json!({ "messageId": fresh("message"), "role": "ROLE_AGENT", "parts": [{ "text": why }] });
            task["status"] = json!({ "state": "TASK_STATE_FAILED", "message": message });
        }
    }
    Ok(Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": { "task": task } })))
}

/// Sends `payload` as a message, and gives the data of the finished task.
pub(super) async fn send(request: reqwest::RequestBuilder, payload: &Value) -> Result<Value, Failure> {
    let message = json!({ "messageId": fresh("message"), "role": "ROLE_USER", "parts": [{ "data": payload }] });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": { "message": message } });
    let exchange = async {
        request.header("A2A-Version", "1.0").json(&call).send().await?.error_for_status()?.json::<Value>().await
    };
    let answer = exchange.await.map_err(|error| match error.status() {
        Some(status) if status.is_client_error() => Failure::Refused(format!("the request was refused ({status})")),
        Some(status) => Failure::Unclear(format!("the request failed ({status})")),
        None => Failure::Unclear("the connection failed".into()),
    })?;
    let task = &answer["result"]["task"];
    match (task["status"]["state"].as_str(), answer["error"]["message"].as_str()) {
        (Some("TASK_STATE_COMPLETED"), _) => Ok(data(&task["artifacts"][0])),
        (Some("TASK_STATE_FAILED" | "TASK_STATE_REJECTED"), _) => {
            Err(Failure::Refused(text(&task["status"]["message"])))
        }
        (_, Some(error)) => Err(Failure::Unclear(error.into())),
        _ => Err(Failure::nonsense()),
    }
}

fn text(holder: &Value) -> String {
    parts(holder).filter_map(|part| part["text"].as_str()).collect()
}

fn data(holder: &Value) -> Value {
    parts(holder).find_map(|part| part.get("data")).cloned().unwrap_or_default()
}

fn parts(holder: &Value) -> impl Iterator<Item = &Value> {
    holder["parts"].as_array().into_iter().flatten()
}

fn fresh(kind: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{kind}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
