//! The relays, on real sockets.
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its work should fail its test")]

mod otlp;
mod relay;
