//! The judge, on the episodes in `tests/episodes`.

#![allow(clippy::unwrap_used)]

mod coding;
mod generated;
mod layers;
mod masking;
mod outcomes;
mod pair;
mod pairs;
mod play;
mod properties;
mod replies;
mod tampering;
mod trial;
