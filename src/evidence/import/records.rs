//! Turns the steps of one episode into masked records.

use rayon::iter::{IntoParallelIterator, ParallelIterator};
use regex::Regex;
use seamline_core::chat::Step;
use seamline_core::json::Json;
use seamline_core::record::{
    Approval, Body, Call, CallResult, Direction, Entry, Message, Opaque, Outcome, Party, protocol,
};
use seamline_core::reported::ReportedCall;
use seamline_core::session::Event;
use serde_json::value::RawValue;

use super::Imported;
use crate::mask::{Masked, Masker};

/// Makes the records of one episode, and counts it and its calls.
pub(super) struct Records<'a> {
    episode: &'a str,
    masker: &'a Masker,
    /// A result whose text matches this is a failure.
    failure: Option<&'a Regex>,
    imported: &'a mut Imported,
    /// A step counts calls from 0 within its episode, while a record's id counts them through the whole import.
    first_id: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(
        episode: &'a str,
        masker: &'a Masker,
        failure: Option<&'a Regex>,
        imported: &'a mut Imported,
    ) -> Self {
        imported.episodes += 1;
        Self { episode, masker, failure, first_id: imported.calls + 1, imported }
    }

    pub(super) fn mask(&self, body: Body<'_>) -> Masked {
        self.masker.mask(&Entry::marked(self.episode, body))
    }

    pub(super) fn step(&mut self, step: &Step) -> Masked {
        self.imported.calls += u64::from(matches!(step, Step::Call(_)));
        self.counted_step(step, self.imported.calls)
    }

    /// The record of a script or a subagent whose own calls have records too.
    pub(super) fn outer(&mut self, call: &ReportedCall) -> Masked {
        self.imported.calls += 1;
        self.counted_outer(call, self.imported.calls)
    }

    /// The records of `events`, which are masked on all cores.
    pub(super) fn all(&mut self, events: Vec<Event>) -> Vec<Masked> {
        let mut counted = Vec::with_capacity(events.len());
        for event in events {
            self.imported.calls += u64::from(matches!(event, Event::Step(Step::Call(_)) | Event::Outer(_)));
            counted.push((event, self.imported.calls));
        }
        let record = |(event, calls)| match event {
            Event::Step(step) => self.counted_step(&step, calls),
            Event::Outer(call) => self.counted_outer(&call, calls),
            Event::Skip(skip) => self.blind_spot(&skip.what),
        };
        counted.into_par_iter().map(record).collect()
    }

    /// The record of `step`, with which the import has come to this many `calls`.
    fn counted_step(&self, step: &Step, calls: u64) -> Masked {
        let raw = step.content().map(Json::to_raw);
        let message = || Message::new(raw.as_deref().unwrap_or(RawValue::NULL));
        let body = match step {
            Step::Instructions(_) => Body::Instructions(message()),
            Step::Input(_) => Body::Input(message()),
            Step::Output(_) => Body::Output(message()),
            Step::Call(call) => call_body(calls, call, raw.as_deref(), "transcript"),
            Step::Approval { call, granted } => {
                let call = Some(self.first_id + call);
                Body::Approval(Approval { call, granted: *granted, question: None, answer: None })
            }
            Step::Result { call, content, outcome } => {
                let is_failure = self.failure.is_some_and(|failure| failure.is_match(&content.to_text()));
                let outcome = if is_failure && *outcome != Outcome::Denied { Outcome::ToolError } else { *outcome };
                let blame = if outcome == Outcome::Ok { None } else { Some(Party::Upstream) };
                let call = self.first_id + call;
                Body::Result(CallResult { call, outcome, blame, result: raw.as_deref(), ..CallResult::default() })
            }
        };
        self.mask(body)
    }

    fn counted_outer(&self, call: &ReportedCall, calls: u64) -> Masked {
        let args = call.args.captured().map(Json::to_raw);
        self.mask(call_body(calls, call, args.as_deref(), protocol::OUTER))
    }

    /// The record that tells the judge that the episode may lack some calls, because `what` could not be read.
    pub(super) fn blind_spot(&self, what: &str) -> Masked {
        let digest = self.masker.key().digest(what.as_bytes()).into();
        self.mask(Body::Opaque(Opaque { direction: Direction::Request, reason: what.into(), length: None, digest }))
    }
}

fn call_body<'c>(id: u64, call: &'c ReportedCall, args: Option<&'c RawValue>, protocol: &'c str) -> Body<'c> {
    Body::Call(Call { id, protocol: protocol.into(), tool: call.tool.as_str().into(), args, ..Call::default() })
}
