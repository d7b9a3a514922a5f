//! What many verdicts say together. Like the judge, this is arithmetic on its input and nothing else.

pub mod authority;
pub mod budget;
pub mod cadence;
pub mod certify;
pub mod contract;
pub mod coverage;
pub mod drift;
pub mod pin;
mod rate;
mod results;
mod robustness;
mod summary;
pub mod trace;

pub use self::rate::{Rate, pass_hat_k};
pub use self::results::{Behaviour, Results, SweepCell};
pub use self::robustness::{Robustness, Standing};
pub use self::summary::{Judgement, ScenarioSummary, Summary};
