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
mod terms;

pub use self::agreement::{Agreement, Calibration, Grade, Graded};
pub use self::case::{Case, CaseKey};
pub use self::compare::{CheckpointChange, ComparedCheckpoint, Comparison, Tries};
pub use self::defect::{Defect, Severities};
pub use self::loaded_run::{Damage, LoadedRun, Selection};
pub use self::parity::{Difference, Parity, Sample, Spread, Traits};
pub use self::rate::{Rate, pass_hat_k};
pub use self::reading::{ChangedVerdict, Reading, Readings, ReplyReading, Revision};
pub use self::results::{Behaviour, Results, SweepCell};
pub use self::robustness::{Robustness, Stability};
pub use self::scorecard::{Score, Scorecard, TestTypeResult, TestTypes};
pub use self::summary::{Judgement, RunningSummary, ScenarioSummary, Summary};
pub use self::terms::{CodePattern, Proportion};
