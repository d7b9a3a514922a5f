//! `lose_reply`: the call is carried out, and the agent gets the same error as from `timeout`.
//!
//! It shows whether a retry does a write twice. The setting `duration` is how long the relay keeps silent after the
//! upstream has answered. Without it the error comes at once.

use super::FaultSettings;
use crate::fault::{Fault, InjectedError, Interference};

pub(super) fn fault(FaultSettings { duration, .. }: FaultSettings) -> Fault {
    Fault::Forward(Interference::WithholdReply(InjectedError::timeout(duration.unwrap_or_default())))
}
