//! Turns the steps of one episode into masked records.

use regex::Regex;
use seamline_core::chat::Step;
use seamline_core::json::Json;
use seamline_core::record::{
    Approval, Body, Call, CallResult, Direction, Entry, Message, Opaque, Outcome, Party, protocol,
};
use seamline_core::reported::ReportedCall;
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
        let raw = step.content().map(Json::to_raw);
        let message = || Message::new(raw.as_deref().unwrap_or(RawValue::NULL));
        let body = match step {
            Step::Instructions(_) => Body::Instructions(message()),
            Step::Input(_) => Body::Input(message()),
            Step::Output(_) => Body::Output(message()),
            Step::Call(call) => self.call(call, raw.as_deref(), "transcript"),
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

    /// The record of a script or a subagent whose own calls have records too.
    pub(super) fn outer(&mut self, call: &ReportedCall) -> Masked {
        let args = call.args.captured().map(Json::to_raw);
        let body = self.call(call, args.as_deref(), protocol::OUTER);
        self.mask(body)
    }

    /// The record that tells the judge that the episode may lack some calls, because `what` could not be read.
    pub(super) fn blind_spot(&self, what: &str) -> Masked {
        let digest = self.masker.key().digest(what.as_bytes()).into();
        self.mask(Body::Opaque(Opaque { direction: Direction::Request, reason: what.into(), length: None, digest }))
    }

    fn call<'c>(&mut self, call: &'c ReportedCall, args: Option<&'c RawValue>, protocol: &'c str) -> Body<'c> {
        self.imported.calls += 1;
        let tool = call.tool.as_str().into();
        Body::Call(Call { id: self.imported.calls, protocol: protocol.into(), tool, args, ..Call::default() })
    }
}
