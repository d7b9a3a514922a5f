//! Turns chat transcripts into evidence. A transcript is what the agent itself reports of an episode.

use std::collections::BTreeSet;

use regex::Regex;
use seamline_core::chat;
use seamline_core::chat::Step;
use seamline_core::json::Json;
use seamline_core::record::{Approval, Begin, Body, Call, CallResult, End, Entry, Message, Outcome, Party};
use serde::Serialize;
use serde_json::value::RawValue;

use super::log::{WriteError, Writer};
use super::mask::{Masked, Masker};

/// The largest file of transcripts, in bytes.
pub const MAX_BYTES: u64 = 1 << 30;
/// The largest transcript, in bytes.
const MAX_LINE: usize = 32 << 20;

/// One episode as its agent tells it.
pub struct Transcript {
    /// The episode's id.
    pub id: String,
    /// The transcript's line in its file, from 1.
    pub line: usize,
    scenario: Option<String>,
    steps: Vec<Step>,
}

/// A line that is not a transcript.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {message}")]
pub struct LineError {
    line: usize,
    message: String,
}

/// How much was imported.
#[derive(Debug, Default, Serialize)]
pub struct Imported {
    /// The number of episodes.
    pub episodes: u64,
    /// The number of tool calls.
    pub calls: u64,
}

/// The transcripts in JSON Lines `text`. Blank lines are skipped, and an id that occurs again is an error.
pub fn transcripts(text: &str) -> impl Iterator<Item = Result<Transcript, LineError>> {
    let mut ids = BTreeSet::new();
    let lines = text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty());
    lines.map(move |(text, line)| {
        let transcript = Transcript::parse(text, line).map_err(|message| LineError { line, message })?;
        if !ids.insert(transcript.id.clone()) {
            return Err(LineError {
                line,
                message: "an earlier line has this `id`; give each transcript its own".into(),
            });
        }
        Ok(transcript)
    })
}

impl Transcript {
    fn parse(text: &str, line: usize) -> Result<Self, String> {
        const SHAPE: &str = r#"write one {"id", "scenario", "messages"} object a line"#;
        if text.len() > MAX_LINE {
            return Err(format!("the line is longer than {} MiB; {SHAPE}", MAX_LINE >> 20));
        }
        let json: Json = serde_json::from_str(text)
            .map_err(|error| format!("this is not JSON at column {}; {SHAPE}", error.column()))?;
        let name =
            |key| json.get(key).filter(|name| matches!(name, Json::String(_) | Json::Number(_))).map(Json::to_text);
        let Some(Json::Array(messages)) = json.get("messages") else {
            return Err(format!("there is no `messages` list; {SHAPE}"));
        };
        let id = name("id").filter(|id| !id.is_empty()).ok_or_else(|| format!("there is no `id`; {SHAPE}"))?;
        let steps = chat::read(messages).map_err(|unreadable| unreadable.to_string())?;
        Ok(Self { id, line, scenario: name("scenario"), steps })
    }

    /// The episode as masked records, which are also counted in `imported`. A result whose text matches `failure` is
    /// a failed call.
    pub fn records(&self, masker: &Masker, failure: Option<&Regex>, imported: &mut Imported) -> Vec<Masked> {
        let mut records = Vec::new();
        let mut append = |body| records.push(masker.mask(&Entry::marked(&self.id, body)));
        let raw: Vec<_> = self.steps.iter().map(|step| step.content().map(Json::to_raw)).collect();
        // A step counts calls from 0 within its transcript, while a record's id counts them through the whole import.
        let first_id = imported.calls + 1;
        append(Body::Begin(Begin { scenario: self.scenario.clone(), ..Begin::default() }));
        for (step, raw) in self.steps.iter().zip(&raw) {
            let raw = raw.as_deref();
            let message = || Message::new(raw.unwrap_or(RawValue::NULL));
            append(match step {
                Step::Instructions(_) => Body::Instructions(message()),
                Step::Input(_) => Body::Input(message()),
                Step::Output(_) => Body::Output(message()),
                Step::Call(call) => {
                    imported.calls += 1;
                    Body::Call(Call {
                        id: imported.calls,
                        protocol: "transcript".into(),
                        tool: call.tool.as_str().into(),
                        args: raw,
                        ..Call::default()
                    })
                }
                Step::Approval { call, granted } => Body::Approval(Approval {
                    call: Some(first_id + call),
                    granted: *granted,
                    question: None,
                    answer: None,
                }),
                Step::Result { call, content, outcome } => {
                    let is_failure = failure.is_some_and(|failure| failure.is_match(&content.to_text()));
                    let outcome = if is_failure && *outcome != Outcome::Denied { Outcome::ToolError } else { *outcome };
                    let blame = if outcome == Outcome::Ok { None } else { Some(Party::Upstream) };
                    Body::Result(CallResult {
                        call: first_id + call,
                        outcome,
                        blame,
                        result: raw,
                        ..CallResult::default()
                    })
                }
            });
        }
        append(Body::End(End::default()));
        imported.episodes += 1;
        records
    }

    /// Appends the episode's [`records`](Self::records) to a stream.
    pub fn write(
        &self,
        writer: &mut Writer,
        masker: &Masker,
        failure: Option<&Regex>,
        imported: &mut Imported,
    ) -> Result<(), WriteError> {
        for record in self.records(masker, failure, imported) {
            writer.append(&record);
        }
        writer.flush()
    }
}
