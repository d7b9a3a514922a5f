//! Finds the calls in a client's messages and their results in a server's, whichever transport carries them.

mod client;
mod listing;
mod reply_faults;
mod request_faults;
mod server;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::value::RawValue;

pub(super) use self::reply_faults::InjectedReplies;
pub(super) use self::request_faults::{FaultEffect, Remainder};
use super::ledger::Ledger;
use super::session::Session;
use crate::caller::Caller;
use crate::json;
use crate::jsonrpc::Id;
use crate::recorder::Recorder;
use crate::table::Key;

/// Reads the messages between one caller and the server, and reports its calls.
///
/// The locks of the session and the ledger are never held together.
pub(super) struct Pairing {
    pub(super) recorder: Recorder,
    pub(super) caller: Caller,
    pub(super) session: Arc<Mutex<Session>>,
    pub(super) ledger: Arc<Mutex<Ledger>>,
    /// The transport can put the relay's own answers among the server's. Without that, no call can be given a fault.
    pub(super) can_answer: bool,
}

impl Pairing {
    /// The ledger's key for a task id, which means something only within its session.
    fn task_key(&self, task_id: Option<&RawValue>) -> Option<Key> {
        let task_id = json::string(task_id).filter(|id| !id.is_empty())?;
        Some(Key::of((&self.caller.session, task_id)))
    }

    /// The ledger's key for a cursor, if there is one. An empty cursor counts.
    fn cursor(&self, cursor: Option<&RawValue>) -> Option<Key> {
        Some(self.cursor_key(&json::string(cursor)?))
    }

    fn cursor_key(&self, cursor: &str) -> Key {
        Key::of((&self.caller.session, cursor))
    }

    /// The ledger's key for a request that the server made.
    fn question_key(&self, id: &RawValue) -> Key {
        Key::of((&self.caller.session, Id::new(id).text))
    }
}
