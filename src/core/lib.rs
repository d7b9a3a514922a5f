//! The types that every part of Seamline shares: records, JSON, text, chat messages, agents' logs and spans.
//!
//! This crate does no I/O, and knows nothing of keys, catalogs or verdicts.

pub mod chat;
pub mod dice;
pub mod fault;
pub mod json;
pub mod record;
pub mod reported;
pub mod script;
pub mod session;
pub mod telemetry;
pub mod text;
