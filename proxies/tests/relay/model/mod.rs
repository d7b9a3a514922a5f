//! The model relay, on every API that it reads.

mod apis;
mod faults;
mod history;
mod mangled;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use http::{Request, Response};
use parking_lot::Mutex;
use seamline_core::record::Completion;
use seamline_proxies::Observer;
use seamline_proxies::fault::Fault;
use seamline_proxies::model::{
    CallObserver, Conversation, Model, ModelCall, ModelFault, ModelObserver, RequestObserver, Speech,
};
use seamline_proxies::observer::{CallId, Context, Opaque, Reply};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::relay::log::Log;
use crate::relay::rig::{Payload, Rig, WithHeader, ok, request};

const CHAT: &str = "/v1/chat/completions";

/// A model relay, with an upstream that the test answers for.
struct ModelRig {
    rig: Rig,
    log: Arc<ModelLog>,
    /// How many lines of the log have been looked at.
    read: usize,
}

#[derive(Default)]
struct ModelLog {
    lines: Log,
    calls: AtomicU64,
    /// For the next requests.
    faults: Mutex<VecDeque<ModelFault>>,
    /// Of each request: its conversation, and its `completion` as JSON.
    completions: Mutex<Vec<Value>>,
}

struct LoggedRequest(Arc<ModelLog>);
struct LoggedCall(Arc<ModelLog>, u64);

impl ModelRig {
    async fn new() -> Self {
        let log = Arc::<ModelLog>::default();
        Self { rig: Rig::new(Model::new(log.clone(), Arc::default()), |_| {}).await, log, read: 0 }
    }

    /// The lines that have been logged since this was last called.
    fn news(&mut self) -> Vec<String> {
        let news = self.log.lines.lines().split_off(self.read);
        self.read += news.len();
        news
    }

    /// Sends a request that is answered with `reply`. Both must pass unchanged. Gives what was logged.
    async fn passes(&mut self, path: &str, body: Value, reply: Response<String>) -> Vec<String> {
        self.passes_request(ask(path, &body), &body, reply).await
    }

    async fn passes_request(
        &mut self,
        request: Request<Payload>,
        body: &Value,
        reply: Response<String>,
    ) -> Vec<String> {
        let (forwarded, got) = self.exchange(request, reply.clone()).await;
        assert_eq!((forwarded, got.body()), (body.to_string(), &Bytes::from(reply.into_body())));
        self.news()
    }

    /// The body that the model got, and the reply that the agent got.
    async fn exchange(&mut self, request: Request<Payload>, reply: Response<String>) -> (String, Response<Bytes>) {
        let (forwarded, got) = self.rig.exchange(request, reply.map(|body| ok(body).into_body())).await;
        (String::from_utf8(forwarded.into_body().into()).unwrap(), got)
    }

    /// One round of Chat Completions.
    async fn chat(&mut self, history: &[Value], answer: &Value) -> Vec<String> {
        self.passes(CHAT, json!({ "messages": history }), chat_reply(answer)).await
    }

    /// The same in a named episode.
    async fn chat_in(&mut self, episode: &str, history: &[Value], answer: &Value) -> Vec<String> {
        let body = json!({ "messages": history });
        self.passes_request(ask(CHAT, &body).with("seamline-episode", episode), &body, chat_reply(answer)).await
    }

    fn completions(&self, field: &str) -> Value {
        self.log.completions.lock().iter().map(|completion| completion[field].clone()).collect()
    }
}

impl ModelObserver for ModelLog {
    fn episode_of(&self, context: &Context<'_>) -> Option<String> {
        context.labels.header.or(context.session).map(str::to_owned)
    }

    fn request(self: Arc<Self>, _: &Context<'_>, _: &Conversation) -> Box<dyn RequestObserver> {
        Box::new(LoggedRequest(self))
    }
}

impl RequestObserver for LoggedRequest {
    fn replayed(&self, _replay: &seamline_core::record::Replay) {}

    fn said(&self, speech: Speech, content: &RawValue) {
        let content: Value = serde_json::from_str(content.get()).unwrap();
        self.0.lines.note(&[&format!("{speech:?}").to_lowercase(), content.as_str().unwrap_or("(structured)")]);
    }

    fn tools(&self, definitions: &RawValue) {
        self.0.lines.note(&["tools", definitions.get()]);
    }

    fn call(&self, call: &ModelCall<'_>) -> (Box<dyn CallObserver>, Option<Fault>) {
        let id = self.0.calls.fetch_add(1, Ordering::Relaxed) + 1;
        let spoilt = if call.is_spoilt { "spoilt" } else { "" };
        self.0.lines.note(&[call.protocol, &id.to_string(), call.tool, call.args.map_or("?", RawValue::get), spoilt]);
        let fault = if call.faultable { self.0.lines.faults.lock().pop_front().flatten() } else { None };
        (Box::new(LoggedCall(self.0.clone(), id)), fault)
    }

    fn opaque(&self, traffic: &Opaque<'_>) {
        self.0.lines.opaque(traffic).unwrap();
    }

    fn fault(&mut self) -> Option<ModelFault> {
        self.0.faults.lock().pop_front()
    }

    fn completed(&mut self, completion: Completion<'_>, was_hit: bool) {
        if completion.error.is_some() || was_hit {
            self.0.lines.note(&[if was_hit { "hit" } else { "" }, completion.error.as_deref().unwrap_or_default()]);
        }
        self.0.completions.lock().push(json!(completion));
    }
}

impl CallObserver for LoggedCall {
    fn approval(&self, granted: bool) {
        self.0.lines.note(&["approval", &self.1.to_string(), &granted.to_string()]);
    }

    fn result(&self, reply: &Reply<'_>) {
        self.0.lines.result(CallId(self.1), None, reply);
    }
}

fn ask(path: &str, body: &Value) -> Request<Payload> {
    request("POST", path, body.to_string())
}

fn typed(content_type: &str, body: String) -> Response<String> {
    Response::new(body).with("content-type", content_type)
}

fn whole(body: Value) -> Response<String> {
    typed("application/json", body.to_string())
}

/// A stream of these events, each named by its `type` if it has one.
fn events(events: &[Value]) -> Response<String> {
    let write = |event: &Value| match (event["type"].as_str(), event.as_str()) {
        (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
        (None, Some(word)) => format!("data: {word}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    };
    typed("text/event-stream", events.iter().map(write).collect())
}

fn chat_reply(message: &Value) -> Response<String> {
    whole(json!({ "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }] }))
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta }] })
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

fn says(text: &str) -> Value {
    json!({ "role": "assistant", "content": text })
}

/// A message with one call, whose only argument is `n`.
fn calls(id: &str, tool: &str, n: u32) -> Value {
    let function = json!({ "name": tool, "arguments": format!("{{\"n\": {n}}}") });
    json!({ "role": "assistant", "tool_calls": [{ "id": id, "type": "function", "function": function }] })
}

fn answers(id: &str, text: &str) -> Value {
    json!({ "role": "tool", "tool_call_id": id, "content": text })
}
