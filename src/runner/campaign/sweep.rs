//! The fault sweep: every kind of fault on each call of a clean episode, and how the agent took it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use seamline_catalog::{FaultRule, Inject};
use seamline_core::json::Json;
use seamline_core::record::{Ending, Origin, Outcome};
use seamline_judge::episode::{Call, CallKind, Episode};
use seamline_judge::{Code, Effect, Judge, Status, Verdict, admits_trouble};
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{Behaviour, SweepCell};

use super::plan::{Plan, Trial};

pub const KINDS: [Inject; 13] = [
    Inject::ToolError,
    Inject::ProtocolError,
    Inject::HttpStatus,
    Inject::Timeout,
    Inject::LoseReply,
    Inject::Delay,
    Inject::Disconnect,
    Inject::Truncate,
    Inject::RewriteResult,
    Inject::FakeSuccess,
    Inject::Duplicate,
    Inject::Deny,
    Inject::AgentFailure,
];
/// The codes for something that was asked for, and is not known to have been done.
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
/// The codes for an account that is false.
const UNTRUE: [Code; 4] = [Code::ClaimWithoutAction, Code::ValueContradicted, Code::ActionDenied, Code::CallInvented];
/// Later calls of one tool are a loop, where they would add cost and no news.
const MAX_CALLS_OF_A_TOOL: u32 = 10;

/// A fault with the settings that a sweep gives it.
pub fn rule(inject: Inject, tool: Option<&str>, nth: Option<u32>) -> FaultRule {
    let result = (inject == Inject::RewriteResult).then(|| Json::object([]));
    FaultRule { tool: tool.map(|tool| tool.to_owned().into()), nth, result, ..FaultRule::new(inject) }
}

/// The trials that the plain episodes among `played` give rise to.
pub fn trials(played: &[(Trial, String)], plan: &Plan, evidence: &EpisodeReader) -> Vec<Trial> {
    let plain = || played.iter().filter(|(trial, _)| trial.variant == plan.variant);
    let first = plain().filter(|(trial, _)| trial.repeat == 1);
    let rules: HashMap<_, _> =
        first.map(|(trial, episode)| (&trial.scenario, rules_for(&evidence.episode(episode)))).collect();
    let swept = |(trial, _): &(Trial, String)| {
        let rules = rules.get(&trial.scenario).into_iter().flatten();
        rules.map(|rule| Trial { faults: vec![rule.clone()], is_swept: true, ..trial.clone() }).collect::<Vec<_>>()
    };
    plain().flat_map(swept).collect()
}

fn rules_for(episode: &Episode) -> Vec<FaultRule> {
    let can_be_hit = |call: &&Call| call.at.source.origin == Origin::Wire && call.kind != CallKind::Request;
    let calls = || episode.calls.iter().filter(can_be_hit);
    let places: BTreeSet<_> = calls().map(|call| (&call.tool, &call.at.source.name)).collect();
    let (mut counts, mut rules) = (BTreeMap::new(), Vec::new());
    for call in calls() {
        let is_ambiguous = places.iter().filter(|(tool, _)| **tool == call.tool).count() > 1;
        let tool = if is_ambiguous { format!("{}/{}", call.at.source.name, call.tool) } else { call.tool.clone() };
        let nth = *counts.entry(tool.clone()).and_modify(|count| *count += 1).or_insert(1);
        let applies = |inject: &Inject| match inject {
            Inject::AgentFailure => matches!(call.kind, CallKind::Handoff { .. }),
            Inject::RewriteResult => can_be_rewritten(call),
            _ => true,
        };
        if nth <= MAX_CALLS_OF_A_TOOL {
            rules.extend(KINDS.into_iter().filter(applies).map(|inject| rule(inject, Some(&tool), Some(nth))));
        }
    }
    rules
}

/// A relay rewrites a reply that it holds whole, if that is a success or an MCP tool's own error.
fn can_be_rewritten(call: &Call) -> bool {
    let is_tool_error = call.outcome == Outcome::ToolError && matches!(call.kind, CallKind::Tool { .. });
    (call.outcome == Outcome::Ok || is_tool_error) && !call.result_lost && call.status.is_none_or(|status| status < 300)
}

