//! Seamline records what an AI agent really did, and judges it offline.
//!
//! This library is internal and has no stable API. `docs/architecture.md` is its map.

pub mod catalog;
pub mod document;
pub mod evidence;
pub mod json;
pub mod settings;
pub mod state;
pub mod telemetry;
