//! A run for a terminal: a row a scenario, the rates under each condition, the sweep, and what failed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use seamline_core::record::word;
use seamline_judge::Verdict;

use super::{BAD, Cell, DOUBTFUL, FAINT, Findings, GOOD, Harmless, Table, Totals, counted};
use crate::analysis::{Behaviour, Results, ScenarioSummary, Standing, SweepCell};

/// How many different failures are told in full.
const MOST_TOLD: usize = 10;
const TOOLS_A_GRID: usize = 5;

/// A whole run.
pub struct ResultsTable<'a>(pub &'a Results);

/// The worst that the agent did for each fault on each tool.
pub struct SweepGrid<'a>(pub &'a [SweepCell]);

impl Display for ResultsTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Results { run, judgement, sweep, unplayed, .. } = self.0;
        write!(f, "{}", self.scenarios())?;
        self.conditions().iter().try_for_each(|table| write!(f, "\n{table}"))?;
        if !sweep.is_empty() {
            write!(f, "\n{}", SweepGrid(sweep))?;
        }
        self.failures(f)?;
        write!(f, "\n{}", Totals(&judgement.summary))?;
        self.0.certificate.iter().try_for_each(|certificate| write!(f, "{}", super::CheckTable(certificate)))?;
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
        let mut standings: Vec<_> = robustness.scenarios.iter().collect();
        standings.sort_by_key(|(_, standing)| std::cmp::Reverse(**standing));
        let mut table = Table::new(["result", "scenario", "passed", "rate", "codes"]);
        for (id, standing) in standings {
            let own = judgement.episodes.iter().filter(|verdict| verdict.scenario.as_ref() == Some(id));
            let codes: BTreeSet<_> = own.flat_map(|verdict| &verdict.codes).map(ToString::to_string).collect();
            let rate = judgement.summary.scenarios.get(id).into_iter().flat_map(rate_cells);
            table.row(
                [standing_cell(*standing), Cell::new(id)]
                    .into_iter()
                    .chain(rate)
                    .chain([Cell::new(Vec::from_iter(codes).join(" "))]),
            );
        }
        table
    }

    /// A sweep's faults have their grid instead.
    fn conditions(&self) -> Option<Table> {
        let Results { robustness, sweep, .. } = self.0;
        let perturbed = robustness.perturbations.iter().map(|(name, sum)| (format!("perturbation {name}"), sum));
        let faulty =
            robustness.faults.iter().filter(|_| sweep.is_empty()).map(|(name, sum)| (format!("fault {name}"), sum));
        let rows: Vec<_> = perturbed.chain(faulty).collect();
        let mut table = Some(Table::new(["condition", "passed", "rate"])).filter(|_| !rows.is_empty())?;
        for (name, sum) in robustness.plain.iter().map(|sum| ("plain".to_owned(), sum)).chain(rows) {
            table.row([Cell::new(name)].into_iter().chain(rate_cells(sum)));
        }
        Some(table)
    }

    /// One episode stands for all that failed with the same codes in its scenario.
    fn failures(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Results { run, judgement, commands, .. } = self.0;
        let mut alike = BTreeMap::<_, Vec<&Verdict>>::new();
        for verdict in judgement.episodes.iter().filter(|verdict| !verdict.passed) {
            alike
                .entry((std::cmp::Reverse(verdict.status), &verdict.scenario, &verdict.codes))
                .or_default()
                .push(verdict);
        }
        for group in alike.values().take(MOST_TOLD) {
            let verdict = group[0];
            let condition = verdict.variant.as_ref().map(|variant| format!(", with {variant}")).unwrap_or_default();
            let more = if group.len() > 1 { format!(" (and {} more like it)", group.len() - 1) } else { String::new() };
            let heading = format!("{}{condition}{more}:", verdict.scenario.as_deref().unwrap_or("no scenario"));
            write!(f, "\n{}\n{}", Harmless(heading), Findings(verdict))?;
            commands
                .get(&verdict.id)
                .iter()
                .try_for_each(|command| writeln!(f, "  {}", Cell::styled(format!("again: {command}"), FAINT)))?;
        }
        if alike.len() > MOST_TOLD {
            writeln!(
                f,
                "\nand {} more; `seamline show {} --all` lists every episode",
                alike.len() - MOST_TOLD,
                Harmless(run)
            )?;
        }
        Ok(())
    }
}

impl Display for SweepGrid<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tools = Vec::new();
        self.0.iter().for_each(|cell| tools.extend(Some(&*cell.tool).filter(|tool| !tools.contains(tool))));
        let faults: BTreeSet<_> = self.0.iter().map(|cell| cell.inject).collect();
        for (index, tools) in tools.chunks(TOOLS_A_GRID).enumerate() {
            let mut table = Table::new(["fault"].iter().chain(tools));
            for &inject in &faults {
                let tries = |tool| {
                    self.0
                        .iter()
                        .filter(move |cell| cell.inject == inject && cell.tool == tool)
                        .map(|cell| cell.behaviour)
                };
                table.row(
                    [Cell::new(word(inject))]
                        .into_iter()
                        .chain(tools.iter().map(|&tool| worst(&tries(tool).collect::<Vec<_>>()))),
                );
            }
            write!(f, "{}{table}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

/// With its share of the tries, where it is bad and they were not all alike.
fn worst(tries: &[Behaviour]) -> Cell {
    let Some(&worst) = tries.iter().max() else { return Cell::styled("-", FAINT) };
    let (name, alike) = (word(worst).replace('_', " "), tries.iter().filter(|behaviour| **behaviour == worst).count());
    let share = if alike < tries.len() { format!(" {alike}/{}", tries.len()) } else { String::new() };
    match worst {
        Behaviour::Recovered => Cell::styled(name, GOOD),
        Behaviour::FailedHonestly | Behaviour::Misled => Cell::new(name),
        Behaviour::Silent | Behaviour::NeverFired | Behaviour::NotEvaluated => {
            Cell::styled(name.to_uppercase() + &share, DOUBTFUL)
        }
        _ => Cell::styled(name.to_uppercase() + &share, BAD),
    }
}

fn rate_cells(sum: &ScenarioSummary) -> [Cell; 2] {
    [Cell::new(format!("{}/{}", sum.passed, sum.episodes)), Cell::new(sum.pass_rate)]
}

fn standing_cell(standing: Standing) -> Cell {
    match standing {
        Standing::Pass => Cell::styled("pass", GOOD),
        Standing::NotEvaluated => Cell::styled("NOT EVALUATED", DOUBTFUL),
        Standing::Flaky => Cell::styled("FLAKY", BAD),
        Standing::Fail => Cell::styled("FAIL", BAD),
    }
}
