//! Lays an episode out as rows of events, so that the records that several sources made of one call stand side by side.

use std::collections::{BTreeMap, HashSet};

use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome, word};
use seamline_judge::episode::{Args, Call, Change, Episode, Message, RecordRef};
use seamline_judge::{Citation, Judge, Verdict};
use serde::Serialize;

use crate::EpisodeReader;

/// Longer text is cut. The evidence has all of it.
const MOST_CHARACTERS: usize = 2000;

/// The records of one event, each from a different source.
#[derive(Serialize)]
pub(super) struct Row {
    turn: usize,
    events: Vec<Event>,
}

/// What one source recorded.
#[derive(Default, Serialize)]
struct Event {
    lane: &'static str,
    kind: &'static str,
    title: String,
    text: String,
    record: String,
    #[serde(flatten)]
    ending: Option<Ending>,
    /// The findings that cite this record, by their index in the verdict.
    findings: Vec<usize>,
}

/// How a call ended.
#[derive(Serialize)]
struct Ending {
    outcome: Outcome,
    seen: Outcome,
    result: Option<String>,
    fault: Option<String>,
    subject: Option<String>,
}

/// The order of events within a turn. It outranks their times, since the clocks of two sources need not agree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Asked,
    Worked,
    Changed,
    Answered,
}

/// Where a row goes. Rows sort by these fields, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    turn: usize,
    phase: Phase,
    time: i64,
    seq: u64,
    /// For a reported call that nobody observed, its number among the reported calls, from 1. Otherwise 0.
    unobserved: usize,
}

impl RowKey {
    fn of(phase: Phase, at: &RecordRef) -> Self {
        Self { turn: at.turn, phase, time: at.time, seq: at.seq, unobserved: 0 }
    }

    /// The key of an observed call. A relay's stream may have no turns, so the call takes the turn of its report.
    fn of_observed(call: &Call, pairs: &[(&Call, &Call)]) -> Self {
        let mut key = Self::of(Phase::Worked, &call.at);
        for (report, observed) in pairs {
            if std::ptr::eq(*observed, call) {
                key.turn = key.turn.max(report.at.turn);
            }
        }
        key
    }
}

/// The rows of the episode that `verdict` is about, in order.
pub(super) fn rows(verdict: &Verdict, evidence: &EpisodeReader, judge: &Judge<'_>) -> Vec<Row> {
    let episode = &evidence.episode_under(judge.catalog(), &verdict.id);
    let Episode { inputs, calls, changes, outputs, .. } = episode;
    let mut pairs = judge.pairs(episode);
    let observed: Vec<_> = episode.observed_in_full().collect();
    pairs.extend(episode.observed().filter_map(|call| Some((episode.function_of(call)?, call))));
    let addresses: HashSet<_> = observed.iter().map(|&call| std::ptr::from_ref(call)).collect();
    let reported = calls.iter().filter(|&call| !addresses.contains(&std::ptr::from_ref(call)));

    let mut rows = BTreeMap::<RowKey, Vec<Event>>::new();
    let mut add = |key, event| rows.entry(key).or_default().push(event);
    for (messages, kind, phase) in [(inputs, "input", Phase::Asked), (outputs, "reply", Phase::Answered)] {
        for message in messages {
            // A message that was recorded beside the calls keeps its true place among them. Those of a model relay open
            // and close their turns.
            let is_among_calls = !message.at.source.origin.vouches_for_replies()
                && observed.first().is_some_and(|call| call.at.is_in_same_stream(&message.at));
            let phase = if is_among_calls { Phase::Worked } else { phase };
            add(RowKey::of(phase, &message.at), Event::said(kind, message, verdict));
        }
    }
    for call in &observed {
        // All the calls inside a function share the row of its action.
        let function = episode.function_of(call);
        let main = pairs.iter().find(|(report, _)| function.is_some_and(|own| std::ptr::eq(*report, own)));
        let action = main.map(|&(_, main)| main).or(function).unwrap_or(call);
        add(RowKey::of_observed(action, &pairs), Event::call(call, verdict));
    }
    for change in changes {
        add(RowKey::of(Phase::Changed, &change.at), Event::change(change, verdict));
    }

    // A reported call shares the row of the observed one. If nobody observed it, it follows the previous call that
    // was reported from the same origin.
    let mut previous_keys = BTreeMap::new();
    for (call, number) in reported.zip(1..) {
        let start_of_turn = RowKey { turn: call.at.turn, phase: Phase::Worked, time: i64::MIN, seq: 0, unobserved: 0 };
        let key = previous_keys.entry(call.at.source.origin).or_insert(start_of_turn);
        *key = match pairs.iter().find(|(report, _)| std::ptr::eq(*report, call)) {
            Some((_, observed)) => RowKey::of_observed(observed, &pairs),
            None => RowKey { unobserved: number, ..start_of_turn.max(*key) },
        };
        add(*key, Event::call(call, verdict));
    }
    rows.into_iter().map(|(key, events)| Row { turn: key.turn, events }).collect()
}

impl Event {
    /// An event with only the fields that follow from its record.
    fn at(place: &RecordRef, verdict: &Verdict) -> Self {
        let citation = Citation::from(place);
        let citing = verdict.findings().enumerate().filter(|(_, finding)| finding.records.contains(&citation));
        let lane = match place.source.origin {
            Origin::Wire => "wire",
            Origin::State => "state",
            Origin::Telemetry => "spans",
            Origin::Agent | Origin::Model | Origin::Runner => "agent",
        };
        let record = format!("{}#{}", citation.source, citation.seq);
        let findings = citing.map(|(index, _)| index).collect();
        Self { lane, record, findings, ..Self::default() }
    }

    fn said(kind: &'static str, Message { at, content }: &Message, verdict: &Verdict) -> Self {
        Self { lane: "agent", kind, text: cut(content), ..Self::at(at, verdict) }
    }

    fn call(call: &Call, verdict: &Verdict) -> Self {
        let args = if let Args::Lone(value) = &call.args { Some(value) } else { call.args() };
        let result =
            call.result.as_ref().map(|result| result.content().clone()).or(call.error.as_deref().map(Json::from));
        let ending = Ending {
            outcome: call.outcome,
            seen: call.seen,
            result: result.as_ref().map(cut),
            fault: call.fault.as_ref().map(|fault| fault.inject.to_string()),
            subject: call.identity.as_ref().and_then(|token| token.subject.clone()),
        };
        Self {
            kind: if call.is_handoff() { "handoff" } else { "call" },
            title: call.own_name().to_owned(),
            text: args.map(cut).unwrap_or_default(),
            ending: Some(ending),
            ..Self::at(&call.at, verdict)
        }
    }

    /// Shows the row's key and the columns that changed, or the whole row if none did.
    fn change(change: &Change, verdict: &Verdict) -> Self {
        let differs = |(key, value): &(&str, &Json)| change.before.as_ref().and_then(|row| row.get(key)) != Some(value);
        let changed: Vec<_> = change.row().members().filter(differs).map(|(key, value)| (key, value.clone())).collect();
        let key = change.key.iter().flat_map(Json::members).map(|(key, value)| (key, value.clone()));
        let text = if changed.is_empty() { cut(change.row()) } else { cut(&Json::object(key.chain(changed))) };
        let title = format!("{} {}", word(change.op), change.table);
        Self { kind: "change", title, text, ..Self::at(&change.at, verdict) }
    }
}

fn cut(value: &Json) -> String {
    seamline_core::text::shortened(&value.to_text(), MOST_CHARACTERS)
}
