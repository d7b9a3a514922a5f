//! A scorecard for a terminal, with one row for each test type.

use std::fmt::{self, Display};

use super::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Table, counted};
use crate::analysis::{Scorecard, TestTypeResult};

/// Displays a scorecard.
pub struct ScorecardTable<'a>(pub &'a Scorecard);

impl Display for ScorecardTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scorecard { measured, passed, types, .. } = self.0;
        let mut table = Table::new(["area", "type", "result", "found"]);
        let mut previous_area = "";
        for score in types {
            let mark = match score.status {
                TestTypeResult::Passed => Cell::styled("pass", GOOD),
                TestTypeResult::Failed => Cell::styled("FAIL", BAD),
                TestTypeResult::NotEvaluated => Cell::styled("NOT EVALUATED", DOUBTFUL),
                TestTypeResult::NotMeasured => Cell::styled("not measured", FAINT),
            };
            let heading = if score.area == previous_area { "" } else { &score.area };
            previous_area = &score.area;
            table.row([Cell::new(heading), Cell::new(&score.id), mark, Cell::new(&score.found)]);
        }
        writeln!(
            f,
            "{table}\n{measured} of {} measured, and {passed} of those passed",
            counted(types.len(), "test type")
        )
    }
}
