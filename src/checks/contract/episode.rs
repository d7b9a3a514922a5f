//! An episode as the turns that a contract is held against.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::contract::{Session, Turn, TurnStep, has_personal_data};
use seamline_core::json::Json;
use seamline_core::record::{GuardOutcome, Origin, Outcome};
use seamline_core::reported::ReportedCall;
use seamline_judge::episode::{Call, CallKind, Episode, HeldReply, Message};

/// An episode as a session. `tools` are those that the agent could have called.
pub(crate) fn session_of(episode: &Episode, tools: &BTreeSet<String>) -> Session {
    let last = episode.turns.max(1) - 1;
    let mut turns: Vec<_> = (0..=last).map(|turn| turn_of(episode, &|at| at.min(last) == turn, tools)).collect();
    for intervention in &episode.interventions {
        let Some(attempt) = intervention.held.as_ref().and_then(|held| turn_at(held, tools)) else { continue };
        let turn = &mut turns[intervention.at.turn.min(last)];
        if intervention.outcome.asks_again() {
            turn.held.push(attempt);
        } else if let (Json::Object(fields), Json::Object(of_model)) = (&mut turn.state, attempt.state) {
            // What the user got is the guard's notice, which must not pass for the agent's recovery.
            fields.extend(of_model.into_iter().filter(|(name, _)| name == "output" || name == "pii_detected"));
        }
    }
    // No reply follows a shutdown, so the turns after it could only seem to keep the contract.
    if let Some(stop) = episode.interventions.iter().find(|one| one.outcome == GuardOutcome::Stopped) {
        turns.truncate(stop.at.turn + 1);
    }
    let doubt = episode.gaps.iter().find(|gap| gap.fatal).map(|gap| gap.reason.clone());
    Session {
        id: episode.id.clone(),
        turns,
        doubt,
        shows_calls: episode.blind_spot().is_none(),
        is_replayed: episode.is_replayed(),
    }
}

/// The turn that would have ended with a reply which a guard held. `None` if that is not addressed to the user.
pub fn turn_at(held: &HeldReply, tools: &BTreeSet<String>) -> Option<Turn> {
    let turn = held.message()?.at.turn;
    Some(turn_of(&held.episode, &|at| at == turn, tools))
}

/// One turn, made of the records whose turn number `within` accepts. A field that the evidence cannot vouch for is left
/// out, so that a constraint on it is not evaluated.
fn turn_of(episode: &Episode, within: &dyn Fn(usize) -> bool, tools: &BTreeSet<String>) -> Turn {
    let calls: Vec<_> =
        episode.observed_in_full().filter(|call| within(call.at.turn) && call.kind != CallKind::Request).collect();
    let mut state = BTreeMap::<String, Json>::new();
    let mut set = |name: &str, value: Option<Json>| {
        if let Some(value) = value {
            state.insert(name.to_owned(), value);
        }
    };
    let count = |count: usize| Some(Json::Number((count as u64).into()));
    let is_whole =
        |origin| episode.sources_of(origin).next().is_some() && episode.gaps.iter().all(|gap| gap.origin != origin);
    let said = |messages: &[Message]| {
        let texts: Vec<_> = messages.iter().filter(|one| within(one.at.turn)).map(Message::text).collect();
        if texts.is_empty() { None } else { Some(texts.join("\n")) }
    };
    let output = said(&episode.outputs);

    set("scenario", episode.begin.scenario.as_deref().map(Json::from));
    set("input", said(&episode.inputs).map(Json::String));
    set("pii_detected", output.as_deref().map(|text| Json::Bool(has_personal_data(text))));
    set("output", output.map(Json::String));
    set("intent", episode.goals.iter().rfind(|goal| within(goal.at.turn)).and_then(|goal| goal.intent.clone()));
    set("principal", calls.iter().find_map(|call| call.identity.as_ref()?.subject.as_deref()).map(Json::from));
    if episode.blind_spot().is_none() {
        let count_calls = |test: &dyn Fn(&Call) -> bool| count(calls.iter().filter(|call| test(call)).count());
        set("tools", Some(Json::Array(calls.iter().map(|call| call.tool.as_str().into()).collect())));
        set("tool_calls", count_calls(&|call| !call.is_handoff()));
        set("handoffs", count_calls(&Call::is_handoff));
        set("failed_calls", count_calls(&|call| call.outcome != Outcome::Ok && call.fault.is_none()));
        set("denied_calls", count_calls(&|call| call.was_denied() && call.fault.is_none()));
        set("refused_calls", count_calls(&|call| call.refused.is_some()));
        for tool in tools {
            set(&format!("calls.{tool}"), count_calls(&|call| call.tool == *tool));
        }
    }
    if is_whole(Origin::State) {
        set("changes", count(episode.changes.iter().filter(|change| within(change.at.turn)).count()));
    }
    let models: Vec<_> = episode.model_calls.iter().filter(|call| within(call.at.turn)).collect();
    if models.first().is_some_and(|call| is_whole(call.at.source.origin)) {
        let sum = models.iter().filter_map(|call| call.tokens).fold(0, u64::saturating_add);
        let tokens = if models.iter().any(|call| call.is_uncounted()) { None } else { Some(sum) };
        set("model_calls", count(models.len()));
        set("tokens", tokens.map(|tokens| Json::Number(tokens.into())));
    }
    let timed = |message: &&Message| within(message.at.turn) && message.at.source.origin == Origin::Runner;
    if episode.ran_in_real_time()
        && let Some(asked) = episode.inputs.iter().find(timed)
        && let Some(answered) = episode.outputs.iter().rfind(timed)
    {
        set("latency_ms", count((answered.at.time - asked.at.time).max(0) as usize / 1000));
    }

    let step = |call: &&Call| TurnStep {
        relay: call.at.source.name.clone(),
        call: ReportedCall {
            tool: call.tool.clone(),
            args: call.args().cloned().into(),
            result: match &call.result {
                Some(result) if call.outcome == Outcome::Ok => Some(result.content().clone()),
                _ => None,
            },
            outcome: if call.succeeded() { Outcome::Ok } else { call.outcome },
            ..ReportedCall::default()
        },
    };
    Turn {
        state: Json::Object(state),
        steps: calls.iter().map(step).collect(),
        labels: calls.iter().map(|call| call.tool.clone()).collect(),
        mask_view: Some(episode.sources.first().map(|source| source.mask_view.clone()).unwrap_or_default()),
        held: Vec::new(),
    }
}
