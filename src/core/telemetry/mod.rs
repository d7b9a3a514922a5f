//! What an agent's spans say that it did, in whichever dialect its framework speaks.
//!
//! Spans are stored as they came and read here when judging, so this module does no I/O and reads no clock.

mod account;
mod calls;
mod dialect;
mod messages;
mod span;
mod tree;

pub use self::account::{Account, ModelCall, Said};
pub use self::calls::SpanCall;
pub use self::span::{Span, SpanRef};

#[cfg(test)]
mod tests;
