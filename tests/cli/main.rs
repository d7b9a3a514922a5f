//! The programs, run as users run them.

#![allow(clippy::unwrap_used)]

mod deploy;
mod formats;
mod import;
mod integrity;
mod judge;
mod log;
mod rig;
mod shards;
mod shipping;
mod validate;
