//! Shows the result of `admission` on a terminal.

use std::fmt;

use seamline_core::record::word;
use seamline_judge::Status;

use super::{Checked, first_few, not_tested, passed_of_all, worst_first};
use crate::admission::{Admission, SourceStatus};

impl Checked for Admission {
    fn status(&self) -> Status {
        self.status
    }

    fn headline(&self) -> String {
        let sources: Vec<_> = self.episodes.iter().flat_map(|episode| &episode.sources).collect();
        if sources.is_empty() {
            return "no tool under `tools` gave a source".to_owned();
        }
        let with = |provenance| sources.iter().filter(|source| source.provenance == provenance).count();
        let (admitted, unknown) = (with(Some(SourceStatus::Current)), with(None));
        let passed = passed_of_all(self.episodes.iter().map(|episode| episode.status), "episode");
        format!(
            "{passed}; sources: {admitted} admitted, {} barred, {unknown} unknown",
            sources.len() - admitted - unknown
        )
    }

    fn particulars(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for episode in &self.episodes {
            for source in episode.sources.iter().filter(|source| source.provenance != Some(SourceStatus::Current)) {
                let provenance = source.provenance.map_or("unknown".to_owned(), word);
                rows.push((source.status, [episode.id.clone(), provenance, source.message.clone()]));
            }
            if let Some(reason) = &episode.doubt {
                rows.push((Status::NotEvaluated, [episode.id.clone(), "-".to_owned(), reason.clone()]));
            }
        }
        worst_first(f, ["episode", "source", "what happened"], rows)?;
        if self.other_reads.is_empty() {
            return Ok(());
        }
        not_tested(f, [format!("reads that are not under `tools`: {}", first_few(&self.other_reads))])
    }
}
