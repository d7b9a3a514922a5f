//! The result of a check for a terminal: the particulars, then one line that sums them up.

use std::fmt::{self, Display};

use seamline_judge::Status;

use super::{Harmless, counted, mark};
use crate::analysis::sprt::{Certificate, Decision, Sprt};

/// The result of a check.
pub trait Checked {
    /// How the check went.
    fn status(&self) -> Status;

    /// The result in one line, which a gate shows too.
    fn headline(&self) -> String;

    /// Writes the details that go above the headline, as whole lines. By default there are none.
    fn particulars(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

/// Displays the result of a check.
pub struct CheckTable<'a>(pub &'a dyn Checked);

impl Display for CheckTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.particulars(f)?;
        writeln!(f, "{} {}", mark(self.0.status()), Harmless(self.0.headline()))
    }
}

impl Checked for Certificate {
    fn status(&self) -> Status {
        self.decision.status()
    }

    fn headline(&self) -> String {
        let Sprt { p0, p1, alpha, beta } = self.test;
        let mut sample = format!("{}, of which {} passed", counted(self.sessions_used, "episode"), self.passed);
        if self.replayed > 0 {
            sample += &format!(", without the {} replayed", self.replayed);
        }
        match self.decision {
            Decision::Continue if self.sessions_used == 0 && self.replayed > 0 => {
                "undecided: every episode was replayed, and a replay is no independent try".to_owned()
            }
            Decision::Accept => format!("accepted after {sample}: the pass rate is above {p0} (alpha {alpha})"),
            Decision::Reject => format!("rejected after {sample}: the pass rate is below {p1} (beta {beta})"),
            Decision::Continue => format!("undecided between {p0} and {p1} after {sample}; play more"),
        }
    }
}
