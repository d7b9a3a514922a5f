//! Any bytes are opened or refused, as a cassette's file and as the JSON inside. What opens can be asked and saved.
#![no_main]

use std::sync::LazyLock;

use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};
use seamline_proxies::replay::{Kind, Lookup, Part, Reply, Request, Shape};
use seamline_replay::{Asker, Cassette, CassetteKey, Circumstances, Mode, Replayer, Trial};

/// The key of `tests/data/cassette-1`, which is a seed.
static KEY: LazyLock<CassetteKey> = LazyLock::new(|| CassetteKey::new("a-made-up-key-for-the-fixture"));
static MASKER: LazyLock<Masker> = LazyLock::new(|| Masker::new(MaskKey::new("fixture"), Rules::default()));

/// These differ from the seeds' requests in a date, a folder, a duration and some ids, so that they are compared in depth.
const CONVERSATION: [&str; 4] = [
    r#"{"role":"system","content":"Today is 2027-03-09. You work in /ci/shop."}"#,
    r#"{"role":"user","content":"Refund A-1."}"#,
    r#"{"role":"assistant","tool_calls":[{"id":"c9","function":{"name":"refund","arguments":"{}"}}]}"#,
    r#"{"role":"tool","tool_call_id":"c9","content":"{\"refund_id\":4712,\"elapsed\":0.31}"}"#,
];
const ARGUMENTS: [&str; 1] = [r#"{"order":"A-1","request_id":"9a8b7c6d-1e2f-4a3b-8c4d-5e6f7a8b9c0d"}"#];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let sealed = Cassette::seal(bytes, &KEY).expect("it is small");
    let unsealed = Cassette::from_bytes(sealed, &KEY).ok();
    let as_json = Cassette::from_json(bytes).ok();
    assert!(unsealed.as_ref().map(Cassette::to_json) == as_json.as_ref().map(Cassette::to_json));

    for records in [false, true] {
        if let Ok(cassette) = Cassette::from_json(bytes).or_else(|_| Cassette::from_bytes(bytes.to_vec(), &KEY)) {
            play(cassette, Mode { records, replays: true, replays_tools: true, forks: true });
        }
    }
});

fn play(cassette: Cassette, mode: Mode) {
    let replayer = Replayer::new(mode, cassette, KEY.clone());
    let clean = Trial { scenario: Some("refund".into()), ..Trial::default() };
    replayer.begin("clean", clean.clone());
    replayer.begin("faulty", Trial { faults: vec!["lost".into()], seed: 1, ..clean });
    let requests = [
        request(Kind::Completion, "messages", Shape::Messages, &CONVERSATION[..2]),
        request(Kind::Completion, "messages", Shape::Messages, &CONVERSATION),
        request(Kind::Call, "the body", Shape::Arguments, &ARGUMENTS),
        request(Kind::SetUp, "method", Shape::Setting, &[r#""tools/list""#]),
    ];
    for episode in ["clean", "faulty", ""] {
        for request in &requests {
            let is_for_tool = request.kind != Kind::Completion;
            let circumstances =
                Circumstances { time: 1_804_593_600, utc_offset: 0, folder: "/ci/shop".into(), home: "/ci".into() };
            let relay = if is_for_tool { "mcp" } else { "model" };
            let asker = Asker { episode, has_met_fault: false, relay, is_for_tool, circumstances, masker: &MASKER };
            if let Lookup::Forward(keeper) = replayer.look_up(&asker, request) {
                assert!(mode.records, "a replay has let a request through");
                keeper.expect("it is recorded")(Reply { status: Some(200), ..Reply::default() });
            }
        }
        replayer.end(episode, &MASKER);
    }
    replayer.unused_outside(&MASKER);
    replayer.has_news();

    let written = replayer.recorded().to_json();
    Cassette::from_json(&written).expect("what was written can be read");
}

fn request(kind: Kind, name: &'static str, shape: Shape, values: &[&'static str]) -> Request<'static> {
    let parts = vec![Part { name: name.into(), shape, values: values.iter().map(|&value| value.into()).collect() }];
    Request { kind, title: "POST /it".into(), parts, credentials: Vec::new(), flaw: None }
}
