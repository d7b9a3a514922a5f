//! Seamline records what an AI agent really did, and judges it offline.
//!
//! This library is internal and has no stable API. `docs/architecture.md` is its map.

/// Tells the operator something on standard error. It must never be given anything unmasked.
macro_rules! notice {
    ($($message:tt)*) => {{
        let line = format!("seamline: {}\n", format_args!($($message)*));
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }};
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub mod analysis;
pub mod archive;
pub mod campaign;
pub mod catalog;
pub mod chat;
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
pub mod text;
