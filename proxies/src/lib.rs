//! Seamline's data plane: relays that forward traffic unchanged and tell an [`Observer`] what it meant.
//!
//! This crate is internal and has no stable API. It knows nothing of files, episodes, rules or verdicts.

pub mod identity;
pub mod mcp;
pub mod observer;
pub mod relay;
pub mod rest;

mod caller;
mod content;
mod json;
mod outline;
mod recorder;

pub use observer::Observer;
