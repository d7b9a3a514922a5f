//! Reads which A2A operation an HTTP request asks for, and in which version and binding.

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

/// An A2A request, in one shape for every dialect.
pub(super) struct Request<'a> {
    pub(super) operation: Operation,
    pub(super) dialect: Dialect,
    /// The method's name in 1.0. An unknown method keeps the name that it was sent with.
    pub(super) method: Cow<'a, str>,
    /// The JSON-RPC id.
    pub(super) id: Option<&'a RawValue>,
    pub(super) params: Option<&'a RawValue>,
    /// The id of the task that the request asks about.
    pub(super) task: Option<Cow<'a, str>>,
}

/// What a request asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Send,
    Stream,
    Get,
    List,
    Cancel,
    Subscribe,
    /// Asks for a task's updates to be pushed to a webhook.
    SetPush,
    Card,
    /// Anything else that A2A has. It is relayed and not recorded.
    Housekeeping,
    /// A JSON-RPC method that A2A does not have.
    Unknown,
}

/// A version of A2A together with a binding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// 1.0 over JSON-RPC.
    Rpc,
    /// 1.0 over HTTP+JSON.
    Http,
    /// 0.3 over JSON-RPC.
    OldRpc,
    /// 0.3 over HTTP+JSON.
    OldHttp,
}

impl Dialect {
    pub(super) fn is_rpc(self) -> bool {
        matches!(self, Self::Rpc | Self::OldRpc)
    }
}

/// Reads a request. `None` if it is some other HTTP request than one of A2A.
pub(super) fn read<'a>(head: &'a request::Parts, body: Content<'a>) -> Result<Option<Request<'a>>, Unreadable> {
    if body.extent == Extent::Undecodable {
        return Err(Content::UNDECODABLE);
    }
    // The body is read whatever the path is, since a JSON-RPC server may answer at any path.
    let mut messages = jsonrpc::read(body);
    let by_path = from_path(head, body);
    match (messages.next(), messages.next(), by_path) {
        (Some(Ok(Message::Request { .. })), None, Some(_)) => Err("the path and the body each name a method"),
        (Some(Ok(Message::Request { id, method, params })), None, None) if !jsonrpc::is_batch(body) => {
            Ok(Some(from_rpc(id, method, params)))
        }
        (.., Some(request)) => Ok(Some(request)),
        (None, ..) => Ok(None),
        (Some(Err(reason)), ..) => Err(reason),
        (Some(Ok(_)), ..) => Err("not a single JSON-RPC request"),
    }
}

fn from_rpc<'a>(id: Option<&'a RawValue>, method: Cow<'a, str>, params: Option<&'a RawValue>) -> Request<'a> {
    let dialect = if method.contains('/') { Dialect::OldRpc } else { Dialect::Rpc };
    let known = METHODS.iter().find(|(new, old, _)| method == *new || method == *old);
    let (method, operation) = match known {
        Some(&(name, _, operation)) => (name.into(), operation),
        None => (method, Operation::Unknown),
    };
    let is_send = matches!(operation, Operation::Send | Operation::Stream);
    let task = if is_send { None } else { Object::new(params).text("id") };
    Request { operation, dialect, method, id, params, task }
}

/// Reads a request of HTTP+JSON. Only the end of the path counts, since a mount point, a tenant and a version may come
/// before it.
fn from_path<'a>(head: &'a request::Parts, body: Content<'a>) -> Option<Request<'a>> {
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
    let &(method, ..) = METHODS.iter().find(|(.., known)| *known == operation)?;
    Some(Request {
        operation,
        // The paths of 0.3 begin with `/v1`. A 1.0 agent may be mounted there too, but its clients name the version.
        dialect: if base.last() == Some(&"v1") && !names_a_new_version(head) {
            Dialect::OldHttp
        } else {
            Dialect::Http
        },
        method: method.into(),
        id: None,
        params: if body.is_whole() { json::parse(body.bytes) } else { None },
        task: task.map(|task| task.to_owned().into()),
    })
}

fn names_a_new_version(head: &request::Parts) -> bool {
    let mut query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    head.headers.get("a2a-version").is_some_and(|version| version >= "1")
        || query.any(|(name, version)| name.eq_ignore_ascii_case("a2a-version") && &*version >= "1")
}
