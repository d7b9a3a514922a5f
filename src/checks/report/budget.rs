//! Shows the result of `budget` on a terminal.

use std::fmt;

use seamline_core::record::word;
use seamline_judge::Status;
use seamline_runs::report::counted;

use super::{Checked, passed_of_all, worst_first};
use crate::budget::{Limit, Spending, Spent};

impl Checked for Spending {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let unread = match self.unclassified_lines + self.unattributed_lines {
            0 => String::new(),
            lines => format!("; {} could not be charged to a run", counted(lines, "line")),
        };
        let idle = self.limits_not_exercised.iter().map(word).collect::<Vec<_>>().join(", ");
        let idle = if idle.is_empty() { idle } else { format!("; not tested: {idle}") };
        format!("{}{unread}{idle}", passed_of_all(self.rows.iter().map(|row| row.status), "run"))
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |run: &Spent| {
            let used = |limit, amount: f64| match self.limits.get(&limit) {
                Some(cap) if !run.not_tested.contains(&limit) => format!("{}/{cap}", (amount * 100.0).round() / 100.0),
                _ => "-".to_owned(),
            };
            let cells = [
                run.run.clone(),
                used(Limit::ToolCalls, run.tool_calls as f64),
                used(Limit::Iterations, run.iterations as f64),
                used(Limit::FrontierCalls, run.frontier_calls as f64),
                used(Limit::Retries, run.retries as f64),
                used(Limit::Seconds, run.duration.unwrap_or_default()),
                notes(run),
            ];
            (run.status, cells)
        };
        worst_first(
            f,
            ["run", "tool calls", "iterations", "model calls", "retries", "seconds", ""],
            self.rows.iter().map(row),
        )
    }
}

fn notes(run: &Spent) -> String {
    let mut notes = Vec::new();
    if let Some(exhausted) = &run.exhausted {
        notes.push(format!("used up {}", word(exhausted.limit)));
    }
    if let Some(stall) = &run.stalled {
        notes.push(format!("stalled on {} for {} rounds", stall.action, stall.rounds));
    }
    if run.over_time {
        notes.push("over time".to_owned());
    }
    if run.refused > 0 {
        notes.push(format!("{} refused", counted(run.refused, "call")));
    }
    if let Some(doubt) = &run.doubt {
        notes.push(doubt.clone());
    }
    notes.join("; ")
}
