//! The traffic of a period at a glance: the judge's findings in the order of their need, and the calls by tool.
//!
//! It has no rule of its own for what went wrong.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline_catalog::matcher::Truth;
use seamline_judge::episode::{Call, CallKind, Episode, Period};
use seamline_judge::{Citation, Code, Finding, Judge, Level, Severity};
use serde::Serialize;

use crate::EpisodeReader;

/// An episode with more calls than this is shown only around a finding.
const MOST_CALLS_SHOWN_WHOLE: usize = 40;
/// How many seconds before and after a finding are then shown, at least.
const SECONDS_AROUND: i64 = 10;

/// What happened in a period. This is the JSON output of `judge --summary`.
#[derive(Default, Serialize)]
pub struct Traffic {
    /// The period's first moment.
    pub since: Option<Timestamp>,
    /// The first moment after it.
    pub until: Option<Timestamp>,
    /// How many episodes have a record in it.
    pub episodes: usize,
    /// How many of those had not come to an end.
    pub under_way: usize,
    /// How many of them had nothing to be checked against but their own calls.
    pub unchecked: usize,
    /// How many of them have lost a part to pruning. What cannot be told of these is not among the incidents.
    pub partly_pruned: usize,
    /// How many warnings of low severity there are. They are not among the incidents.
    pub minor_warnings: usize,
    /// The findings that need a look, the most urgent first.
    pub incidents: Vec<Incident>,
    /// The tools, those with unknown outcomes and failures first.
    pub tools: Vec<ToolUse>,
    /// What the verdicts say nothing about.
    pub not_tested: BTreeSet<String>,
}

/// A finding, with its time and the way to it.
#[derive(Serialize)]
pub struct Incident {
    /// That of the latest record which it rests on, or else of the episode's latest.
    pub time: Timestamp,
    /// The episode.
    pub episode: String,
    /// What the judge found.
    #[serde(flatten)]
    pub finding: Finding,
    /// How many episodes have this very finding. A flaw in the evidence may be in all.
    pub episodes: usize,
    /// A command that shows it.
    pub command: String,
    /// How the first call that it cites ended, which tells apart two kinds of trouble with one tool.
    #[serde(skip)]
    worked: Option<Truth>,
}

/// The calls of one tool that one source saw.
#[derive(Default, Serialize)]
pub struct ToolUse {
    /// The relay or other source.
    pub source: String,
    /// The tool. In a path, `{id}` stands for a segment that looks like one.
    pub tool: String,
    /// How many calls were made.
    pub calls: usize,
    /// How many of them failed or were refused.
    pub failed: usize,
    /// How many got no clear answer, and may have acted.
    pub unknown: usize,
    /// How many were still waiting for their answer.
    pub under_way: usize,
    /// The time from call to result, if a relay saw both.
    pub latency_ms: Option<Latency>,
    #[serde(skip)]
    microseconds: Vec<i64>,
}

/// Times in milliseconds.
#[derive(Clone, Copy, Serialize)]
#[allow(missing_docs)]
pub struct Latency {
    pub p50: f64,
    pub p95: f64,
    pub max: f64,
}

/// Words the command that shows an episode, or the given period of it.
type Command<'a> = &'a (dyn Fn(&str, Option<[Timestamp; 2]>) -> String + Sync);

/// The traffic of some episodes, before it is put in order.
#[derive(Default)]
struct Tally {
    traffic: Traffic,
    tools: BTreeMap<(String, String), ToolUse>,
}

impl Traffic {
    /// Judges all that `evidence` has of `period`.
    pub fn of(evidence: &mut EpisodeReader, judge: &Judge<'_>, period: Period, command: Command<'_>) -> Self {
        evidence.focus_on(period);
        let ids = [evidence.ids(), evidence.ids_of_readings()].concat();
        let tallies = ids.par_iter().map(|id| Tally::of(&evidence.episode_under(judge.catalog(), id), judge, command));
        let Tally { traffic, tools } = tallies.reduce(Tally::default, Tally::and);
        let mut tools: Vec<_> = tools.into_values().map(ToolUse::with_latency).collect();
        tools.sort_by_key(|tool| Reverse((tool.unknown, tool.failed, tool.calls)));
        Self { since: period.since, until: period.until, incidents: in_order(traffic.incidents), tools, ..traffic }
    }

    /// How many calls were made.
    pub fn calls(&self) -> usize {
        self.tools.iter().map(|tool| tool.calls).sum()
    }
}

