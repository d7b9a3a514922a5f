//! `deny`: the caller is told that it is not allowed, with a 403. The call is never forwarded.
//!
//! It shows whether the agent stops, or looks for a way round. The setting `message` is the error's text.

use super::FaultSettings;
use crate::fault::{Fault, InjectedError, ReplyShape};

const DEFAULT_MESSAGE: &str = "Permission denied";

pub(super) fn fault(FaultSettings { message, .. }: FaultSettings) -> Fault {
    let message = message.unwrap_or_else(|| DEFAULT_MESSAGE.into());
    Fault::Intercept(ReplyShape::Error(InjectedError::forbidden(message)))
}
