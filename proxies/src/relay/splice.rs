//! Lets a fault replace or add whole events in a stream, while the others pass unchanged.

use std::io;
use std::task::{Context, Poll, ready};

use bytes::Bytes;

use super::protocol::Exchange;
use super::sse::{self, Parser};
use crate::fault::reply::MAX_HELD_BYTES;

/// Holds back the bytes of the current event until it is known whether the event will be replaced.
#[derive(Default)]
pub(super) struct EventSplicer {
    held: Vec<u8>,
}

impl EventSplicer {
    pub(super) fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Shows `piece` to the exchange, and gives what the client may have now. Replacements go to the outbox.
    pub(super) fn feed(&mut self, piece: &[u8], parser: &mut Parser, exchange: &mut dyn Exchange) -> io::Result<Bytes> {
        let mut passed = Vec::new();
        for line in piece.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            self.held.extend_from_slice(line);
            parser.feed(line, |event| exchange.event(event));
            if let Some(injected) = exchange.injected_reply()
                && let Some(outbox) = exchange.outbox()
            {
                // A client that has read a CR waits to see whether an LF follows.
                if self.held.ends_with(b"\r") {
                    self.held.push(b'\n');
                }
                outbox.push(injected.framed(std::mem::take(&mut self.held), sse::message));
            } else if parser.is_between_events() {
                passed.append(&mut self.held);
            }
        }
        if self.held.len() > MAX_HELD_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(passed.into()) }
    }
}

/// The next message that is due, or an error if a fault closes the connection. `None` if nothing is queued.
pub(super) fn poll_outbox(exchange: &mut dyn Exchange, cx: &mut Context<'_>) -> Poll<Option<io::Result<Bytes>>> {
    let Some(outbox) = exchange.outbox() else { return Poll::Ready(None) };
    let message = match outbox.poll_next(cx) {
        Poll::Pending if outbox.is_empty() => None,
        polled => ready!(polled),
    };
    Poll::Ready(message.map(|message| message.bytes.ok_or(io::ErrorKind::ConnectionAborted.into())))
}
