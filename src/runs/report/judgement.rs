//! Verdicts for a terminal: one row for each episode with the failures first, then the findings, then the totals.

use std::cmp::Reverse;
use std::fmt::{self, Display};

use seamline_judge::{Finding, Level, Stage, Status, Verdict};

use super::replay::{how_played, write_replays};
use super::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Harmless, STRONG, Table, not_tested};
use crate::analysis::{Judgement, Summary};

/// How many episodes that passed with no warning get a row. More would push the others off the screen.
pub(crate) const MOST_CLEAN_ROWS: usize = 40;
const MOST_TRIES_SHOWN: usize = 8;
const MOST_RECORDS_SHOWN: usize = 8;

/// Displays a whole judgement.
pub struct JudgementTable<'a>(pub &'a Judgement);

/// How one episode went, and each of its findings.
pub struct Findings<'a>(pub &'a Verdict);

/// Displays the closing lines: what was not tested, and how many passed.
pub struct Totals<'a>(pub &'a Summary);

impl Display for JudgementTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut verdicts: Vec<_> = self.0.episodes.iter().collect();
        verdicts.sort_by_key(|verdict| (Reverse(verdict.status), verdict.codes.is_empty()));
        let noteworthy = verdicts.partition_point(|verdict| !verdict.codes.is_empty());
        let shown = &verdicts[..verdicts.len().min(noteworthy + MOST_CLEAN_ROWS)];
        let hidden = self.0.summary.episodes.saturating_sub(shown.len());

        let stages = Stage::ALL.map(|stage| stage.to_string());
        let has_faults = shown.iter().any(|verdict| !verdict.faults.is_empty());
        let headings = ["result", "episode", "scenario"].into_iter().chain(has_faults.then_some("fault"));
        let mut table = Table::new(headings.map(String::from).chain(stages));
        for verdict in shown {
            let names =
                [mark(verdict.status), Cell::new(&verdict.id), Cell::new(verdict.scenario.as_deref().unwrap_or("-"))];
            let faults = if verdict.faults.is_empty() { "-".to_owned() } else { verdict.faults.join(", ") };
            table.row(
                names
                    .into_iter()
                    .chain(has_faults.then(|| Cell::new(faults)))
                    .chain(Stage::ALL.map(|stage| mark(verdict.stage(stage)))),
            );
        }
        write!(f, "{table}")?;
        if hidden > 0 {
            writeln!(f, "and {hidden} more that passed")?;
        }
        for verdict in &shown[..noteworthy] {
            write!(f, "\n{}", Findings(verdict))?;
        }
        writeln!(f)?;
        write_replays(f, self.0, false)?;
        write!(f, "{}", Totals(&self.0.summary))
    }
}

impl Display for Findings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = self.0;
        write!(f, "{} {}", mark(verdict.status), Cell::styled(&verdict.id, STRONG))?;
        if let Some(how) = how_played(verdict) {
            write!(f, ", {how}")?;
        }
        if let Some(stage) = verdict.first_failing_stage {
            write!(f, ", first at {stage}")?;
        }
        if !verdict.faults.is_empty() {
            write!(f, ", under the fault {}", Harmless(verdict.faults.join(" and ")))?;
        }
        writeln!(f)?;
        for (checkpoint, number) in verdict.checkpoints.iter().zip(1..) {
            let turn = if verdict.checkpoints.len() > 1 { format!("checkpoint {number}, ") } else { String::new() };
            for finding in &checkpoint.findings {
                write_finding(f, finding, &turn)?;
            }
        }
        Ok(())
    }
}

fn write_finding(f: &mut fmt::Formatter<'_>, finding: &Finding, turn: &str) -> fmt::Result {
    let (style, level) = match finding.level {
        Level::Failed => (BAD, ""),
        Level::NotEvaluated => (DOUBTFUL, ", not evaluated"),
        Level::Warning => (DOUBTFUL, ", warning"),
    };
    let records = finding.records.iter().take(MOST_RECORDS_SHOWN);
    let records: String = records.map(|record| format!(" {}#{}", record.source, record.seq)).collect();
    let detail = format!("({turn}{}{level}){records}", finding.stage);
    writeln!(f, "  {} {}", Cell::styled(finding.code, style), Cell::styled(detail, FAINT))?;
    writeln!(f, "    {}", Harmless(&finding.message))
}

impl Display for Totals<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary @ Summary { episodes, passed, failed, not_evaluated, .. } = self.0;
        if !summary.not_tested.is_empty() {
            writeln!(f, "Not tested:")?;
            for what in not_tested(&summary.not_tested) {
                writeln!(f, "  - {}", Harmless(what))?;
            }
            writeln!(f)?;
        }
        if summary.pass_hat_k.len() > 1 {
            let chances =
                summary.pass_hat_k.iter().zip(1..=MOST_TRIES_SHOWN).map(|(chance, k)| format!("pass^{k} {chance:.3}"));
            writeln!(f, "{}", chances.collect::<Vec<_>>().join("  "))?;
        }
        let headline =
            Cell::styled(format!("{passed} of {episodes} passed"), if summary.all_passed() { GOOD } else { BAD });
        writeln!(f, "{headline} ({}); {failed} failed, {not_evaluated} not evaluated", summary.rate_in_words())
    }
}

/// The coloured word that stands for `status` in a table.
pub fn mark(status: Status) -> Cell {
    match status {
        Status::NotAsked => Cell::styled("-", FAINT),
        Status::Passed => Cell::styled("pass", GOOD),
        Status::NotEvaluated => Cell::styled("NOT EVALUATED", DOUBTFUL),
        Status::Failed => Cell::styled("FAIL", BAD),
    }
}
