//! Changing a stream of events, one whole event at a time.

use std::io;
use std::task::{Context, Poll, ready};

use bytes::Bytes;

use super::protocol::Exchange;
use super::sse::{self, Parser};
use crate::fault::reply::MAX_HELD_BYTES;

/// The bytes of an event that may yet be replaced.
#[derive(Default)]
pub(super) struct Splice(Vec<u8>);

impl Splice {
    pub(super) fn is_holding(&self) -> bool {
        !self.0.is_empty()
    }

    /// Shows `piece` to the exchange, and gives what the client may have now. Replacements go to the outbox.
    pub(super) fn feed(&mut self, piece: &[u8], parser: &mut Parser, exchange: &mut dyn Exchange) -> io::Result<Bytes> {
        let mut passed = Vec::new();
        for line in piece.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            self.0.extend_from_slice(line);
            parser.feed(line, |event| exchange.event(event));
            if let Some(injected) = exchange.injected_reply()
                && let Some(outbox) = exchange.outbox()
            {
                // A client that has read a CR waits to see whether an LF follows.
                if self.0.ends_with(b"\r") {
                    self.0.push(b'\n');
                }
                outbox.push(injected.framed(std::mem::take(&mut self.0), sse::message));
            } else if parser.is_between_events() {
                passed.append(&mut self.0);
            }
        }
        if self.0.len() > MAX_HELD_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(passed.into()) }
    }
}

/// The next message that is due, or an error if that is to hang up. `None` if the exchange has none at all.
pub(super) fn poll_outbox(exchange: &mut dyn Exchange, cx: &mut Context<'_>) -> Poll<Option<io::Result<Bytes>>> {
    let Some(outbox) = exchange.outbox() else { return Poll::Ready(None) };
    let message = match outbox.poll_next(cx) {
        Poll::Pending if outbox.is_empty() => None,
        polled => ready!(polled),
    };
    Poll::Ready(message.map(|message| message.bytes.ok_or(io::ErrorKind::ConnectionAborted.into())))
}
