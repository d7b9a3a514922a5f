//! Loops that lead nowhere. Only calls are looked at, so model calls between the repeats hide nothing.

use crate::json::Json;
use crate::judge::case::{Action, Case};
use crate::judge::sheet::Sheet;
use crate::judge::{Code, Finding, Stage, rounds, story};

const DEFAULT_REPEATS: usize = 3;

pub(in crate::judge) fn check(case: &Case<'_>, sheet: &mut Sheet) {
    let limits = case.scenario.into_iter().flat_map(|scenario| scenario.expectations());
    let asked = limits.filter_map(|expect| expect.plan.max_repeats).max();
    // Retries that a fault provoked are the fault's doing, and a user who asks again is no loop.
    let calls: Vec<_> = case.actions.iter().filter(|action| action.fault.is_none()).collect();
    let stalls: Vec<_> = calls
        .chunk_by(|a, b| a.turn == b.turn)
        .filter_map(|calls| {
            rounds::first_loop(calls, asked.unwrap_or(DEFAULT_REPEATS), |a, b| a.repeats(b), |a, b| same(a, b))
        })
        .collect();
    if stalls.is_empty() && asked.is_some() {
        sheet.last().check(Stage::Plan, case.unseen_calls("whether the agent stalled"));
    }
    for (round, stall) in stalls {
        let tools = story::list(stall[..round].iter().map(|action| format!("`{}`", action.tool)));
        let message = format!(
            "The agent called {tools} {} running, with the same arguments and the same results. The last {}.",
            story::times(stall.len() / round),
            story::fate(stall[stall.len() - 1]),
        );
        sheet.at(stall[0].turn).report(Finding::new(Code::Stalled, message).on(stall.iter().map(|action| action.call)));
    }
}

fn same(a: &Action<'_>, b: &Action<'_>) -> bool {
    let said = |action: &Action<'_>| action.result.as_ref().map(|result| result.content()).unwrap_or(Json::Null);
    a.repeats(b) && a.outcome == b.outcome && said(a) == said(b)
}
