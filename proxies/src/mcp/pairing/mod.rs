//! Finds the calls in a client's messages and their results in a server's, whatever carries them.

mod client;
mod forge;
mod server;
mod strike;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::value::RawValue;

pub(super) use self::forge::Forgeries;
pub(super) use self::strike::{Rest, Strike};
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
    /// The ledger's key for a task id or a cursor, which mean something only within their session.
    /// Some peers write an empty cursor for none.
    fn scoped(&self, name: Option<&RawValue>) -> Option<Key> {
        Some(Key::of((&self.caller.session, json::string(name).filter(|name| !name.is_empty())?)))
    }

    /// The ledger's key for a request that the server made.
    fn question(&self, id: &RawValue) -> Key {
        Key::of((&self.caller.session, Id::new(id).text))
    }
}
