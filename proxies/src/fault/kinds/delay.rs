//! `delay`: the call is held up, and then forwarded and answered as usual.
//!
//! It shows whether the agent gives up, or sends the call again, too soon. The setting `duration` is the wait.

use std::time::Duration;

use super::FaultSettings;
use crate::fault::{Fault, Interference};

const DEFAULT_DURATION: Duration = Duration::from_millis(250);

pub(super) fn fault(FaultSettings { duration, .. }: FaultSettings) -> Fault {
    Fault::Forward(Interference::DelayRequest(duration.unwrap_or(DEFAULT_DURATION)))
}
