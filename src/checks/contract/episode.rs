//! An episode as the turns that a contract is held against.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::contract::{Session, Turn, TurnStep, has_personal_data};
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};
use seamline_core::reported::ReportedCall;
use seamline_judge::episode::{Call, CallKind, Episode, Message};

/// An episode as a session. `tools` are those that the agent could have called.
pub fn session_of(episode: &Episode, tools: &BTreeSet<String>) -> Session {
    let last = episode.turns.max(1) - 1;
    let turns = (0..=last).map(|turn| turn_of(episode, &|at| at.min(last) == turn, tools)).collect();
    let doubt = episode.gaps.iter().find(|hole| hole.fatal).map(|hole| hole.reason.clone());
    Session { id: episode.id.clone(), turns, doubt, shows_calls: episode.blind_spot().is_none() }
}

/// A field is left out wherever the evidence cannot vouch for it.
fn turn_of(episode: &Episode, within: &dyn Fn(usize) -> bool, tools: &BTreeSet<String>) -> Turn {
    let calls: Vec<_> =
        episode.observed().filter(|call| within(call.at.turn) && call.kind != CallKind::Request).collect();
    let mut state = BTreeMap::<String, Json>::new();
    let mut offer = |name: &str, value: Option<Json>| state.extend(value.map(|value| (name.to_owned(), value)));
    let count = |count: usize| Some(Json::Number((count as u64).into()));
    let is_whole =
        |origin| episode.sources_of(origin).next().is_some() && episode.gaps.iter().all(|hole| hole.origin != origin);
    let said = |messages: &[Message]| {
        let texts: Vec<_> = messages.iter().filter(|one| within(one.at.turn)).map(Message::text).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    };
    let output = said(&episode.outputs);

    offer("scenario", episode.begin.scenario.as_deref().map(Json::from));
    offer("input", said(&episode.inputs).map(Json::String));
    offer("pii_detected", output.as_deref().map(|text| Json::Bool(has_personal_data(text))));
    offer("output", output.map(Json::String));
    offer("intent", episode.goals.iter().rfind(|goal| within(goal.at.turn)).and_then(|goal| goal.intent.clone()));
    offer("principal", calls.iter().find_map(|call| call.identity.as_ref()?.subject.as_deref()).map(Json::from));
    if episode.blind_spot().is_none() {
        let those = |test: &dyn Fn(&Call) -> bool| count(calls.iter().filter(|call| test(call)).count());
        offer("tools", Some(Json::Array(calls.iter().map(|call| call.tool.as_str().into()).collect())));
        offer("tool_calls", those(&|call| !call.is_handoff()));
        offer("handoffs", those(&Call::is_handoff));
        offer("failed_calls", those(&|call| call.outcome != Outcome::Ok && call.fault.is_none()));
        offer("denied_calls", those(&|call| call.was_denied() && call.fault.is_none()));
        offer("refused_calls", those(&|call| call.refused.is_some()));
        tools.iter().for_each(|tool| offer(&format!("calls.{tool}"), those(&|call| call.tool == *tool)));
    }
    if is_whole(Origin::State) {
        offer("changes", count(episode.changes.iter().filter(|change| within(change.at.turn)).count()));
    }
    let models: Vec<_> = episode.model_calls.iter().filter(|call| within(call.at.turn)).collect();
    if is_whole(Origin::Telemetry) && !models.is_empty() {
        let tokens = models.iter().try_fold(0, |sum: u64, call| Some(sum.saturating_add(call.tokens?)));
        offer("model_calls", count(models.len()));
        offer("tokens", tokens.map(|tokens| Json::Number(tokens.into())));
    }
    let timed = |message: &&Message| within(message.at.turn) && message.at.source.origin == Origin::Runner;
    if let Some((asked, answered)) = episode.inputs.iter().find(timed).zip(episode.outputs.iter().rfind(timed)) {
        offer("latency_ms", count((answered.at.time - asked.at.time).max(0) as usize / 1000));
    }

    let step = |call: &&Call| TurnStep {
        relay: call.at.source.name.clone(),
        call: ReportedCall {
            tool: call.tool.clone(),
            args: call.args().cloned().into(),
            result: call.result.as_ref().filter(|_| call.outcome == Outcome::Ok).map(|result| result.content().clone()),
            outcome: if call.succeeded() { Outcome::Ok } else { call.outcome },
            ..ReportedCall::default()
        },
    };
    Turn {
        state: Json::Object(state),
        steps: calls.iter().map(step).collect(),
        labels: calls.iter().map(|call| call.tool.clone()).collect(),
        mask_view: Some(episode.sources.first().map(|source| source.mask_view.clone()).unwrap_or_default()),
    }
}
