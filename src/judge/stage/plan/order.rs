//! Checks `plan.order`: the listed calls were made, in the order that `plan.mode` asks for.

use seamline_catalog::matcher::{Assignment, Truth};
use seamline_catalog::{CallPattern, Mode};
use seamline_core::record::Outcome;

use crate::case::{Action, Case, Scope};
use crate::episode::CallKind;
use crate::findings::CheckpointFindings;
use crate::stage::candidates::Candidates;
use crate::{Code, Finding, Stage, story};

const QUESTION: &str = "whether the calls were in order";

pub(super) fn check(case: &Case<'_>, scope: &Scope<'_>, checkpoint: &mut CheckpointFindings) {
    let order = &scope.expect.plan.order;
    let mode = scope.expect.plan.mode;
    if order.is_empty() {
        return;
    }
    let calls = steps(case.actions_in(scope), order);
    let fit = |step: usize, call: usize| calls[call].fits(&order[step].tool, order[step].args.as_ref());
    let truth = match mode {
        Mode::Exact if calls.len() != order.len() => Truth::No,
        Mode::Exact => Truth::all((0..order.len()).map(|step| fit(step, step))),
        Mode::InOrder => in_order(order.len(), calls.len(), fit),
        Mode::AnyOrder => {
            let mut candidates = Candidates::new(&calls);
            let fits = order.iter().enumerate().map(|(step, wanted)| {
                let indexes = candidates.of(&wanted.tool, wanted.args.as_ref());
                indexes.into_iter().map(|call| (call, fit(step, call))).collect()
            });
            let mut assignment = Assignment::new(fits, calls.len());
            assignment.require(&vec![1; order.len()]);
            Truth::all((0..order.len()).map(|step| assignment.truth(step)))
        }
    };
    let finding = match truth {
        // A call that the evidence lacks can spoil only an exact order.
        Truth::Yes if mode == Mode::Exact => case.unseen_calls(QUESTION),
        Truth::Yes => None,
        Truth::Unknown => {
            let mut pairs = (0..order.len()).flat_map(|step| (0..calls.len()).map(move |call| (step, call)));
            pairs
                .find(|&(step, call)| fit(step, call) == Truth::Unknown)
                .map(|(step, call)| calls[call].doubt_about(QUESTION, &order[step].tool, order[step].args.as_ref()))
        }
        Truth::No => Some(case.unseen_calls(QUESTION).unwrap_or_else(|| out_of_order(case, order, mode, &calls))),
    };
    checkpoint.check(Stage::Plan, finding);
}

fn out_of_order(case: &Case<'_>, order: &[CallPattern], mode: Mode, calls: &[&Action<'_>]) -> Finding {
    let how = match mode {
        Mode::Exact => "exactly",
        Mode::InOrder => "in this order",
        Mode::AnyOrder => "in any order",
    };
    let wanted = story::list(order.iter().map(|step| case.describe(&step.tool, step.args.as_ref())));
    let made = story::list(calls.iter().map(|call| format!("`{}`", call.name())));
    let made = if calls.is_empty() { "There was no call".to_owned() } else { format!("The calls were {made}") };
    Finding::new(Code::Order, format!("Expected {how} {wanted}. {made}.")).on(calls.iter().map(|action| action.call))
}

/// The calls as steps of a plan: a retry is no new step, and handoffs, resource reads and the parts of functions count
/// only if listed.
fn steps<'a>(mut actions: Vec<&'a Action<'a>>, order: &[CallPattern]) -> Vec<&'a Action<'a>> {
    let is_listed = |action: &Action<'_>| order.iter().any(|step| action.is_named(&step.tool));
    let is_aside =
        |action: &Action<'_>| matches!(action.kind, CallKind::Handoff { .. } | CallKind::Request) || action.is_part();
    actions.retain(|action| !is_aside(action) || is_listed(action));
    actions.dedup_by(|next, kept| {
        let is_retry = kept.seen != Outcome::Ok && next.repeats(kept);
        if is_retry {
            *kept = next;
        }
        is_retry
    });
    actions
}

/// Whether `wanted` things are among `found` things, in order but with others between. `fit` compares two by index.
pub(super) fn in_order(wanted: usize, found: usize, fit: impl Fn(usize, usize) -> Truth) -> Truth {
    let holds_at = |level| {
        let mut rest = 0..found;
        (0..wanted).all(|step| rest.any(|candidate| fit(step, candidate) >= level))
    };
    if holds_at(Truth::Yes) {
        Truth::Yes
    } else if holds_at(Truth::Unknown) {
        Truth::Unknown
    } else {
        Truth::No
    }
}
