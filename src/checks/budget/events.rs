//! Reads what each run spent, from an agent's own log or from evidence.

use std::collections::HashMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use regex::Regex;
use seamline_catalog::document::{Problems, Row, Rows, suggest};
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome, ReplayOutcome, word};
use seamline_evidence::mask::MaskView;
use seamline_judge::episode::{Call, Episode};

use super::Limit;

/// The field names under which a log may name its run.
const RUN: &str = "run run_id runId session session_id sessionId trace_id traceId conversation_id conversationId \
    thread_id threadId";
/// The field names under which a log may name what was called.
const ACTION: &str = "action tool tool_name toolName name step";
/// The values of a line's `kind`, and the limit that each counts against.
const KINDS: [(&str, Limit); 4] = [
    ("tool", Limit::ToolCalls),
    ("frontier", Limit::FrontierCalls),
    ("retry", Limit::Retries),
    ("iteration", Limit::Iterations),
];

/// The runs in a log or in evidence, with what each spent.
#[derive(Default)]
pub(super) struct Ledger {
    /// The runs, in the order in which they began.
    pub runs: Vec<Run>,
    /// How many lines named no run.
    pub unattributed: usize,
    /// How many of those are calls, which any of the runs may have made.
    pub uncharged: usize,
}

/// What one run spent. In evidence, a run is an episode.
#[derive(Default)]
pub(super) struct Run {
    pub(super) id: String,
    pub(super) charges: Vec<Charge>,
    /// The limits for which every charge would have been seen, so that no charge means that nothing was spent.
    pub(super) watched: Vec<Limit>,
    pub(super) seconds: Option<f64>,
    /// How many of its lines are neither a charge nor a note.
    pub(super) unclassified: usize,
    /// How many of its calls a relay refused.
    pub(super) refused: usize,
    /// Why some of its calls may be missing.
    pub(super) doubt: Option<String>,
}

/// One unit spent against a limit.
pub(super) struct Charge {
    pub limit: Limit,
    /// What was done, or `None` if this charge cannot be part of a loop.
    pub event: Option<Event>,
}

/// A step of a run, with enough detail to tell whether it repeats another.
pub(super) struct Event {
    pub action: String,
    pub error: Option<String>,
    args: Option<Json>,
    result: Option<Json>,
    turn: usize,
}

impl Ledger {
    /// Reads a log of one event a line.
    pub(super) fn read(log: &Rows) -> Result<Self, Problems> {
        let mask_view = MaskView::default();
        let mut ledger = Self::default();
        let mut index_by_id = HashMap::new();
        // For each run's index, the earliest and the latest time in its lines.
        let mut time_ranges = HashMap::<usize, (f64, f64)>::new();
        for row in &log.rows {
            let Some(id) = row.first(RUN).map(Json::to_text) else {
                ledger.unattributed += 1;
                if row.first(ACTION).is_some() {
                    ledger.uncharged += 1;
                }
                continue;
            };
            let index = *index_by_id.entry(id).or_insert_with_key(|id| {
                ledger.runs.push(Run { id: mask_view.text(id), ..Run::default() });
                ledger.runs.len() - 1
            });
            let run = &mut ledger.runs[index];
            if let Some(time) = row.first("ts time timestamp elapsed") {
                let remedy = "the time cannot be read; write it like 2026-01-31T09:30:00Z, or as seconds";
                let time = seconds(time).ok_or_else(|| log.error(row.line, remedy))?;
                // A run with a single time has no duration.
                if let Some((earliest, latest)) = time_ranges.get_mut(&index) {
                    *earliest = earliest.min(time);
                    *latest = latest.max(time);
                    run.seconds = Some(*latest - *earliest);
                } else {
                    time_ranges.insert(index, (time, time));
                }
            }
            run.add_line(row, &mask_view).map_err(|message| log.error(row.line, message))?;
        }
        if ledger.runs.is_empty() {
            return Err(log.whole_error("no line names a run; give each a `run`, `session` or `trace_id`"));
        }
        Ok(ledger)
    }
}

