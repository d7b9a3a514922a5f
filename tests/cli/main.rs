//! The programs, run as users run them.

#![allow(clippy::unwrap_used)]

mod import;
mod judge;
mod log;
mod rig;
mod validate;
