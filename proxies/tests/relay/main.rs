//! Relays on real sockets, between a test's client and an upstream that the test answers for.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test, in the rig too")]

mod a2a;
mod arguments;
mod cards;
mod engine;
mod faults;
mod identity;
mod log;
mod mcp;
mod pairing;
mod reported_faults;
mod rest;
mod rig;
mod stdio;
mod transport;
mod verifier;
