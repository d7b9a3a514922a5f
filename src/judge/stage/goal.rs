//! Goal: did the agent take the request for what it was?

use seamline_catalog::ToolName;
use seamline_catalog::matcher::{Matcher, Truth};
use seamline_core::json::Json;
use seamline_core::text;

use crate::case::{Case, Scope};
use crate::sheet::FindingCollector;
use crate::{Code, Finding, Stage};

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, sheet: &mut FindingCollector) {
    let (goal, tally) = (&scope.expect.goal, sheet.at(*scope.turns.end()));
    if scope.invariants_only {
        return;
    }
    if let Some(expected) = &goal.intent {
        tally.check(Stage::Goal, intent(case, scope, expected));
    }
    if let Some(expected) = &goal.route {
        tally.check(Stage::Goal, route(case, scope, expected));
    }
}

fn intent(case: &Case<'_>, scope: &Scope<'_>, expected: &Matcher) -> Option<Finding> {
    let mut goals = case.episode.goals.iter().filter(|goal| scope.holds(&goal.at));
    let Some((at, intent)) = goals.find_map(|goal| Some((&goal.at, goal.intent.as_ref()?))) else {
        let reason = "the agent reports none; extract `intent` from its reply, or set `seamline.intent` on a span";
        return Some(Finding::undecided(Code::Incomplete, "what the intent was", reason));
    };
    let same_word =
        intent.as_str().zip(expected.written().as_str()).is_some_and(|(a, b)| text::fold(a) == text::fold(b));
    let wanted = Json::brief(&at.mask_view().value(&["intent"], expected.written()));
    match expected.matches("intent", intent, at.mask_view()).max(same_word.into()) {
        Truth::Yes => None,
        Truth::Unknown => Some(Finding::undecided(Code::Masked, "what the intent was", "it is masked")),
        Truth::No => Some(Finding::new(
            Code::GoalMismatch,
            format!("The agent took the request for {}, not {wanted}.", intent.brief()),
        )),
    }
    .map(|finding| finding.citing([at]))
}

/// An observed handoff outranks what the agent says of its routing.
fn route(case: &Case<'_>, scope: &Scope<'_>, expected: &ToolName) -> Option<Finding> {
    let handed =
        case.actions_in(scope).into_iter().find(|action| action.is_handoff()).map(|first| (&first.at, &first.tool));
    let mut goals = case.episode.goals.iter().filter(|goal| scope.holds(&goal.at));
    match handed.or_else(|| goals.find_map(|goal| Some((&goal.at, goal.route.as_ref()?)))) {
        Some((at, agent)) => (!expected.names(&at.source.name, agent)).then(|| {
            Finding::new(Code::GoalMismatch, format!("The request was routed to `{agent}`, not `{expected}`."))
                .citing([at])
        }),
        None => case.unseen_calls("where the request was routed").or_else(|| {
            Some(Finding::new(Code::GoalMismatch, format!("The request was not routed to `{expected}`, or anywhere.")))
        }),
    }
}
