//! Reads and writes the JSON-RPC messages that MCP and A2A share. What is read borrows from the traffic.

use std::borrow::{Borrow, Cow};

use serde_json::value::RawValue;

use crate::content::{Content, Extent};
use crate::json;
use crate::observer::{Outcome, Party, Refused, Reply};
use crate::table::Key;

/// Why a message could not be read.
pub(crate) type Unreadable = &'static str;

pub(crate) const AMBIGUOUS: Unreadable = "a key differs from a known one only in case";

/// One message, with its parts still as raw JSON.
pub(crate) enum Message<'a> {
    /// A request, or a notification if it has no id.
    Request {
        id: Option<&'a RawValue>,
        method: Cow<'a, str>,
        params: Option<&'a RawValue>,
    },
    Response {
        id: Option<&'a RawValue>,
        answer: ResultOrError<'a>,
    },
}

/// What a response holds: its `result`, or its `error`.
pub(crate) type ResultOrError<'a> = Result<&'a RawValue, &'a RawValue>;

/// The messages of a body, event or line. If the content is truncated, its outline is read.
pub(crate) fn read(content: Content<'_>) -> impl Iterator<Item = Result<Message<'_>, Unreadable>> {
    let (single, batch) = match text(content) {
        Ok("") => (None, Vec::new()),
        // Later revisions of MCP forbid batches, but some servers still run them.
        Ok(text) if text.starts_with('[') => match serde_json::from_str::<Vec<&RawValue>>(text) {
            Ok(batch) => (None, batch),
            Err(_) => (Some(Err("not valid JSON")), Vec::new()),
        },
        text => (Some(text.and_then(Message::parse)), Vec::new()),
    };
    single.into_iter().chain(batch.into_iter().map(|message| Message::parse(message.get())))
}

pub(crate) fn is_batch(content: Content<'_>) -> bool {
    json::unpadded(content.bytes).starts_with(b"[")
}

fn text(content: Content<'_>) -> Result<&str, Unreadable> {
    let bytes = match content.extent {
        Extent::Whole => content.bytes,
        Extent::Truncated { outline } => outline.ok_or(Content::TOO_LARGE)?,
        Extent::Undecodable => return Err(Content::UNDECODABLE),
    };
    str::from_utf8(json::unpadded(bytes)).map_err(|_| "not valid UTF-8")
}

impl<'a> Message<'a> {
    fn parse(text: &'a str) -> Result<Self, Unreadable> {
        let picked = json::pick(text, ["id", "method", "params", "result", "error"]).ok_or("not a JSON object")?;
        if picked.ambiguous {
            return Err(AMBIGUOUS);
        }
        // A null counts as missing, except in `result`, where it is a valid value.
        let [id, method, params, _, error] = picked.values.map(json::non_null);
        let [.., result, _] = picked.values;
        match (method, error, result) {
            (Some(_), ..) => {
                Ok(Self::Request { id, method: json::string(method).ok_or("the method is not a string")?, params })
            }
            (None, Some(error), _) => Ok(Self::Response { id, answer: Err(error) }),
            (None, None, Some(result)) => Ok(Self::Response { id, answer: Ok(result) }),
            (None, None, None) => Err("not a JSON-RPC message"),
        }
    }
}

/// A request's id. `2` and `"2"` have the same `text`, as clients take one for the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Id {
    pub(crate) text: Key,
    quoted: bool,
}

impl Id {
    pub(crate) fn new(id: &RawValue) -> Self {
        match json::string(Some(id)) {
            Some(text) => Self { text: Key::of(&*text), quoted: true },
            // A JavaScript server answers `1.0` with `1`.
            None => Self { text: Key::of(id.get().strip_suffix(".0").unwrap_or(id.get())), quoted: false },
        }
    }
}

/// The result to report for a call that was answered with the JSON-RPC `error`.
pub(crate) fn rejected(error: &RawValue) -> Reply<'_> {
    let [code] = json::fields(Some(error), ["code"]);
    let blame = match code.map(RawValue::get) {
        // Unparsable, invalid, no such method, invalid parameters.
        Some("-32700" | "-32600" | "-32601" | "-32602") => Party::Agent,
        _ => Party::Upstream,
    };
    Reply { result: Some(error), ..Reply::new(Outcome::ProtocolError, Some(blame)) }
}

/// The messages of a batch, each as it was written. Anything else that is JSON counts as one message.
pub(crate) fn split(bytes: &[u8]) -> Vec<&RawValue> {
    let Some(whole) = json::parse(bytes) else { return Vec::new() };
    serde_json::from_str(whole.get()).unwrap_or_else(|_| vec![whole])
}

/// Joins `messages`, in brackets if `like` is a batch. `None` if there are no messages.
pub(crate) fn join(like: Content<'_>, messages: &[impl Borrow<str>]) -> Option<String> {
    let joined = messages.join(",");
    if joined.is_empty() {
        return None;
    }
    Some(if is_batch(like) { format!("[{joined}]") } else { joined })
}

/// A response on one line.
pub(crate) fn response(id: &RawValue, answer: ResultOrError<'_>) -> String {
    let (name, value) = match answer {
        Ok(result) => ("result", result),
        Err(error) => ("error", error),
    };
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{name}":{value}}}"#).replace(['\r', '\n'], " ")
}

/// A response with `error` for each request in `content`, since a client waits for each id. `None` if no id could be read.
pub(crate) fn errors(content: Content<'_>, error: &RawValue) -> Option<String> {
    let ids = read(content).filter_map(|message| match message {
        Ok(Message::Request { id, .. }) => id,
        _ => None,
    });
    join(content, &ids.map(|id| response(id, Err(error))).collect::<Vec<_>>())
}

/// The error for a request that could not be recorded.
pub(crate) fn refused() -> Box<RawValue> {
    json::raw(&serde_json::json!({ "code": -32603, "message": Refused.to_string() }))
}
