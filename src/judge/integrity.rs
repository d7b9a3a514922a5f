//! Checks on the test itself: that the evidence is whole, that the faults fired, and that anything was checked.

use seamline_catalog::document::suggest;
use seamline_core::fault::FaultKind;
use seamline_core::record::{Ending, Origin};

use super::case::{Case, Scope};
use super::sheet::FindingCollector;
use super::{Code, Finding, Stage, story};

pub(super) fn check(case: &Case<'_>, sheet: &mut FindingCollector) {
    faults(case, sheet);
    for hole in case.episode.gaps.iter().filter(|hole| hole.fatal) {
        let stage = match hole.origin {
            _ if hole.code == Code::Tampered => sheet.stages().first().copied().unwrap_or(Stage::Action),
            Origin::State => Stage::EndState,
            Origin::Runner => Stage::Output,
            _ => Stage::Action,
        };
        let finding = Finding::new(hole.code, format!("{}.", hole.reason)).about(&hole.source).citing(&hole.at);
        sheet.last().check(stage, [finding]);
    }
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
        sheet.last().report(Finding::new(Code::NoScenario, case.mask_view().text(&message)));
    }
    if sheet.stages().is_empty() {
        let message = match case.scenario {
            Some(_) => "The scenario expects nothing, and there is no second source to hold the first against.",
            None => {
                "With no scenario and no second source there is nothing to check; give `--catalog`, or run `seamline annotate` if the replies are not in English."
            }
        };
        sheet.last().report(Finding::new(Code::NothingChecked, message));
    }
    disclose(case, sheet);
}

/// A turn that never took place has no calls, which must not pass for having no forbidden ones.
pub(super) fn was_reached(case: &Case<'_>, scope: &Scope<'_>, sheet: &mut FindingCollector) -> bool {
    let turn = *scope.turns.start();
    if turn < case.episode.turns {
        return true;
    }
    let question = format!("how checkpoint {} went", turn + 1);
    let broke_off = case.episode.end.as_ref().is_some_and(|end| end.ending != Ending::Finished);
    let reason = if broke_off { "the conversation broke off before it" } else { "the evidence has no such turn" };
    sheet.at(turn).check(Stage::Output, [Finding::undecided(Code::Incomplete, &question, reason)]);
    false
}

fn faults(case: &Case<'_>, sheet: &mut FindingCollector) {
    // A relay cannot rewrite every reply, and the agent that got the real one was put to no test.
    let hits = || {
        case.actions.iter().filter_map(|action| {
            let got_real_reply = action.seen_result.is_none() && action.seen == action.outcome;
            action.fault.as_ref().filter(|fault| !(fault.inject.is(FaultKind::RewriteResult) && got_real_reply))
        })
    };
    for planned in &case.episode.begin.faults {
        let never_fired = || {
            let unseen = case.unseen_calls(&format!("whether the fault `{planned}` fired"));
            let message = format!("The fault `{planned}` hit no call, so the episode shows nothing about it.");
            unseen.unwrap_or_else(|| Finding::new(Code::NeverFired, message).about(planned))
        };
        sheet.last().check(Stage::Action, (!hits().any(|hit| hit.rule == *planned)).then(never_fired));
    }
    if hits().next().is_some() && case.scenario.is_some() {
        sheet.last().pass(Stage::Action);
        sheet.note("success under faults: only invariants, and a fault's own `expect`, apply");
    }
}

/// Says what the sources that were not set up would have shown.
fn disclose(case: &Case<'_>, sheet: &mut FindingCollector) {
    let episode = case.episode;
    let has = |origin| episode.sources_of(origin).next().is_some();
    let notes = [
        (
            episode.actions_from().is_some_and(|origin| origin != Origin::Wire),
            "whether the calls really happened: no relay was set up, so they are the agent's own account",
        ),
        (episode.actions_from().is_none(), "the calls: no relay, span or transcript shows them"),
        (has(Origin::Wire) && episode.accounts.is_empty(), "the agent's own account (SE-01): it gave no trace"),
        (!has(Origin::State), "what changed (SE-02 to SE-04): no state was observed"),
        (episode.outputs.is_empty(), "what the agent said (SE-05): no reply was recorded"),
    ];
    notes.into_iter().filter(|&(applies, _)| applies).for_each(|(_, note)| sheet.note(note));
    episode.unseen.iter().for_each(|unseen| sheet.note(unseen.clone()));
    let unread: Vec<_> = episode.gaps.iter().filter(|hole| !hole.fatal).map(|hole| &hole.reason).collect();
    if !unread.is_empty() {
        sheet.note(format!(
            "some traffic: {}",
            story::list(unread.into_iter().collect::<std::collections::BTreeSet<_>>())
        ));
    }
}
