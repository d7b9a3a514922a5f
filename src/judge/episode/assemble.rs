//! Reads an episode's records into one [`Episode`].

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use seamline_catalog::Catalog;
use seamline_core::json::Json;
use seamline_core::record;
use seamline_core::record::{Begin, Body, CallResult, Direction, Origin, Outcome, protocol};
use seamline_core::text::Consent;
use seamline_evidence::mask::Masked;
use serde_json::value::RawValue;

use super::conversations::{self, Roles};
use super::spans::Spans;
use super::{
    Approval, Args, Call, CallKind, Change, CoverageGap, End, Episode, Goal, Intervention, KeptRecord, KnownTools,
    Message, ModelCall, Probe, RecordRef, Replay, Source, answers, background, calls_in_text, dialogue, function,
    replay, route,
};
use crate::{Code, is_answering_tool};

/// An episode that is being put together, one stream after another.
pub(crate) struct Assembler {
    pub episode: Episode,
    /// More will follow the records, so a reply that may yet turn out to be for the agent's own ends is left out.
    pub is_under_way: bool,
    spans: Spans,
    /// Whether somebody marked the ends of turns in the streams.
    has_checkpoints: bool,
    /// The calls that a model relay saw only in the history that the agent sent.
    recounted: Vec<Call>,
    /// The records of the functions that only handed work to a subagent.
    delegations: Vec<RecordRef>,
}

impl Episode {
    /// The episode that one source's `records` make, with its calls read as `catalog` says.
    ///
    /// The records have never left memory, so there is nothing to verify and none can be missing.
    pub fn from_records(id: &str, source: Source, records: &[Masked], catalog: &Catalog) -> Self {
        let kept: Vec<_> = (0..).zip(records).map(|(seq, record)| KeptRecord::in_memory(seq, 0, record)).collect();
        let source = Arc::new(source);
        let mut assembler = Assembler::new(id, true, Arc::default());
        assembler.add(&source, &kept);
        let mut episode = assembler.finish(catalog);
        episode.sources.push(source);
        episode
    }
}

impl Assembler {
    pub(crate) fn new(id: &str, named: bool, tools: Arc<KnownTools>) -> Self {
        let episode = Episode { id: id.to_owned(), named, tools, turns: 1, ..Episode::default() };
        Self {
            episode,
            is_under_way: false,
            spans: Spans::default(),
            has_checkpoints: false,
            recounted: Vec::new(),
            delegations: Vec::new(),
        }
    }

