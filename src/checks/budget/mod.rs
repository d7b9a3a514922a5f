//! What each run spent, whether it went round in a loop, and which limits its log could not test.

mod check;
mod events;

use std::collections::BTreeMap;

use seamline_judge::{Status, rounds};
use serde::Serialize;

pub use self::check::BudgetCheck;
use self::events::{Charge, Event};
pub use self::events::{Ledger, Run};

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

/// What runs are held to.
#[derive(Debug)]
pub struct Budget {
    /// Limits that replace the defaults. A run that cannot be held to one of these is not evaluated.
    pub asked: BTreeMap<Limit, f64>,
    /// How many like rounds are a stall.
    pub stall_rounds: usize,
}

/// How some runs kept a budget.
#[derive(Debug, Serialize)]
pub struct Spending {
    /// That of the worst run. With calls that name no run, it is at best not evaluated.
    pub status: Status,
    /// A run has used a limit up when it reaches it.
    pub limits: BTreeMap<Limit, f64>,
    /// The limits that no run could test.
    pub limits_not_exercised: Vec<Limit>,
    /// Lines that are neither a charge nor a note.
    pub unclassified_lines: usize,
    /// Lines that name no run.
    pub unattributed_lines: usize,
    /// Each run.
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
    /// In seconds.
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
    /// Why its log cannot clear it.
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

/// Steps that came round with the same results.
#[derive(Debug, Serialize)]
pub struct Stall {
    /// How often.
    pub rounds: usize,
    /// The steps of one round.
    pub action: String,
    /// The last error among them, or nothing.
    pub error: String,
}

impl Budget {
    /// Holds each run of `ledger` to the budget.
    pub fn check(&self, ledger: &Ledger) -> Spending {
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
        let is_idle = |limit: &Limit| rows.iter().all(|row| row.not_tested.contains(limit));
        let doubt = (ledger.uncharged > 0).then_some(Status::NotEvaluated);
        Spending {
            status: rows.iter().map(|row| row.status).chain(doubt).max().unwrap_or(Status::NotEvaluated),
            limits_not_exercised: limits.keys().copied().filter(is_idle).collect(),
            limits,
            unclassified_lines: rows.iter().map(|row| row.unclassified).sum(),
            unattributed_lines: ledger.unattributed,
            rows,
        }
    }

    fn spent(&self, run: &Run, limits: &BTreeMap<Limit, f64>) -> Spent {
        let (mut counts, mut exhausted) = (BTreeMap::<Limit, usize>::new(), None);
        for &Charge { limit, .. } in &run.charges {
            let count = counts.entry(limit).and_modify(|count| *count += 1).or_insert(1);
            let (cap, reached) = (limits[&limit], *count as f64);
            exhausted = exhausted.or((reached >= cap).then_some(Exhausted { limit, cap, reached }));
        }
        let is_tested = |limit: &Limit| {
            counts.contains_key(limit)
                || run.watched.contains(limit)
                || *limit == Limit::Seconds && run.seconds.is_some()
        };
        let not_tested: Vec<_> = limits.keys().copied().filter(|limit| !is_tested(limit)).collect();
        let doubt =
            run.doubt.clone().or_else(|| match not_tested.iter().find(|limit| self.asked.contains_key(limit)) {
                Some(_) => Some("its log cannot test a limit that was asked for".into()),
                None => {
                    (counts.is_empty() && run.watched.is_empty()).then(|| "nothing in its log can be charged".into())
                }
            });
        let (stalled, over_time) = (self.stall(run), run.seconds.is_some_and(|took| took >= limits[&Limit::Seconds]));
        let status = match doubt {
            _ if exhausted.is_some() || stalled.is_some() || over_time => Status::Failed,
            Some(_) => Status::NotEvaluated,
            None => Status::Passed,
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

    /// Looks at the calls alone first, so that markers and model calls between them hide nothing.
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
        // A model's calls are alike only by what they said, which a log seldom keeps.
        let of_models = || among(|_| true).filter(|stall| !stall.error.is_empty());
        among(|limit| matches!(limit, Limit::ToolCalls | Limit::Retries)).or_else(of_models)
    }
}
