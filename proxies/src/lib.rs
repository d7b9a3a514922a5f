//! Seamline's data plane: relays that forward traffic unchanged and tell an [`Observer`] what it meant.
//!
//! This crate is internal and has no stable API. It knows nothing of files, episodes, rules or verdicts.

pub mod a2a;
pub mod fault;
#[doc(hidden)]
pub mod fuzz;
pub mod identity;
pub mod mcp;
pub mod observer;
pub mod otlp;
pub mod relay;
pub mod rest;

mod caller;
mod content;
mod json;
mod jsonrpc;
mod outline;
mod path;
mod recorder;
mod skim;
mod table;

pub use observer::Observer;
