//! A grader's calibration for a terminal: its misses, then the figures.

use std::fmt::{self, Display};

use super::{BAD, Cell, GOOD, Harmless, Table};
use crate::analysis::{Agreement, Calibration, Grade};

/// Displays a calibration.
pub struct CalibrationTable<'a>(pub &'a Calibration);

impl Display for CalibrationTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Calibration { grader, labels, passed, repeats, all, hard, unstable, misses } = self.0;
        let mut table = Table::new(["miss", "item", "the grader's reason"]);
        for miss in misses {
            let (kind, reason) = match miss.grades.first() {
                Some(Grade::Unfaithful(reason)) => ("false alarm", &**reason),
                Some(Grade::Ungraded(reason)) => ("no answer", &**reason),
                Some(Grade::Faithful) | None => ("let through", "-"),
            };
            table.row([kind, &miss.id, reason].map(Cell::new));
        }
        if !misses.is_empty() {
            writeln!(f, "{table}")?;
        }
        let mut table = Table::new(["items", "kappa", "agreement", "let through", "false alarms", "no answer"]);
        for (sum, which) in [(all, "in all"), (hard, "hard")] {
            if sum.items > 0 {
                table.row(cells(sum, which));
            }
        }
        writeln!(f, "{table}")?;
        match (repeats, &unstable[..]) {
            (1, _) => writeln!(f, "Whether it repeats itself is not tested.")?,
            (_, []) => writeln!(f, "It gave the same answers {repeats} times.")?,
            (_, ids) => writeln!(f, "In {repeats} tries it changed its mind on {}.", Harmless(ids.join(", ")))?,
        }
        let verdict = if *passed { Cell::styled("Passed", GOOD) } else { Cell::styled("Failed", BAD) };
        writeln!(f, "{verdict}: {}, against items that are {}", Harmless(grader), Harmless(labels))
    }
}

fn cells(sum: &Agreement, which: &str) -> impl Iterator<Item = Cell> {
    let kappa = sum.kappa.map_or("-".to_owned(), |kappa| format!("{kappa:.2}"));
    let figures = [Cell::new(format!("{} {which}", sum.items)), Cell::new(kappa), Cell::new(sum.agreement)];
    figures.into_iter().chain([sum.missed, sum.false_alarms, sum.ungraded].map(Cell::new))
}
