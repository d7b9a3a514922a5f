//! Writes what a sidecar would have recorded, at times of the test's choosing.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use jiff::{SignedDuration, Timestamp};
use seamline_core::record::{Origin, Record};
use seamline_evidence::keys::{MaskKey, SigningKey};
use seamline_evidence::log::{Durability, Log, Source};
use seamline_evidence::mask::{Masker, Rules};
use serde_json::{Value, json};

use crate::mesh::rig::{Project, text};

/// The time from which a day's seconds are counted.
const START: &str = "2026-03-01T10:00:00Z";

/// The records of a REST relay `api`, an MCP relay `tools`, a model relay `model` and the state `db`.
#[derive(Default)]
pub struct Day {
    /// The second at which the next thing happens.
    pub clock: f64,
    records: Vec<(f64, &'static str, Value)>,
    last_id: u64,
}

/// Who makes a call: the source that sees it, and the episode that it gets there.
#[derive(Clone)]
pub struct Caller {
    source: &'static str,
    episode: String,
    by: &'static str,
}

impl Caller {
    pub fn anonymous() -> Self {
        Self { source: "api", episode: "api".to_owned(), by: "source" }
    }

    pub fn session(name: &str) -> Self {
        Self { source: "tools", episode: format!("session-{name}"), by: "session" }
    }

    pub fn conversation(name: &str) -> Self {
        Self { source: "model", episode: format!("conversation-{name}"), by: "conversation" }
    }
}

impl Day {
    pub fn at(&mut self, second: f64) -> &mut Self {
        self.clock = second;
        self
    }

    pub fn wait(&mut self, seconds: f64) -> &mut Self {
        self.at(self.clock + seconds)
    }

    /// A call and its result. The `status` is HTTP's, and stands for the like outcome in other protocols.
    pub fn call(&mut self, by: &Caller, tool: &str, args: Value, status: u16, result: Value) -> &mut Self {
        let id = self.ask(by, tool, args, json!({}));
        self.wait(0.04).answer(by, id, status, result)
    }

    /// A call with `more` fields, whose id is returned.
    pub fn ask(&mut self, by: &Caller, tool: &str, args: Value, more: Value) -> u64 {
        self.last_id += 1;
        let mut call = match by.source {
            "api" => json!({ "protocol": "rest", "method": tool.split(' ').next() }),
            "tools" => json!({ "protocol": "mcp", "method": "tools/call" }),
            _ => json!({ "protocol": "function", "conversation": 1 }),
        };
        merge(&mut call, json!({ "kind": "call", "id": self.last_id, "tool": tool, "args": args }));
        merge(&mut call, more);
        self.add(by, call);
        if by.source == "model" {
            self.complete(by);
        }
        self.last_id
    }

    pub fn answer(&mut self, by: &Caller, id: u64, status: u16, result: Value) -> &mut Self {
        let outcome = match status {
            ..400 => "ok",
            504 => "transport_error",
            _ => "tool_error",
        };
        let status = Some(status).filter(|_| by.source == "api");
        self.add(by, json!({ "kind": "result", "call": id, "outcome": outcome, "status": status, "result": result }))
    }

    pub fn user(&mut self, by: &Caller, words: &str) -> &mut Self {
        self.add(by, json!({ "kind": "input", "content": words, "conversation": 1 })).wait(1.0)
    }

    pub fn reply(&mut self, by: &Caller, words: &str) -> &mut Self {
        self.wait(1.0).add(by, json!({ "kind": "output", "content": words, "conversation": 1 })).complete(by)
    }

    /// A change to a row with an `id`, which the next reading finds. They are ten seconds apart.
    pub fn change(&mut self, op: &str, table: &str, row: Value) -> &mut Self {
        let side = if op == "delete" { "before" } else { "after" };
        let change = json!({ "kind": "change", "entity": "row", "table": table, "op": op, "key": { "id": row["id"] }, side: row });
        let reading = (self.clock / 10.0).floor() * 10.0 + 10.0;
        self.records.push((reading, "db", change));
        if !self.records.iter().any(|(time, _, record)| *time == reading + 0.001 && record["kind"] == "snapshot") {
            self.records.push((reading + 0.001, "db", json!({ "kind": "snapshot", "digest": "" })));
        }
        self
    }

    fn complete(&mut self, by: &Caller) -> &mut Self {
        self.add(by, json!({ "kind": "completion", "conversation": 1, "input_tokens": 90, "output_tokens": 10 }))
    }

    fn add(&mut self, by: &Caller, mut record: Value) -> &mut Self {
        merge(&mut record, json!({ "episode": by.episode, "attributed_by": by.by }));
        self.records.push((self.clock, by.source, record));
        self.wait(0.001)
    }

    /// A project whose `evidence` has a closed stream for each source.
    pub fn save(&mut self) -> Project {
        let project = Project::new();
        let log = Log {
            folder: project.path("evidence"),
            masker: Arc::new(Masker::new(MaskKey::new("mask"), Rules::default())),
            signer: Arc::new(SigningKey::new("sign")),
            durability: Durability::Written,
            segment_bytes: Log::SEGMENT_BYTES,
        };
        self.records.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut by_source = BTreeMap::<_, Vec<_>>::new();
        for (second, source, record) in &self.records {
            by_source.entry(*source).or_default().push((*second, record));
        }
        for (name, records) in by_source {
            write_stream(&log, name, &records);
        }
        project
    }
}

/// The writer puts its own clock on each record, so only the `open` is its work, and the rest is added as it would be.
fn write_stream(log: &Log, name: &'static str, records: &[(f64, &Value)]) {
    let origin = match name {
        "db" => Origin::State,
        "model" => Origin::Model,
        _ => Origin::Wire,
    };
    let writer = log.open(&Source::fixed(name, origin)).unwrap();
    let segment = log.folder.join(writer.id()).join("000000.jsonl");
    drop(writer);
    let opening = fs::read_to_string(&segment).unwrap();
    let (open, first_seal) = opening.split_once('\n').unwrap();
    let envelope = |seq: usize, second: f64| {
        let time = START.parse::<Timestamp>().unwrap() + SignedDuration::from_secs_f64(second);
        format!(r#"{{"v":2,"seq":{seq},"time":"{time:.6}","source":"{name}","origin":{},"#, json!(origin))
    };
    let mut chained = first_seal.to_owned();
    for (place, (second, record)) in records.iter().enumerate() {
        let line = envelope(place + 2, *second) + &record.to_string()[1..];
        let masked = log.masker.mask(&Record::parse(&line).unwrap().entry);
        chained += &format!("{}{}\n", envelope(place + 2, *second), &masked.as_str()[1..]);
    }
    let end = records[records.len() - 1].0;
    chained += &format!("{}\"kind\":\"close\"}}\n", envelope(records.len() + 2, end));
    let chain = hex::encode(digest(&SHA256, chained.as_bytes()));
    let seal = format!(r#"{}"kind":"seal","chain":"{chain}""#, envelope(records.len() + 3, end));
    let signature = log.signer.sign(seal.as_bytes());
    fs::write(segment, format!("{open}\n{chained}{seal},\"sig\":\"{signature}\"}}\n")).unwrap();
}

fn merge(record: &mut Value, more: Value) {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
}

/// The code and the episode of each incident that `judge --summary` gives with `flags`.
pub async fn incidents(project: &Project, flags: &str) -> Vec<String> {
    let summary = project.run(&format!("judge evidence --summary --format json {flags}")).await.json();
    let told = |incident: &Value| format!("{} {}", text(&incident["code"]), text(&incident["episode"]));
    summary["incidents"].as_array().unwrap().iter().map(told).collect()
}
