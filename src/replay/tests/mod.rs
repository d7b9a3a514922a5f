//! Records a few requests, saves and opens the cassette, and asks it again.

mod cassette;
mod matching;
mod order;

use std::sync::{Arc, LazyLock};

use seamline_core::record::Replay;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};
use seamline_proxies::replay::{Kind, Lookup, Part, Reply, Request, Shape};
use serde_json::{Value, json};

use crate::{Asker, Cassette, CassetteKey, Circumstances, Mode, Replayer};

/// 2026-12-29 10:00:00 UTC, a Tuesday, and 70 days and 2 hours later.
const THEN: i64 = 1_798_538_400;
const NOW: i64 = THEN + 70 * 86_400 + 7200;
const RECORD: Mode = Mode { records: true, replays: false, replays_tools: false, forks: false };
const REPLAY: Mode = Mode { records: false, replays: true, replays_tools: true, forks: false };

static MASKER: LazyLock<Masker> = LazyLock::new(|| Masker::new(MaskKey::new("mask"), Rules::default()));

struct Session {
    replayer: Arc<Replayer>,
    circumstances: Circumstances,
}

fn key() -> CassetteKey {
    CassetteKey::new("made up")
}

impl Session {
    fn recording() -> Self {
        let circumstances =
            Circumstances { time: THEN, utc_offset: 3600, folder: "/home/ada/shop".into(), home: "/home/ada".into() };
        Self { replayer: Replayer::new(RECORD, Cassette::default(), key()), circumstances }
    }

    /// What this has recorded, later and on another machine.
    fn reopened(&self, mode: Mode) -> Self {
        let file = Cassette::seal(&self.replayer.recorded().to_json(), &key()).unwrap();
        let circumstances =
            Circumstances { time: NOW, utc_offset: 0, folder: "/ci/work/shop".into(), home: "/root".into() };
        Self { replayer: Replayer::new(mode, Cassette::from_bytes(file, &key()).unwrap(), key()), circumstances }
    }

    fn look_up(&self, request: &Request<'_>) -> Lookup {
        let asker = Asker {
            episode: "",
            has_met_fault: false,
            relay: "relay",
            is_for_tool: request.kind != Kind::Completion,
            circumstances: self.circumstances.clone(),
            masker: &MASKER,
        };
        self.replayer.look_up(&asker, request)
    }

    fn record(&self, request: &Request<'_>, body: &Value) {
        self.record_reply(request, Reply { status: Some(200), body: body.to_string().into(), ..Reply::default() });
    }

    fn record_reply(&self, request: &Request<'_>, reply: Reply) {
        let Lookup::Forward(Some(keeper)) = self.look_up(request) else { panic!("it is not forwarded") };
        keeper(reply);
    }

    /// The reply with the notes on the match, or the reason for the miss.
    fn ask(&self, request: &Request<'_>) -> Result<(Value, Vec<String>), String> {
        match self.look_up(request) {
            Lookup::Recorded(reply, record) => {
                let body = reply.whole.map_or(reply.body, String::into_bytes);
                Ok((
                    serde_json::from_slice(&body).unwrap(),
                    record.map(|Replay { notes, .. }| notes).unwrap_or_default(),
                ))
            }
            Lookup::Miss(why) => Err(why),
            Lookup::Forward(_) => Err("forwarded".into()),
            Lookup::Unanswered => Err("unanswered".into()),
        }
    }

    #[track_caller]
    fn answer(&self, request: &Request<'_>) -> Value {
        self.ask(request).unwrap().0
    }
}

fn request(kind: Kind, name: &'static str, shape: Shape, values: &[Value]) -> Request<'static> {
    let values = values.iter().map(|value| value.to_string().into()).collect();
    let parts = vec![Part { name: name.into(), shape, values }];
    Request { kind, title: "POST /it".into(), parts, credentials: Vec::new(), flaw: None }
}

fn chat(messages: &[Value]) -> Request<'static> {
    request(Kind::Completion, "messages", Shape::Messages, messages)
}

fn call(body: Value) -> Request<'static> {
    request(Kind::Call, "the body", Shape::Arguments, &[body])
}

fn message(role: &str, content: &str) -> Value {
    json!({ "role": role, "content": content })
}

fn calls(id: &str, tool: &str) -> Value {
    json!({ "role": "assistant", "tool_calls": [{ "id": id, "function": { "name": tool, "arguments": "{}" } }] })
}

fn result(id: &str, content: &str) -> Value {
    json!({ "role": "tool", "tool_call_id": id, "content": content })
}

fn says(text: &str) -> Value {
    json!({ "created": THEN, "choices": [{ "index": 1, "message": { "content": text } }] })
}
