//! Lays an episode out as rows of events, so that the records that several sources made of one call stand side by side.

mod markdown;
mod order;

use std::collections::HashSet;

use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, GuardOutcome, Origin, Outcome, ReplayOutcome, word};
use seamline_core::text::shortened;
use seamline_judge::episode::{Args, Call, Change, Episode, Message, ModelCall, RecordRef};
use seamline_judge::{Citation, Judge, Verdict};
use serde::Serialize;

use self::order::{Actions, Step};
use crate::EpisodeReader;

/// Longer text is cut. The evidence has all of it.
const LONGEST_VALUE: usize = 2000;
const LONGEST_REPLY: usize = 10_000;
const MOST_COLUMNS: usize = 40;

/// The records of one event, each from a different source.
#[derive(Serialize)]
pub(super) struct Row {
    turn: usize,
    /// Microseconds since the first row, if its source has a clock that agrees with the order.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<u64>,
    events: Vec<Event>,
}

/// What one source recorded.
#[derive(Serialize)]
struct Event {
    lane: &'static str,
    title: String,
    text: String,
    record: String,
    /// The findings that cite this record, by their index in the verdict.
    findings: Vec<usize>,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Kind {
    Input,
    Model(Request),
    Call(Ending),
    Handoff(Ending),
    Result(Ending),
    Reply(Speech),
    Held(Speech),
    Guard { done: GuardOutcome },
    End,
    Change { op: ChangeKind, columns: Vec<Column>, more: usize },
    Unchanged,
}

#[derive(Serialize)]
struct Request {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    took: Option<u64>,
    fault: Option<String>,
    replay: Option<ReplayOutcome>,
}

/// How a call ended.
#[derive(Serialize)]
struct Ending {
    outcome: Outcome,
    seen: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<String>,
    /// What a fault gave the agent in place of the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    given: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    took: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<String>,
    /// Whether the result has a row of its own, further down.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ends_later: bool,
}

#[derive(Serialize)]
struct Speech {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    markdown: Vec<markdown::Node>,
}

/// A value that a change added, removed or replaced, as JSON.
#[derive(Serialize)]
struct Column {
    name: String,
    before: Option<String>,
    after: Option<String>,
}

/// The rows of the episode that `verdict` is about, in order.
pub(super) fn rows(verdict: &Verdict, evidence: &EpisodeReader, judge: &Judge<'_>) -> Vec<Row> {
    let episode = &evidence.episode_under(judge.catalog(), &verdict.id);
    let actions = Actions::of(episode, judge);
    let steps = order::steps(episode, &actions);
    let mut ending_later = HashSet::new();
    for placed in &steps {
        if let Step::Result(call) = placed.step {
            ending_later.insert(std::ptr::from_ref(call));
        }
    }
    let events = Events { episode, verdict, ending_later };

    let start = steps.iter().find_map(|placed| placed.time).unwrap_or_default();
    let mut latest = start;
    let mut rows = Vec::with_capacity(steps.len());
    for placed in steps {
        let time = match placed.step {
            // A relay records what a request holds a moment after that request began.
            Step::Model(call) => placed.time.map(|time| time.max(latest.min(call.at.time))),
            _ => placed.time,
        };
        let time = time.filter(|time| *time >= latest);
        latest = time.unwrap_or(latest);
        let events = match placed.step {
            Step::Call(leader) => actions.beside(leader).iter().map(|call| events.call(call)).collect(),
            step => vec![events.of(step)],
        };
        rows.push(Row { turn: placed.turn, at: time.map(|time| time.abs_diff(start)), events });
    }
    rows
}

/// Makes the events of one episode.
struct Events<'a> {
    episode: &'a Episode,
    verdict: &'a Verdict,
    /// The calls whose results have rows of their own.
    ending_later: HashSet<*const Call>,
}

