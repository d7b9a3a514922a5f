//! One episode for a terminal: what each source recorded, in the order of events.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::ptr;

use seamline_catalog::Catalog;
use seamline_core::json::Json;
use seamline_core::record::{GuardOutcome, Outcome, ReplayOutcome, word};
use seamline_core::text::without_middle;
use seamline_judge::episode::{Call, CallKind, Episode, Intervention, ModelCall, Payload, RecordRef, Replay};
use seamline_judge::{Citation, Judge};

use super::{Cell, DOUBTFUL, FAINT, Table, counted};

const KIND_WIDTH: usize = 7;
const LONGEST_EVENT: usize = 130;
const LONGEST_RESULT: usize = 300;

/// An episode's inputs, calls, results, faults, changes and replies.
pub struct Timeline<'a>(pub &'a Episode);

impl Display for Timeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(["record", "event", ""]);
        let mut events = self.events();
        events.extend(self.0.replays.iter().filter_map(|replay| Some((&replay.at, describe_replay(replay)?))));
        events.extend(self.0.nearby_calls.iter().map(|call| (&call.at, describe(call))));
        events.extend(self.details());
        events.retain(|(at, _)| self.0.focus.as_ref().is_none_or(|focus| focus.covers(at.time)));
        // Calls from different episodes have no turns in common.
        events.sort_by_key(|(at, _)| if self.0.is_readings { (0, at.time, at.seq) } else { at.order() });
        for (at, cells) in events {
            table.row(
                [Cell::styled(format!("{}#{}", at.source.name, Citation::from(at).seq), FAINT)]
                    .into_iter()
                    .chain(cells),
            );
        }
        write!(f, "{table}")
    }
}

impl Timeline<'_> {
    /// Only the `most` last events, each on one short line.
    pub fn last(&self, most: usize) -> String {
        let events = self.events();
        let left_out = events.len().saturating_sub(most);
        let mut lines = String::new();
        if left_out > 0 {
            lines += &format!("  {}\n", Cell::styled(format!("after {}:", counted(left_out, "earlier event")), FAINT));
        }
        for (_, [kind, text]) in events.into_iter().skip(left_out) {
            lines += &format!("  {} {}\n", kind.fitted(KIND_WIDTH), text.shortened(LONGEST_EVENT));
        }
        lines
    }

    /// What only the whole timeline has room for: results, the calls that only the agent reports, and the model's failures.
    fn details(&self) -> Vec<(&RecordRef, [Cell; 2])> {
        let mut events = Vec::new();
        let in_process = calls_in_process(self.0);
        for &call in &in_process {
            let [kind, text] = describe(call);
            events.push((&call.at, [kind, text.followed_by(", by the agent's own account")]));
        }
        for call in self.0.observed_in_full().chain(in_process) {
            events.extend(call.closed_at.as_ref().zip(describe_result(call)));
        }
        events.extend(self.0.model_calls.iter().filter_map(|request| Some((&request.at, describe_trouble(request)?))));
        events
    }

    fn events(&self) -> Vec<(&RecordRef, [Cell; 2])> {
        let Episode { inputs, changes, outputs, .. } = self.0;
        let mut events: Vec<(&RecordRef, [Cell; 2])> = Vec::new();
        for input in inputs {
            events.push((&input.at, [Cell::new("input"), Cell::new(input.content.to_text())]));
        }
        for call in self.0.observed_in_full() {
            events.push((&call.at, describe(call)));
        }
        for change in changes {
            events.push((&change.at, [Cell::new("change"), Cell::new(change)]));
        }
        for output in outputs {
            let kind = if was_withheld(self.0, &output.at) { "held" } else { "output" };
            events.push((&output.at, [Cell::new(kind), Cell::new(self.0.reply_in(output).content.to_text())]));
        }
        for intervention in &self.0.interventions {
            let reply = intervention.held.as_ref().and_then(|held| held.message());
            if let Some(reply) = reply.filter(|reply| outputs.iter().all(|own| !own.at.is_same_record(&reply.at))) {
                events.push((&intervention.at, [Cell::new("held"), Cell::styled(reply.content.to_text(), DOUBTFUL)]));
            }
            events.push((&intervention.at, [Cell::new("guard"), Cell::new(describe_intervention(intervention))]));
        }
        events.sort_by_key(|(at, _)| (at.turn, at.time, at.seq));
        events
    }
}

