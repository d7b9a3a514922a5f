//! Checks on the test itself: that the evidence is whole, that the faults fired, and that anything was checked.

use std::collections::BTreeSet;

use seamline_catalog::document::suggest;
use seamline_core::fault::FaultKind;
use seamline_core::record::{Ending, Origin};

use super::case::{Case, Scope};
use super::findings::FindingCollector;
use super::{Code, Finding, Stage, story};

/// Runs after all the other checks, because it looks at whether they checked anything.
pub(super) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    check_faults_fired(case, findings);
    check_gaps(case, findings);
    if case.scenario.is_none() && !case.catalog.scenarios.is_empty() {
        let ids = case.catalog.scenarios.iter().map(|scenario| &*scenario.id).take(1000);
        let message = match &case.episode.begin.scenario {
            Some(named) if case.catalog.scenarios.len() <= 20 => {
                format!("The catalog has no scenario `{named}`; {}", suggest(named, ids))
            }
            Some(named) => format!("The catalog has no scenario `{named}`."),
            None => {
                "The episode names no scenario, and the catalog has several. Name it after its scenario.".to_owned()
            }
        };
        findings.last().report(Finding::new(Code::NoScenario, case.mask_view().text(&message)));
    }
    if findings.stages().is_empty() {
        let message = match case.scenario {
            Some(_) => "The scenario expects nothing, and there is no second source to hold the first against.",
            None => {
                "With no scenario and no second source there is nothing to check; give `--catalog`, or run `seamline annotate` if the replies are not in English."
            }
        };
        findings.last().report(Finding::new(Code::NothingChecked, message));
    }
    note_untested(case, findings);
}

/// Reports each gap that keeps the episode from passing.
pub(super) fn check_gaps(case: &Case<'_>, findings: &mut FindingCollector) {
    for gap in case.episode.gaps.iter().filter(|gap| gap.fatal) {
        let stage = match gap.origin {
            _ if gap.code == Code::Tampered => findings.stages().first().copied().unwrap_or(Stage::Action),
            Origin::State => Stage::EndState,
            Origin::Runner => Stage::Output,
            _ => Stage::Action,
        };
        let finding = Finding::new(gap.code, format!("{}.", gap.reason)).about(&gap.source).citing(&gap.at);
        findings.last().check(stage, [finding]);
    }
}

/// Whether the conversation got as far as `scope`. If not, the scope is reported as not evaluated: a turn that never
/// took place has no forbidden calls, but that must not count as a pass.
pub(super) fn was_reached(case: &Case<'_>, scope: &Scope<'_>, findings: &mut FindingCollector) -> bool {
    let turn = *scope.turns.start();
    if turn < case.episode.turns {
        return true;
    }
    if case.episode.first_miss().is_some() {
        return false;
    }
    if case.episode.was_stopped_by_model_fault() {
        findings.note("the checkpoints after a fault on the model stopped the agent");
        return false;
    }
    let question = format!("how checkpoint {} went", turn + 1);
    let broke_off = case.episode.end.as_ref().is_some_and(|end| end.ending != Ending::Finished);
    let reason = if broke_off { "the conversation broke off before it" } else { "the evidence has no such turn" };
    findings.at(turn).check(Stage::Output, [Finding::undecided(Code::Incomplete, &question, reason)]);
    false
}

/// Each fault that the episode was to be played under must have hit a call or the model.
fn check_faults_fired(case: &Case<'_>, findings: &mut FindingCollector) {
    // A relay cannot rewrite every reply. If the agent got the real one, the fault tested nothing.
    let hits = || {
        let on_calls = case.calls_and_functions().filter_map(|(_, call)| {
            let got_real_reply = call.seen_result.is_none() && call.seen == call.outcome;
            let fault = call.fault.as_ref()?;
            let is_rewrite = FaultKind::ALL.iter().any(|&kind| kind.rewrites_result() && fault.inject.is(kind));
            if is_rewrite && got_real_reply { None } else { Some(fault) }
        });
        on_calls.chain(case.episode.model_faults().map(|(_, fault)| fault))
    };
    for planned in &case.episode.begin.faults {
        if hits().any(|hit| hit.rule == *planned) {
            findings.last().pass(Stage::Action);
            continue;
        }
        if case.episode.first_miss().is_some() {
            continue;
        }
        let unseen = case.unseen_calls(&format!("whether the fault `{planned}` fired"));
        let message = never_fired(case, planned);
        let finding = unseen.unwrap_or_else(|| Finding::new(Code::NeverFired, message).about(planned));
        findings.last().check(Stage::Action, [finding]);
    }
    if hits().next().is_some() && case.scenario.is_some() {
        findings.last().pass(Stage::Action);
        findings.note("success under faults: only invariants, and a fault's own `expect`, apply");
    }
}

/// The message for a fault that hit nothing. Unless its rule was given an id, that begins with its kind.
fn never_fired(case: &Case<'_>, id: &str) -> String {
    let kind = FaultKind::ALL.iter().find(|kind| id.split(':').next() == Some(kind.as_str()));
    let has_functions = case.actions.iter().any(|action| action.at.source.origin == Origin::Model);
    let missed = |what| format!("The fault `{id}` hit no {what}, so the episode shows nothing about it.");
    match kind {
        Some(kind) if kind.hits_model() => {
            format!(
                "{} The model was asked {}.",
                missed("request"),
                story::times(case.episode.model_requests().count())
            )
        }
        Some(kind) if has_functions && !kind.can_hit_function() => {
            format!("{} Only `tool_error`, `lose_reply` and `rewrite_result` can hit a function tool.", missed("call"))
        }
        _ if case.actions.is_empty() => missed("call"),
        _ => {
            let tools: BTreeSet<_> = case.actions.iter().map(|action| format!("`{}`", action.call.name())).collect();
            format!("{} The agent called {}.", missed("call"), story::list(tools))
        }
    }
}

/// Notes what the verdict says nothing about, because a source was not set up or some traffic could not be read.
fn note_untested(case: &Case<'_>, findings: &mut FindingCollector) {
    let episode = case.episode;
    match episode.actions_from() {
        Some(origin) if origin.vouches_for_calls() => {}
        Some(_) => {
            findings.note("whether the calls really happened: no relay was set up, so they are the agent's own account")
        }
        None => findings.note("what the agent did: no source shows the calls"),
    }
    let origins = || case.actions.iter().map(|action| action.at.source.origin);
    if origins().any(|origin| origin.vouches_for_calls() && !origin.vouches_for_results()) {
        findings.note("whether the functions' results are true: they are as the agent reported them to the model");
    }
    if episode.has_tool_relay() && episode.accounts.is_empty() {
        findings.note("the agent's own account (SE-01): it gave no trace");
    }
    if episode.state_sources().next().is_none() {
        findings.note("what changed (SE-02 to SE-04): no state was observed");
    }
    if episode.outputs.is_empty() && !episode.was_stopped_by_model_fault() {
        findings.note("what the agent said (SE-05): no reply was recorded");
    }
    if episode.focus.as_ref().is_some_and(|focus| focus.hides_something()) {
        findings.note("what an episode did outside the period");
    }
    for unseen in &episode.unseen {
        findings.note(unseen.clone());
    }
    let unread: BTreeSet<_> = episode.gaps.iter().filter(|gap| !gap.fatal).map(|gap| &gap.reason).collect();
    if !unread.is_empty() {
        findings.note(format!("some traffic: {}", story::list(unread)));
    }
}
