//! Seamline's data plane: relays that forward traffic unchanged and tell an [`Observer`] what it meant.
//!
//! This crate is internal and has no stable API. It knows nothing of files, rules or verdicts, and passes episode
//! labels on without interpreting them.
//!
//! [`relay`] is the engine for HTTP. [`mcp`], [`a2a`], [`rest`] and [`model`] are the protocols that it carries, and
//! [`otlp`] is a receiver for telemetry. [`replay`] lets recordings stand in for an upstream. A protocol may use the
//! engine and the shared modules, but never another protocol, and neither the engine nor a shared module uses one.

pub mod a2a;
pub mod fault;
#[doc(hidden)]
pub mod fuzz;
pub mod identity;
pub mod mcp;
pub mod model;
pub mod observer;
pub mod otlp;
pub mod relay;
pub mod replay;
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
