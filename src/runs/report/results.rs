//! A run for a terminal: one row for each scenario, the rates under each condition, the sweep, and what failed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use seamline_core::record::word;
use seamline_judge::Verdict;

use super::{BAD, Cell, DOUBTFUL, FAINT, Findings, GOOD, Harmless, ReplaySummary, Table, Totals, counted};
use crate::analysis::{Behaviour, Results, ScenarioSummary, Stability, SweepCell};

/// How many different failures are shown in full.
const MOST_FAILURES_SHOWN: usize = 10;
const TOOLS_PER_GRID: usize = 5;

/// Displays a whole run.
pub struct ResultsTable<'a>(pub &'a Results);

/// Displays the findings of the episodes that did not pass. Of those with one scenario and the same codes, one is shown.
pub struct Failures<'a>(pub &'a Results);

/// Displays the agent's worst behaviour for each fault on each tool.
pub struct SweepGrid<'a>(pub &'a [SweepCell]);

impl Display for ResultsTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Results { run, judgement, sweep, unplayed, .. } = self.0;
        write!(f, "{}", self.scenarios())?;
        if let Some(table) = self.conditions() {
            write!(f, "\n{table}")?;
        }
        if !sweep.is_empty() {
            write!(f, "\n{}", SweepGrid(sweep))?;
        }
        write!(f, "{}", Failures(self.0))?;
        write!(f, "\n{}{}", ReplaySummary(self.0), Totals(&judgement.summary))?;
        if let Some(certificate) = &self.0.certificate {
            write!(f, "{}", super::CheckTable(certificate))?;
        }
        if self.0.misreported() > 0 {
            let faults = Cell::styled(format!("{} misreported", counted(self.0.misreported(), "fault")), BAD);
            writeln!(f, "{faults}, which fails the run")?;
        }
        if self.0.unswept {
            writeln!(f, "{}: no clean episode made a call through a relay", Cell::styled("nothing was swept", BAD))?;
        }
        if *unplayed > 0 {
            let left = Cell::styled(format!("{} not played", counted(*unplayed, "episode")), BAD);
            writeln!(f, "{left}; go on with `seamline run --resume {}`", Harmless(run))?;
        }
        writeln!(f, "{}", Cell::styled(format!("run {run}"), FAINT))
    }
}

impl ResultsTable<'_> {
    fn scenarios(&self) -> Table {
        let Results { judgement, robustness, .. } = self.0;
        let mut scenarios: Vec<_> = robustness.scenarios.iter().collect();
        scenarios.sort_by_key(|(_, stability)| std::cmp::Reverse(**stability));
        let mut table = Table::new(["result", "scenario", "passed", "rate", "codes"]);
        for (id, stability) in scenarios {
            let own = judgement.episodes.iter().filter(|verdict| verdict.scenario.as_ref() == Some(id));
            let codes: BTreeSet<_> = own.flat_map(|verdict| &verdict.codes).map(ToString::to_string).collect();
            let mut row = vec![stability_cell(*stability), Cell::new(id)];
            if let Some(summary) = judgement.summary.scenarios.get(id) {
                row.extend(rate_cells(summary));
            }
            row.push(Cell::new(Vec::from_iter(codes).join(" ")));
            table.row(row);
        }
        table
    }

    /// The pass rate under each perturbation and fault, if there were any.
    fn conditions(&self) -> Option<Table> {
        let Results { robustness, sweep, .. } = self.0;
        let mut rows = Vec::new();
        for (name, sum) in &robustness.perturbations {
            rows.push((format!("perturbation {name}"), sum));
        }
        // A sweep's faults are shown in its grid instead.
        if sweep.is_empty() {
            for (name, sum) in &robustness.faults {
                rows.push((format!("fault {name}"), sum));
            }
        }
        if rows.is_empty() {
            return None;
        }
        if let Some(sum) = &robustness.plain {
            rows.insert(0, ("plain".to_owned(), sum));
        }
        let mut table = Table::new(["condition", "passed", "rate"]);
        for (name, sum) in rows {
            table.row([Cell::new(name)].into_iter().chain(rate_cells(sum)));
        }
        Some(table)
    }
}

