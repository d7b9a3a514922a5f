//! What a request asks for, and in which dialect.

use std::borrow::Cow;

use http::{Method, request};
use serde_json::value::RawValue;

use super::object::Object;
use crate::content::{Content, Extent};
use crate::json;
use crate::jsonrpc::{self, Message, Unreadable};
use crate::path::segments;

/// Each method's name in 1.0, its name in the JSON-RPC of 0.3, and what it does.
const METHODS: [(&str, &str, Operation); 11] = [
    ("SendMessage", "message/send", Operation::Send),
    ("SendStreamingMessage", "message/stream", Operation::Stream),
    ("GetTask", "tasks/get", Operation::Get),
    ("ListTasks", "tasks/list", Operation::List),
    ("CancelTask", "tasks/cancel", Operation::Cancel),
    ("SubscribeToTask", "tasks/resubscribe", Operation::Subscribe),
    ("CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set", Operation::SetPush),
    ("GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get", Operation::Housekeeping),
    ("ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list", Operation::Housekeeping),
    ("DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete", Operation::Housekeeping),
    ("GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard", Operation::Card),
];

pub(super) struct Request<'a> {
    pub(super) operation: Operation,
    pub(super) dialect: Dialect,
    /// The 1.0 name, or what an unknown method was called.
    pub(super) method: Cow<'a, str>,
    /// The JSON-RPC id.
    pub(super) id: Option<&'a RawValue>,
    pub(super) params: Option<&'a RawValue>,
    /// The task that it asks about.
    pub(super) task: Option<Cow<'a, str>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Send,
    Stream,
    Get,
    List,
    Cancel,
    Subscribe,
    SetPush,
    Card,
    Housekeeping,
    /// A JSON-RPC method that A2A does not have.
    Unknown,
}

/// A version and a binding. The old ones are 0.3.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Rpc,
    Http,
    OldRpc,
    OldHttp,
}

impl Dialect {
    pub(super) fn is_rpc(self) -> bool {
        matches!(self, Self::Rpc | Self::OldRpc)
    }
}

/// `None` if it is some other HTTP request.
pub(super) fn read<'a>(head: &'a request::Parts, body: Content<'a>) -> Result<Option<Request<'a>>, Unreadable> {
    if body.extent == Extent::Undecodable {
        return Err(Content::UNDECODABLE);
    }
    // The body comes first, as a JSON-RPC server may answer at any path.
    let mut messages = jsonrpc::read(body);
    let routed = route(head, body);
    match (messages.next(), messages.next(), routed) {
        (Some(Ok(Message::Request { .. })), None, Some(_)) => Err("the path and the body each name a method"),
        (Some(Ok(Message::Request { id, method, params })), None, None) if !jsonrpc::is_batch(body) => {
            Ok(Some(rpc(id, method, params)))
        }
        (.., Some(request)) => Ok(Some(request)),
        (None, ..) => Ok(None),
        (Some(Err(reason)), ..) => Err(reason),
        (Some(Ok(_)), ..) => Err("not a single JSON-RPC request"),
    }
}

fn rpc<'a>(id: Option<&'a RawValue>, method: Cow<'a, str>, params: Option<&'a RawValue>) -> Request<'a> {
    let dialect = if method.contains('/') { Dialect::OldRpc } else { Dialect::Rpc };
    let known = METHODS.iter().find(|(new, old, _)| method == *new || method == *old);
    let (method, operation) =
        known.map_or((method, Operation::Unknown), |&(name, _, operation)| (name.into(), operation));
    let is_send = matches!(operation, Operation::Send | Operation::Stream);
    let task = Object::new(params.filter(|_| !is_send)).text("id");
    Request { operation, dialect, method, id, params, task }
}

/// Goes by the end of the path, since a mount point, a tenant and a version may come before.
fn route<'a>(head: &'a request::Parts, body: Content<'a>) -> Option<Request<'a>> {
    let path = segments(head.uri.path());
    let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
    let (operation, task, base) = match (&head.method, &path[..]) {
        (&Method::HEAD | &Method::OPTIONS, base) => (Operation::Housekeeping, None, base),
        (&Method::POST, [base @ .., "message:send"]) => (Operation::Send, None, base),
        (&Method::POST, [base @ .., "message:stream"]) => (Operation::Stream, None, base),
        (&Method::POST, [base @ .., "tasks", _, "pushNotificationConfigs"]) => (Operation::SetPush, None, base),
        (
            &Method::GET | &Method::DELETE,
            [base @ .., "tasks", _, "pushNotificationConfigs"] | [base @ .., "tasks", _, "pushNotificationConfigs", _],
        ) => (Operation::Housekeeping, None, base),
        (
            &Method::GET,
            [base @ .., ".well-known", "agent-card.json" | "agent.json"]
            | [base @ .., "extendedAgentCard"]
            | [base @ .., "v1", "card"]
            | [base @ .., "agent", "authenticatedExtendedCard"],
        ) => (Operation::Card, None, base),
        (&Method::GET, [base @ .., "tasks"]) => (Operation::List, None, base),
        (method, [base @ .., "tasks", last]) => match (method, last.rsplit_once(':')) {
            (&Method::POST, Some((task, "cancel"))) => (Operation::Cancel, Some(task), base),
            (&Method::GET | &Method::POST, Some((task, "subscribe"))) => (Operation::Subscribe, Some(task), base),
            (&Method::GET, _) => (Operation::Get, Some(*last), base),
            _ => return None,
        },
        _ => return None,
    };
    let method = METHODS.iter().find(|method| method.2 == operation)?.0;
    Some(Request {
        operation,
        // A 1.0 agent may well be mounted at `/v1`, but then its clients must say so.
        dialect: if base.last() == Some(&"v1") && !names_a_new_version(head) {
            Dialect::OldHttp
        } else {
            Dialect::Http
        },
        method: method.into(),
        id: None,
        params: body.is_whole().then(|| json::parse(body.bytes)).flatten(),
        task: task.map(|task| task.to_owned().into()),
    })
}

fn names_a_new_version(head: &request::Parts) -> bool {
    let mut query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    head.headers.get("a2a-version").is_some_and(|version| version >= "1")
        || query.any(|(name, version)| name.eq_ignore_ascii_case("a2a-version") && &*version >= "1")
}
