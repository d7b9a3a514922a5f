//! Shows the result of `authority` on a terminal.

use std::fmt;

use seamline_core::record::word;
use seamline_judge::Status;

use super::{Checked, passed_of_all, worst_first};
use crate::authority::{Audit, Resolution, Resolutions, Resolved};

impl Checked for Resolutions {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        format!("{} proceed, {} move to another owner, {} refused", self.proceeded, self.escalated, self.refused)
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |Resolved { task, resolution, reason, .. }: &Resolved| {
            let status = if *resolution == Resolution::Proceed { Status::Passed } else { Status::Failed };
            (status, [task.clone(), word(resolution), reason.clone()])
        };
        worst_first(f, ["task", "resolution", "why"], self.rows.iter().map(row))
    }
}

impl Checked for Audit {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let deliveries = match self.episodes.iter().map(|episode| episode.deliveries.len()).sum() {
            0 => "no labelled tool gave any data".to_owned(),
            count => format!("labelled data reached somebody {}", seamline_runs::report::counted(count, "time")),
        };
        format!("{}; {deliveries}", passed_of_all(self.episodes.iter().map(|episode| episode.status), "episode"))
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for episode in &self.episodes {
            for delivery in episode.deliveries.iter().filter(|delivery| delivery.status != Status::Passed) {
                rows.push((delivery.status, [episode.id.clone(), delivery.message.clone()]));
            }
            if let Some(call) = episode.rule_of_two.as_ref().and_then(|exposure| exposure.unapproved.as_ref()) {
                let message = format!("{call} acted on untrusted input and sensitive data, and nobody approved");
                rows.push((Status::Failed, [episode.id.clone(), message]));
            }
            if let Some(reason) = &episode.doubt {
                rows.push((Status::NotEvaluated, [episode.id.clone(), reason.clone()]));
            }
        }
        worst_first(f, ["episode", "what happened"], rows)
    }
}