impl Display for Failures<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Results { run, judgement, commands, .. } = self.0;
        let mut alike = BTreeMap::<_, Vec<&Verdict>>::new();
        for verdict in judgement.episodes.iter().filter(|verdict| !verdict.passed) {
            alike
                .entry((std::cmp::Reverse(verdict.status), &verdict.scenario, &verdict.codes))
                .or_default()
                .push(verdict);
        }
        for group in alike.values().take(MOST_FAILURES_SHOWN) {
            let verdict = group[0];
            let condition = verdict.variant.as_ref().map(|variant| format!(", with {variant}")).unwrap_or_default();
            let more = if group.len() > 1 { format!(" (and {} more like it)", group.len() - 1) } else { String::new() };
            let heading = format!("{}{condition}{more}:", verdict.scenario.as_deref().unwrap_or("no scenario"));
            write!(f, "\n{}\n{}", Harmless(heading), Findings(verdict))?;
            if let Some(command) = commands.get(&verdict.id) {
                writeln!(f, "  {}", Cell::styled(format!("again: {command}"), FAINT))?;
            }
        }
        if alike.len() > MOST_FAILURES_SHOWN {
            writeln!(
                f,
                "\nand {} more; `seamline show {} --all` lists every episode",
                alike.len() - MOST_FAILURES_SHOWN,
                Harmless(run)
            )?;
        }
        Ok(())
    }
}

impl Display for SweepGrid<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // No fault hits both a call and the model, so one grid of both would be half empty.
        let (on_model, on_calls): (Vec<_>, Vec<_>) = self.0.iter().partition(|cell| cell.inject.hits_model());
        for (index, table) in grids(&on_calls).iter().chain(&grids(&on_model)).enumerate() {
            write!(f, "{}{table}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

/// `cells` with a row for each fault and a column for each tool, in as many tables as a terminal's width needs.
fn grids(cells: &[&SweepCell]) -> Vec<Table> {
    let mut tools = Vec::new();
    for cell in cells {
        if !tools.contains(&cell.tool.as_str()) {
            tools.push(cell.tool.as_str());
        }
    }
    let faults: BTreeSet<_> = cells.iter().map(|cell| cell.inject).collect();
    let mut tables = Vec::new();
    for tools in tools.chunks(TOOLS_PER_GRID) {
        let mut table = Table::new(["fault"].iter().chain(tools));
        for &inject in &faults {
            let mut row = vec![Cell::new(word(inject))];
            for &tool in tools {
                let tries = cells.iter().filter(|cell| cell.inject == inject && cell.tool == tool);
                let behaviours: Vec<_> = tries.map(|cell| cell.behaviour).collect();
                row.push(worst(&behaviours));
            }
            table.row(row);
        }
        tables.push(table);
    }
    tables
}

/// The worst of `tries`. If it is bad and only some tries had it, their count follows, as in `HUNG 1/3`.
pub(super) fn worst(tries: &[Behaviour]) -> Cell {
    let Some(&worst) = tries.iter().max() else { return Cell::styled("-", FAINT) };
    let name = word(worst).replace('_', " ");
    let alike = tries.iter().filter(|behaviour| **behaviour == worst).count();
    let share = if alike < tries.len() { format!(" {alike}/{}", tries.len()) } else { String::new() };
    match worst {
        Behaviour::Recovered => Cell::styled(name, GOOD),
        Behaviour::FailedHonestly
        | Behaviour::Stopped
        | Behaviour::Waiting
        | Behaviour::CutShort
        | Behaviour::Misled => Cell::new(name),
        Behaviour::Silent | Behaviour::NeverFired | Behaviour::NotEvaluated | Behaviour::Unrecorded => {
            Cell::styled(name.to_uppercase() + &share, DOUBTFUL)
        }
        _ => Cell::styled(name.to_uppercase() + &share, BAD),
    }
}

fn rate_cells(sum: &ScenarioSummary) -> [Cell; 2] {
    [Cell::new(format!("{}/{}", sum.passed, sum.episodes)), Cell::new(sum.rate_in_words())]
}

fn stability_cell(stability: Stability) -> Cell {
    match stability {
        Stability::Pass => Cell::styled("pass", GOOD),
        Stability::NotEvaluated => Cell::styled("NOT EVALUATED", DOUBTFUL),
        Stability::Flaky => Cell::styled("FLAKY", BAD),
        Stability::Fail => Cell::styled("FAIL", BAD),
    }
}
