//! The Model Context Protocol: all five revisions, over stdio, Streamable HTTP and HTTP+SSE.
//!
//! The transports, `stdio` and `http`, only cut traffic into messages. `pairing` decides what those mean, and pairs
//! each request with its answer. It keeps its state in a `session`, for the requests that await an answer, and in a
//! `ledger`, for what lasts longer.
//!
//! "Modern" here means revision 2026-07-28 or later, which has no sessions. "Legacy" means any earlier one.

mod example;
mod http;
mod ledger;
mod pairing;
mod rewrite;
mod session;
mod shape;
pub mod stdio;

use std::sync::Arc;

use ::http::request;

use self::http::{Directory, HttpExchange};
use crate::caller::Caller;
use crate::recorder::Recorder;
use crate::relay::{Exchange, Protocol};
use crate::replay::http::Sent;
use crate::replay::{Adapter, Request};

/// Reads MCP over both of its HTTP transports, telling them apart by the traffic.
#[derive(Default)]
pub struct Mcp {
    directory: Arc<Directory>,
}

impl Mcp {
    /// A reader that knows of no session yet.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Protocol for Mcp {
    fn begin(&self, request: &request::Parts, caller: Caller, recorder: &Recorder) -> Box<dyn Exchange> {
        Box::new(HttpExchange::new(self.directory.clone(), request, caller, recorder.clone()))
    }

    fn read_for_replay<'a>(&self, sent: Sent<'a>, caller: &mut Caller) -> (Request<'a>, Box<dyn Adapter>) {
        self::http::replay::read(sent, caller)
    }
}
