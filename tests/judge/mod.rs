//! The judge, on the episodes in `tests/episodes`.

mod coding;
mod generated;
mod masking;
mod outcomes;
mod pair;
mod pairs;
mod play;
mod properties;
mod replies;
mod tampering;
mod trial;
