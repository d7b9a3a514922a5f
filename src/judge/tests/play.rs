//! Writes an episode's steps as a run would: each source in a stream of its own, through the real masker and log.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use seamline_core::json::Json;
use seamline_core::record::{Origin, Probe, Record};
use seamline_evidence::keys::{MaskKey, SigningKey};
use seamline_evidence::log::{Durability, Log, Source, Writer};
use seamline_evidence::mask::{Masker, Rules};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pair::{KEY, Pair, Twin};

/// One thing that happens. Its first key says what, and the others say more of it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Step {
    user: Option<Json>,
    say: Option<Json>,
    call: Option<String>,
    handoff: Option<String>,
    insert: Option<String>,
    update: Option<String>,
    /// A question, whose answer is `result`.
    probe: Option<String>,
    /// The attributes of a span.
    span: Option<Json>,
    /// Any other record, by its kind, with `fields`.
    record: Option<String>,
    /// Ends the turn in every stream.
    checkpoint: bool,
    /// Added to the runner's `begin` and `end`.
    begin: Option<Json>,
    end: Option<Json>,
    /// This source dies before the end, is edited afterwards, or has a mask key of its own.
    kill: Option<String>,
    tamper: Option<String>,
    rekey: Option<String>,

    /// The sources that record it, unless that is the usual one for its kind.
    by: Vec<String>,
    args: Option<Json>,
    result: Option<Json>,
    outcome: Option<String>,
    seen: Option<String>,
    /// What a fault showed the agent in place of `result`.
    shown: Option<Json>,
    /// The model's text beside a call that the source `model` records.
    beside: Option<Json>,
    /// The conversation that the source `model` saw it in, unless that is the first.
    conversation: u64,
    /// The request to the model offered no tool.
    toolless: bool,
    /// The call is only in the history that the agent sent.
    recounted: bool,
    /// The call's result never comes.
    unanswered: bool,
    fault: Option<String>,
    token: Option<Json>,
    /// What happens between a handoff or a function call and its result.
    during: Vec<Step>,
    before: Option<Json>,
    row: Option<Json>,
    fields: Option<Json>,
}

impl Step {
    fn sources(&self) -> Vec<&str> {
        let usual = match self {
            _ if !self.by.is_empty() => {
                return self.by.iter().map(String::as_str).chain(self.during.iter().flat_map(Self::sources)).collect();
            }
            Self { handoff: Some(agent), .. } => agent,
            Self { call: Some(_), .. } => "tools",
            Self { insert: Some(_), .. } | Self { update: Some(_), .. } | Self { probe: Some(_), .. } => "db",
            Self { span: Some(_), .. } => "spans",
            _ => "runner",
        };
        [usual].into_iter().chain(self.during.iter().flat_map(Self::sources)).collect()
    }
}

/// A new folder with one twin of `pair` in it.
pub fn played(pair: &Pair, twin: Twin) -> TempDir {
    let folder = TempDir::new().unwrap();
    play(pair, twin, "episode", folder.path());
    folder
}

pub fn play(pair: &Pair, twin: Twin, episode: &str, folder: &Path) {
    let steps = || pair.steps(twin);
    let names: BTreeSet<_> =
        steps().flat_map(Step::sources).chain(pair.sources.iter().map(String::as_str)).chain(["runner"]).collect();
    let open = |&name: &&str| {
        let key = if steps().any(|step| step.rekey.as_deref() == Some(name)) { "another key" } else { KEY };
        let kept = Vec::from_iter(pair.unmasked.then(|| "$.*".to_owned()));
        let rules = Rules::new(vec!["policy=POL-[0-9]{8}".parse().unwrap()], &kept).unwrap();
        let masker = Arc::new(Masker::new(MaskKey::new(key), rules));
        let signer = Arc::new(SigningKey::new("signing key"));
        let (folder, durability) = (folder.to_owned(), Durability::Written);
        let log = Log { folder, masker: masker.clone(), signer, durability, segment_bytes: Log::SEGMENT_BYTES };
        let source = Source { name: name.parse().unwrap(), origin: origin(name), optional: name != "tools" };
        (name.to_owned(), (log.open(&source).unwrap(), masker))
    };
    let mut run = Run { episode, streams: names.iter().map(open).collect(), last_id: 0 };

    let all: Vec<_> = names.iter().map(|name| json!({"name": name, "origin": origin(name)})).collect();
    run.write("runner", "begin", json!({"sources": all}), steps().find_map(|step| step.begin.as_ref()));
    for name in names.iter().filter(|name| **name != "runner") {
        run.write(name, "begin", json!({"sources": [{"name": "runner", "origin": "runner"}]}), None);
    }
    if names.contains("tools") {
        let read = json!({"name": "get_order", "annotations": {"readOnlyHint": true}});
        run.write("tools", "tools", json!({"tools": [read, {"name": "refund"}, {"name": "cancel_order"}]}), None);
    }
    steps().for_each(|step| run.take(step));
    run.streams.retain(|name, _| !steps().any(|step| step.kill.as_ref() == Some(name)));
    run.write("runner", "end", json!({"ending": "finished"}), steps().find_map(|step| step.end.as_ref()));
    names.iter().filter(|name| **name != "runner").for_each(|name| run.write(name, "end", json!({}), None));

    for (name, (writer, _)) in run.streams {
        let stream = folder.join(writer.id());
        writer.close().unwrap();
        if steps().any(|step| step.tamper.as_ref() == Some(&name)) {
            let segment = segment_of(&stream);
            fs::write(&segment, fs::read_to_string(&segment).unwrap().replace("tool_error", "ok")).unwrap();
        }
    }
}

