//! Makes sure that a protocol is told exactly once how each of its exchanges ended.

use std::sync::Arc;

use super::Engine;
use super::protocol::{End, Exchange};

/// An exchange that is under way.
///
/// hyper drops a request's future when the client leaves, so dropping this ends the exchange if nothing else has.
pub(super) struct ActiveExchange {
    pub(super) exchange: Box<dyn Exchange>,
    pub(super) engine: Arc<Engine>,
    stage: Stage,
}

#[derive(PartialEq, Eq)]
enum Stage {
    Recording,
    Forwarded,
    Ended,
}

impl ActiveExchange {
    pub(super) fn new(exchange: Box<dyn Exchange>, engine: Arc<Engine>) -> Self {
        Self { exchange, engine, stage: Stage::Recording }
    }

    /// Notes that the upstream may have seen the request from here on.
    pub(super) fn mark_forwarded(&mut self) {
        self.stage = Stage::Forwarded;
    }

    /// Notes that the exchange goes on with another request, which must be ended too.
    pub(super) fn restart(&mut self) {
        self.stage = Stage::Recording;
    }

    /// Tells the exchange why it is over. Only the first call has an effect.
    pub(super) fn end(&mut self, end: End<'_>) {
        if self.stage != Stage::Ended {
            self.stage = Stage::Ended;
            self.exchange.end(end);
        }
    }
}

impl Drop for ActiveExchange {
    fn drop(&mut self) {
        match self.stage {
            Stage::Ended => {}
            _ if self.engine.tasks.stopped.is_cancelled() => self.end(End::Shutdown),
            Stage::Recording => self.end(End::Withdrawn),
            Stage::Forwarded => self.end(End::ClientLeft),
        }
    }
}
