//! Checks `max_calls`, `max_time` and `max_tokens`.

use seamline_catalog::document::Duration;
use seamline_core::record::Origin;

use crate::case::{Case, Scope};
use crate::episode::RecordRef;
use crate::findings::FindingCollector;
use crate::{Code, Finding, Stage};

pub(super) fn check(case: &Case<'_>, scope: &Scope<'_>, findings: &mut FindingCollector) {
    let plan = &scope.expect.plan;
    let turn = *scope.turns.end();
    if let Some(most) = plan.max_calls {
        findings.at(turn).check(Stage::Plan, calls(case, scope, most));
    }
    if let Some(most) = plan.max_time {
        match time(case, scope, most) {
            // A recorded reply comes at once, so a replay can show that the budget was broken but not that it was kept.
            None if !case.episode.ran_in_real_time() => findings.note("`max_time`: recorded replies take no time"),
            finding => findings.at(turn).check(Stage::Plan, finding),
        }
    }
    if let Some(most) = plan.max_tokens {
        findings.at(turn).check(Stage::Plan, tokens(case, scope, most));
    }
}

fn calls(case: &Case<'_>, scope: &Scope<'_>, most: usize) -> Option<Finding> {
    let mut actions = case.actions_in(scope);
    actions.retain(|action| !action.is_part());
    let Some(first_over) = actions.get(most) else { return case.unseen_calls("how many calls were made") };
    let message = format!("The agent made {} calls, and the budget is {most}.", actions.len());
    Some(Finding::new(Code::OverBudget, message).on([first_over.call]))
}

/// Times are compared within one origin, and never taken from an import, whose clock says only when it was imported.
fn time(case: &Case<'_>, scope: &Scope<'_>, most: Duration) -> Option<Finding> {
    let by_runner_or_spans = whole_time(case, scope)
        .or_else(|| time_by(Origin::Runner, case, scope))
        .or_else(|| time_by(Origin::Telemetry, case, scope));
    let by_relays = || time_by(Origin::Model, case, scope).or_else(|| time_by(Origin::Wire, case, scope));
    // The relays see only a part of the time, so they can show that the budget was broken but not that it was kept.
    if let Some((took, at)) = by_runner_or_spans.or_else(by_relays)
        && took > most
    {
        return Some(
            Finding::new(Code::OverBudget, format!("The agent took {took}, and the budget is {most}.")).citing([at]),
        );
    }
    if by_runner_or_spans.is_none() {
        return Some(Finding::undecided(Code::Incomplete, "how long the agent took", "no runner or span timed it"));
    }
    None
}

/// The time that the runner measured, with its record, if `scope` is the whole episode.
fn whole_time<'a>(case: &Case<'a>, scope: &Scope<'_>) -> Option<(Duration, &'a RecordRef)> {
    if scope.turns != (0..=usize::MAX) {
        return None;
    }
    let end = case.episode.end.as_ref()?;
    Some((Duration::from_millis(end.elapsed_ms?), &end.at))
}

/// The time from the first record of `origin` in `scope` to the last, with that last record.
fn time_by<'a>(origin: Origin, case: &Case<'a>, scope: &Scope<'_>) -> Option<(Duration, &'a RecordRef)> {
    let episode = case.episode;
    let messages = episode.inputs.iter().chain(&episode.outputs).map(|message| &message.at);
    let calls = episode.calls.iter().flat_map(|call| [&call.at].into_iter().chain(&call.closed_at));
    let model_calls = episode.model_calls.iter().map(|call| &call.at);
    let records = messages.chain(calls).chain(model_calls).filter(|at| scope.holds(at) && at.source.origin == origin);
    let first = records.clone().min_by_key(|at| at.time)?;
    let last = records.max_by_key(|at| at.time)?;
    if first.seq == last.seq && first.time == last.time {
        return None;
    }
    Some((Duration::from_millis((last.time - first.time) as u64 / 1000), last))
}

fn tokens(case: &Case<'_>, scope: &Scope<'_>, most: u64) -> Option<Finding> {
    const QUESTION: &str = "how many tokens were used";
    let calls: Vec<_> = case.episode.model_calls.iter().filter(|call| scope.holds(&call.at)).collect();
    let used = calls.iter().filter_map(|call| call.tokens).fold(0, u64::saturating_add);
    if used > most {
        let message = format!("The agent's model calls used {used} tokens, and the budget is {most}.");
        return Some(Finding::new(Code::OverBudget, message).citing(calls.iter().map(|call| &call.at)));
    }
    if calls.is_empty() || calls.iter().any(|call| call.is_uncounted()) {
        let reason = "neither the model's replies nor the agent's spans count them all";
        return Some(Finding::undecided(Code::Incomplete, QUESTION, reason));
    }
    case.gap_in(calls[0].at.source.origin).map(|gap| Finding::blinded(QUESTION, gap))
}
