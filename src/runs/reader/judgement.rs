//! Judges many episodes for one result, and holds no more of their verdicts than that result needs.

use std::io::{self, Write};

use seamline_judge::{Judge, Verdict};

use super::EpisodeReader;
use crate::analysis::{Judgement, RunningSummary, Summary};
use crate::report::MOST_CLEAN_ROWS;

/// So many episodes are judged at once, on all cores.
const BATCH: usize = 2048;

impl EpisodeReader {
    /// The judgement of the episodes called `ids`, less the verdicts that a table would only count.
    pub fn abridged_judgement(&self, judge: &Judge<'_>, ids: &[&str]) -> Judgement {
        let (mut episodes, mut clean) = (Vec::new(), 0);
        let summary = self.sum_up(judge, ids, |verdict| {
            let is_clean = verdict.passed && verdict.codes.is_empty();
            clean += usize::from(is_clean);
            if !is_clean || clean <= MOST_CLEAN_ROWS || verdict.replay.is_some() {
                episodes.push(verdict);
            }
        });
        Judgement { episodes, summary }
    }

    /// Writes the whole [`Judgement`] as one line of JSON. The summary is of all the episodes even if writing fails.
    pub fn write_judgement(&self, judge: &Judge<'_>, ids: &[&str], out: &mut dyn Write) -> (Summary, io::Result<()>) {
        let mut out = io::BufWriter::with_capacity(1 << 16, out);
        let (mut written, mut comma) = (out.write_all(br#"{"episodes":["#), "");
        let summary = self.sum_up(judge, ids, |verdict| {
            if written.is_ok() {
                written = write_after(std::mem::replace(&mut comma, ","), &verdict, &mut out);
            }
        });
        let written = written.and_then(|()| write_after(r#"],"summary":"#, &summary, &mut out));
        (summary, written.and_then(|()| out.write_all(b"}\n")).and_then(|()| out.flush()))
    }

    fn sum_up(&self, judge: &Judge<'_>, ids: &[&str], mut take: impl FnMut(Verdict)) -> Summary {
        let mut running = RunningSummary::default();
        for verdict in ids.chunks(BATCH).flat_map(|ids| self.verdicts(judge, ids)) {
            running.add(&verdict);
            take(verdict);
        }
        Judgement { episodes: Vec::new(), summary: running.finish() }.against(judge.catalog()).summary
    }
}

fn write_after(lead: &str, value: &impl serde::Serialize, out: &mut impl Write) -> io::Result<()> {
    out.write_all(lead.as_bytes())?;
    Ok(serde_json::to_writer(out, value)?)
}
