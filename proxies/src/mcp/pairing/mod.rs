//! Finds the calls in a client's messages and their results in a server's, whatever carries them.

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

/// One caller's view of a conversation. Its two locks are never held together.
pub(super) struct Pairing {
    pub(super) recorder: Recorder,
    pub(super) caller: Caller,
    pub(super) session: Arc<Mutex<Session>>,
    pub(super) ledger: Arc<Mutex<Ledger>>,
    /// The relay has a way to put answers of its own among the server's.
    pub(super) can_answer: bool,
}

impl Pairing {
    /// The ledger's key for a task id, which means something only within its session.
    fn scoped(&self, name: Option<&RawValue>) -> Option<Key> {
        Some(Key::of((&self.caller.session, json::string(name).filter(|name| !name.is_empty())?)))
    }

    /// The same for a cursor, which may be empty.
    fn cursor(&self, cursor: Option<&RawValue>) -> Option<Key> {
        Some(self.cursor_key(&json::string(cursor)?))
    }

    fn cursor_key(&self, cursor: &str) -> Key {
        Key::of((&self.caller.session, cursor))
    }

    /// The ledger's key for a request that the server made.
    fn question(&self, id: &RawValue) -> Key {
        Key::of((&self.caller.session, Id::new(id).text))
    }
}