    /// Takes all that one stream holds of the episode. This is where each body is parsed.
    pub(crate) fn add(&mut self, source: &Arc<Source>, records: &[KeptRecord<'_>]) {
        let mut bodies = Vec::with_capacity(records.len());
        for record in records {
            if !record.hints.is_empty() {
                source.mask_view.learn(record.hints);
            }
            match Body::parse(record.kind, record.json) {
                Ok(body) => bodies.push((record, body)),
                // The parser's message is left out, since it may quote a value that was never masked.
                Err(_) => {
                    let reason =
                        format!("stream {} has a `{}` that Seamline did not write", source.stream, record.kind);
                    self.episode.lacks(source, Code::Tampered, reason, Some(record.seq));
                }
            }
        }
        let is_of_model = source.origin == Origin::Model;
        let mut roles = is_of_model.then(|| Roles::of(bodies.iter().map(|(record, body)| (record.seq, body))));
        if let Some(roles) = roles.as_mut().filter(|_| self.is_under_way) {
            roles.left_out.extend(&roles.provisional);
        }
        let first_call = self.episode.calls.len();
        let mut reading = StreamReading {
            episode: &mut self.episode,
            spans: &mut self.spans,
            at: RecordRef { source: source.clone(), seq: 0, time: 0, turn: 0 },
            // A transcript has no checkpoints between its turns, but each turn begins with what the user said.
            turns_by_input: records.iter().all(|record| record.kind != "checkpoint"),
            has_acted: false,
            calls: HashMap::new(),
            roles: roles.as_ref(),
            recounted: HashSet::new(),
        };
        self.has_checkpoints |= !reading.turns_by_input;
        for (record, body) in bodies {
            reading.take(record, body);
        }
        let StreamReading { calls, recounted, .. } = reading;
        for id in roles.iter().flat_map(|roles| &roles.delegations) {
            self.delegations.extend(calls.get(id).map(|&call| self.episode.calls[call].at.clone()));
        }
        self.recounted.extend(self.episode.calls.extract_if(first_call.., |call| recounted.contains(&call.id)));
    }

    /// Puts the streams' events in order, and reads each call's effect and outcome as `catalog` says.
    pub(crate) fn finish(self, catalog: &Catalog) -> Episode {
        let Self { mut episode, spans, has_checkpoints, mut recounted, delegations, .. } = self;
        spans.add_to(&mut episode);
        background::settle(&mut episode);
        calls_in_text::note(&mut episode);
        answers::settle(&mut episode, catalog);
        recounted.retain(|call| !is_answering_tool(&call.tool));
        dialogue::settle(&mut episode, has_checkpoints);
        replay::settle(&mut episode);
        episode.calls.sort_by_key(|call| (call.at.source.origin, call.at.order()));
        for call in episode.calls.iter_mut().chain(&mut recounted) {
            // A subagent's own calls show what was done, so its word vouches for nothing.
            let only_delegates = call.is_outer && call.outcome == Outcome::Ok
                || delegations.iter().any(|delegation| delegation.is_same_record(&call.at));
            let hint = episode.tools.read_only_hint(&call.at.source.name, &call.tool);
            call.interpret(catalog, if only_delegates { Some(true) } else { hint });
        }
        conversations::set_aside(&mut episode, recounted);
        episode.number_calls();
        function::link(&mut episode, catalog);
        episode
    }
}

/// The reading of one stream's records.
struct StreamReading<'a> {
    episode: &'a mut Episode,
    spans: &'a mut Spans,
    /// The record that is being read, with the current turn.
    at: RecordRef,
    /// Whether a message from the user begins a new turn, for lack of checkpoints.
    turns_by_input: bool,
    /// Whether the agent has said or done something since the user last spoke.
    has_acted: bool,
    /// The index in the episode's calls of each call of this stream, by its id.
    calls: HashMap<u64, usize>,
    /// What the messages are to the episode, if the stream is a model relay's.
    roles: Option<&'a Roles>,
    /// The ids of the calls that are only in the history that the agent sent.
    recounted: HashSet<u64>,
}

