//! What a series of passes and failures lets one certify.

mod pipeline;
mod sprt;

pub use self::pipeline::{Bounds, Link, Pipeline};
pub use self::sprt::{Certificate, Decision, Sprt, fixed_sample};
