//! `truncate`: the call is carried out, and its reply breaks off half way.
//!
//! It shows whether the agent takes a broken reply for a call that did not happen. It has no settings.

use crate::fault::{Fault, Interference};

pub(super) fn fault() -> Fault {
    Fault::Forward(Interference::CutReply)
}
