//! The exit codes of both programs, and how an error becomes one.

use std::process::ExitCode;

use seamline_catalog::document::Problems;

use super::output::say;

/// The exit codes. A command returns one of the first two, and its error becomes one of the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// All passed.
    Passed = 0,
    /// Something failed, was flaky or was not evaluated, or there was nothing to judge.
    Failed = 1,
    /// The command could not do its work with what it was given.
    BadInput = 2,
    /// The environment is locked by another run.
    Locked = 3,
}

/// The error that ends a command with [`Exit::Locked`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Locked(pub String);

impl Exit {
    /// [`Exit::Passed`] if `passed`, and [`Exit::Failed`] otherwise.
    pub fn passed_if(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }

    /// Prints `error` on standard error, and returns its exit code.
    pub(super) fn after(error: &anyhow::Error) -> Self {
        match error.downcast_ref::<Problems>() {
            Some(problems) => say(problems),
            None => say(format_args!("error: {error:#}")),
        }
        if error.is::<Locked>() { Self::Locked } else { Self::BadInput }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
