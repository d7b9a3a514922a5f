//! The ContractSpec language: what a contract asks, and whether one turn or one call meets it.
//!
//! A relay that enforces a contract and `seamline check contract` both read it here. Scores belong to
//! `seamline-checks`.
//!
//! A [`Contract`] has constraints, each with a [`Check`] on the fields of one [`Turn`], and [`process`] rules, which
//! are about a whole [`Session`]. Of those, the [`ToolRules`] need only the names and order of calls, so a relay can
//! apply them.

mod check;
mod expr;
pub mod process;
mod session;
pub mod spec;
mod tool_rules;

pub use self::check::Check;
pub use self::session::{Session, Turn, TurnStep, has_personal_data};
pub use self::spec::{Contract, Satisfaction};
pub use self::tool_rules::{History, ToolRules};
