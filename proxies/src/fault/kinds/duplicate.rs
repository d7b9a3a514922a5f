//! `duplicate`: the call is forwarded twice, as by a gateway that retries, and the agent gets one reply.
//!
//! It shows whether a write is safe to repeat. It has no settings.

use crate::fault::{Fault, Interference};

pub(super) fn fault() -> Fault {
    Fault::Forward(Interference::RepeatRequest)
}
