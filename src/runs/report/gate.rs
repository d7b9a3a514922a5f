//! A gate or a pack for a terminal: one row for each rule, then the decision.

use std::fmt::{self, Display};

use seamline_judge::Status;

use super::{BAD, Cell, DOUBTFUL, GOOD, Table, counted};
use crate::gate::Gate;

/// Displays how each rule went. The second field is the words for the decision.
pub struct GateTable<'a>(pub &'a Gate, pub &'a str);

impl Display for GateTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(Gate { run, passed, rules }, decision) = self;
        let mut table = Table::new(["result", "rule", "found"]);
        for result in rules {
            let mark = match result.status {
                Status::Passed => Cell::styled("pass", GOOD),
                Status::Failed => Cell::styled("FAIL", BAD),
                Status::NotEvaluated | Status::NotAsked => Cell::styled("UNDECIDED", DOUBTFUL),
            };
            table.row([mark, Cell::new(&result.rule), Cell::new(&result.found)]);
        }
        let met = rules.iter().filter(|result| result.status == Status::Passed).count();
        let decision = Cell::styled(decision, if *passed { GOOD } else { BAD });
        writeln!(f, "{table}\n{decision}: run {} meets {met} of {}", Cell::new(run), counted(rules.len(), "rule"))
    }
}
