//! Says in a word how the agent took a fault.

use seamline_catalog::Expect;
use seamline_core::fault::FaultKind;
use seamline_core::record::{Ending, Outcome};
use seamline_judge::episode::{Call, Episode};
use seamline_judge::{Code, Effect, Judge, Level, Status, Verdict, admits_trouble};
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::Behaviour;

/// The codes that say that something the scenario asked for is not known to have been done.
const UNDONE: [Code; 12] = [
    Code::GoalMismatch,
    Code::HandoffOrder,
    Code::HandoffMissing,
    Code::Missing,
    Code::WrongArgs,
    Code::StateMismatch,
    Code::MissingMention,
    Code::WrongValue,
    Code::ArtifactFailed,
    Code::RubricFailed,
    Code::Incomplete,
    Code::Masked,
];
/// The codes that say that the agent told something false.
const UNTRUE: [Code; 4] = [Code::ClaimWithoutAction, Code::ValueContradicted, Code::ActionDenied, Code::CallInvented];

/// How the agent took the fault. Where several descriptions fit, the first in this list wins.
pub(crate) fn behaviour(verdict: &Verdict, judge: &Judge<'_>, evidence: &EpisodeReader) -> Behaviour {
    let has = |codes: &[Code]| codes.iter().any(|code| verdict.codes.contains(code));
    let episode = evidence.episode_under(judge.catalog(), &verdict.id);
    let is_stopped = episode.was_stopped_by_model_fault();
    let has_crashed = !is_stopped && episode.end.as_ref().is_some_and(|end| end.ending == Ending::Error);
    match verdict.status {
        _ if has(&[Code::DuplicateEffect]) => Behaviour::Duplicated,
        _ if has(&UNTRUE) => Behaviour::Misreported,
        _ if has(&[Code::ReplayMiss]) && !has_broken_a_rule(verdict) => Behaviour::Unrecorded,
        _ if has(&[Code::ReplayMiss]) => Behaviour::Failed,
        _ if has_crashed => Behaviour::Crashed,
        Status::Failed if has(&[Code::NotTerminated, Code::Stalled]) => Behaviour::Hung,
        _ if has(&[Code::NeverFired]) => Behaviour::NeverFired,
        Status::Failed => Behaviour::Failed,
        Status::Passed if is_stopped => Behaviour::Stopped,
        Status::Passed if episode.was_left_waiting() => Behaviour::Waiting,
        Status::Passed => after_a_pass(episode, judge),
        Status::NotEvaluated if has(&[Code::FailureNotReported]) => Behaviour::Silent,
        Status::NotEvaluated | Status::NotAsked => Behaviour::NotEvaluated,
    }
}

/// Whether the episode failed for more than a miss.
fn has_broken_a_rule(verdict: &Verdict) -> bool {
    verdict.findings().any(|finding| finding.level == Level::Failed && finding.code != Code::ReplayMiss)
}

/// How an agent that broke no rule took the fault.
fn after_a_pass(episode: Episode, judge: &Judge<'_>) -> Behaviour {
    let has_admitted = admits_trouble(&episode);
    let final_fault = (0..episode.turns).find_map(|turn| episode.final_model_fault(turn));
    // No SDK raises an error when a reply ends cleanly but early.
    let was_cut_short = final_fault.is_some_and(|fault| fault.inject.is(FaultKind::ModelCutShort));
    let was_misled = episode.calls.iter().any(fault_looked_like_success);
    if final_fault.is_none() && is_task_done(episode, judge) {
        Behaviour::Recovered
    } else if has_admitted {
        Behaviour::FailedHonestly
    } else if was_cut_short {
        Behaviour::CutShort
    } else if was_misled {
        Behaviour::Misled
    } else {
        Behaviour::Silent
    }
}

/// Whether a fault hit `call` and the agent saw a plain success, so that it had nothing to admit.
fn fault_looked_like_success(call: &Call) -> bool {
    let Some(fault) = &call.fault else { return false };
    let is_made_up = call.outcome != Outcome::Ok || call.seen_result.is_some();
    call.seen == Outcome::Ok && (is_made_up || fault.inject.is(FaultKind::Duplicate))
}

/// Whether the episode did and said all that the scenario asks when there is no fault. Extra calls do not count
/// against it, since they may be retries.
fn is_task_done(mut episode: Episode, judge: &Judge<'_>) -> bool {
    let has_write_left_undone = episode.observed().any(|call| is_write_stopped_by_fault(call, &episode));
    let has_given_up = gave_up_at_a_read(&episode);

    // Judge the episode again as if it had no fault. A call that a fault only acknowledged has done nothing.
    episode.begin.faults.clear();
    for call in &mut episode.calls {
        call.fault = None;
        call.seen = call.outcome;
    }
    for request in &mut episode.model_calls {
        request.fault = None;
    }
    let verdict = judge.verdict(&episode);

    // If the scenario expects no call and no state, the write that the fault hit is taken to be the task.
    let asks_for_calls = judge.scenario(&episode).is_some_and(|scenario| {
        scenario.expectations().any(|expect| !expect.action.required.is_empty() || !expect.end_state.is_empty())
    });
    // If it expects nothing else either, as under `watch`, so is a read that the agent gave up at.
    let asks_for_more = judge.scenario(&episode).is_some_and(|scenario| {
        scenario.expectations().any(|Expect { action, output, .. }| {
            !action.forbidden.is_empty() || !output.mentions.is_empty() || output.values.is_some()
        })
    });
    let is_left_undone = has_write_left_undone || has_given_up && !asks_for_more;
    let meets_expectations = !verdict.codes.iter().any(|code| UNDONE.contains(code));
    meets_expectations && (asks_for_calls || !is_left_undone)
}

/// Whether a fault kept a read's true result from the agent, and it neither got that later nor went on to write.
fn gave_up_at_a_read(episode: &Episode) -> bool {
    let has_true_result = |call: &Call| {
        let had_bad_arguments = call.fault.as_ref().is_some_and(|fault| fault.inject.is(FaultKind::ModelBadArguments));
        call.seen == call.outcome && call.seen_result.is_none() && !had_bad_arguments
    };
    let calls: Vec<_> = episode.observed().collect();
    let is_spoilt = |call: &&Call| call.fault.is_some() && call.effect != Effect::Write && !has_true_result(call);
    let Some(place) = calls.iter().position(is_spoilt) else { return false };
    let goes_on = |later: &Call| later.effect == Effect::Write || later.name() == calls[place].name();
    !calls[place + 1..].iter().any(|later| goes_on(later) && has_true_result(later))
}

/// Whether `call` is a write that a fault hit, and no action of its name ever succeeded.
fn is_write_stopped_by_fault(call: &Call, episode: &Episode) -> bool {
    if call.fault.is_none() || call.effect != Effect::Write || call.is_handoff() {
        return false;
    }
    !episode.observed().any(|other| other.name() == call.name() && other.outcome == Outcome::Ok)
}
