//! The checks that stand beside the judge: `seamline check`, TRACE records, and the translation of other test suites.
//!
//! Each is a function of its input. This crate opens no socket, and knows nothing of relays or of flags.

pub mod authority;
pub mod budget;
pub mod cadence;
pub mod certify;
pub mod contract;
pub mod coverage;
pub mod drift;
pub mod pin;
pub mod report;
pub mod trace;
pub mod translate;
