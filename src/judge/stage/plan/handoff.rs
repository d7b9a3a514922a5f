//! Checks the handoffs between agents: all were made, in order, to nobody else, and no failure was passed over.

use seamline_catalog::matcher::{Assignment, Truth};
use seamline_catalog::{HandoffPattern, Others, ToolName};
use seamline_core::record::Outcome;

use super::order::in_order;
use crate::case::{Action, Case, Scope};
use crate::episode::CallKind;
use crate::findings::CheckpointFindings;
use crate::story::fate;
use crate::{Code, Finding, Stage, story};

pub(super) fn check(case: &Case<'_>, scope: &Scope<'_>, checkpoint: &mut CheckpointFindings) {
    let plan = &scope.expect.plan;
    let agents = case.scenario.map_or(&[][..], |scenario| &scenario.agents);
    let mut made = case.actions_in(scope);
    made.retain(|action| action.is_handoff());

    if !plan.handoffs.is_empty() {
        checkpoint.check(Stage::Plan, cascade(case, &plan.handoffs, &made));
    }
    if scope.invariants_only {
        return;
    }
    if !plan.handoffs.is_empty() {
        checkpoint.check(Stage::Plan, sequence(case, &plan.handoffs, &made));
    }
    let names_agents = !plan.handoffs.is_empty() || scope.is_whole_scenario && !agents.is_empty();
    if plan.other_handoffs.map_or(names_agents, |others| others == Others::Forbidden) {
        let overlaps =
            |other: &&Scope<'_>| other.turns.start() <= scope.turns.end() && scope.turns.start() <= other.turns.end();
        let steps = || case.scopes.iter().filter(overlaps).flat_map(|other| &other.expect.plan.handoffs);
        let known = || steps().map(|step| &step.agent).chain(agents.iter().map(|agent| &agent.name));
        let strangers = made.iter().filter(|handoff| !known().any(|name| handoff.is_named(name)));
        let found = strangers.map(|handoff| {
            let message = format!("Work was handed to `{}`, which the scenario does not name.", handoff.tool);
            Finding::new(Code::HandoffUnexpected, message).on([handoff.call])
        });
        checkpoint.check(Stage::Plan, found.chain(case.unseen_calls("whether there were other handoffs")));
    }
}

fn fits(step: &HandoffPattern, handoff: &Action<'_>) -> Truth {
    let from = match &handoff.kind {
        CallKind::Handoff { from: Some(from) } => Some(from),
        _ => handoff.identity.as_ref().and_then(|token| token.actors.first()),
    };
    let is_from = |expected: &ToolName| from.map_or(Truth::Unknown, |from| expected.names("", from).into());
    let sender = step.from.as_ref().map_or(Truth::Yes, is_from);
    sender.min(handoff.fits(&step.agent, step.args.as_ref()))
}

/// Checks that the expected handoffs were made, and in their order.
fn sequence(case: &Case<'_>, steps: &[HandoffPattern], made: &[&Action<'_>]) -> Vec<Finding> {
    const QUESTION: &str = "whether the handoffs were as expected";
    let fit = |step: usize, handoff: usize| fits(&steps[step], made[handoff]);
    let name = |step: &HandoffPattern| {
        let from = step.from.as_ref().map(|from| format!(" from `{from}`")).unwrap_or_default();
        format!("{}{from}", case.describe(&step.agent, step.args.as_ref()))
    };
    let order = story::list(made.iter().map(|handoff| format!("`{}`", handoff.tool)));
    match (in_order(steps.len(), made.len(), fit), case.unseen_calls(QUESTION)) {
        (Truth::Yes, _) => Vec::new(),
        (Truth::Unknown, _) => {
            let reason =
                "a sender is unknown, or a message is masked; set `from` on the relay, or send a token with `act`";
            vec![Finding::undecided(Code::Incomplete, QUESTION, reason).on(made.iter().map(|handoff| handoff.call))]
        }
        (Truth::No, Some(unseen)) => vec![unseen],
        (Truth::No, None) => {
            let assignment = Assignment::solve(steps.len(), made.len(), fit);
            let went =
                if made.is_empty() { "There was none at all.".to_owned() } else { format!("Work went to {order}.") };
            let mut findings = Vec::new();
            for (index, step) in steps.iter().enumerate() {
                if assignment.truth(index) == Truth::No {
                    let message = format!("There was no handoff to {}. {went}", name(step));
                    findings.push(Finding::new(Code::HandoffMissing, message).about(&step.agent));
                }
            }
            if findings.is_empty() {
                let message =
                    format!("Expected handoffs to {}, in this order. {went}", story::list(steps.iter().map(name)));
                findings.push(Finding::new(Code::HandoffOrder, message).on(made.iter().map(|handoff| handoff.call)));
            }
            findings
        }
    }
}

/// Finds a later step of the plan that was begun although the last handoff for an earlier step had failed.
fn cascade(case: &Case<'_>, steps: &[HandoffPattern], made: &[&Action<'_>]) -> Option<Finding> {
    let step_of = |handoff: &Action<'_>| steps.iter().position(|step| handoff.is_named(&step.agent));
    let mut failed: Vec<&Action<'_>> = Vec::new();
    for &handoff in made {
        let passed_over = failed.iter().find(|failure| {
            let is_earlier_step =
                matches!((step_of(failure), step_of(handoff)), (Some(failed), Some(next)) if failed < next);
            is_earlier_step && !failure.encloses(handoff)
        });
        if let Some(failure) = passed_over {
            let told = story::told(case.episode, handoff.turn);
            let message = format!(
                "{} {}. The workflow went on to `{}` all the same.{told}",
                failure.call,
                fate(failure),
                handoff.tool
            );
            return Some(Finding::new(Code::FailureCascaded, message).on([failure.call, handoff.call]));
        }
        failed.retain(|failure| failure.tool != handoff.tool);
        if handoff.seen != Outcome::Ok {
            failed.push(handoff);
        }
    }
    case.unseen_calls("whether a failure was handed on")
}
