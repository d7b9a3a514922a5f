//! Replays JSON-RPC, as MCP and A2A speak it. A request's id is no part of it, and goes into the recorded answer.

use seamline_core::json::Json;
use serde_json::value::RawValue;

use super::http::Sent;
use super::{Adapter, Kind, Part, Reply, Request, Shape};
use crate::caller::Caller;
use crate::content::Content;
use crate::json;
use crate::jsonrpc::{self, Message};
use crate::relay::sse;

/// What a member of `params` or of `_meta` ends with, if it names the client or this one attempt.
const INCIDENTAL_MEMBERS: [&str; 7] =
    ["clientInfo", "progressToken", "traceparent", "tracestate", "baggage", "toolUseId", "turn-metadata"];
/// JSON-RPC's code for a request that is not valid.
const INVALID_REQUEST: i32 = -32600;

/// The ids of one message, which its answers must have.
#[derive(Clone, Default)]
pub(crate) struct RpcAdapter {
    /// `None` if the message awaits no answer.
    pub(crate) id: Option<Box<RawValue>>,
    progress_token: Option<Box<RawValue>>,
}

/// The request and the adapter of an HTTP request. `None` if its body is not one JSON-RPC message.
pub(crate) fn over_http<'a>(sent: &Sent<'a>, caller: &mut Caller) -> Option<(Request<'a>, Box<dyn Adapter>)> {
    let (message, adapter) = read(sent.body, caller)?;
    let mut request = sent.head_for_tool();
    request.parts.extend(message.parts);
    Some((Request { kind: message.kind, title: message.title, ..request }, Box::new(adapter)))
}

/// Reads one whole message. `caller` gets the labels that the message has of its own.
pub(crate) fn read(content: Content<'_>, caller: &mut Caller) -> Option<(Request<'static>, RpcAdapter)> {
    if !content.is_whole() || jsonrpc::is_batch(content) {
        return None;
    }
    let request = |kind, title, parts| Request { kind, title, parts, credentials: Vec::new(), flaw: None };
    match jsonrpc::read(content).next()?.ok()? {
        Message::Response { answer: Ok(answer) | Err(answer), .. } => {
            let parts = vec![Part::new("the answer", Shape::Arguments, answer.get().to_owned())];
            Some((request(Kind::Call, "an answer to the server".to_owned(), parts), RpcAdapter::default()))
        }
        Message::Request { id, method, params } => {
            let [name, meta] = json::fields(params, ["name", "_meta"]);
            let [progress_token] = json::fields(meta, ["progressToken"]);
            caller.heed_meta(meta);
            let kind = match &*method {
                _ if id.is_none() => Kind::Notice,
                "initialize" | "server/discover" | "logging/setLevel" => Kind::SetUp,
                "ping" | "subscriptions/listen" => Kind::Notice,
                method if method.ends_with("/list") && !method.starts_with("tasks/") => Kind::SetUp,
                _ => Kind::Call,
            };
            let title = match json::string(name) {
                Some(name) => format!("{method} {name}"),
                None => method.to_string(),
            };
            let mut params = params.map_or(Json::object([]), Json::from);
            drop_incidental(&mut params);
            let parts = vec![
                Part::new("method", Shape::Setting, Json::from(&*method).to_string()),
                Part::new("params", Shape::Arguments, params.to_string()),
            ];
            let adapter =
                RpcAdapter { id: id.map(ToOwned::to_owned), progress_token: progress_token.map(ToOwned::to_owned) };
            Some((request(kind, title, parts), adapter))
        }
    }
}

fn drop_incidental(params: &mut Json) {
    let Json::Object(members) = params else { return };
    members.retain(|name, _| !INCIDENTAL_MEMBERS.iter().any(|ending| name.ends_with(ending)));
    if let Some(meta) = members.get_mut("_meta") {
        drop_incidental(meta);
        if meta.members().next().is_none() {
            members.remove("_meta");
        }
    }
}

impl RpcAdapter {
    /// A recorded message of the server's, with this request's ids.
    pub(crate) fn renumbered(&self, message: &[u8]) -> Vec<u8> {
        let Some(raw) = json::parse(message) else { return message.to_vec() };
        let [method, params] = json::fields(Some(raw), ["method", "params"]);
        let renumbered = match (json::string(method).as_deref(), &self.id, params.zip(self.progress_token.as_ref())) {
            (None, Some(id), _) if is_response(message) => json::with(raw, [("id", &**id)]),
            (Some("notifications/progress"), _, Some((params, token))) => {
                json::with(raw, [("params", json::with(params, [("progressToken", &**token)]))])
            }
            _ => return message.to_vec(),
        };
        renumbered.get().into()
    }
}

impl Adapter for RpcAdapter {
    /// A client may hang up as soon as it has the answer, and that cuts nothing short.
    fn keep(&self, mut reply: Reply) -> Reply {
        sse::Parser::new(reply.body.len()).feed(&reply.body, |event| reply.is_cut &= !is_response(event.data.bytes));
        reply
    }

    fn serve(&self, mut reply: Reply) -> Reply {
        if !reply.content_type().contains("event-stream") {
            reply.body = self.renumbered(&reply.body);
            return reply;
        }
        // The events lose their ids, as a replayed stream cannot be resumed.
        let mut stream = String::new();
        sse::Parser::new(reply.body.len()).feed(&reply.body, |event| {
            if !event.data.bytes.is_empty() {
                let data = self.renumbered(event.data.bytes);
                stream += &sse::named(&String::from_utf8_lossy(event.name), &String::from_utf8_lossy(&data));
            }
        });
        Reply { body: stream.into(), ..reply }
    }

    fn refuse(&self, why: &str) -> Reply {
        let error = json::raw(&serde_json::json!({ "code": INVALID_REQUEST, "message": why }));
        match &self.id {
            Some(id) => Reply::json(200, jsonrpc::response(id, Err(&error))),
            None => Reply::refusal(&jsonrpc::response(RawValue::NULL, Err(&error))),
        }
    }

    fn acknowledge(&self) -> Reply {
        match &self.id {
            Some(id) => Reply::json(200, jsonrpc::response(id, Ok(&json::raw(&Json::object([]))))),
            None => Reply { status: Some(202), ..Reply::default() },
        }
    }
}

fn is_response(message: &[u8]) -> bool {
    matches!(jsonrpc::read(Content::whole(message)).next(), Some(Ok(Message::Response { .. })))
}
