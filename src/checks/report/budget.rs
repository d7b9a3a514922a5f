//! What runs spent.

use std::fmt;

use seamline_core::record::word;
use seamline_judge::Status;
use seamline_runs::report::counted;

use super::{Checked, passed, ranked};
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
        format!("{}{unread}{idle}", passed(self.rows.iter().map(|row| row.status), "run"))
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
        ranked(
            f,
            ["run", "tool calls", "iterations", "model calls", "retries", "seconds", ""],
            self.rows.iter().map(row),
        )
    }
}

fn notes(run: &Spent) -> String {
    let notes = [
        run.exhausted.as_ref().map(|spent| format!("used up {}", word(spent.limit))),
        run.stalled.as_ref().map(|stall| format!("stalled on {} for {} rounds", stall.action, stall.rounds)),
        run.over_time.then(|| "over time".to_owned()),
        (run.refused > 0).then(|| format!("{} refused", counted(run.refused, "call"))),
        run.doubt.clone(),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
