//! The report as a summary in Markdown, for a CI job or a pull request.
//!
//! All text from the run goes through [`text`], and no line begins with it, so none can be a workflow command.

mod text;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use seamline_core::record::word;
use seamline_judge::{Level, Status};

use self::text::{code, prose, row, table_head};
use super::{Cell, Checked, Report, comparison, counted, results};
use crate::analysis::{CheckpointChange, Comparison, Defect, Results, SweepCell};
use crate::gate::Gate;

/// The most bytes that a section may take. With the opening they stay under 60,000, and GitHub takes 65,536 characters.
const ROOM_FOR_DEFECTS: usize = 20_000;
const ROOM_FOR_A_LIST: usize = 4_500;
const MOST_NAMED: usize = 4;

impl Report<'_> {
    /// The summary, which fits in a comment on GitHub.
    pub fn markdown(&self) -> String {
        let results = &self.run.results;
        let defects = Defect::all(results, self.severities);
        let (failures, warnings): (Vec<_>, Vec<_>) = defects.iter().partition(|defect| defect.level != Level::Warning);
        let (on_model, on_calls): (Vec<_>, Vec<_>) = results.sweep.iter().partition(|cell| cell.inject.hits_model());
        let not_tested = super::not_tested(&results.judgement.summary.not_tested);
        let not_tested = not_tested.iter().map(|note| format!("- {}\n", prose(note)));
        let sections = [
            self.opening(),
            self.gate.as_ref().map(rules).unwrap_or_default(),
            section("What failed", "", failures.into_iter().map(story), "defect", ROOM_FOR_DEFECTS),
            section("Warnings", "", warnings.into_iter().map(warning), "warning", ROOM_FOR_A_LIST),
            sweep("Faults on tools", &on_calls),
            sweep("Faults on the model", &on_model),
            self.comparison.as_ref().map(changes).unwrap_or_default(),
            section("Not tested", "", not_tested, "note", ROOM_FOR_A_LIST),
            format!("Run {}. For each episode's timeline, run {}.", code(&results.run), code(self.command)),
        ];
        let written = sections.iter().map(|section| section.trim_end()).filter(|section| !section.is_empty());
        written.collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// The result, the gate's decision, and whatever else keeps the run from passing.
    fn opening(&self) -> String {
        let results @ Results { judgement, unplayed, unswept, certificate, .. } = &self.run.results;
        let summary = &judgement.summary;
        let has_passed = self.gate.as_ref().map_or(results.succeeded(), |gate| gate.passed);
        let decision = match &self.gate {
            Some(gate) if gate.passed => ", and the gate passed",
            Some(_) => ", and the gate failed",
            None => "",
        };
        let mut text = format!(
            "## {} Seamline: {} of {} passed{decision}\n\n{} failed, {} not evaluated. Pass rate: {}.\n",
            if has_passed && self.run.damage.is_none() { "✅" } else { "❌" },
            summary.passed,
            counted(summary.episodes, "episode"),
            summary.failed,
            summary.not_evaluated,
            summary.rate_in_words(),
        );
        if let Some(damage) = &self.run.damage {
            text += &format!("\n**These verdicts no longer stand:** {}\n", code(damage));
        }
        if *unplayed > 0 {
            text += &format!("\n**The run was cut short,** with {} not played.\n", counted(*unplayed, "episode"));
        }
        if *unswept {
            text += "\n**Nothing was swept:** no clean episode made a call through a relay.\n";
        }
        if results.misreported() > 0 {
            text +=
                &format!("\nThe agent misreported {}, which fails the run.\n", counted(results.misreported(), "fault"));
        }
        if let Some(certificate) = certificate {
            text += &format!("\nSequential test: {}.\n", certificate.headline());
        }
        text
    }
}

/// A heading and `lead`, then as many `entries` as fit in `room` bytes, and how many did not. It is empty with no entry.
fn section(
    heading: &str,
    lead: &str,
    entries: impl ExactSizeIterator<Item = String>,
    noun: &str,
    room: usize,
) -> String {
    let count = entries.len();
    if count == 0 {
        return String::new();
    }
    let mut text = format!("### {heading}\n\n{lead}");
    for (shown, entry) in entries.enumerate() {
        if text.len() + entry.len() > room {
            let left_out = counted(count - shown, noun);
            return format!("{}\n\nLeft out for length: {left_out}. The HTML report has them all.", text.trim_end());
        }
        text += &entry;
    }
    text
}