impl Events<'_> {
    fn of(&self, step: Step<'_>) -> Event {
        match step {
            Step::Input(input) => Event { text: cut(&input.content), ..self.at(&input.at, Kind::Input) },
            Step::Model(call) => self.request(call),
            Step::Call(call) => self.call(call),
            Step::Result(call) => {
                let event = self.at(call.closed_at.as_ref().unwrap_or(&call.at), Kind::Result(Ending::of(call)));
                Event { title: call.own_name().to_owned(), ..event }
            }
            Step::Reply(reply) => self.said(self.episode.reply_in(reply), Kind::Reply),
            Step::Held(reply) => self.said(reply, Kind::Held),
            Step::Guard(guard) => Event {
                title: guard.strategy.clone().unwrap_or_default(),
                text: shortened(&guard.text, LONGEST_VALUE),
                ..self.at(&guard.at, Kind::Guard { done: guard.outcome })
            },
            Step::End(end) => Event {
                title: word(end.ending),
                text: shortened(end.error.as_deref().unwrap_or_default(), LONGEST_VALUE),
                ..self.at(&end.at, Kind::End)
            },
            Step::Change(change) => self.change(change),
            Step::Unchanged => {
                let names: Vec<_> = self.episode.sources_of(Origin::State).map(|source| &*source.name).collect();
                let (title, text, record) = (names.join(", "), String::new(), String::new());
                Event { lane: "state", title, text, record, findings: Vec::new(), kind: Kind::Unchanged }
            }
        }
    }

    /// An event with only the fields that follow from its record.
    fn at(&self, place: &RecordRef, kind: Kind) -> Event {
        let citation = Citation::from(place);
        let citing = self.verdict.findings().enumerate().filter(|(_, finding)| finding.records.contains(&citation));
        let lane = match place.source.origin {
            Origin::Wire => "wire",
            Origin::State => "state",
            Origin::Telemetry => "spans",
            Origin::Agent | Origin::Model | Origin::Runner => "agent",
        };
        let record = format!("{}#{}", citation.source, citation.seq);
        let findings = citing.map(|(index, _)| index).collect();
        Event { lane, title: String::new(), text: String::new(), record, findings, kind }
    }

    fn said(&self, Message { at, content }: &Message, kind: fn(Speech) -> Kind) -> Event {
        let text = shortened(&content.to_text(), LONGEST_REPLY);
        let is_prose = content.as_str().is_some() && !text.trim_start().starts_with('{');
        let markdown = if is_prose { markdown::parse(&text) } else { Vec::new() };
        Event { lane: "agent", text, ..self.at(at, kind(Speech { markdown })) }
    }

    fn request(&self, call: &ModelCall) -> Event {
        let request = Request {
            input_tokens: call.input_tokens,
            output_tokens: call.output_tokens,
            took: Some(call.duration_us).filter(|took| *took > 0),
            fault: call.fault.as_ref().map(|fault| fault.inject.to_string()),
            replay: call.replay,
        };
        Event {
            title: shortened(call.model.as_deref().unwrap_or_default(), LONGEST_VALUE),
            text: shortened(call.error.as_deref().unwrap_or_default(), LONGEST_VALUE),
            ..self.at(&call.at, Kind::Model(request))
        }
    }

    fn call(&self, call: &Call) -> Event {
        let args = if let Args::Lone(value) = &call.args { Some(value) } else { call.args() };
        let mut ending = Ending::of(call);
        if self.ending_later.contains(&std::ptr::from_ref(call)) {
            ending = Ending { result: None, given: None, ends_later: true, ..ending };
        }
        let kind = if call.is_handoff() { Kind::Handoff(ending) } else { Kind::Call(ending) };
        Event { title: call.own_name().to_owned(), text: args.map(cut).unwrap_or_default(), ..self.at(&call.at, kind) }
    }

    /// Shows the row's key, and only the columns that differ.
    fn change(&self, change: &Change) -> Event {
        fn cell<'a>(row: Option<&'a Json>, name: &str) -> Option<&'a Json> {
            row?.get(name)
        }
        let (before, after) = (change.before.as_ref(), change.after.as_ref());
        let gone = before.into_iter().flat_map(Json::members).filter(|(name, _)| cell(after, name).is_none());
        let names = after.into_iter().flat_map(Json::members).chain(gone).map(|(name, _)| name);
        let is_in_key =
            |name| (before.is_none() || after.is_none()) && cell(change.key.as_ref(), name) == change.row().get(name);
        let mut changed = names.filter(|&name| cell(before, name) != cell(after, name) && !is_in_key(name));
        let shown = |row, name| cell(row, name).map(|value| shortened(&value.to_string(), LONGEST_VALUE));
        let column = |name| Column { before: shown(before, name), after: shown(after, name), name: String::from(name) };
        let columns: Vec<_> = changed.by_ref().take(MOST_COLUMNS).map(column).collect();
        let text = match &change.key {
            Some(key) => cut(key),
            None if columns.is_empty() || change.op == ChangeKind::Update => cut(change.row()),
            None => String::new(),
        };
        let kind = Kind::Change { op: change.op, columns, more: changed.count() };
        Event { title: change.table.clone(), text, ..self.at(&change.at, kind) }
    }
}

impl Ending {
    fn of(call: &Call) -> Self {
        let result = call.result.as_ref().map(|result| cut(result.content()));
        let closed_at = call.closed_at.as_ref().filter(|_| call.at.source.origin != Origin::Agent);
        Self {
            outcome: call.outcome,
            seen: call.seen,
            result: result.or_else(|| Some(shortened(call.error.as_deref()?, LONGEST_VALUE))),
            given: call.seen_result.as_ref().map(|result| cut(result.content())),
            took: closed_at.map(|end| end.time.abs_diff(call.at.time)),
            fault: call.fault.as_ref().map(|fault| fault.inject.to_string()),
            subject: call.identity.as_ref().and_then(|token| token.subject.clone()),
            ends_later: false,
        }
    }
}

fn cut(value: &Json) -> String {
    shortened(&value.to_text(), LONGEST_VALUE)
}
