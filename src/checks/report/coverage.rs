//! Shows the result of `coverage` and `cadence` on a terminal.

use std::collections::BTreeMap;
use std::fmt;

use seamline_judge::Status;

use super::{Checked, first_few, not_tested, passed_of_all, worst_first};
use crate::cadence::Cadence;
use crate::coverage::{Coverage, Coverages};

impl Checked for Coverage {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let noted =
            |gaps: &BTreeMap<String, String>| first_few(gaps.iter().map(|(key, note)| format!("{key} ({note})")));
        let parts = [
            ("undetermined", self.undetermined.clone()),
            ("missing", first_few(&self.missing)),
            ("gone", noted(&self.gone)),
            (
                "ambiguous",
                first_few(self.ambiguous.iter().map(|(key, candidates)| format!("{key} ({})", first_few(candidates)))),
            ),
            ("unreadable", noted(&self.unreadable)),
            ("unauthorized", noted(&self.unauthorized)),
            ("truncated", self.truncated.clone()),
            ("unmatched", first_few(&self.unmatched)),
            ("unexpected", first_few(&self.unexpected)),
        ];
        let mut headline = Vec::new();
        if self.required > 0 {
            headline.push(format!("{} of {} read", self.read, self.required));
        }
        for (kind, text) in parts {
            if !text.is_empty() {
                headline.push(format!("{kind}: {text}"));
            }
        }
        headline.join("; ")
    }
}

impl Checked for Coverages {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        passed_of_all(self.episodes.values().map(|episode| episode.status), "episode")
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        worst_first(
            f,
            ["episode", "coverage"],
            self.episodes.iter().map(|(id, one)| (one.status, [id.clone(), one.headline()])),
        )
    }
}

impl Checked for Cadence {
    fn status(&self) -> Status {
        self.coverage.status
    }

    fn headline(&self) -> String {
        self.cadence.map(|unit| format!("{unit}: ")).unwrap_or_default() + &self.coverage.headline()
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        not_tested(f, &self.not_tested)
    }
}