impl Run {
    /// Charges the run for one line of its log, unless the line is only a note.
    fn add_line(&mut self, row: &Row, mask_view: &MaskView) -> Result<(), String> {
        let text =
            |names| row.first(names).map(|value| mask_view.text(&value.to_text())).filter(|text| !text.is_empty());
        let action = text(ACTION);
        let limit = if let Some(kind) = text("kind") {
            limit_of_kind(&kind.to_lowercase())?
        } else {
            match text("type").map(|word| word.to_lowercase()).as_deref() {
                Some("tool" | "command" | "edit") => Limit::ToolCalls,
                Some("model") => Limit::FrontierCalls,
                Some("task" | "decision" | "outcome" | "claim") => return Ok(()),
                _ if action.is_some() => Limit::ToolCalls,
                _ => {
                    self.unclassified += 1;
                    return Ok(());
                }
            }
        };
        let event = Event {
            action: action.unwrap_or_default(),
            error: text("error err error_kind exception"),
            args: row.first("args arguments input").cloned(),
            result: row.first("result output response_digest").cloned(),
            turn: 0,
        };
        self.charges.push(Charge { limit, event: Some(event) });
        Ok(())
    }
}

fn limit_of_kind(kind: &str) -> Result<Limit, String> {
    match KINDS.into_iter().find(|(name, _)| *name == kind) {
        Some((_, limit)) => Ok(limit),
        None => Err(format!("unknown kind `{kind}`; {}", suggest(kind, KINDS.map(|(name, _)| name)))),
    }
}

impl From<&Episode> for Run {
    fn from(episode: &Episode) -> Self {
        let calls: Vec<_> = episode.observed_in_full().collect();
        let bare = |limit| Charge { limit, event: None };
        let mut charges = Vec::new();
        let mut latest_by_tool = HashMap::<&str, &Call>::new();
        for &call in &calls {
            // What a fault did, and the retry that it provoked, are not the agent's doing.
            let event = if call.fault.is_none() { Some(call.into()) } else { None };
            charges.push(Charge { limit: Limit::ToolCalls, event });
            if let Some(before) = latest_by_tool.insert(&call.tool, call)
                && before.repeats(call)
                && before.fault.is_none()
                && before.seen != Outcome::Ok
            {
                charges.push(bare(Limit::Retries));
            }
        }
        charges.extend(episode.inputs.iter().map(|_| bare(Limit::Iterations)));
        // A client sends a request that missed again and again, and none of those reaches a model.
        let answered = episode.model_calls.iter().filter(|call| call.replay != Some(ReplayOutcome::Miss));
        charges.extend(answered.map(|_| bare(Limit::FrontierCalls)));

        // The times in an imported transcript are those of the import, so they say nothing of how long the agent took.
        let records = calls.iter().flat_map(|call| [&call.at].into_iter().chain(&call.closed_at));
        let times = || records.clone().filter(|record| record.source.origin != Origin::Agent).map(|record| record.time);
        let timed = episode.end.as_ref().and_then(|end| end.elapsed_ms).map(|millis| millis as f64 / 1e3);
        let seconds = timed.or_else(|| Some((times().max()? - times().min()?) as f64 / 1e6));
        let doubt = episode.blind_spot().map(str::to_owned);
        Self {
            id: episode.id.clone(),
            charges,
            watched: if doubt.is_none() { vec![Limit::ToolCalls, Limit::Retries] } else { Vec::new() },
            seconds: seconds.filter(|_| episode.ran_in_real_time()),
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
    /// Whether `other` asks for the same thing in the same turn.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        (&self.action, &self.args, self.turn) == (&other.action, &other.args, other.turn)
    }

    /// Whether `other` repeats this event and ended in the same way. Errors that differ only by an id are the same.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let is_blank = self.action.is_empty() && self.error.is_none() && self.result.is_none();
        !is_blank
            && self.repeats(other)
            && self.result == other.result
            && self.error.as_deref().map(without_ids) == other.error.as_deref().map(without_ids)
    }
}

/// `error` without its long words that have a digit: "request 7f3a91 timed out" loses `7f3a91`.
fn without_ids(error: &str) -> String {
    static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w-]{6,}|\d{4,}").expect("it is valid"));
    let unless_id = |word: &regex::Captures<'_>| {
        if word[0].contains(char::is_numeric) { String::new() } else { word[0].to_owned() }
    };
    LONG_WORD.replace_all(error, unless_id).into_owned()
}

/// A time in a log as seconds. It may be written in ISO 8601 or as a number.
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
