//! Seamline's data plane: relays that forward traffic unchanged and tell an [`Observer`] what it meant.
//!
//! This crate is internal and has no stable API. It knows nothing of files, episodes, rules or verdicts.

pub mod a2a;
pub mod client;
pub mod fault;
#[doc(hidden)]
pub mod fuzz;
pub mod identity;
pub mod mcp;
pub mod observer;
pub mod otlp;
pub mod relay;
pub mod rest;
pub mod server;

mod caller;
mod content;
mod environment;
mod json;
mod jsonrpc;
mod outline;
mod recorder;
mod skim;
mod table;
mod tls;
mod turn;

pub use environment::withhold_secrets;
pub use observer::Observer;
pub use turn::let_others_run;
