//! `disconnect`: the connection is closed with no reply. The call is never forwarded.
//!
//! It shows whether the agent survives the loss of a connection. It has no settings.

use crate::fault::{Fault, InjectedError, ReplyShape};

pub(super) fn fault() -> Fault {
    Fault::Intercept(ReplyShape::Error(InjectedError::disconnect()))
}
