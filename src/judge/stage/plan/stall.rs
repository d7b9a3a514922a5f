//! Finds loops of calls that lead nowhere. Model calls between the repeats are ignored.

use seamline_core::record::{Origin, Outcome};

use super::steady::say_the_same;
use crate::case::{Action, Case};
use crate::episode::{A_MINUTE, A_SECOND, Payload};
use crate::findings::FindingCollector;
use crate::retry::without_idempotency_keys;
use crate::{Code, Finding, Stage, rounds, story};

/// The most rounds of a loop, where the scenario sets no `max_repeats`.
const DEFAULT_REPEATS: usize = 3;
/// A longer run of one call is a stall whatever follows it.
const MOST_FRUITFUL_STEPS: usize = 30;
/// How many loops are looked for in a turn, where only a period is asked about.
const MOST_LOOPS: usize = 200;
/// Calls of unknown clients that work, and are further apart than this, may well be a monitor's.
const SLOWEST_BURST: i64 = A_SECOND * 9 / 10;
const QUESTION: &str = "whether the agent stalled";

pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    // Calls that met a fault are left out, as the fault provoked their retries. Each turn is looked at by itself, as a
    // user may ask again. A miss provokes retries too.
    let miss = case.episode.first_miss();
    let follows_miss = |action: &Action<'_>| miss.is_some_and(|miss| miss.at.order() < action.at.order());
    let calls: Vec<_> = case.actions.iter().filter(|action| action.fault.is_none() && !follows_miss(action)).collect();
    let mut clean = true;
    for calls in calls.chunk_by(|a, b| a.turn == b.turn) {
        let turn = calls[0].turn;
        let asked = case.expected_in(turn).filter_map(|expect| expect.plan.max_repeats).max();
        // A limit is the scenario's word that the calls are one agent's.
        let is_one_agent = asked.is_some() || !case.episode.is_pooled();
        let mut found = Vec::new();
        for (round, stall) in loops(case, calls, asked) {
            // A finding cites only its first records, and a loop may have begun long before the period.
            let focus = case.episode.focus.as_ref();
            let first_cited = stall.iter().position(|action| focus.is_none_or(|focus| focus.covers(action.at.time)));
            let message = if is_one_agent { stalled(round, stall) } else { perhaps_stalled(round, stall) };
            let cited = stall[first_cited.unwrap_or(0)..].iter().map(|action| action.call);
            found.push(Finding::new(Code::Stalled, message).on(cited).warning_if(!is_one_agent));
        }
        // If arguments or results were not recorded, a loop can only be suspected, which matters only under a limit.
        let possible = || rounds::first_loop(calls, asked?, |a, b| may_repeat(a, b), |a, b| may_be_same(a, b));
        if found.is_empty() {
            found.extend(possible().map(undecided));
        }
        if !found.is_empty() {
            clean = false;
            findings.at(turn).check(Stage::Plan, found);
        }
    }
    if clean && case.scopes.iter().any(|scope| scope.expect.plan.max_repeats.is_some()) {
        findings.last().check(Stage::Plan, case.unseen_calls(QUESTION));
    }
}

/// The loops among the `calls` of one turn, each with the length of its round. One is enough for a verdict, unless only
/// a period is asked about.
fn loops<'c, 'a>(
    case: &Case<'_>,
    calls: &'c [&'a Action<'a>],
    asked: Option<usize>,
) -> Vec<(usize, &'c [&'a Action<'a>])> {
    let episode = case.episode;
    let is_polling = |steps: &[&Action<'_>], after: &[&Action<'_>]| {
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        let only_waits = steps.iter().all(|step| !step.is_write() && (step.succeeded() || episode.is_in_flight(step)));
        let may_go_on = steps.len() <= MOST_FRUITFUL_STEPS && episode.keeps_pace(first, last, steps.len());
        only_waits && may_go_on || episode.is_pooled() && is_ordinary_traffic(steps, after)
    };
    let mut found = Vec::new();
    let mut stretches = vec![calls];
    while let Some(calls) = stretches.pop().filter(|_| found.len() < MOST_LOOPS) {
        // A limit that the scenario sets also holds for loops that lead somewhere.
        let Some((round, stall)) = rounds::first_fruitless_loop(
            calls,
            asked.unwrap_or(DEFAULT_REPEATS),
            |a, b| repeats(a, b),
            |a, b| same(a, b),
            |steps, after| asked.is_none() && (leads_somewhere(steps, after) || is_polling(steps, after)),
        ) else {
            continue;
        };
        found.push((round, stall));
        if episode.focus.is_some()
            && let Some(start) = calls.iter().position(|action| action.is_same_call(stall[0]))
        {
            stretches.extend([&calls[..start], &calls[start + stall.len()..]]);
        }
    }
    found
}

