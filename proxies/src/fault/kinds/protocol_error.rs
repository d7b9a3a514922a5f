//! `protocol_error`: the server seems to reject the request before any tool runs. The call is never forwarded.
//!
//! Many clients raise an exception for this, where they would show a tool's own error to the model. The settings are
//! `code`, the JSON-RPC error code, and `message`. An API without JSON-RPC answers with the nearest HTTP status.

use super::FaultSettings;
use crate::fault::error::INTERNAL_ERROR;
use crate::fault::{ErrorCause, Fault, InjectedError, ReplyShape};

const DEFAULT_MESSAGE: &str = "Internal error";

pub(super) fn fault(FaultSettings { code, message, .. }: FaultSettings) -> Fault {
    let cause = ErrorCause::Protocol { code: code.unwrap_or(INTERNAL_ERROR) };
    let message = message.unwrap_or_else(|| DEFAULT_MESSAGE.into());
    Fault::Intercept(ReplyShape::Error(InjectedError { cause, message }))
}
