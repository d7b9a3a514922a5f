//! `http_status`: the agent gets an HTTP error, as from an overloaded server. The call is never forwarded.
//!
//! It shows whether the agent waits and tries again. The settings are `status` (from 400 to 599), `retry_after` for
//! the header of that name, and `message`, which is the status's usual phrase unless given.

use http::StatusCode;

use super::FaultSettings;
use crate::fault::{ErrorCause, Fault, InjectedError, ReplyShape};

const DEFAULT_STATUS: StatusCode = StatusCode::SERVICE_UNAVAILABLE;

pub(super) fn fault(FaultSettings { status, retry_after, message, .. }: FaultSettings) -> Fault {
    let status = match status {
        Some(code @ 400..600) => StatusCode::from_u16(code).unwrap_or(DEFAULT_STATUS),
        _ => DEFAULT_STATUS,
    };
    let message = message.unwrap_or_else(|| status.canonical_reason().unwrap_or("Request failed").into());
    Fault::Intercept(ReplyShape::Error(InjectedError { cause: ErrorCause::Http { status, retry_after }, message }))
}
