//! The relays, on real sockets.
#![allow(unreachable_pub, reason = "a test program exports nothing")]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its work should fail its test")]

mod otlp;
mod relay;
