//! Two runs for a terminal: the checkpoints that changed, then parity.

use std::fmt::{self, Display};

use seamline_core::record::word;
use seamline_judge::{Code, Status};

use super::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Harmless, Table, counted};
use crate::analysis::{CheckpointChange, ComparedCheckpoint, Comparison, Difference, Tries};

/// Displays a comparison.
pub struct ComparisonTable<'a>(pub &'a Comparison);

impl Display for ComparisonTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Comparison { baseline, candidate, regressions, missing, parity, checkpoints } = self.0;
        let (changed, same) =
            checkpoints.split_at(checkpoints.partition_point(|row| row.change != CheckpointChange::Same));
        if !changed.is_empty() {
            let mut table = Table::new(["change", "case", "checkpoint", "baseline", "candidate", "codes"]);
            for compared in changed {
                table.row(cells(compared));
            }
            writeln!(f, "{table}")?;
        }
        let headline = Cell::styled(counted(*regressions, "regression"), if *regressions == 0 { GOOD } else { BAD });
        writeln!(
            f,
            "{headline} in {}; {missing} missing, {} the same",
            counted(checkpoints.len(), "checkpoint"),
            same.len()
        )?;

        let verdict = match parity.status {
            Status::Passed => Cell::styled("Parity holds", GOOD),
            Status::Failed => Cell::styled(Code::ParityBroken, BAD),
            Status::NotEvaluated | Status::NotAsked => Cell::styled("Parity is not evaluated", DOUBTFUL),
        };
        writeln!(f, "{verdict}. {}", Harmless(&parity.message))?;
        for Difference { case, what, shares } in &parity.differences {
            let [before, after] = shares.map(|share| share * 100.0);
            writeln!(f, "  {}: {} went from {before:.0}% to {after:.0}% of episodes", Harmless(case), Harmless(what))?;
        }
        writeln!(f, "{}", Cell::styled(format!("baseline {baseline}, candidate {candidate}"), FAINT))
    }
}

pub(super) fn cells(
    ComparedCheckpoint { case, checkpoint, change, baseline, candidate }: &ComparedCheckpoint,
) -> [Cell; 6] {
    let change = match change {
        CheckpointChange::Regressed => Cell::styled("REGRESSED", BAD),
        CheckpointChange::Missing => Cell::styled("MISSING", DOUBTFUL),
        other => Cell::styled(word(other), GOOD),
    };
    let passes = |tries: &Tries| Cell::new(format!("{}/{}", tries.passed, tries.episodes));
    let mut codes: Vec<_> = candidate.codes.difference(&baseline.codes).map(|code| format!("+{code}")).collect();
    // A checkpoint that was not played has not got rid of its codes.
    if candidate.episodes > 0 {
        codes.extend(baseline.codes.difference(&candidate.codes).map(|code| format!("-{code}")));
    }
    [change, Cell::new(case), Cell::new(checkpoint), passes(baseline), passes(candidate), Cell::new(codes.join(" "))]
}
