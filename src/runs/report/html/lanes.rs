//! An episode as rows of events, with the accounts of one call side by side.

use std::collections::BTreeMap;

use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome, word};
use seamline_judge::episode::{Args, Call, Change, Episode, Message, RecordRef};
use seamline_judge::{Citation, Judge, Verdict};
use serde::Serialize;

use crate::EpisodeReader;

/// Longer text is cut. The evidence has all of it.
const MOST_CHARACTERS: usize = 2000;

/// Events that are one and the same.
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
    /// The findings that rest on it, by their place in the verdict.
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

/// Within a turn, as the clocks of two sources need not agree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Asked,
    Worked,
    Changed,
    Answered,
}

pub(super) fn rows(verdict: &Verdict, evidence: &EpisodeReader, judge: &Judge<'_>) -> Vec<Row> {
    let episode @ Episode { inputs, calls, changes, outputs, .. } =
        &evidence.episode_under(judge.catalog(), &verdict.id);
    let pairs = judge.pairs(episode);
    let (observed, reported): (Vec<_>, Vec<_>) =
        calls.iter().partition(|call| Some(call.at.source.origin) == episode.actions_from());

    let mut rows = BTreeMap::<_, Vec<Event>>::new();
    let key = |phase, at: &RecordRef| (at.turn, phase, at.time, at.seq, 0);
    // A relay's stream may have no turns, and then a call has that of its report.
    let key_of = |call: &Call| {
        let reports = pairs.iter().filter(|(_, seen)| std::ptr::eq(*seen, call));
        let turn = reports.map(|(report, _)| report.at.turn).fold(call.at.turn, usize::max);
        (turn, Phase::Worked, call.at.time, call.at.seq, 0)
    };
    let mut add = |key, event| rows.entry(key).or_default().push(event);
    for (messages, kind, phase) in [(inputs, "input", Phase::Asked), (outputs, "reply", Phase::Answered)] {
        for message in messages {
            let is_among_calls = observed.first().is_some_and(|call| call.at.is_beside(&message.at));
            add(
                key(if is_among_calls { Phase::Worked } else { phase }, &message.at),
                Event::said(kind, message, verdict),
            );
        }
    }
    observed.iter().for_each(|call| add(key_of(call), Event::call(call, verdict)));
    changes.iter().for_each(|change| add(key(Phase::Changed, &change.at), Event::change(change, verdict)));

    // A reported call that nobody saw stands after the one that its account has before it.
    let mut latest = BTreeMap::new();
    for (call, number) in reported.into_iter().zip(1..) {
        let start = (call.at.turn, Phase::Worked, i64::MIN, 0, 0);
        let place = latest.entry(call.at.source.origin).or_insert(start);
        match pairs.iter().find(|(report, _)| std::ptr::eq(*report, call)) {
            Some((_, seen)) => *place = key_of(seen),
            None => (*place, place.4) = (start.max(*place), number),
        }
        add(*place, Event::call(call, verdict));
    }
    rows.into_iter().map(|((turn, ..), events)| Row { turn, events }).collect()
}

impl Event {
    fn at(place: &RecordRef, verdict: &Verdict) -> Self {
        let citation = Citation::from(place);
        let citing = verdict.findings().enumerate().filter(|(_, finding)| finding.records.contains(&citation));
        let lane = match place.source.origin {
            Origin::Wire => "wire",
            Origin::State => "state",
            Origin::Telemetry => "spans",
            Origin::Agent | Origin::Runner => "agent",
        };
        let (record, findings) = (format!("{}#{}", citation.source, citation.seq), citing.map(|(at, _)| at).collect());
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
            title: call.tool.clone(),
            text: args.map(cut).unwrap_or_default(),
            ending: Some(ending),
            ..Self::at(&call.at, verdict)
        }
    }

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
    let mut text = value.to_text();
    if let Some((end, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.replace_range(end.., "…");
    }
    text
}
