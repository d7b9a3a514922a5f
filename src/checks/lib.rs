//! The checks that stand beside the judge: `seamline check`, TRACE records, and the translation of other test suites.
//!
//! Start at [`Check`], which is one check with its settings, and is run on a [`Subject`]. Each check has a folder, where
//! `check.rs` has its settings and reads its input, and the rest computes the result. [`GatePolicy`] runs the checks of
//! a gate.
//!
//! This crate reads files. It prints nothing, opens no socket, parses no command line, and knows nothing of relays.

pub mod admission;
pub mod authority;
pub mod budget;
pub mod cadence;
pub mod certify;
mod check;
pub mod contract;
pub mod coverage;
pub mod drift;
mod error;
mod lookup;
pub mod pin;
mod policy;
mod recording;
pub mod report;
pub mod staleness;
mod statement;
mod subject;
pub mod trace;
pub mod translate;

pub(crate) use self::check::CheckResult;
pub use self::check::{Check, Context};
pub use self::error::Error;
pub use self::policy::{GateError, GatePolicy};
pub use self::recording::{Recording, cut_short_warning};
pub use self::subject::{EpisodeFilter, Subject};
