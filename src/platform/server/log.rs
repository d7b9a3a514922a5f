//! What a listener logs. No line quotes a request's URL, headers or body.
//!
//! Anyone who can reach the port can cause most of these events, so each kind has a limit of its own. Only a failed
//! accept is a warning: health checks and clients that hang up cause the others in an honest run too.

use std::error::Error;
use std::io;
use std::net::SocketAddr;

use crate::client::explain;
use crate::{LogLimit, log_limited};

/// The name of one listener, and its allowance for each kind of event.
#[derive(Default)]
pub(super) struct ListenerLog {
    pub(super) name: String,
    failed_accepts: LogLimit,
    failed_handshakes: LogLimit,
    bad_connections: LogLimit,
    lost_connections: LogLimit,
    refusals: LogLimit,
}

impl ListenerLog {
    pub(super) fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub(super) fn accept_failed(&self, error: &io::Error) {
        log_limited!(self.failed_accepts, WARN, listener = %self.name, "cannot accept a connection: {error}");
    }

    pub(super) fn handshake_failed(&self, client: SocketAddr, error: &io::Error) {
        log_limited!(self.failed_handshakes, INFO, listener = %self.name, %client, "a TLS handshake failed: {error}");
    }

    pub(super) fn connection_failed(&self, client: SocketAddr, error: &(dyn Error + 'static)) {
        let listener = self.name.as_str();
        if error.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_parse) {
            log_limited!(self.bad_connections, INFO, listener, %client, "a client did not speak valid HTTP: {error}");
        } else {
            log_limited!(self.lost_connections, DEBUG, listener, %client, "{}", explain("a connection failed", error));
        }
    }

    pub(super) fn request_refused(&self, client: SocketAddr, reason: &'static str) {
        log_limited!(self.refusals, INFO, listener = %self.name, %client, "a request was refused: {reason}");
    }
}
