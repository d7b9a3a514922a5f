//! The gaps in what was read, or in a series of files.

use std::collections::BTreeMap;
use std::fmt;

use seamline_judge::Status;

use super::{Checked, not_tested, passed, ranked, some};
use crate::cadence::Cadence;
use crate::coverage::{Coverage, Coverages};

impl Checked for Coverage {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let noted = |gaps: &BTreeMap<String, String>| some(gaps.iter().map(|(key, note)| format!("{key} ({note})")));
        let parts = [
            ("undetermined", self.undetermined.clone()),
            ("missing", some(&self.missing)),
            ("gone", noted(&self.gone)),
            ("ambiguous", some(self.ambiguous.iter().map(|(key, candidates)| format!("{key} ({})", some(candidates))))),
            ("unreadable", noted(&self.unreadable)),
            ("unauthorized", noted(&self.unauthorized)),
            ("truncated", self.truncated.clone()),
            ("unmatched", some(&self.unmatched)),
            ("unexpected", some(&self.unexpected)),
        ];
        let count = (self.required > 0).then(|| format!("{} of {} read", self.read, self.required));
        let parts =
            parts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(kind, text)| format!("{kind}: {text}"));
        count.into_iter().chain(parts).collect::<Vec<_>>().join("; ")
    }
}

impl Checked for Coverages {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        passed(self.episodes.values().map(|episode| episode.status), "episode")
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ranked(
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
