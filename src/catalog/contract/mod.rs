//! The ContractSpec language: what a contract asks, and whether one turn or one call meets it.
//!
//! A relay that enforces a contract and `seamline check contract` both read it here. Scores belong to `seamline-checks`.

mod check;
mod expr;
pub mod process;
mod session;
pub mod spec;

pub use self::check::Check;
pub use self::process::{History, ToolRules};
pub use self::session::{Session, Turn, TurnStep, has_personal_data};
pub use self::spec::{Contract, Satisfaction};