/// Whether a guard gave the agent a notice in place of the reply `at`.
fn was_withheld(episode: &Episode, at: &RecordRef) -> bool {
    let notices =
        episode.interventions.iter().filter(|one| matches!(one.outcome, GuardOutcome::Paused | GuardOutcome::Stopped));
    notices.filter_map(|one| one.held.as_ref()?.message()).any(|reply| reply.at.is_same_record(at))
}

/// The calls that the agent's spans or transcript have, and that stand for none of the observed ones.
fn calls_in_process(episode: &Episode) -> Vec<&Call> {
    let pairs = Judge::new(&Catalog::default()).pairs(episode);
    let observed = episode.observed_in_full().flat_map(|call| [Some(call), episode.function_of(call)]).flatten();
    let told: HashSet<_> = observed.chain(pairs.iter().map(|&(reported, _)| reported)).map(ptr::from_ref).collect();
    episode.calls.iter().filter(|call| !told.contains(&ptr::from_ref(*call))).collect()
}

/// What came back, and what the agent got instead if a fault stepped in. `None` if neither has any content.
fn describe_result(call: &Call) -> Option<[Cell; 2]> {
    let brief = |payload: &Payload| without_middle(&payload.content().to_text(), LONGEST_RESULT);
    let mut parts: Vec<_> = call.result.as_ref().map(brief).or_else(|| call.error.clone()).into_iter().collect();
    if call.seen != call.outcome || call.seen_result.is_some() {
        parts.push(format!("the agent got {}", call.seen_result.as_ref().map_or_else(|| word(call.seen), brief)));
    }
    (!parts.is_empty())
        .then(|| [Cell::new("result"), Cell::styled(format!("{}: {}", call.name(), parts.join("; ")), FAINT)])
}

/// `None` for a request that the model answered in the ordinary way.
fn describe_trouble(request: &ModelCall) -> Option<[Cell; 2]> {
    let injected = request.fault.as_ref().map(|fault| format!("injected {}", fault.inject));
    let parts: Vec<_> = request.error.clone().into_iter().chain(injected).collect();
    (!parts.is_empty()).then(|| [Cell::new("model"), Cell::styled(parts.join(", "), DOUBTFUL)])
}

/// `None` for an exact match, which shows nothing that its call or reply does not.
fn describe_replay(replay: &Replay) -> Option<[Cell; 2]> {
    let notes = replay.notes.join("; ");
    match replay.outcome {
        ReplayOutcome::Miss => Some([Cell::new("miss"), Cell::styled(notes, DOUBTFUL)]),
        _ if notes.is_empty() => None,
        ReplayOutcome::Unused => Some([Cell::new("unused"), Cell::styled(notes, FAINT)]),
        ReplayOutcome::Offline => None,
        ReplayOutcome::Cassette | ReplayOutcome::Fork => Some([Cell::new("inexact"), Cell::styled(notes, FAINT)]),
    }
}

fn describe_intervention(intervention: &Intervention) -> String {
    let done = match intervention.outcome {
        GuardOutcome::AskedAgain => "gave the model the facts, and asked again",
        GuardOutcome::Restricted => "gave the model the facts, and asked again with no tools",
        GuardOutcome::Annotated => "passed the reply on with the facts added",
        GuardOutcome::Paused => "withheld the reply, and asked for a person",
        GuardOutcome::Stopped => "withheld the reply, and stopped the agent",
    };
    intervention.strategy.as_ref().map_or_else(|| done.to_owned(), |strategy| format!("{done} (`{strategy}`)"))
}

fn describe(call: &Call) -> [Cell; 2] {
    let (kind, name) = match call.kind {
        CallKind::Handoff { .. } => ("handoff", call.name().to_owned()),
        _ if call.is_part() => ("part", format!("{}: {}", call.name(), call.own_name())),
        _ => ("call", call.name().to_owned()),
    };
    let args = call.args().map(Json::brief).unwrap_or_default();
    let mut text = format!("{name} {args} -> {}", word(call.outcome));
    if let Some(fault) = &call.fault {
        text += &format!(", injected {}", fault.inject);
    } else if let Some(refusal) = &call.refused {
        text += &format!(", refused by {}", refusal.rule);
    }
    let went_well = call.outcome == Outcome::Ok && call.fault.is_none();
    [Cell::new(kind), if went_well { Cell::new(text) } else { Cell::styled(text, DOUBTFUL) }]
}
