//! Goal: did the agent understand the request, and route it to the right agent?

use seamline_catalog::ToolName;
use seamline_catalog::matcher::{Matcher, Truth};
use seamline_core::json::Json;
use seamline_core::text;

use crate::case::{Case, Scope};
use crate::findings::FindingCollector;
use crate::{Code, Finding, Stage};

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, findings: &mut FindingCollector) {
    let goal = &scope.expect.goal;
    let checkpoint = findings.at(*scope.turns.end());
    if scope.invariants_only {
        return;
    }
    if let Some(expected) = &goal.intent {
        checkpoint.check(Stage::Goal, intent(case, scope, expected));
    }
    if let Some(expected) = &goal.route {
        checkpoint.check(Stage::Goal, route(case, scope, expected));
    }
}

fn intent(case: &Case<'_>, scope: &Scope<'_>, expected: &Matcher) -> Option<Finding> {
    let mut goals = case.episode.goals.iter().filter(|goal| scope.holds(&goal.at));
    let Some((at, intent)) = goals.find_map(|goal| Some((&goal.at, goal.intent.as_ref()?))) else {
        let reason = "the agent reports none; extract `intent` from its reply, or set `seamline.intent` on a span";
        return Some(Finding::undecided(Code::Incomplete, "what the intent was", reason));
    };
    let is_same_word = match (intent.as_str(), expected.written().as_str()) {
        (Some(actual), Some(wanted)) => text::fold(actual) == text::fold(wanted),
        _ => false,
    };
    let wanted = Json::brief(&at.mask_view().value(&["intent"], expected.written()));
    let finding = match expected.matches("intent", intent, at.mask_view()).max(is_same_word.into()) {
        Truth::Yes => return None,
        Truth::Unknown => Finding::undecided(Code::Masked, "what the intent was", "it is masked"),
        Truth::No => Finding::new(
            Code::GoalMismatch,
            format!("The agent took the request for {}, not {wanted}.", intent.brief()),
        ),
    };
    Some(finding.citing([at]))
}

/// Checks where the request went: by the first handoff, or else by what the agent says of its routing.
fn route(case: &Case<'_>, scope: &Scope<'_>, expected: &ToolName) -> Option<Finding> {
    let handed =
        case.actions_in(scope).into_iter().find(|action| action.is_handoff()).map(|first| (&first.at, &first.tool));
    let mut goals = case.episode.goals.iter().filter(|goal| scope.holds(&goal.at));
    let Some((at, agent)) = handed.or_else(|| goals.find_map(|goal| Some((&goal.at, goal.route.as_ref()?)))) else {
        let unrouted =
            || Finding::new(Code::GoalMismatch, format!("The request was not routed to `{expected}`, or anywhere."));
        return Some(case.unseen_calls("where the request was routed").unwrap_or_else(unrouted));
    };
    if expected.names(&at.source.name, agent) {
        return None;
    }
    Some(
        Finding::new(Code::GoalMismatch, format!("The request was routed to `{agent}`, not `{expected}`."))
            .citing([at]),
    )
}
