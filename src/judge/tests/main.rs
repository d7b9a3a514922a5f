//! The judge, on the episodes in `tests/episodes`.
#![allow(unreachable_pub, reason = "a test program exports nothing")]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its work should fail its test")]

mod background;
mod coding;
mod false_claims;
mod functions;
mod generated;
mod masking;
mod outcomes;
mod pair;
mod pairs;
mod play;
mod properties;
mod replay;
mod replies;
mod scripts;
mod tampering;
mod trial;
