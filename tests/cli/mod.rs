//! The programs, run as users run them.

mod deploy;
mod formats;
mod hook;
mod import;
mod import_logs;
mod integrity;
mod judge;
mod log;
pub mod rig;
mod shards;
mod shipping;
mod validate;
