//! Plan: did the agent go about it in the right way?

mod approval;
mod budget;
mod handoff;
mod order;
mod stall;
mod steady;

use seamline_core::record::{Ending, Origin, Outcome};

pub(crate) use self::stall::check as check_stalls;
use crate::case::{Case, Scope};
use crate::sheet::FindingCollector;
use crate::story::{fate, quote};
use crate::{Code, Finding, Stage};

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, sheet: &mut FindingCollector) {
    let tally = sheet.at(*scope.turns.end());
    approval::check(case, scope, tally);
    handoff::check(case, scope, tally);
    if !scope.invariants_only {
        order::check(case, scope, tally);
        budget::check(case, scope, tally);
    }
}

pub(crate) fn check_termination(case: &Case<'_>, sheet: &mut FindingCollector) {
    let episode = case.episode;
    let asked = case.scopes.iter().any(|scope| scope.expect.plan.terminates);
    let finding = match &episode.end {
        Some(end) => {
            let what = match end.ending {
                Ending::Timeout => Some("ran out of time"),
                Ending::Error => Some("broke off with an error"),
                Ending::Finished | Ending::Abandoned => None,
            };
            what.map(|what| {
                let error = end.error.as_ref().map(|error| format!(" ({})", quote(error))).unwrap_or_default();
                let last = case.actions.last().filter(|last| last.seen != Outcome::Ok).map(|last| last.call);
                let after = last.map(|last| format!(" after {last} {}", fate(last))).unwrap_or_default();
                Finding::new(Code::NotTerminated, format!("The agent {what}{error}{after}.")).citing([&end.at]).on(last)
            })
        }
        None if asked => transcript_ends(case),
        None => return,
    };
    // Finishing is no achievement unless it was asked for, or a fault stood in the way.
    if finding.is_some() || asked || !episode.begin.faults.is_empty() {
        sheet.at(episode.turns - 1).check(Stage::Plan, finding);
    }
}

/// With no runner, the agent has come to an end if its last act was to speak.
fn transcript_ends(case: &Case<'_>) -> Option<Finding> {
    let episode = case.episode;
    let Some(account) = episode.accounts.iter().map(|source| source.origin).max() else {
        return Some(Finding::undecided(
            Code::Incomplete,
            "whether the agent came to an end",
            "no runner or trace saw it",
        ));
    };
    let last_call = episode.calls.iter().rfind(|call| call.at.source.origin == account);
    let last_reply = episode.outputs.last().map(|reply| &reply.at);
    let spoke_last = last_reply
        .is_some_and(|reply| last_call.is_none_or(|call| account != Origin::Agent || call.at.order() < reply.order()));
    let left = case.actions.last().is_some_and(|last| last.succeeded() && last.entry.is_some_and(|tool| tool.ends));
    (!spoke_last && !left).then(|| {
        let after = last_call.map(|call| format!(" after {call}")).unwrap_or_default();
        Finding::new(Code::NotTerminated, format!("The agent's account stops{after} with no reply.")).on(last_call)
    })
}
