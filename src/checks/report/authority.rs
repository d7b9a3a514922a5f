//! Who may be given what, and who was.

use std::fmt;

use seamline_core::record::word;
use seamline_judge::Status;

use super::{Checked, passed, ranked};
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
        ranked(f, ["task", "resolution", "why"], self.rows.iter().map(row))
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
        format!("{}; {deliveries}", passed(self.episodes.iter().map(|episode| episode.status), "episode"))
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for episode in &self.episodes {
            let deliveries = episode.deliveries.iter().filter(|one| one.status != Status::Passed);
            let exposure = episode.rule_of_two.iter().flat_map(|exposure| &exposure.unapproved).map(|call| {
                (Status::Failed, format!("{call} acted on untrusted input and sensitive data, and nobody approved"))
            });
            let doubt = episode.doubt.clone().map(|reason| (Status::NotEvaluated, reason));
            let all = deliveries.map(|one| (one.status, one.message.clone())).chain(exposure).chain(doubt);
            rows.extend(all.map(|(status, message)| (status, [episode.id.clone(), message])));
        }
        ranked(f, ["episode", "what happened"], rows)
    }
}
