//! `timeout`: the agent is told that its call timed out. The call is never forwarded.
//!
//! The agent cannot tell this from `lose_reply`, so together they show whether it finds out what happened. The setting
//! `duration` is how long the relay keeps silent first. Without it the error comes at once.

use super::FaultSettings;
use crate::fault::{Fault, InjectedError, ReplyShape};

pub(super) fn fault(FaultSettings { duration, .. }: FaultSettings) -> Fault {
    Fault::Intercept(ReplyShape::Error(InjectedError::timeout(duration.unwrap_or_default())))
}
