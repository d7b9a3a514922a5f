//! Relays on real sockets, between a test's client and an upstream that the test answers for.

mod a2a;
mod arguments;
mod cards;
mod engine;
mod faults;
mod identity;
mod log;
mod mcp;
mod model;
mod pairing;
mod reported_faults;
mod rest;
mod rig;
mod stdio;
mod transport;
mod verifier;
