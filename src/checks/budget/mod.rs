//! What each run spent, whether it went round in a loop, and which limits its log could not test.

mod check;
mod events;

use std::collections::BTreeMap;

use seamline_judge::{Status, rounds};
use serde::Serialize;

pub use self::check::BudgetCheck;
use self::events::{Charge, Event, Ledger, Run};

/// Something that a run can use up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// Calls of tools, and handoffs.
    ToolCalls,
    /// Rounds of the agent's loop. In evidence, turns.
    Iterations,
    /// Calls of a model.
    FrontierCalls,
    /// Calls that repeat one that failed.
    Retries,
    /// Time.
    Seconds,
}

/// The limits that runs are held to.
#[derive(Debug)]
struct Budget {
    /// Limits that replace the defaults. A run that cannot be held to one of these is not evaluated.
    pub asked: BTreeMap<Limit, f64>,
    /// How many rounds of the same calls with the same results are a stall.
    pub stall_rounds: usize,
}

/// How some runs kept a budget.
#[derive(Debug, Serialize)]
pub struct Spending {
    /// The status of the worst run. If some calls name no run, it is at best "not evaluated".
    pub status: Status,
    /// The limits that applied. A run has used one up when it reaches it.
    pub limits: BTreeMap<Limit, f64>,
    /// The limits that no run could test.
    pub limits_not_exercised: Vec<Limit>,
    /// Lines that are neither a charge nor a note.
    pub unclassified_lines: usize,
    /// Lines that name no run.
    pub unattributed_lines: usize,
    /// One row for each run.
    pub rows: Vec<Spent>,
}

/// How one run kept a budget.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Spent {
    pub run: String,
    pub status: Status,
    pub iterations: usize,
    pub tool_calls: usize,
    pub frontier_calls: usize,
    pub retries: usize,
    /// How long it took, in seconds.
    pub duration: Option<f64>,
    pub over_time: bool,
    pub unclassified: usize,
    /// Calls that a relay's policy refused.
    pub refused: usize,
    /// The first count that reached its limit.
    pub exhausted: Option<Exhausted>,
    /// The first loop.
    pub stalled: Option<Stall>,
    /// The limits that its log says nothing about.
    pub not_tested: Vec<Limit>,
    /// Why its log cannot show that it kept the budget.
    pub doubt: Option<String>,
}

/// A limit that was used up.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Exhausted {
    pub limit: Limit,
    pub cap: f64,
    pub reached: f64,
}

/// A loop: steps that were repeated with the same results.
#[derive(Debug, Serialize)]
pub struct Stall {
    /// How many times the steps were made.
    pub rounds: usize,
    /// The steps of one round.
    pub action: String,
    /// The last error among them, or nothing.
    pub error: String,
}

impl Budget {
    /// Holds each run of `ledger` to the budget.
    fn check(&self, ledger: &Ledger) -> Spending {
        let defaults = [
            (Limit::ToolCalls, 40),
            (Limit::Iterations, 12),
            (Limit::FrontierCalls, 20),
            (Limit::Retries, 3),
            (Limit::Seconds, 600),
        ];
        let limits: BTreeMap<_, _> =
            defaults.map(|(limit, cap)| (limit, self.asked.get(&limit).copied().unwrap_or(cap.into()))).into();
        let rows: Vec<_> = ledger.runs.iter().map(|run| self.spent(run, &limits)).collect();
        let is_untested = |limit: &Limit| rows.iter().all(|row| row.not_tested.contains(limit));
        let mut status = rows.iter().map(|row| row.status).max().unwrap_or(Status::NotEvaluated);
        if ledger.uncharged > 0 {
            status = status.max(Status::NotEvaluated);
        }
        Spending {
            status,
            limits_not_exercised: limits.keys().copied().filter(is_untested).collect(),
            limits,
            unclassified_lines: rows.iter().map(|row| row.unclassified).sum(),
            unattributed_lines: ledger.unattributed,
            rows,
        }
    }

    fn spent(&self, run: &Run, limits: &BTreeMap<Limit, f64>) -> Spent {
        let mut counts = BTreeMap::<Limit, usize>::new();
        let mut exhausted = None;
        for &Charge { limit, .. } in &run.charges {
            let count = counts.entry(limit).and_modify(|count| *count += 1).or_insert(1);
            let cap = limits[&limit];
            let reached = *count as f64;
            if exhausted.is_none() && reached >= cap {
                exhausted = Some(Exhausted { limit, cap, reached });
            }
        }
        let is_tested = |limit: &Limit| {
            counts.contains_key(limit)
                || run.watched.contains(limit)
                || (*limit == Limit::Seconds && run.seconds.is_some())
        };
        let not_tested: Vec<_> = limits.keys().copied().filter(|limit| !is_tested(limit)).collect();
        let doubt = if run.doubt.is_some() {
            run.doubt.clone()
        } else if not_tested.iter().any(|limit| self.asked.contains_key(limit)) {
            Some("its log cannot test a limit that was asked for".into())
        } else if counts.is_empty() && run.watched.is_empty() {
            Some("nothing in its log can be charged".into())
        } else {
            None
        };
        let stalled = self.stall(run);
        let over_time = run.seconds.is_some_and(|took| took >= limits[&Limit::Seconds]);
        let status = if exhausted.is_some() || stalled.is_some() || over_time {
            Status::Failed
        } else if doubt.is_some() {
            Status::NotEvaluated
        } else {
            Status::Passed
        };
        let count = |limit| counts.get(&limit).copied().unwrap_or(0);
        Spent {
            run: run.id.clone(),
            status,
            iterations: count(Limit::Iterations),
            tool_calls: count(Limit::ToolCalls),
            frontier_calls: count(Limit::FrontierCalls),
            retries: count(Limit::Retries),
            duration: run.seconds,
            over_time,
            unclassified: run.unclassified,
            refused: run.refused,
            exhausted,
            stalled,
            not_tested,
            doubt,
        }
    }

    /// The first loop in `run`. Tool calls are searched by themselves first, so that other lines between them hide no loop.
    fn stall(&self, run: &Run) -> Option<Stall> {
        let among = |wanted: fn(Limit) -> bool| {
            let charges = run.charges.iter().filter(|charge| wanted(charge.limit));
            let events: Vec<&Event> = charges.filter_map(|charge| charge.event.as_ref()).collect();
            let (round, events) =
                rounds::first_loop(&events, self.stall_rounds - 1, |a, b| a.repeats(b), |a, b| a.is_same(b))?;
            Some(Stall {
                rounds: events.len() / round,
                action: events[..round].iter().map(|event| &*event.action).collect::<Vec<_>>().join(", "),
                error: events.iter().rev().find_map(|event| event.error.clone()).unwrap_or_default(),
            })
        };
        // A log seldom keeps what a model said, so its calls all look alike. A loop with them counts only if it has an error.
        let of_models = || among(|_| true).filter(|stall| !stall.error.is_empty());
        among(|limit| matches!(limit, Limit::ToolCalls | Limit::Retries)).or_else(of_models)
    }
}
