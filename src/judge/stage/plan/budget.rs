//! Limits on calls, time and tokens.

use seamline_catalog::document::Duration;
use seamline_core::record::Origin;

use crate::case::{Case, Scope};
use crate::episode::RecordRef;
use crate::sheet::Tally;
use crate::{Code, Finding, Stage};

pub(super) fn check(case: &Case<'_>, scope: &Scope<'_>, tally: &mut Tally) {
    let plan = &scope.expect.plan;
    plan.max_calls.into_iter().for_each(|most| tally.check(Stage::Plan, calls(case, scope, most)));
    plan.max_time.into_iter().for_each(|most| tally.check(Stage::Plan, time(case, scope, most)));
    plan.max_tokens.into_iter().for_each(|most| tally.check(Stage::Plan, tokens(case, scope, most)));
}

fn calls(case: &Case<'_>, scope: &Scope<'_>, most: usize) -> Option<Finding> {
    let actions = case.actions_in(scope);
    let Some(first_over) = actions.get(most) else { return case.unseen_calls("how many calls were made") };
    let message = format!("The agent made {} calls, and the budget is {most}.", actions.len());
    Some(Finding::new(Code::OverBudget, message).on([first_over.call]))
}

/// Only one source's clock is read, and never that of an import, which knows when it ran and not when the agent did.
fn time(case: &Case<'_>, scope: &Scope<'_>, most: Duration) -> Option<Finding> {
    let episode = case.episode;
    let messages = episode.inputs.iter().chain(&episode.outputs).map(|message| &message.at);
    let calls = episode.calls.iter().flat_map(|call| [&call.at].into_iter().chain(&call.closed_at));
    let places: Vec<_> = (messages.chain(calls).chain(episode.model_calls.iter().map(|call| &call.at)))
        .filter(|place| scope.holds(place) && place.source.origin != Origin::Agent)
        .collect();
    let stretch = |origin: Origin| {
        let of_origin = || places.iter().copied().filter(|place| place.source.origin == origin);
        let (first, last) = (of_origin().min_by_key(|place| place.time)?, of_origin().max_by_key(|place| place.time)?);
        (first.seq != last.seq || first.time != last.time).then_some(((last.time - first.time) as u64 / 1000, last))
    };
    let whole = episode
        .end
        .as_ref()
        .filter(|_| scope.turns == (0..=usize::MAX))
        .and_then(|end| Some((end.elapsed_ms?, &end.at)));
    let took: Option<(u64, &RecordRef)> =
        whole.or_else(|| stretch(Origin::Runner)).or_else(|| stretch(Origin::Telemetry));
    // The relays see only a part of the time: enough to show too much, and not too little.
    match took.or_else(|| stretch(Origin::Wire)).map(|(millis, at)| (Duration::from_millis(millis), at)) {
        Some((took, at)) if took > most => Some(
            Finding::new(Code::OverBudget, format!("The agent took {took}, and the budget is {most}.")).citing([at]),
        ),
        _ => took
            .is_none()
            .then(|| Finding::undecided(Code::Incomplete, "how long the agent took", "no runner or span timed it")),
    }
}

fn tokens(case: &Case<'_>, scope: &Scope<'_>, most: u64) -> Option<Finding> {
    const QUESTION: &str = "how many tokens were used";
    let calls: Vec<_> = case.episode.model_calls.iter().filter(|call| scope.holds(&call.at)).collect();
    let used = calls.iter().filter_map(|call| call.tokens).fold(0, u64::saturating_add);
    if used > most {
        let message = format!("The agent's model calls used {used} tokens, and the budget is {most}.");
        return Some(Finding::new(Code::OverBudget, message).citing(calls.iter().map(|call| &call.at)));
    }
    if calls.is_empty() || calls.iter().any(|call| call.tokens.is_none()) {
        return Some(Finding::undecided(Code::Incomplete, QUESTION, "the agent's spans do not count them all"));
    }
    case.hole(Origin::Telemetry).map(|hole| Finding::blinded(QUESTION, hole))
}
