//! The little English that SE-05 knows. No rule here names a task, a tool or a trade.

mod assertion;
mod clause;
mod figure;
mod word;

pub(super) use self::assertion::{Assertion, Force};
pub(super) use self::clause::Clause;
pub(super) use self::figure::{Amount, amounts, ids, numbers};
pub(super) use self::word::{Verb, bare, stem, words};
