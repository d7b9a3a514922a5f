//! What runs are charged for, from an agent's own log or from evidence.

use std::collections::HashMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use regex::Regex;
use seamline_catalog::document::{Problems, Rows, suggest};
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome, word};
use seamline_evidence::mask::MaskView;
use seamline_judge::episode::{Call, Episode};

use super::Limit;

const RUN: &str = "run run_id runId session session_id sessionId trace_id traceId conversation_id conversationId \
    thread_id threadId";
const ACTION: &str = "action tool tool_name toolName name step";
const KINDS: [(&str, Limit); 4] = [
    ("tool", Limit::ToolCalls),
    ("frontier", Limit::FrontierCalls),
    ("retry", Limit::Retries),
    ("iteration", Limit::Iterations),
];

/// Some runs.
#[derive(Default)]
pub struct Ledger {
    /// In the order in which they began.
    pub runs: Vec<Run>,
    /// How many lines named none.
    pub unattributed: usize,
    /// How many of those are calls, which any of the runs may have made.
    pub uncharged: usize,
}

/// What one run is charged for.
#[derive(Default)]
pub struct Run {
    pub(super) id: String,
    pub(super) charges: Vec<Charge>,
    /// Limits whose every charge would have been seen, so that none means none.
    pub(super) watched: Vec<Limit>,
    pub(super) seconds: Option<f64>,
    pub(super) unclassified: usize,
    pub(super) refused: usize,
    pub(super) doubt: Option<String>,
}

pub(super) struct Charge {
    pub limit: Limit,
    /// `None` if it has no part in a loop.
    pub event: Option<Event>,
}

pub(super) struct Event {
    pub action: String,
    pub error: Option<String>,
    args: Option<Json>,
    result: Option<Json>,
    turn: usize,
}

impl Ledger {
    /// Reads a log of one event a line.
    pub fn read(log: &Rows) -> Result<Self, Problems> {
        let (mut ledger, mut places, mask_view) = (Self::default(), HashMap::new(), MaskView::default());
        for row in &log.rows {
            let Some(id) = row.first(RUN).map(Json::to_text) else {
                ledger.unattributed += 1;
                ledger.uncharged += usize::from(row.first(ACTION).is_some());
                continue;
            };
            let (place, stamps) = places.entry(id.clone()).or_insert((ledger.runs.len(), None));
            if *place == ledger.runs.len() {
                ledger.runs.push(Run { id: mask_view.text(&id), ..Run::default() });
            }
            let run = &mut ledger.runs[*place];
            if let Some(time) = row.first("ts time timestamp elapsed") {
                let remedy = "the time cannot be read; write it like 2026-01-31T09:30:00Z, or as seconds";
                let time = seconds(time).ok_or_else(|| log.error(row.line, remedy))?;
                let span = stamps.map(|(earliest, latest): (f64, f64)| (earliest.min(time), latest.max(time)));
                run.seconds = span.map(|(earliest, latest)| latest - earliest);
                *stamps = span.or(Some((time, time)));
            }
            let text =
                |names| row.first(names).map(|value| mask_view.text(&value.to_text())).filter(|text| !text.is_empty());
            let (action, error) = (text(ACTION), text("error err error_kind exception"));
            let (kind, sort) =
                (text("kind").map(|kind| kind.to_lowercase()), text("type").map(|sort| sort.to_lowercase()));
            let limit = match (kind.as_deref(), sort.as_deref()) {
                (Some(kind), _) => {
                    KINDS.into_iter().find(|(name, _)| *name == kind).map(|(_, limit)| limit).ok_or_else(|| {
                        log.error(
                            row.line,
                            format!("unknown kind `{kind}`; {}", suggest(kind, KINDS.map(|(name, _)| name))),
                        )
                    })?
                }
                (_, Some("tool" | "command" | "edit")) => Limit::ToolCalls,
                (_, Some("model")) => Limit::FrontierCalls,
                (_, Some("task" | "decision" | "outcome" | "claim")) => continue,
                _ if action.is_some() => Limit::ToolCalls,
                _ => {
                    run.unclassified += 1;
                    continue;
                }
            };
            let (args, result) = (row.first("args arguments input"), row.first("result output response_digest"));
            let (action, args, result) = (action.unwrap_or_default(), args.cloned(), result.cloned());
            run.charges.push(Charge { limit, event: Some(Event { action, error, args, result, turn: 0 }) });
        }
        if ledger.runs.is_empty() {
            return Err(log.whole_error("no line names a run; give each a `run`, `session` or `trace_id`"));
        }
        Ok(ledger)
    }
}