impl StreamReading<'_> {
    /// Adds the stream's next record to the episode.
    fn take(&mut self, record: &KeptRecord<'_>, body: Body<'_>) {
        self.at.seq = record.seq;
        // A clock that was set back must not reorder a stream.
        self.at.time = self.at.time.max(record.time);
        let body = match (body, self.roles) {
            (Body::Input(_) | Body::Output(_) | Body::Call(_), Some(roles)) if roles.left_out.contains(&record.seq) => {
                return;
            }
            (Body::Input(told), Some(roles)) if roles.instructions.contains(&record.seq) => Body::Instructions(told),
            (body, _) => body,
        };
        let may_begin_turn = self.roles.map_or(self.has_acted, |roles| roles.turn_starts.contains(&record.seq));
        match body {
            Body::Input(_) if self.turns_by_input && may_begin_turn => {
                self.at.turn += 1;
                self.has_acted = false;
            }
            Body::Output(_) | Body::Call(_) | Body::Handoff(_) => {
                self.has_acted |= self.episode.inputs.last().is_some_and(|input| input.at.is_in_same_stream(&self.at));
            }
            _ => {}
        }
        let at = self.at.clone();
        let episode = &mut *self.episode;
        if matches!(body, Body::Input(_) | Body::Output(_) | Body::Checkpoint(_)) {
            episode.turns = episode.turns.max(at.turn + 1);
        }
        let is_mark = matches!(body, Body::Begin(_) | Body::End(_) | Body::Checkpoint(_) | Body::Replay(_));
        if matches!(at.source.origin, Origin::Agent | Origin::Model) && !is_mark {
            episode.add_account(&at);
        }
        let json = |raw: Option<&RawValue>| raw.map(Json::from);
        match body {
            Body::Call(call) => self.add_call(kind_of(&call), call),
            Body::Handoff(mut call) => {
                let kind = CallKind::Handoff { from: call.from.take().map(Into::into) };
                // The method says only how the work was sent, which no rule or report asks.
                self.add_call(kind, record::Call { method: None, ..call });
            }
            Body::Result(result) => {
                if let Some(&call) = self.calls.get(&result.call) {
                    episode.calls[call].close(at, result);
                }
            }
            Body::Opaque(opaque) if at.source.origin == Origin::Agent => {
                episode.add_blind_spot(at, |name| format!("`{name}` could not read {}", opaque.reason));
            }
            Body::Opaque(opaque) if opaque.direction == Direction::Request => {
                episode.add_blind_spot(at, |name| {
                    format!("`{name}` forwarded a request that it could not read ({})", opaque.reason)
                });
            }
            // A model's reply holds the calls that it asks for.
            Body::Opaque(opaque) if at.source.origin == Origin::Model => {
                episode.add_blind_spot(at, |name| {
                    format!("`{name}` forwarded a reply that it could not read ({})", opaque.reason)
                });
            }
            Body::Completion(completion) => episode.model_calls.push(ModelCall {
                at,
                tokens: completion.tokens(),
                input_tokens: completion.input_tokens,
                output_tokens: completion.output_tokens,
                model: completion.model.map(Into::into),
                duration_us: completion.duration_us,
                conversation: Some(completion.conversation),
                fault: completion.fault,
                error: completion.error.map(Into::into),
                replay: completion.replay,
            }),
            Body::Guard(record::Guard { conversation, outcome, strategy, hard, soft, text }) => {
                let (strategy, text) = (strategy.map(Into::into), text.into());
                episode.interventions.push(Intervention {
                    at,
                    conversation,
                    outcome,
                    strategy,
                    hard,
                    soft,
                    text,
                    held: None,
                });
            }
            Body::Replay(record::Replay { outcome, notes }) => episode.replays.push(Replay { at, outcome, notes }),
            Body::Span(span) => self.spans.add(at, &span),
            Body::Instructions(prompt) => episode.instructions.push(Message { at, content: prompt.content.into() }),
            Body::Input(input) => episode.inputs.push(Message { at, content: input.content.into() }),
            Body::Output(output) => episode.outputs.push(Message { at, content: output.content.into() }),
            Body::Goal(goal) => {
                episode.goals.push(Goal { at, intent: json(goal.intent), route: goal.route.map(Into::into) })
            }
            Body::Approval(record::Approval { call, granted, answer, .. }) => {
                // The answer to an MCP elicitation is read here, because its meaning can depend on the tool.
                let tool = call.and_then(|id| self.calls.get(&id)).map_or("", |&index| &episode.calls[index].tool);
                let consent = match json(answer) {
                    Some(answer) if at.source.origin.vouches_for_results() => Consent::of_elicitation(&answer, tool),
                    _ if granted => Consent::Given,
                    _ => Consent::Refused,
                };
                episode.approvals.push(Approval { at, call, consent });
            }
            Body::Change(record::Change { entity, table, op, key, before, after, .. }) => {
                let table = table.into();
                episode.changes.push(Change {
                    at,
                    entity,
                    table,
                    op,
                    key: json(key),
                    before: json(before),
                    after: json(after),
                });
            }
            Body::Snapshot(snapshot) => {
                episode.snapshot_times.push(at.time);
                if snapshot.set_up.is_some() {
                    let what = format!("what changed in `{}` before the first request", at.source.name);
                    episode.unseen.push(format!("{what}: it is taken as the command's set-up"));
                }
                episode.empty_tables.retain(|(earlier, _)| !earlier.is_in_same_stream(&at));
                for (table, rows) in json(snapshot.tables).iter().flat_map(Json::members) {
                    if rows.to_text() == "0" {
                        episode.empty_tables.push((at.clone(), table.to_owned()));
                    }
                }
            }
            Body::Probe(probe) => {
                let answer = match probe.error {
                    Some(why) => Err(why.into()),
                    None => Ok(json(probe.result).unwrap_or(Json::Null)),
                };
                episode.probes.push(Probe { at, digest: probe.digest.into(), answer });
            }
            Body::Begin(begin) => episode.merge_begin(begin),
            Body::Checkpoint(_) => self.at.turn += 1,
            Body::End(end) if end.partial => {
                episode.add_blind_spot(at, |name| format!("`{name}` stopped waiting before all spans had arrived"));
            }
            Body::End(record::End { ending: Some(ending), error, elapsed_ms, .. }) => {
                episode.end = Some(End { at, ending, error: error.map(Into::into), elapsed_ms });
            }
            _ => {}
        }
    }

    fn add_call(&mut self, kind: CallKind, record: record::Call<'_>) {
        let call = Call::new(self.at.clone(), record.id, kind, record.tool.into(), args(record.args, record.truncated));
        let routes = record.routes.iter().map(|template| route::filled(template, &call.tool, call.args())).collect();
        if record.protocol == protocol::RECOUNTED {
            self.recounted.insert(call.id);
        }
        self.calls.insert(call.id, self.episode.calls.len());
        self.episode.calls.push(Call {
            routes,
            is_outer: record.protocol == protocol::OUTER,
            idempotency_key: record.idempotency,
            identity: record.identity.map(|identity| identity.into_owned()),
            spans: record.span_id.map_or_else(Vec::new, |span| vec![span.into()]),
            fault: record.fault,
            refused: record.refused,
            method: record.method.map(Into::into),
            ..call
        });
    }
}

