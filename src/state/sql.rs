//! What the SQL databases have in common.

use super::Error;

pub(crate) fn not_a_query() -> Error {
    Error::Probe("a probe must be one statement that only reads, such as a `select`".into())
}

/// A name as SQL writes it.
pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The error for a table that exists and cannot be read.
pub(crate) fn unreadable_table(name: &str, why: impl std::fmt::Display) -> Error {
    Error::Unreadable(format!("the table `{name}` cannot be read: {why}; put that right, or list it under `ignore`"))
}