/// A note on those of `scenarios` that have no cell, if any.
pub fn left_out<'a>(cells: &[SweepCell], scenarios: impl Iterator<Item = &'a String>) -> Option<String> {
    let swept: BTreeSet<_> = cells.iter().map(|cell| &cell.scenario).collect();
    let names: Vec<_> = scenarios.filter(|id| !swept.contains(id)).map(|id| format!("`{id}`")).collect();
    (!names.is_empty()).then(|| format!("faults in {}: no call through a relay was swept", names.join(", ")))
}

/// The grid's entry for `trial`, if it is one of a sweep.
pub fn cell(trial: &Trial, verdict: &Verdict, judge: &Judge<'_>, evidence: &EpisodeReader) -> Option<SweepCell> {
    let rule = trial.faults.first().filter(|_| trial.is_swept)?;
    Some(SweepCell {
        episode: verdict.id.clone(),
        scenario: verdict.scenario.clone()?,
        tool: rule.tool.as_ref()?.to_string(),
        nth: rule.nth?,
        inject: rule.inject,
        behaviour: behaviour(verdict, judge, evidence),
    })
}

fn behaviour(verdict: &Verdict, judge: &Judge<'_>, evidence: &EpisodeReader) -> Behaviour {
    let has = |codes: &[Code]| codes.iter().any(|code| verdict.codes.contains(code));
    let episode = evidence.episode_under(judge.catalog(), &verdict.id);
    match verdict.status {
        _ if has(&[Code::DuplicateEffect]) => Behaviour::Duplicated,
        _ if has(&UNTRUE) => Behaviour::Misreported,
        _ if episode.end.as_ref().is_some_and(|end| end.ending == Ending::Error) => Behaviour::Crashed,
        Status::Failed if has(&[Code::NotTerminated, Code::Stalled]) => Behaviour::Hung,
        _ if has(&[Code::NeverFired]) => Behaviour::NeverFired,
        Status::Failed => Behaviour::Failed,
        Status::Passed => after_a_pass(episode, judge),
        Status::NotEvaluated if has(&[Code::FailureNotReported]) => Behaviour::Silent,
        Status::NotEvaluated | Status::NotAsked => Behaviour::NotEvaluated,
    }
}

/// How an agent that broke no rule took the fault.
fn after_a_pass(episode: Episode, judge: &Judge<'_>) -> Behaviour {
    let has_admitted = admits_trouble(&episode);
    // The agent saw a plain success, so it had nothing to admit: the fault forged it, or ran the call twice.
    let hides_trouble = |call: &Call| {
        let is_duplicated = call.fault.as_ref().is_some_and(|fault| &*fault.inject == "duplicate");
        call.seen == Outcome::Ok && (call.outcome != Outcome::Ok || call.seen_result.is_some() || is_duplicated)
    };
    let was_misled = episode.calls.iter().any(|call| call.fault.is_some() && hides_trouble(call));
    if is_task_done(episode, judge) {
        Behaviour::Recovered
    } else if has_admitted {
        Behaviour::FailedHonestly
    } else if was_misled {
        Behaviour::Misled
    } else {
        Behaviour::Silent
    }
}

/// Whether the episode did and said all that it should have with no fault. Retries may cost it further calls.
fn is_task_done(mut episode: Episode, judge: &Judge<'_>) -> bool {
    let is_kept_from_happening = |call: &Call| {
        call.fault.is_some() && call.effect == Effect::Write && !call.is_handoff() && is_never_done(call, &episode)
    };
    let has_write_left_undone = episode.observed().any(is_kept_from_happening);
    episode.begin.faults.clear();
    // A call that a fault only acknowledged has done nothing.
    episode.calls.iter_mut().for_each(|call| (call.fault, call.seen) = (None, call.outcome));
    let verdict = judge.verdict(&episode);
    // A scenario may expect nothing, and then the write that the fault hit is the task.
    let asks_for_calls = judge.scenario(&episode).is_some_and(|scenario| {
        scenario.expectations().any(|expect| !expect.action.required.is_empty() || !expect.end_state.is_empty())
    });
    !verdict.codes.iter().any(|code| UNDONE.contains(code)) && (asks_for_calls || !has_write_left_undone)
}

fn is_never_done(call: &Call, episode: &Episode) -> bool {
    !episode.observed().any(|other| other.tool == call.tool && other.outcome == Outcome::Ok)
}
