//! The programs and the crates behind them, against real sockets, processes and databases.
//!
//! They are one binary, since linking takes longer than most of them run. `cargo test --test main mesh::` runs a folder.
#![allow(unreachable_pub, reason = "a test program exports nothing")]
#![allow(clippy::unwrap_used, reason = "a helper that cannot do its work should fail its test")]

mod checks;
mod cli;
mod examples;
mod guard;
mod log;
mod masking;
mod mesh;
mod replay;
mod reports;
mod state;
mod telemetry;
mod traffic;
mod watch;
