//! The judge, on the episodes in `tests/episodes`.

#![allow(clippy::unwrap_used)]

mod generated;
mod layers;
mod pair;
mod pairs;
mod play;
mod properties;