impl From<&Episode> for Run {
    fn from(episode: &Episode) -> Self {
        let calls: Vec<_> = episode.observed().collect();
        let bare = |limit| Charge { limit, event: None };
        let mut charges = Vec::new();
        let mut latest = HashMap::<&str, &Call>::new();
        for &call in &calls {
            // What a fault did, and the retry that it provoked, are not the agent's doing.
            charges.push(Charge { limit: Limit::ToolCalls, event: call.fault.is_none().then(|| call.into()) });
            let before =
                latest.insert(&call.tool, call).filter(|before| before.repeats(call) && before.fault.is_none());
            charges.extend(before.filter(|before| before.seen != Outcome::Ok).map(|_| bare(Limit::Retries)));
        }
        charges.extend(episode.inputs.iter().map(|_| bare(Limit::Iterations)));
        charges.extend(episode.model_calls.iter().map(|_| bare(Limit::FrontierCalls)));

        // An import's clock says when it ran, and not when the agent did.
        let places = calls.iter().flat_map(|call| [&call.at].into_iter().chain(&call.closed_at));
        let times = || places.clone().filter(|place| place.source.origin != Origin::Agent).map(|place| place.time);
        let timed = episode.end.as_ref().and_then(|end| end.elapsed_ms).map(|millis| millis as f64 / 1e3);
        let doubt = episode.blind_spot().map(str::to_owned);
        Self {
            id: episode.id.clone(),
            charges,
            watched: if doubt.is_none() { vec![Limit::ToolCalls, Limit::Retries] } else { Vec::new() },
            seconds: timed.or_else(|| Some((times().max()? - times().min()?) as f64 / 1e6)),
            unclassified: 0,
            refused: calls.iter().filter(|call| call.refused.is_some()).count(),
            doubt,
        }
    }
}

impl From<&Call> for Event {
    fn from(call: &Call) -> Self {
        Self {
            action: call.tool.clone(),
            error: (call.outcome != Outcome::Ok).then(|| word(call.outcome)),
            // Calls whose arguments are unknown cannot be shown to be alike.
            args: Some(call.args().cloned().unwrap_or_else(|| Json::Number(call.id.into()))),
            result: call.result.as_ref().map(|result| result.content().clone()),
            turn: call.at.turn,
        }
    }
}

impl Event {
    pub fn repeats(&self, other: &Self) -> bool {
        (&self.action, &self.args, self.turn) == (&other.action, &other.args, other.turn)
    }

    /// Errors that differ only by an id are the same error.
    pub fn is_same(&self, other: &Self) -> bool {
        static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w-]{6,}|\d{4,}").expect("it is valid"));
        let gist = |error: &String| {
            let unless_id = |word: &regex::Captures<'_>| {
                if word[0].contains(char::is_numeric) { String::new() } else { word[0].to_owned() }
            };
            ID.replace_all(error, unless_id).into_owned()
        };
        let is_blank = self.action.is_empty() && self.error.is_none() && self.result.is_none();
        !is_blank
            && self.repeats(other)
            && self.result == other.result
            && self.error.as_ref().map(gist) == other.error.as_ref().map(gist)
    }
}

fn seconds(time: &Json) -> Option<f64> {
    let dated = || {
        let text = time.as_str()?;
        let in_utc = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        Some(text.parse::<Timestamp>().ok().or_else(in_utc)?.as_microsecond() as f64 / 1e6)
    };
    // As seconds since 1970, anything larger is after the year 5000, so it counts milli-, micro- or nanoseconds.
    let counted =
        |count: f64| [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| count / unit).find(|seconds| *seconds < 1e11);
    time.to_number().map_or_else(dated, |number| counted(number.to_f64()))
}
