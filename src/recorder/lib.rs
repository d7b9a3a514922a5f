//! From a configuration to running relays and observers, whose traffic is attributed, masked and appended to the log.
//!
//! This crate knows nothing of the judge, so nothing that it records can depend on a verdict.

mod blueprint;
pub mod config;
mod courier;
mod error;
mod faults;
mod handover;
pub mod journal;
mod live;
pub mod mark;
pub mod meters;
mod policy;
mod registry;
pub mod reload;
pub mod ship;
pub mod sidecar;
pub mod tap;

pub use self::blueprint::{Flaw, ValidatedConfig};
pub use self::courier::BackgroundShipper;
pub use self::error::Error;
pub use self::handover::Handover;
pub use self::mark::Roster;
