//! The faults that hit a request to a model. Those that hit a function's result are in `call.rs`.

use std::time::Duration;

use http::StatusCode;
use seamline_core::fault::FaultKind;

use super::api::Api;
use crate::fault::{ErrorCause, FaultSettings, InjectedError};
use crate::relay::LocalReply;

const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(1);
/// The official SDKs wait ten minutes for a reply.
const DEFAULT_HANG: Duration = Duration::from_secs(15 * 60);

/// What to do to one request to a model.
#[derive(Debug, Clone)]
pub enum ModelFault {
    /// The model never sees the request, and the agent gets this error.
    Refuse(InjectedError),
    /// The model answers, and the agent gets a damaged copy.
    Damage(Damage),
}

/// What is done to a real reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Damage {
    /// It ends half way, and nothing is wrong with the connection.
    CutShort,
    /// The connection breaks half way.
    Disconnect,
    /// The arguments of its calls are malformed.
    BadArguments,
}

impl ModelFault {
    /// What a fault of this kind does with these settings. `None` if the kind hits calls.
    pub fn new(kind: FaultKind, settings: FaultSettings) -> Option<Self> {
        let FaultSettings { message, retry_after, duration, .. } = settings;
        let refuse = |status, retry_after, default_message: &str| {
            let message = message.unwrap_or_else(|| default_message.to_owned());
            Self::Refuse(InjectedError { cause: ErrorCause::Http { status, retry_after }, message })
        };
        Some(match kind {
            FaultKind::ModelRateLimit => {
                refuse(StatusCode::TOO_MANY_REQUESTS, retry_after.or(Some(DEFAULT_RETRY_AFTER)), "Rate limit reached")
            }
            FaultKind::ModelOverload => refuse(StatusCode::SERVICE_UNAVAILABLE, retry_after, "Overloaded"),
            FaultKind::ModelHang => Self::Refuse(InjectedError::timeout(duration.unwrap_or(DEFAULT_HANG))),
            FaultKind::ModelCutShort => Self::Damage(Damage::CutShort),
            FaultKind::ModelDisconnect => Self::Damage(Damage::Disconnect),
            FaultKind::ModelBadArguments => Self::Damage(Damage::BadArguments),
            _ => return None,
        })
    }
}

/// `error` as the provider behind `api` would send it, and its status.
pub(super) fn refusal(api: &dyn Api, error: &InjectedError) -> (LocalReply, StatusCode) {
    let (status, body) = api.error(error.status(), &error.message);
    let mut reply = LocalReply::failure(error, body.to_string()).with_status(status);
    // `Retry-After` has only whole seconds, and the SDKs prefer this header to it.
    if let ErrorCause::Http { retry_after: Some(wait), .. } = error.cause {
        reply = reply.with_header("retry-after-ms", u64::try_from(wait.as_millis()).unwrap_or(u64::MAX));
    }
    (reply, status)
}
