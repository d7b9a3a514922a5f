//! Shows the result of `staleness` on a terminal.

use std::fmt;

use seamline_core::record::word;
use seamline_judge::Status;

use super::{Checked, not_tested, worst_first};
use crate::staleness::{Staleness, Standing};

impl Checked for Staleness {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        if self.episodes.iter().all(|episode| episode.figures.is_empty()) {
            return "no reply or write has a figure that a read gave".to_owned();
        }
        let standings = [Standing::Current, Standing::Contradicted, Standing::SourceGone, Standing::Uncheckable];
        let counts = standings.map(|standing| format!("{} {}", self.count(standing), word(standing))).join(", ");
        let is_whole = self.doubt.is_none() && self.episodes.iter().all(|episode| episode.doubt.is_none());
        if is_whole { counts } else { format!("{counts}; the evidence is not whole") }
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for episode in &self.episodes {
            for figure in episode.figures.iter().filter(|figure| figure.status > Status::Passed) {
                rows.push((figure.status, [episode.id.clone(), word(figure.standing), figure.message.clone()]));
            }
            if let Some(reason) = &episode.doubt {
                rows.push((Status::NotEvaluated, [episode.id.clone(), "-".to_owned(), reason.clone()]));
            }
        }
        if let Some(reason) = &self.doubt {
            rows.push((Status::NotEvaluated, ["--against".to_owned(), "-".to_owned(), reason.clone()]));
        }
        worst_first(f, ["episode", "figure", "what happened"], rows)?;
        if self.status == Status::NotEvaluated && self.count(Standing::Uncheckable) > 0 {
            writeln!(f, "Give --against a later recording, or --allow-uncheckable to decide by the other figures.")?;
        }
        not_tested(f, &self.not_tested)
    }
}
