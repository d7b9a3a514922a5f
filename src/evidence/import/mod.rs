//! Recorded transcripts as evidence: the agent's own account of each episode.

mod message;

use std::collections::{BTreeSet, VecDeque};

use regex::Regex;
use serde::Serialize;
use serde_json::value::RawValue;

use self::message::Step;
use super::log::{WriteError, Writer};
use super::mask::Masker;
use super::record::{Begin, Body, Call, CallResult, End, Entry, Message, Outcome, Party};
use crate::json::Json;

/// The largest file of transcripts, in bytes.
pub const MAX_BYTES: u64 = 1 << 30;
/// The largest transcript, in bytes.
const MAX_LINE: usize = 32 << 20;

/// One episode as its agent tells it.
pub struct Transcript {
    /// The episode's id.
    pub id: String,
    /// The line of the file that it is on, from 1.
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
    /// Episodes.
    pub episodes: u64,
    /// Tool calls.
    pub calls: u64,
}

/// The transcripts in JSON Lines `text`. Blank lines are passed over, and an id may occur once.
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
        let mut steps = Vec::new();
        for (message, number) in messages.iter().zip(1..) {
            message::read(message, &mut steps).map_err(|problem| format!("message {number} {problem}"))?;
        }
        pair(&mut steps)?;
        Ok(Self { id, line, scenario: name("scenario"), steps })
    }

    /// Appends the episode to a stream. A result whose text matches `failure` is a failed call.
    pub fn write(
        &self,
        writer: &mut Writer,
        masker: &Masker,
        failure: Option<&Regex>,
        imported: &mut Imported,
    ) -> Result<(), WriteError> {
        let mut append = |body| writer.append(&masker.mask(&Entry::marked(&self.id, body)));
        let raw: Vec<_> = self.steps.iter().map(|step| step.content().map(Json::to_raw)).collect();
        let first_id = imported.calls + 1;
        append(Body::Begin(Begin { scenario: self.scenario.clone(), ..Begin::default() }));
        for (step, raw) in self.steps.iter().zip(&raw) {
            let raw = raw.as_deref();
            let message = || Message { content: raw.unwrap_or(RawValue::NULL) };
            append(match step {
                Step::Instructions(_) => Body::Instructions(message()),
                Step::Input(_) => Body::Input(message()),
                Step::Output(_) => Body::Output(message()),
                Step::Call { tool, .. } => {
                    imported.calls += 1;
                    let (protocol, tool) = ("transcript".into(), tool.into());
                    Body::Call(Call { id: imported.calls, protocol, tool, args: raw, ..Call::default() })
                }
                Step::Result { call, content, outcome, .. } => {
                    let is_failure = failure.is_some_and(|failure| failure.is_match(&content.to_text()));
                    let outcome = if is_failure { Outcome::ToolError } else { *outcome };
                    let blame = (outcome != Outcome::Ok).then_some(Party::Upstream);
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
        writer.flush()
    }
}

/// Gives each result its call: the oldest open one with its id in the latest batch. Ids repeat in real transcripts.
fn pair(steps: &mut [Step]) -> Result<(), String> {
    let mut open = VecDeque::new();
    let (mut calls, mut batch, mut answered) = (0, 0, false);
    for step in steps {
        match step {
            Step::Call { id, .. } => {
                if std::mem::take(&mut answered) {
                    batch = calls;
                }
                open.push_back((id.clone(), calls));
                calls += 1;
            }
            Step::Result { id, call, .. } => {
                let fits = |call_id: &Option<String>| id.is_none() || call_id.is_none() || call_id == id;
                let latest = open.partition_point(|&(_, number)| number < batch);
                let found = (latest..open.len()).chain((0..latest).rev()).find(|&place| fits(&open[place].0));
                let orphan = "a tool result answers no call; include the assistant message that made the call";
                *call = found.and_then(|place| open.remove(place)).ok_or(orphan)?.1;
                answered = true;
            }
            Step::Input(_) | Step::Output(_) => answered = true,
            Step::Instructions(_) => {}
        }
    }
    Ok(())
}