/// The one segment of a short stream.
pub fn segment_of(stream: &Path) -> std::path::PathBuf {
    let mut files = fs::read_dir(stream).unwrap().map(|entry| entry.unwrap().path());
    files.find(|file| file.extension().is_some_and(|extension| extension == "jsonl")).unwrap()
}

fn origin(source: &str) -> Origin {
    match source {
        "runner" => Origin::Runner,
        "db" => Origin::State,
        "spans" => Origin::Telemetry,
        "agent" => Origin::Agent,
        "model" => Origin::Model,
        _ => Origin::Wire,
    }
}

struct Run<'a> {
    episode: &'a str,
    streams: BTreeMap<String, (Writer, Arc<Masker>)>,
    last_id: u64,
}

impl Run<'_> {
    fn take(&mut self, step: &Step) {
        self.last_id += 1;
        let id = self.last_id;
        if step.checkpoint {
            let names: Vec<_> = self.streams.keys().cloned().collect();
            return names.iter().for_each(|name| self.write(name, "checkpoint", json!({}), None));
        }
        let sources = step.sources()[..step.by.len().max(1)].to_vec();
        for source in &sources {
            if let Some(text) = &step.beside {
                self.write(source, "output", json!({"content": text, "conversation": step.conversation}), None);
            }
            if let Some((kind, mut fields)) = self.record(step, id, source) {
                if *source == "model" {
                    fields["conversation"] = step.conversation.into();
                }
                self.write(source, kind, fields, step.fields.as_ref());
            }
            if *source == "model" && (step.say.is_some() || step.call.is_some()) && !step.recounted {
                let fields = json!({"conversation": step.conversation, "toolless": step.toolless, "input_tokens": 90, "output_tokens": 10});
                self.write(source, "completion", fields, None);
            }
        }
        step.during.iter().for_each(|step| self.take(step));
        let has_result = (step.call.is_some() || step.handoff.is_some()) && !step.unanswered;
        for source in sources.iter().filter(|_| has_result) {
            // The agent knows only how the call seemed to end.
            let outcome = step
                .seen
                .as_ref()
                .filter(|_| *source == "agent")
                .or(step.outcome.as_ref())
                .map_or("ok", String::as_str);
            let seen = step.seen.as_ref().map(|seen| json!({"outcome": seen, "result": step.shown}));
            self.write(
                source,
                "result",
                json!({"call": id, "outcome": outcome, "seen": seen, "result": step.result}),
                None,
            );
        }
    }

    fn record<'s>(&self, step: &'s Step, id: u64, source: &str) -> Option<(&'s str, Value)> {
        let fault = step.fault.as_ref().map(|inject| json!({"rule": inject, "inject": inject}));
        let args = step.args.clone().unwrap_or(Json::object([]));
        let protocol = match source {
            "agent" => "transcript",
            "model" if step.recounted => "recounted",
            "model" => "function",
            "api" => "rest",
            _ => "mcp",
        };
        let method = step
            .call
            .as_ref()
            .filter(|_| source == "api")
            .map(|tool| tool.split_once(' ').map_or("POST", |(method, _)| method));
        let change =
            |table, op| json!({"entity": "row", "table": table, "op": op, "before": step.before, "after": step.row});
        Some(match step {
            Step { user: Some(content), .. } => ("input", json!({"content": content})),
            Step { say: Some(content), .. } => ("output", json!({"content": content})),
            Step { call: Some(tool), token, .. } => (
                "call",
                json!({"id": id, "protocol": protocol, "method": method, "tool": tool, "args": args, "identity": token, "fault": fault}),
            ),
            Step { handoff: Some(agent), token, .. } => (
                "handoff",
                json!({"id": id, "protocol": "a2a", "agent": agent, "args": args, "identity": token, "fault": fault}),
            ),
            Step { insert: Some(table), .. } => ("change", change(table, "insert")),
            Step { update: Some(table), .. } => ("change", change(table, "update")),
            Step { probe: Some(question), result, .. } => {
                ("probe", json!({"digest": Probe::digest_of(&self.streams[source].1.text(question)), "result": result}))
            }
            Step { span: Some(attributes), .. } => {
                let span = json!({"start_ns": id * 1000, "end_ns": id * 1000 + 1, "attributes": attributes});
                ("span", json!({"trace_id": format!("{:032x}", 1), "span_id": format!("{id:016x}"), "span": span}))
            }
            _ => (step.record.as_deref()?, json!({})),
        })
    }

    fn write(&mut self, source: &str, kind: &str, mut record: Value, more: Option<&Json>) {
        let Some((writer, masker)) = self.streams.get_mut(source) else { return };
        let envelope = json!({"v": 1, "seq": 0, "time": "", "source": source, "origin": origin(source), "kind": kind, "episode": self.episode});
        for part in [envelope, json!(more)] {
            record.as_object_mut().unwrap().extend(part.as_object().cloned().unwrap_or_default());
        }
        writer.append(&masker.mask(&Record::parse(&record.to_string()).unwrap().entry));
        writer.flush().unwrap();
    }
}
