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
use crate::episode::End;
use crate::findings::FindingCollector;
use crate::story::{fate, quote};
use crate::{Code, Finding, Stage};

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, findings: &mut FindingCollector) {
    let checkpoint = findings.at(*scope.turns.end());
    approval::check(case, scope, checkpoint);
    handoff::check(case, scope, checkpoint);
    if !scope.invariants_only {
        order::check(case, scope, checkpoint);
        budget::check(case, scope, findings);
    }
}

/// Checks that the agent came to an end, rather than running out of time or breaking off.
pub(crate) fn check_termination(case: &Case<'_>, findings: &mut FindingCollector) {
    let episode = case.episode;
    if episode.first_miss().is_some() {
        return;
    }
    if episode.was_left_waiting() {
        findings.note("what the agent does after its wait for the model: `--timeout` lets it wait");
    }
    let asked = case.scopes.iter().any(|scope| scope.expect.plan.terminates);
    let finding = match &episode.end {
        Some(end) => bad_ending(case, end),
        None if asked => transcript_ends(case),
        None => return,
    };
    // A proper end counts as a pass only if the scenario asked for it, or a fault stood in the way.
    let lost_its_model = episode.was_stopped_by_model_fault() || episode.was_left_waiting();
    if finding.is_some() || asked || !episode.begin.faults.is_empty() || lost_its_model {
        findings.at(episode.turns - 1).check(Stage::Plan, finding);
    }
}

/// The finding for an end that the runner recorded, if that end is a timeout or an error.
fn bad_ending(case: &Case<'_>, end: &End) -> Option<Finding> {
    let what = match end.ending {
        Ending::Waiting if case.episode.was_left_waiting() => return None,
        Ending::Timeout | Ending::Waiting => "ran out of time",
        Ending::Error if case.episode.was_stopped_by_model_fault() => return None,
        Ending::Error => "broke off with an error",
        Ending::Finished | Ending::Abandoned => return None,
    };
    let error = end.error.as_ref().map(|error| format!(" ({})", quote(error))).unwrap_or_default();
    let failed = case.actions.last().filter(|last| last.seen != Outcome::Ok).map(|last| last.call);
    let after = failed.map(|call| format!(" after {call} {}", fate(call))).unwrap_or_default();
    Some(Finding::new(Code::NotTerminated, format!("The agent {what}{error}{after}.")).citing([&end.at]).on(failed))
}

/// With no runner, the agent has come to an end if its last act was to speak, or to call a tool that `ends` the work.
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
    let spoke_last = last_reply.is_some_and(|reply| {
        last_call.is_none_or(|call| account == Origin::Telemetry || call.at.order() < reply.order())
    });
    let called_an_end =
        case.actions.last().is_some_and(|last| last.succeeded() && last.entries().any(|tool| tool.ends));
    if spoke_last || called_an_end {
        return None;
    }
    let after = last_call.map(|call| format!(" after {call}")).unwrap_or_default();
    Some(Finding::new(Code::NotTerminated, format!("The agent's account stops{after} with no reply.")).on(last_call))
}