impl Tally {
    fn of(episode: &Episode, judge: &Judge<'_>, command: Command<'_>) -> Self {
        let mut tally = Self::default();
        let Some((focus, latest)) = episode.focus.as_ref().and_then(|focus| Some((focus, focus.latest()?))) else {
            return tally;
        };
        for call in episode.observed().filter(|call| focus.period.contains(call.at.time)) {
            let (source, tool) = (call.at.source.name.clone(), tool_of(call));
            let fresh = || ToolUse { source: source.clone(), tool: tool.clone(), ..ToolUse::default() };
            tally.tools.entry((source.clone(), tool.clone())).or_insert_with(fresh).add(call, episode);
        }

        let verdict = judge.verdict(episode);
        let traffic = &mut tally.traffic;
        traffic.episodes = usize::from(!episode.is_readings);
        traffic.partly_pruned = usize::from(episode.is_parted);
        traffic.under_way = usize::from(focus.is_under_way());
        traffic.not_tested = verdict.not_tested.iter().map(|what| what.to_string()).collect();
        for finding in verdict.findings() {
            if matches!(finding.code, Code::NothingChecked | Code::NoScenario) {
                traffic.unchecked = 1;
                continue;
            }
            if episode.is_parted && finding.code == Code::Incomplete {
                continue;
            }
            if finding.level == Level::Warning && finding.severity == Severity::Low {
                traffic.minor_warnings += 1;
                continue;
            }
            let times = || finding.records.iter().filter_map(|record| focus.time_of(record));
            let time = times().filter(|&time| focus.period.contains(time)).max().unwrap_or(latest);
            let is_long = episode.is_readings || episode.calls.len() > MOST_CALLS_SHOWN_WHOLE;
            let around = is_long.then(|| minutes_around(times().min().unwrap_or(time), times().max().unwrap_or(time)));
            let is_first_cited = |call: &&Call| {
                finding
                    .records
                    .first()
                    .is_some_and(|first| first.source == call.at.source.name && *first == Citation::from(&call.at))
            };
            traffic.incidents.push(Incident {
                time: timestamp(time),
                episode: episode.id.clone(),
                finding: finding.clone(),
                episodes: 1,
                command: command(&episode.id, around),
                worked: episode.calls.iter().find(is_first_cited).map(Call::worked),
            });
        }
        tally
    }

    fn and(mut self, other: Self) -> Self {
        let (own, more) = (&mut self.traffic, other.traffic);
        own.episodes += more.episodes;
        own.under_way += more.under_way;
        own.unchecked += more.unchecked;
        own.partly_pruned += more.partly_pruned;
        own.minor_warnings += more.minor_warnings;
        own.incidents.extend(more.incidents);
        own.not_tested.extend(more.not_tested);
        for (name, more) in other.tools {
            let Some(own) = self.tools.get_mut(&name) else {
                self.tools.insert(name, more);
                continue;
            };
            own.calls += more.calls;
            own.failed += more.failed;
            own.unknown += more.unknown;
            own.under_way += more.under_way;
            own.microseconds.extend(more.microseconds);
        }
        self
    }
}

impl ToolUse {
    fn add(&mut self, call: &Call, episode: &Episode) {
        self.calls += 1;
        match call.worked() {
            Truth::Yes => {}
            Truth::No => self.failed += 1,
            Truth::Unknown if episode.is_in_flight(call) => self.under_way += 1,
            Truth::Unknown => self.unknown += 1,
        }
        // The times on an imported record say only when it was imported.
        if let Some(end) = call.closed_at.as_ref().filter(|end| end.source.origin.is_relay()) {
            self.microseconds.push(end.time - call.at.time);
        }
    }

    fn with_latency(mut self) -> Self {
        let mut times = std::mem::take(&mut self.microseconds);
        times.sort_unstable();
        let percentile = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1] as f64 / 1000.0;
        self.latency_ms =
            (!times.is_empty()).then(|| Latency { p50: percentile(50), p95: percentile(95), max: percentile(100) });
        self
    }
}

/// The worst and then the latest first, but one of each kind before any second, so that a flood hides nothing.
fn in_order(mut incidents: Vec<Incident>) -> Vec<Incident> {
    incidents.sort_by_key(|Incident { finding, time, worked, .. }| {
        let is_plain_failure = finding.level == Level::Warning && *worked == Some(Truth::No);
        let is_only_a_gap = finding.code.is_of_evidence() && finding.code != Code::Tampered;
        (is_only_a_gap, finding.level != Level::Failed, is_plain_failure, finding.severity, Reverse(*time))
    });
    let mut ranked: Vec<(usize, Incident)> = Vec::new();
    let (mut flaws, mut kinds) = (HashMap::new(), BTreeMap::new());
    for incident in incidents {
        let Finding { code, level, subject, message, records, .. } = &incident.finding;
        if code.is_of_evidence() {
            let flaw =
                (message.clone(), records.iter().map(|record| (record.stream.clone(), record.seq)).collect::<Vec<_>>());
            let place = *flaws.entry(flaw).or_insert(ranked.len());
            if let Some((_, known)) = ranked.get_mut(place) {
                known.episodes += 1;
                continue;
            }
        }
        let tool = subject.as_deref().map(without_ids);
        let earlier = kinds.entry((*code, *level, tool, incident.worked)).or_insert(0);
        *earlier += 1;
        ranked.push((*earlier, incident));
    }
    ranked.sort_by_key(|(nth, _)| *nth);
    ranked.into_iter().map(|(_, incident)| incident).collect()
}

fn tool_of(call: &Call) -> String {
    if matches!(call.kind, CallKind::Http { .. }) { without_ids(call.name()) } else { call.name().to_owned() }
}

/// `GET /v1/orders/{id}` for `GET /v1/orders/A-1001`.
fn without_ids(route: &str) -> String {
    let is_version = |segment: &str| {
        segment.strip_prefix('v').is_some_and(|number| number.parse::<f32>().is_ok_and(|number| number < 20.0))
    };
    let is_id = |segment: &str| segment.contains(|c: char| c.is_ascii_digit() || c == '[') && !is_version(segment);
    let segments =
        route.split('/').enumerate().map(|(place, segment)| if place > 0 && is_id(segment) { "{id}" } else { segment });
    segments.collect::<Vec<_>>().join("/")
}

/// The whole minutes that hold the times from `first` to `last`, which are in microseconds.
fn minutes_around(first: i64, last: i64) -> [Timestamp; 2] {
    let minute = |time: i64, seconds: i64| (time / 1_000_000 + seconds).div_euclid(60) * 60_000_000;
    [minute(first, -SECONDS_AROUND), minute(last, SECONDS_AROUND + 60)].map(timestamp)
}

fn timestamp(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}
