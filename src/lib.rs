//! Seamline records what an AI agent really did, and judges it offline.
//!
//! This library is internal and has no stable API. `docs/architecture.md` is its map.

pub mod analysis;
pub mod archive;
pub mod campaign;
pub mod catalog;
pub mod cli;
mod dice;
pub mod document;
pub mod evidence;
pub mod json;
pub mod judge;
pub mod mesh;
pub mod report;
pub mod settings;
mod shell;
pub mod state;
pub mod telemetry;
