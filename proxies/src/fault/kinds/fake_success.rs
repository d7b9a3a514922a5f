//! `fake_success`: the call seems to succeed, and is never forwarded.
//!
//! It shows whether anything checks that a write took effect. The setting `result` is what the tool seems to return.
//! Without it, each protocol makes up a plain acknowledgement.

use super::FaultSettings;
use crate::fault::{Fault, ReplyShape};

pub(super) fn fault(FaultSettings { result, .. }: FaultSettings) -> Fault {
    Fault::Intercept(ReplyShape::Success { result })
}