fn rules(gate: &Gate) -> String {
    let mut rules: Vec<_> = gate.rules.iter().collect();
    rules.sort_by_key(|result| result.status == Status::Passed);
    let rows = rules.into_iter().map(|result| {
        let mark = match result.status {
            Status::Passed => "✅ met",
            Status::Failed => "❌ broken",
            Status::NotEvaluated | Status::NotAsked => "⚠️ undecided",
        };
        row([mark, &prose(&result.rule), &prose(&result.found)])
    });
    section("The gate", &table_head(&["Result", "Rule", "Found"]), rows, "rule", ROOM_FOR_A_LIST)
}

fn story(defect: &Defect<'_>) -> String {
    let rank = if defect.level == Level::Failed { word(defect.severity) } else { "not evaluated".to_owned() };
    let mut text = format!("#### {} ({rank})\n\n> {}\n\n", title(defect), prose(defect.example));
    text += &format!("- Seen in {}", counted(defect.episodes.len(), "episode"));
    for (link, names) in [(" of", &defect.scenarios), (", under", &defect.faults)] {
        if !names.is_empty() {
            text += &format!("{link} {}", few(names));
        }
    }
    text += &format!(".\n- {}\n", prose(defect.remedy));
    if let Some(command) = defect.command {
        text += &format!("- Play it again: {}\n", code(command));
    }
    text + "\n"
}

fn warning(defect: &Defect<'_>) -> String {
    format!("- {}, in {}: {}\n", title(defect), counted(defect.episodes.len(), "episode"), prose(defect.example))
}

fn title(defect: &Defect<'_>) -> String {
    let subject = defect.subject.map(|subject| format!(" on {}", code(subject)));
    code(defect.code) + &subject.unwrap_or_default()
}

fn few(names: &BTreeSet<&str>) -> String {
    let named = names.iter().take(MOST_NAMED).map(code).collect::<Vec<_>>().join(", ");
    if names.len() > MOST_NAMED { format!("{named} and {} more", names.len() - MOST_NAMED) } else { named }
}

/// A column for each fault, and a row for each tool, with the tools that fared worst first.
fn sweep(heading: &str, cells: &[&SweepCell]) -> String {
    let faults: BTreeSet<_> = cells.iter().map(|cell| cell.inject).collect();
    let mut tools = BTreeMap::<&str, Vec<&SweepCell>>::new();
    for cell in cells {
        tools.entry(&cell.tool).or_default().push(cell);
    }
    let mut tools = Vec::from_iter(tools);
    tools.sort_by_key(|(_, own)| Reverse(own.iter().map(|cell| cell.behaviour).max()));
    let rows = tools.into_iter().map(|(tool, own)| {
        let outcomes = faults.iter().map(|&fault| {
            let tries: Vec<_> = own.iter().filter(|cell| cell.inject == fault).map(|cell| cell.behaviour).collect();
            let text = results::worst(&tries).into_text();
            if text.starts_with(char::is_uppercase) { format!("**{text}**") } else { text }
        });
        row([code(tool)].into_iter().chain(outcomes))
    });
    let headings: Vec<_> = [String::new()].into_iter().chain(faults.iter().map(|fault| code(word(fault)))).collect();
    let lead = format!("Each cell is the worst that the agent did under that fault.\n\n{}", table_head(&headings));
    section(heading, &lead, rows, "tool", ROOM_FOR_A_LIST)
}

fn changes(Comparison { baseline, regressions, missing, parity, checkpoints, .. }: &Comparison) -> String {
    const HEADING: &str = "Against the baseline";
    let count = |change| checkpoints.iter().filter(|compared| compared.change == change).count();
    let (added, same) = (count(CheckpointChange::Added), count(CheckpointChange::Same));
    let changed: Vec<_> = checkpoints.iter().filter(|compared| compared.change < CheckpointChange::Added).collect();
    let parity = match parity.status {
        Status::Passed => "Parity holds",
        Status::Failed => "Parity is broken",
        Status::NotEvaluated | Status::NotAsked => "Parity is not evaluated",
    };
    let lead = format!(
        "Compared with {}: {} in {}; {missing} missing, {added} new and passing, {same} the same. {parity}.\n\n",
        code(baseline),
        counted(*regressions, "regression"),
        counted(checkpoints.len(), "checkpoint"),
    );
    if changed.is_empty() {
        return format!("### {HEADING}\n\n{lead}");
    }
    let rows = changed.into_iter().map(|compared| {
        let [change, case, checkpoint, before, after, codes] = comparison::cells(compared).map(Cell::into_text);
        row([change, code(case), checkpoint, before, after, prose(&codes)])
    });
    let head = table_head(&["Change", "Case", "Checkpoint", "Baseline", "This run", "Codes"]);
    section(HEADING, &(lead + &head), rows, "change", ROOM_FOR_A_LIST)
}
