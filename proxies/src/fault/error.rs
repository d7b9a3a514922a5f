//! The errors that a relay makes up, and how each is told in HTTP and in JSON-RPC.

use std::time::Duration;

use http::StatusCode;
use serde_json::json;
use serde_json::value::RawValue;

use crate::json;
use crate::observer::{Outcome, Reply, Seen};

/// JSON-RPC's code for an internal error. It has none for a timeout or a denial, so those use this one too.
pub(super) const INTERNAL_ERROR: i64 = -32603;

/// A failure below the tool: in the protocol, in HTTP or in the network.
#[derive(Debug, Clone)]
pub struct InjectedError {
    /// What seems to have gone wrong.
    pub cause: ErrorCause,
    /// The text that the agent gets.
    pub message: String,
}

/// What an [`InjectedError`] seems to be caused by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorCause {
    /// The server rejected the request with a JSON-RPC error.
    Protocol {
        /// The error's code.
        code: i64,
    },
    /// The server, or a gateway in front of it, answered with an HTTP error.
    Http {
        /// The status, from 400 to 599.
        status: StatusCode,
        /// The `Retry-After` header, which is rounded up to whole seconds.
        retry_after: Option<Duration>,
    },
    /// No reply came in time.
    Timeout {
        /// How long the relay keeps silent before it reports the timeout.
        hold: Duration,
    },
    /// The connection closed.
    Disconnect,
}

impl InjectedError {
    /// A 403.
    pub fn forbidden(message: String) -> Self {
        Self::http(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn http(status: StatusCode, message: String) -> Self {
        Self { cause: ErrorCause::Http { status, retry_after: None }, message }
    }

    pub(crate) fn timeout(hold: Duration) -> Self {
        Self { cause: ErrorCause::Timeout { hold }, message: "Request timed out".into() }
    }

    pub(crate) fn disconnect() -> Self {
        Self { cause: ErrorCause::Disconnect, message: "Connection closed".into() }
    }

    pub(crate) fn closes_connection(&self) -> bool {
        self.cause == ErrorCause::Disconnect
    }

    /// The status of the reply, where the error is told in HTTP.
    pub(crate) fn status(&self) -> StatusCode {
        match self.cause {
            ErrorCause::Http { status, .. } => status,
            // Parse error, invalid request, invalid parameters.
            ErrorCause::Protocol { code: -32700 | -32600 | -32602 } => StatusCode::BAD_REQUEST,
            // Method not found.
            ErrorCause::Protocol { code: -32601 } => StatusCode::NOT_FOUND,
            ErrorCause::Timeout { .. } => StatusCode::GATEWAY_TIMEOUT,
            ErrorCause::Protocol { .. } | ErrorCause::Disconnect => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// The `error` member of a response, where the error is told in JSON-RPC.
    pub(crate) fn rpc_error(&self) -> Box<RawValue> {
        let code = if let ErrorCause::Protocol { code } = self.cause { code } else { INTERNAL_ERROR };
        let mut error = json!({ "code": code, "message": self.message });
        if let ErrorCause::Http { status, .. } = self.cause {
            error["data"] = json!({ "status": status.as_u16() });
        }
        if let Some(seconds) = self.retry_after() {
            error["data"]["retryAfter"] = seconds.into();
        }
        json::raw(&error)
    }

    /// The value of the `Retry-After` header, in seconds.
    pub(crate) fn retry_after(&self) -> Option<u64> {
        let ErrorCause::Http { retry_after: Some(wait), .. } = self.cause else { return None };
        Some(wait.as_secs().saturating_add((wait.subsec_nanos() > 0).into()))
    }

    /// How long the agent hears nothing before it gets the error.
    pub(crate) fn hold(&self) -> Duration {
        if let ErrorCause::Timeout { hold } = self.cause { hold } else { Duration::ZERO }
    }

    /// How the call seems to end. `written` is the error as the protocol wrote it.
    pub(crate) fn seen<'a>(&self, written: Option<&'a RawValue>) -> Seen<'a> {
        match self.cause {
            ErrorCause::Protocol { .. } => Seen { outcome: Outcome::ProtocolError, result: written },
            ErrorCause::Http { status, .. } => {
                Seen { outcome: Reply::rejected(status.into(), Outcome::ProtocolError).outcome, result: written }
            }
            // These two errors say nothing of what became of the call, so they do not count as its result.
            ErrorCause::Timeout { .. } => Seen { outcome: Outcome::Unanswered, result: None },
            ErrorCause::Disconnect => Seen { outcome: Outcome::TransportError, result: None },
        }
    }
}
