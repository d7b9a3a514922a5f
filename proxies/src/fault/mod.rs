//! What a relay can do to a call in place of relaying it faithfully.
//!
//! Each [`FaultKind`](seamline_core::fault::FaultKind) has a file in `kinds/`, which turns a rule's settings into a
//! [`Fault`]. The engine and the protocols see only that `Fault`, and never ask which kind it came from. So a new kind
//! that can be told in the terms of this module works on every protocol without a change to any of them.

pub(crate) mod delayed;
mod error;
mod kinds;
pub(crate) mod reply;

use std::time::Duration;

use serde_json::value::RawValue;

pub(crate) use self::error::ErrorCause;
pub use self::error::InjectedError;
pub use self::kinds::FaultSettings;
use crate::json;
use crate::observer::{Outcome, Seen};

/// How long the reply to a duplicated call waits for the second copy to be carried out.
pub(crate) const DUPLICATE_TIMEOUT: Duration = Duration::from_secs(30);

/// What to do to one call. [`Fault::new`] makes one from a kind and its settings.
#[derive(Debug, Clone)]
pub enum Fault {
    /// The upstream never sees the call. The relay answers it with a reply of this shape.
    Intercept(ReplyShape),
    /// The upstream carries out the call, and the relay interferes on the way there or back.
    Forward(Interference),
}

/// A reply that the relay makes up. Each protocol writes these shapes in its own way.
#[derive(Debug, Clone)]
pub enum ReplyShape {
    /// The call seems to succeed.
    Success {
        /// What the tool seems to return. Without it, the protocol makes up a plain acknowledgement.
        result: Option<Box<RawValue>>,
    },
    /// The tool, or the agent that was handed the work, seems to run and to report a failure.
    ToolFailure {
        /// What it says.
        message: String,
    },
    /// The call seems to fail before it reaches the tool.
    Error(InjectedError),
}

/// What happens to a call that the upstream does carry out.
#[derive(Debug, Clone)]
pub enum Interference {
    /// The request is forwarded after this long.
    DelayRequest(Duration),
    /// The request is forwarded twice, and the client gets only the first reply.
    RepeatRequest,
    /// The client gets this error in place of the reply.
    WithholdReply(InjectedError),
    /// The reply breaks off half way.
    CutReply,
    /// The client gets the reply with another result in it.
    RewriteResult(Rewrite),
}

/// How a real result is changed.
#[derive(Debug, Clone)]
pub enum Rewrite {
    /// This value takes its place.
    Replace(Box<RawValue>),
    /// This JSON merge patch (RFC 7386) is applied to it.
    Patch(Box<RawValue>),
}

impl Fault {
    /// How the call's result is to be changed, if this fault changes it.
    pub(crate) fn rewrite(&self) -> Option<&Rewrite> {
        match self {
            Self::Forward(Interference::RewriteResult(rewrite)) => Some(rewrite),
            _ => None,
        }
    }

    /// Whether the request is held back for a time before it is forwarded.
    pub(crate) fn delays_request(&self) -> bool {
        matches!(self, Self::Forward(Interference::DelayRequest(_)))
    }

    /// How the call seems to end, if this fault keeps the upstream's reply from the agent.
    pub(crate) fn seen_in_place_of_reply(&self) -> Option<Seen<'static>> {
        match self {
            Self::Forward(Interference::WithholdReply(error)) => Some(error.seen(None)),
            Self::Forward(Interference::CutReply) => Some(InjectedError::disconnect().seen(None)),
            _ => None,
        }
    }
}

impl ReplyShape {
    /// How the call seems to end. `written` is the result or error that the protocol wrote for this shape.
    pub(crate) fn seen<'a>(&self, written: &'a RawValue) -> Seen<'a> {
        match self {
            Self::Success { .. } => Seen { outcome: Outcome::Ok, result: Some(written) },
            Self::ToolFailure { .. } => Seen { outcome: Outcome::ToolError, result: Some(written) },
            Self::Error(error) => error.seen(Some(written)),
        }
    }
}

impl Rewrite {
    /// The result that the agent gets in place of `real`.
    pub(crate) fn apply(&self, real: Option<&RawValue>) -> Box<RawValue> {
        match self {
            Self::Replace(result) => result.clone(),
            Self::Patch(patch) => json::patched(real, patch),
        }
    }
}