/// The kind of a call that is no handoff.
fn kind_of(record: &record::Call<'_>) -> CallKind {
    let method = record.method.as_deref().unwrap_or_default();
    match &*record.protocol {
        "rest" => CallKind::Http { safe: matches!(method, "GET" | "HEAD" | "OPTIONS" | "QUERY") },
        "mcp" if !matches!(method, "" | "tools/call") => CallKind::Request,
        other => CallKind::Tool { remote: matches!(other, "mcp" | protocol::HOSTED) },
    }
}

fn args(raw: Option<&RawValue>, truncated: bool) -> Args {
    match raw {
        Some(raw) if !truncated => Args::Whole(raw.into()),
        _ => Args::Unknown,
    }
}

impl Call {
    /// Gives the call its result. A second result can follow a cancellation, or a fault that forwarded the call twice.
    /// The agent saw only the first, but the call counts as carried out if either is a success.
    fn close(&mut self, at: RecordRef, result: CallResult<'_>) {
        let is_first = self.closed_at.is_none();
        if is_first {
            self.seen = result.seen.as_ref().map_or(result.outcome, |seen| seen.outcome);
            self.seen_result = result.seen.and_then(|seen| seen.result).map(Into::into);
            self.closed_at = Some(at);
        }
        if is_first || self.outcome != Outcome::Ok {
            self.outcome = result.outcome;
            self.result = result.result.map(Into::into);
            self.result_lost = result.truncated;
            self.status = result.status;
            self.error = result.error.map(Into::into);
            self.state = result.state.map(Into::into);
        }
    }
}

impl Episode {
    /// Merges one stream's `begin` into the episode's. The first stream to give a field decides it.
    fn merge_begin(&mut self, begin: Begin) {
        let own = &mut self.begin;
        own.scenario = own.scenario.take().or(begin.scenario);
        own.variant = own.variant.take().or(begin.variant);
        own.repeat = own.repeat.or(begin.repeat);
        if own.faults.is_empty() {
            own.faults = begin.faults;
        }
        own.sources.extend(begin.sources);
        own.sources.sort();
        own.sources.dedup();
    }

    /// Notes that the stream of `at` holds the agent's own account of its calls.
    pub(super) fn add_account(&mut self, at: &RecordRef) {
        if !self.accounts.iter().any(|account| account.stream == at.source.stream) {
            self.accounts.push(at.source.clone());
        }
    }

    /// Adds a fatal gap, which keeps the episode from passing.
    pub(crate) fn lacks(&mut self, source: &Arc<Source>, code: Code, reason: String, seq: Option<u64>) {
        if code == Code::Incomplete && !self.sources.iter().any(|known| known.name == source.name) {
            self.sources.push(source.clone());
        }
        let at = seq.map(|seq| RecordRef { source: source.clone(), seq, time: 0, turn: 0 });
        self.gaps.push(CoverageGap {
            code,
            source: source.name.clone(),
            origin: source.origin,
            fatal: true,
            reason,
            at,
        });
    }

    /// Adds a gap that affects only the checks that need to see everything. `reason` is given the source's name.
    pub(super) fn add_blind_spot(&mut self, at: RecordRef, reason: impl FnOnce(&str) -> String) {
        self.gaps.push(CoverageGap {
            code: Code::Incomplete,
            reason: reason(&at.source.name),
            source: at.source.name.clone(),
            origin: at.source.origin,
            fatal: false,
            at: Some(at),
        });
    }

    /// Numbers the calls of each tool in each account.
    fn number_calls(&mut self) {
        let mut counts = BTreeMap::new();
        for call in &mut self.calls {
            let count = counts.entry((call.at.source.origin, call.own_name().to_owned())).or_insert(0);
            *count += 1;
            call.nth = *count;
        }
    }
}
