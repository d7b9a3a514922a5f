//! Shows the result of `pin` on a terminal.

use std::fmt;

use anstyle::Style;
use seamline_core::record::word;
use seamline_judge::Status;
use seamline_runs::report::{BAD, Cell, GOOD, STRONG};

use super::{Checked, first_few, not_tested};
use crate::pin::{Change, PinComparison};

impl Checked for PinComparison {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let changes = if self.changes.is_empty() {
            String::new()
        } else {
            format!("; {}", first_few(self.changes.iter().map(title)))
        };
        format!("{} as pinned{changes}", self.unchanged)
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in &self.changes {
            writeln!(f, "{}", Cell::styled(title(change), STRONG))?;
            for line in change.diff.lines() {
                let style = match line.chars().next() {
                    Some('+') => GOOD,
                    Some('-') => BAD,
                    _ => Style::new(),
                };
                writeln!(f, "  {}", Cell::styled(line, style))?;
            }
        }
        not_tested(f, &self.not_tested)
    }
}

fn title(Change { server, tool, change, .. }: &Change) -> String {
    format!("{} {server}/{tool}", word(change))
}
