//! What can be done to a call. The observer chooses a fault, and each protocol gives it its own shape.

pub(crate) mod forgery;

use std::time::Duration;

use http::StatusCode;
use serde_json::json;
use serde_json::value::RawValue;

use crate::json;
use crate::observer::{Outcome, Reply, Seen};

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

impl Fault {
    /// The text of the error that the agent gets.
    pub(crate) fn message(&self) -> &str {
        let (given, default) = match self {
            Self::ToolError { message } => (message, "The tool failed"),
            Self::ProtocolError { message, .. } => (message, "Internal error"),
            Self::HttpStatus { message, .. } => (message, self.status().canonical_reason().unwrap_or("Request failed")),
            Self::Deny { message } => (message, "Permission denied"),
            Self::AgentFailure { message } => (message, "The task could not be completed"),
            Self::Timeout { .. } | Self::LoseReply { .. } => (&None, "Request timed out"),
            _ => (&None, "Connection closed"),
        };
        given.as_deref().unwrap_or(default)
    }

    /// The status of that error, where it is told in HTTP.
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::HttpStatus { status, .. } => status
                .filter(|status| (400..600).contains(status))
                .and_then(|status| status.try_into().ok())
                .unwrap_or(StatusCode::SERVICE_UNAVAILABLE),
            Self::ProtocolError { code: Some(-32700 | -32600 | -32602), .. } => StatusCode::BAD_REQUEST,
            Self::ProtocolError { code: Some(-32601), .. } => StatusCode::NOT_FOUND,
            Self::Timeout { .. } | Self::LoseReply { .. } => StatusCode::GATEWAY_TIMEOUT,
            Self::Deny { .. } => StatusCode::FORBIDDEN,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// The same error in JSON-RPC, which has no code for a timeout or a denial.
    pub(crate) fn rpc_error(&self) -> Box<RawValue> {
        let code = if let Self::ProtocolError { code: Some(code), .. } = self { *code } else { -32603 };
        let mut error = json!({ "code": code, "message": self.message() });
        if matches!(self, Self::HttpStatus { .. } | Self::Deny { .. }) {
            error["data"] = json!({ "status": self.status().as_u16() });
        }
        if let Some(seconds) = self.retry_after() {
            error["data"]["retryAfter"] = seconds.into();
        }
        json::raw(&error)
    }

    pub(crate) fn retry_after(&self) -> Option<u64> {
        let Self::HttpStatus { retry_after: Some(wait), .. } = self else { return None };
        Some(wait.as_secs().saturating_add((wait.subsec_nanos() > 0).into()))
    }

    /// How long the agent hears nothing before its error.
    pub(crate) fn hold(&self) -> Duration {
        if let Self::Timeout { hold } | Self::LoseReply { hold } = self { *hold } else { Duration::ZERO }
    }

    /// How the call seems to end, given the `result` that the fault makes up for the agent.
    pub(crate) fn seen<'a>(&self, result: Option<&'a RawValue>) -> Seen<'a> {
        let (outcome, result) = match self {
            Self::ToolError { .. } | Self::AgentFailure { .. } => (Outcome::ToolError, result),
            Self::ProtocolError { .. } => (Outcome::ProtocolError, result),
            Self::HttpStatus { .. } | Self::Deny { .. } => {
                (Reply::rejected(self.status().into(), Outcome::ProtocolError).outcome, result)
            }
            // Their errors say nothing of what became of the call.
            Self::Timeout { .. } | Self::LoseReply { .. } => (Outcome::Unanswered, None),
            Self::Disconnect | Self::Truncate => (Outcome::TransportError, None),
            Self::Delay(_) | Self::RewriteResult(_) | Self::FakeSuccess { .. } | Self::Duplicate => {
                (Outcome::Ok, result)
            }
        };
        Seen { outcome, result }
    }
}

impl Rewrite {
    pub(crate) fn apply(&self, real: Option<&RawValue>) -> Box<RawValue> {
        match self {
            Self::Replace(result) => result.clone(),
            Self::Patch(patch) => json::patched(real, patch),
        }
    }
}
