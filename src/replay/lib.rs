//! Keeps upstreams' replies in a cassette, and finds the one that a later request may be given.
//!
//! [`Replayer`] is the place to begin. `playback.rs` chooses among an episode's entries, `compare/` says whether two
//! requests differ only in what changes by itself, and `carry.rs` puts the new values into the reply. `cassette/` is
//! the file.
//!
//! This crate opens no socket and writes no evidence. All that it holds is unmasked, so every text that it gives out
//! for people to read goes through a masker first.

mod carry;
mod cassette;
mod compare;
mod credentials;
mod dependence;
mod entry;
mod explain;
mod playback;
mod replayer;

pub use self::cassette::{Cassette, CassetteError, CassetteKey, StateRules};
pub use self::entry::{Circumstances, Trial};
pub use self::replayer::{Asker, Mode, Replayer};

#[cfg(test)]
mod tests;
