//! Replays JSON-RPC, as MCP and A2A speak it. A request's id is no part of it, and goes into the recorded answer.

use seamline_core::json::Json;
use serde_json::value::RawValue;

use super::http::Sent;
use super::{Adapter, Caveat, Kind, Part, Reply, Request, Shape};
use crate::caller::Caller;
use crate::content::Content;
use crate::json;
use crate::jsonrpc::{self, Id, Message};
use crate::relay::sse;

/// What a member of `params` or of `_meta` ends with, if it names the client or this one attempt.
const INCIDENTAL_MEMBERS: [&str; 7] =
    ["clientInfo", "progressToken", "traceparent", "tracestate", "baggage", "toolUseId", "turn-metadata"];
/// The methods of A2A whose every event is an answer.
const STREAMING_METHODS: [&str; 4] = ["message/stream", "tasks/resubscribe", "SendStreamingMessage", "SubscribeToTask"];
/// The content type of a reply from a stdio server, which has a message on each line.
pub(crate) const LINES: &str = "application/x-ndjson";
/// JSON-RPC's code for a request that is not valid.
const INVALID_REQUEST: i32 = -32600;

/// The ids of one message, which its answers must have.
#[derive(Clone, Default)]
pub(crate) struct RpcAdapter {
    /// `None` if the message awaits no answer.
    pub(crate) id: Option<Box<RawValue>>,
    progress_token: Option<Box<RawValue>>,
    has_many_answers: bool,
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
            let adapter = RpcAdapter {
                id: id.map(ToOwned::to_owned),
                progress_token: progress_token.map(ToOwned::to_owned),
                has_many_answers: STREAMING_METHODS.contains(&&*method),
            };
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
    /// Whether the server's `message` tells how far it has got with this request.
    pub(crate) fn is_its_progress(&self, message: &[u8]) -> bool {
        let [method, params] = json::fields(json::parse(message), ["method", "params"]);
        let [token] = json::fields(params, ["progressToken"]);
        json::string(method).as_deref() == Some("notifications/progress")
            && token.zip(self.progress_token.as_deref()).is_some_and(|(its, own)| Id::new(its) == Id::new(own))
    }

    /// A recorded message of the server's, with this request's ids.
    fn renumbered(&self, message: &[u8]) -> Vec<u8> {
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
    fn keep(&self, mut reply: Reply) -> Reply {
        let mut is_of_dialogue = self.id.is_none();
        sse::Parser::new(reply.body.len()).feed(&reply.body, |event| {
            // A client may hang up as soon as it has the answer, and that cuts nothing short.
            reply.is_cut &= self.has_many_answers || !is_response(event.data.bytes);
            is_of_dialogue |= question_in(event.data.bytes).is_some();
        });
        // A live server cannot take the answer to a question that a recording has asked.
        if is_of_dialogue {
            reply.caveat.get_or_insert(Caveat::KeptByProvider);
        }
        reply
    }

    fn serve(&self, mut reply: Reply) -> Reply {
        if reply.content_type() == LINES {
            let lines = reply.body.trim_ascii().split(|&byte| byte == b'\n').map(|line| self.renumbered(line));
            return Reply { body: lines.collect::<Vec<_>>().join(&b'\n'), ..reply };
        }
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

/// The id of the request that a server's `message` is, unless it only asks whether the client is there.
pub(crate) fn question_in(message: &[u8]) -> Option<Id> {
    match jsonrpc::read(Content::whole(message)).next()?.ok()? {
        Message::Request { id, method, .. } if method != "ping" => id.map(Id::new),
        _ => None,
    }
}

fn is_response(message: &[u8]) -> bool {
    matches!(jsonrpc::read(Content::whole(message)).next(), Some(Ok(Message::Response { .. })))
}
