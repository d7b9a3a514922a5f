//! What many verdicts say together. Like the judge, this is arithmetic on its input and nothing else.

mod agreement;
mod case;
mod compare;
mod defect;
mod loaded_run;
mod parity;
pub(crate) mod rate;
mod reading;
mod results;
mod robustness;
mod scorecard;
pub mod sprt;
mod summary;
mod tally;
mod terms;

pub(crate) use self::agreement::Agreement;
pub use self::agreement::{Calibration, Grade, Graded};
pub use self::case::Case;
pub(crate) use self::case::CaseKey;
pub use self::compare::Comparison;
pub(crate) use self::compare::{CheckpointChange, ComparedCheckpoint, Tries};
pub use self::defect::{Defect, Severities};
pub(crate) use self::loaded_run::Selection;
pub use self::loaded_run::{Damage, LoadedRun};
pub use self::parity::{Difference, Parity, Sample, Spread, Traits};
pub use self::rate::{Rate, pass_hat_k};
pub use self::reading::{ChangedVerdict, Reading, Readings, ReplyReading, Revision};
pub use self::results::{Behaviour, Results, SweepCell};
pub use self::robustness::{Robustness, Stability};
pub(crate) use self::scorecard::TestTypeResult;
pub use self::scorecard::{Score, Scorecard, TestTypes};
pub(crate) use self::summary::ScenarioSummary;
pub use self::summary::{Judgement, RunningSummary, Summary};
pub(crate) use self::tally::Tally;
pub(crate) use self::terms::{CodePattern, Proportion};