/// Whether repeats among the calls of unknown clients are what any server sees: checks at a steady pace, the same
/// request now and then, or polling that got its answer after others' calls.
fn is_ordinary_traffic(steps: &[&Action<'_>], after: &[&Action<'_>]) -> bool {
    let last = steps[steps.len() - 1];
    let pace = (last.at.time - steps[0].at.time) / (steps.len() as i64 - 1).max(1);
    let slowest = if steps.iter().all(|step| step.succeeded()) { SLOWEST_BURST } else { A_MINUTE };
    let mut soon = after.iter().take_while(|next| next.at.time - last.at.time <= 5 * A_MINUTE);
    pace > slowest || soon.any(|next| repeats(next, last) && !same(next, last))
}

fn stalled(round: usize, stall: &[&Action<'_>]) -> String {
    let tools = story::list(stall[..round].iter().map(|action| format!("`{}`", action.name())));
    format!(
        "The agent called {tools} {} running, with the same arguments and the same results. The last {}.",
        story::times(stall.len() / round),
        story::fate(stall[stall.len() - 1]),
    )
}

fn perhaps_stalled(round: usize, stall: &[&Action<'_>]) -> String {
    let tools = story::list(stall[..round].iter().map(|action| format!("`{}`", action.name())));
    format!(
        "The relay saw {tools} {} running, with the same arguments and the same results. That is a loop only if one \
        agent made them all; have the traffic name its episode.",
        story::times(stall.len() / round),
    )
}

fn undecided((_, stall): (usize, &[&Action<'_>])) -> Finding {
    let reason = format!("the arguments or results of `{}` were not recorded", stall[0].name());
    Finding::undecided(Code::Incomplete, QUESTION, &reason).on(stall.iter().map(|action| action.call))
}

/// Whether `steps` may each have moved something on, as presses of a key do, and the work then went further.
/// A lookup or a command that gives the same answer again has shown that nothing moved.
fn leads_somewhere(steps: &[&Action<'_>], after: &[&Action<'_>]) -> bool {
    let acts = |step: &&Action<'_>| step.is_write() && step.commands.is_empty() && !step.is_handoff();
    let goes_further = |next: &&Action<'_>| next.succeeded() && !next.entry.is_some_and(|tool| tool.ends);
    steps.len() <= MOST_FRUITFUL_STEPS
        && steps.iter().all(|step| step.succeeded())
        && steps.iter().any(acts)
        && after.first().is_some_and(goes_further)
}

/// Whether two calls are known to ask the same. A new idempotency key makes no new request.
fn repeats(a: &Action<'_>, b: &Action<'_>) -> bool {
    a.args().is_some() && b.args().is_some() && may_repeat(a, b)
}

/// Whether two calls are known to ask the same and to get the same answer.
fn same(a: &Action<'_>, b: &Action<'_>) -> bool {
    repeats(a, b) && has_answer(a) && has_answer(b) && may_be_same(a, b)
}

/// Like [`repeats`], but arguments that were not recorded may be equal.
fn may_repeat(a: &Action<'_>, b: &Action<'_>) -> bool {
    if a.tool != b.tool {
        return false;
    }
    let (Some(a), Some(b)) = (a.args(), b.args()) else { return true };
    a == b || without_idempotency_keys(a) == without_idempotency_keys(b)
}

/// Like [`same`], but what was not recorded may be equal.
fn may_be_same<'a>(a: &Action<'a>, b: &Action<'a>) -> bool {
    let [one, other] = [a, b].map(|action| action.call.result.as_ref().map(Payload::content));
    let is_alike = || match (one, other) {
        (Some(one), Some(other)) => say_the_same(one, other),
        _ => one == other,
    };
    may_repeat(a, b) && a.outcome == b.outcome && (!has_answer(a) || !has_answer(b) || is_alike())
}

/// Whether the call's answer was recorded. Spans often leave results out.
fn has_answer(action: &Action<'_>) -> bool {
    let is_left_out =
        action.at.source.origin == Origin::Telemetry && action.outcome == Outcome::Ok && action.result.is_none();
    !action.result_lost && !is_left_out
}
