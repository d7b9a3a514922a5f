//! Loops that lead nowhere. Only calls are looked at, so model calls between the repeats hide nothing.

use crate::evidence::record::{Origin, Outcome};
use crate::judge::case::{Action, Case};
use crate::judge::episode::Payload;
use crate::judge::sheet::Sheet;
use crate::judge::{Code, Finding, Stage, rounds, story};

const DEFAULT_REPEATS: usize = 3;
const QUESTION: &str = "whether the agent stalled";

pub(in crate::judge) fn check(case: &Case<'_>, sheet: &mut Sheet) {
    // Retries that a fault provoked are the fault's doing, and a user who asks again is no loop.
    let calls: Vec<_> = case.actions.iter().filter(|action| action.fault.is_none()).collect();
    let mut clean = true;
    for calls in calls.chunk_by(|a, b| a.turn == b.turn) {
        let turn = calls[0].turn;
        let asked = case.expected_in(turn).filter_map(|expect| expect.plan.max_repeats).max();
        let certain =
            rounds::first_loop(calls, asked.unwrap_or(DEFAULT_REPEATS), |a, b| a.repeats(b), |a, b| same(a, b));
        let possible = || rounds::first_loop(calls, asked?, |a, b| may_repeat(a, b), |a, b| may_be_same(a, b));
        if let Some(finding) = certain.map(stalled).or_else(|| possible().map(undecided)) {
            clean = false;
            sheet.at(turn).check(Stage::Plan, [finding]);
        }
    }
    if clean && case.scopes.iter().any(|scope| scope.expect.plan.max_repeats.is_some()) {
        sheet.last().check(Stage::Plan, case.unseen_calls(QUESTION));
    }
}

fn stalled((round, stall): (usize, &[&Action<'_>])) -> Finding {
    let tools = story::list(stall[..round].iter().map(|action| format!("`{}`", action.tool)));
    let message = format!(
        "The agent called {tools} {} running, with the same arguments and the same results. The last {}.",
        story::times(stall.len() / round),
        story::fate(stall[stall.len() - 1]),
    );
    Finding::new(Code::Stalled, message).on(stall.iter().map(|action| action.call))
}

fn undecided((_, stall): (usize, &[&Action<'_>])) -> Finding {
    let reason = format!("the arguments or results of `{}` were not recorded", stall[0].tool);
    Finding::undecided(Code::Incomplete, QUESTION, &reason).on(stall.iter().map(|action| action.call))
}

fn same(a: &Action<'_>, b: &Action<'_>) -> bool {
    a.repeats(b) && has_answer(a) && has_answer(b) && may_be_same(a, b)
}

fn may_repeat(a: &Action<'_>, b: &Action<'_>) -> bool {
    a.tool == b.tool && a.args().zip(b.args()).is_none_or(|(a, b)| a == b)
}

fn may_be_same<'a>(a: &Action<'a>, b: &Action<'a>) -> bool {
    let [one, other] = [a, b].map(|action| action.call.result.as_ref().map(Payload::content));
    may_repeat(a, b) && a.outcome == b.outcome && (!has_answer(a) || !has_answer(b) || one == other)
}

/// Spans often leave results out.
fn has_answer(action: &Action<'_>) -> bool {
    let is_left_out =
        action.at.source.origin == Origin::Telemetry && action.outcome == Outcome::Ok && action.result.is_none();
    !action.result_lost && !is_left_out
}
