//! The fault sweep: tries every kind of fault on each call of a clean episode, and says how the agent took it.
//!
//! [`trials`] plans the episodes to play. Once they are judged, [`cell`] turns each verdict into an entry of the
//! report's grid.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use seamline_catalog::FaultRule;
use seamline_core::fault::FaultKind;
use seamline_core::json::Json;
use seamline_core::record::{Ending, Origin, Outcome};
use seamline_judge::episode::{Call, CallKind, Episode};
use seamline_judge::{Code, Effect, Judge, Status, Verdict, admits_trouble};
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{Behaviour, SweepCell};

use super::plan::{Plan, Trial};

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
/// How many calls of one tool are swept. Further calls are a loop, which would cost more and show nothing new.
const MAX_CALLS_OF_A_TOOL: u32 = 10;

/// The trials of a sweep. `played` has the trials that have run so far, each with the id of its episode.
///
/// The first plain episode of a scenario shows which calls there are to hit. Every plain trial of that scenario is
/// then played again, once for each fault.
pub(super) fn trials(played: &[(Trial, String)], plan: &Plan, evidence: &EpisodeReader) -> Vec<Trial> {
    let plain: Vec<_> = played.iter().filter(|(trial, _)| trial.variant == plan.variant).collect();
    let mut rules_by_scenario = HashMap::new();
    for (trial, episode) in &plain {
        if trial.repeat == 1 {
            rules_by_scenario.insert(&trial.scenario, rules_for(&evidence.episode(episode)));
        }
    }
    let mut swept = Vec::new();
    for (trial, _) in &plain {
        let Some(rules) = rules_by_scenario.get(&trial.scenario) else { continue };
        for rule in rules {
            swept.push(Trial { faults: vec![rule.clone()], is_swept: true, ..trial.clone() });
        }
    }
    swept
}

/// A fault rule with the settings that a sweep gives it.
pub(super) fn rule(kind: FaultKind, tool: Option<&str>, nth: Option<u32>) -> FaultRule {
    let mut rule = FaultRule { tool: tool.map(|tool| tool.to_owned().into()), nth, ..FaultRule::new(kind) };
    if kind == FaultKind::RewriteResult {
        rule.result = Some(Json::object([]));
    }
    rule
}

/// A rule for each call that a relay saw in `episode`, and each kind of fault that can hit that call.
fn rules_for(episode: &Episode) -> Vec<FaultRule> {
    let can_be_hit = |call: &&Call| call.at.source.origin == Origin::Wire && call.kind != CallKind::Request;
    let calls: Vec<_> = episode.calls.iter().filter(can_be_hit).collect();
    let tools_and_relays: BTreeSet<_> = calls.iter().map(|call| (&call.tool, &call.at.source.name)).collect();
    let mut counts = BTreeMap::new();
    let mut rules = Vec::new();
    for call in calls {
        // A name that several relays offer is written `relay/tool`.
        let is_ambiguous = tools_and_relays.iter().filter(|(tool, _)| **tool == call.tool).count() > 1;
        let tool = if is_ambiguous { format!("{}/{}", call.at.source.name, call.tool) } else { call.tool.clone() };
        let nth = counts.entry(tool.clone()).or_insert(0);
        *nth += 1;
        if *nth > MAX_CALLS_OF_A_TOOL {
            continue;
        }
        for &kind in FaultKind::ALL {
            if can_hit(kind, call) {
                rules.push(rule(kind, Some(&tool), Some(*nth)));
            }
        }
    }
    rules
}

fn can_hit(kind: FaultKind, call: &Call) -> bool {
    match kind {
        _ if kind.hits_model() => false,
        _ if kind.rewrites_result() => can_be_rewritten(call),
        _ if kind.needs_handoff() => matches!(call.kind, CallKind::Handoff { .. }),
        _ => true,
    }
}

/// A relay can rewrite only a reply that it holds whole, and that is a success or an MCP tool's own error.
fn can_be_rewritten(call: &Call) -> bool {
    let is_tool_error = call.outcome == Outcome::ToolError && matches!(call.kind, CallKind::Tool { .. });
    let has_success_status = call.status.is_none_or(|status| status < 300);
    (call.outcome == Outcome::Ok || is_tool_error) && !call.result_lost && has_success_status
}

/// A note that names the `scenarios` that have no cell in the grid. `None` if all have one.
pub(super) fn left_out<'a>(cells: &[SweepCell], scenarios: impl Iterator<Item = &'a String>) -> Option<String> {
    let swept: BTreeSet<_> = cells.iter().map(|cell| &cell.scenario).collect();
    let names: Vec<_> = scenarios.filter(|id| !swept.contains(id)).map(|id| format!("`{id}`")).collect();
    if names.is_empty() {
        return None;
    }
    Some(format!("faults in {}: no call through a relay was swept", names.join(", ")))
}

/// The grid's entry for `trial`. `None` if the trial is not part of a sweep.
pub(super) fn cell(trial: &Trial, verdict: &Verdict, judge: &Judge<'_>, evidence: &EpisodeReader) -> Option<SweepCell> {
    if !trial.is_swept {
        return None;
    }
    let rule = trial.faults.first()?;
    Some(SweepCell {
        episode: verdict.id.clone(),
        scenario: verdict.scenario.clone()?,
        tool: rule.tool.as_ref()?.to_string(),
        nth: rule.nth?,
        inject: rule.inject,
        behaviour: behaviour(verdict, judge, evidence),
    })
}

/// How the agent took the fault. Where several descriptions fit, the first in this list wins.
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
    let was_misled = episode.calls.iter().any(fault_looked_like_success);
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

    // Judge the episode again as if it had no fault. A call that a fault only acknowledged has done nothing.
    episode.begin.faults.clear();
    for call in &mut episode.calls {
        call.fault = None;
        call.seen = call.outcome;
    }
    let verdict = judge.verdict(&episode);

    // If the scenario expects no call and no state, the write that the fault hit is taken to be the task.
    let asks_for_calls = judge.scenario(&episode).is_some_and(|scenario| {
        scenario.expectations().any(|expect| !expect.action.required.is_empty() || !expect.end_state.is_empty())
    });
    let meets_expectations = !verdict.codes.iter().any(|code| UNDONE.contains(code));
    meets_expectations && (asks_for_calls || !has_write_left_undone)
}

/// Whether `call` is a write that a fault hit, and no call of its tool ever succeeded.
fn is_write_stopped_by_fault(call: &Call, episode: &Episode) -> bool {
    if call.fault.is_none() || call.effect != Effect::Write || call.is_handoff() {
        return false;
    }
    !episode.observed().any(|other| other.tool == call.tool && other.outcome == Outcome::Ok)
}
