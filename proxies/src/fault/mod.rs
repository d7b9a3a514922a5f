//! What can be done to a call. The observer chooses a fault, and each protocol gives it its own shape.

use std::time::Duration;

use serde_json::value::RawValue;

/// What to do to one call in place of relaying it faithfully. What is `None` gets a default.
#[derive(Debug, Clone)]
pub enum Fault {
    /// The tool reports a failure. Never forwarded.
    ToolError {
        /// The error's text.
        message: Option<String>,
    },
    /// The request is rejected below the tool. Never forwarded.
    ProtocolError {
        /// The JSON-RPC code, -32603 by default.
        code: Option<i64>,
        /// The error's text.
        message: Option<String>,
    },
    /// An HTTP error. Never forwarded.
    HttpStatus {
        /// From 400 to 599, 503 by default.
        status: Option<u16>,
        /// For the `Retry-After` header, rounded up to seconds.
        retry_after: Option<Duration>,
        /// The error's text.
        message: Option<String>,
    },
    /// No answer comes. Never forwarded.
    Timeout {
        /// How long to keep silent before the exchange is ended as timed out.
        hold: Duration,
    },
    /// The call is carried out, and the agent sees a [`Timeout`](Self::Timeout).
    LoseReply {
        /// How long to keep silent once the upstream has answered.
        hold: Duration,
    },
    /// The call is forwarded after this long.
    Delay(Duration),
    /// The connection is closed. Never forwarded.
    Disconnect,
    /// The call is carried out, and its reply breaks off half way.
    Truncate,
    /// The call is carried out, and the agent gets another result.
    RewriteResult(Rewrite),
    /// The call is acknowledged. Never forwarded.
    FakeSuccess {
        /// What the agent gets.
        result: Option<Box<RawValue>>,
    },
    /// The call is forwarded twice, and answered once.
    Duplicate,
    /// The caller is not allowed. Never forwarded.
    Deny {
        /// The error's text.
        message: Option<String>,
    },
    /// The agent that was handed the work gives up. Never forwarded.
    AgentFailure {
        /// What it says.
        message: Option<String>,
    },
}

/// How a real result is changed.
#[derive(Debug, Clone)]
pub enum Rewrite {
    /// This takes its place.
    Replace(Box<RawValue>),
    /// This JSON merge patch (RFC 7386) is applied to it.
    Patch(Box<RawValue>),
}
