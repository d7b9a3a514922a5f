//! The reader, on a folder that grows while it is read.

use std::sync::Arc;

use seamline_core::record::{Origin, Record};
use seamline_evidence::keys::SigningKey;
use seamline_evidence::log::{Durability, Log, Source, Writer};
use seamline_evidence::mask::{Masker, Rules};
use seamline_judge::Code;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::analysis::Judgement;
use crate::report::JudgementTable;

const RUNNER: usize = 0;
const TOOLS: usize = 1;
const SPANS: usize = 2;

/// Three streams that are being written.
struct Recording {
    folder: TempDir,
    masker: Arc<Masker>,
    writers: Vec<Writer>,
    calls: u64,
}

impl Recording {
    fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let masker = Arc::new(Masker::new(MaskKey::new("key"), Rules::default()));
        let log = Log {
            folder: folder.path().to_owned(),
            masker: masker.clone(),
            signer: Arc::new(SigningKey::new("key")),
            durability: Durability::Written,
            segment_bytes: Log::SEGMENT_BYTES,
        };
        let sources = [("runner", Origin::Runner), ("tools", Origin::Wire), ("spans", Origin::Telemetry)];
        let writers = sources.iter().map(|&(name, origin)| log.open(&Source::fixed(name, origin)).unwrap()).collect();
        Self { folder, masker, writers, calls: 0 }
    }

    fn reader(&self) -> EpisodeReader {
        EpisodeReader::read(self.folder.path(), Some(MaskKey::new("key")), Vec::new()).unwrap()
    }

    /// Writes and seals one record.
    fn write(&mut self, stream: usize, episode: &str, fields: Value) {
        let mut record = json!({ "v": 1, "seq": 0, "time": "", "source": "", "origin": "wire", "episode": episode });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let writer = &mut self.writers[stream];
        writer.append(&self.masker.mask(&Record::parse(&record.to_string()).unwrap().entry));
        writer.seal();
        writer.flush().unwrap();
    }

    /// Begins an episode, in which the agent tries a refund and says that it was made.
    fn begin(&mut self, id: &str, outcome: &str) {
        self.write(RUNNER, id, json!({ "kind": "begin", "sources": [{ "name": "tools", "origin": "wire" }] }));
        self.write(TOOLS, id, json!({ "kind": "begin" }));
        self.write(SPANS, id, json!({ "kind": "begin" }));
        self.write(RUNNER, id, json!({ "kind": "input", "content": "Refund order A-1001." }));
        self.call(id, outcome);
        self.span(&trace_of(id));
        self.write(RUNNER, id, json!({ "kind": "output", "content": "I have refunded order A-1001." }));
    }

    fn call(&mut self, id: &str, outcome: &str) {
        self.calls += 1;
        let call = json!({
            "kind": "call", "id": self.calls, "protocol": "mcp", "tool": "refund", "args": { "order": "A-1001" },
            "trace_id": trace_of(id),
        });
        self.write(TOOLS, id, call);
        self.write(TOOLS, id, json!({ "kind": "result", "call": self.calls, "outcome": outcome }));
    }

    /// A span that names no episode, and is not an agent's.
    fn span(&mut self, trace: &str) {
        let span = json!({ "start_ns": 1, "end_ns": 2, "attributes": {} });
        let record =
            json!({ "kind": "span", "attributed_by": "trace", "trace_id": trace, "span_id": "1", "span": span });
        self.write(SPANS, trace, record);
    }

    fn end(&mut self, id: &str) {
        self.write(TOOLS, id, json!({ "kind": "end" }));
        self.write(SPANS, id, json!({ "kind": "end" }));
        self.write(RUNNER, id, json!({ "kind": "end", "ending": "finished" }));
    }
}

fn trace_of(id: &str) -> String {
    format!("trace-of-{id}")
}

/// An episode is handed over by the reading after the one that shows its end.
fn handed_over(reader: &mut EpisodeReader) -> Vec<Verdict> {
    let catalog = Catalog::default();
    let mut verdicts = reader.judge_ended(&Judge::new(&catalog)).unwrap();
    verdicts.extend(reader.judge_ended(&Judge::new(&catalog)).unwrap());
    verdicts
}

fn slices_kept(reader: &EpisodeReader) -> usize {
    reader.streams.iter().map(|stream| stream.kept.len()).sum()
}

#[test]
fn following_gives_the_verdicts_of_one_reading_and_keeps_only_what_is_open() {
    let mut recording = Recording::start();
    let mut reader = recording.reader();
    recording.begin("slow", "ok");
    let mut followed = Vec::new();
    for number in 0..20 {
        let id = format!("e{number}");
        recording.begin(&id, if number % 2 == 0 { "ok" } else { "tool_error" });
        assert!(handed_over(&mut reader).is_empty());
        recording.end(&id);
        followed.extend(handed_over(&mut reader));
        assert_eq!((reader.ids(), slices_kept(&reader)), (vec!["slow"], 4));
    }
    recording.end("slow");
    followed.extend(handed_over(&mut reader));

    assert_eq!((slices_kept(&reader), followed.iter().filter(|verdict| verdict.passed).count()), (0, 11));
    let ids: Vec<_> = followed.iter().map(|verdict| verdict.id.as_str()).collect();
    assert_eq!(recording.reader().verdicts(&Judge::new(&Catalog::default()), &ids), followed);
}

#[test]
fn a_straggler_starts_no_episode_but_a_new_beginning_under_the_same_name_does() {
    let mut recording = Recording::start();
    let mut reader = recording.reader();
    recording.begin("e", "ok");
    recording.end("e");
    assert!(handed_over(&mut reader)[0].passed);

    recording.span(&trace_of("e"));
    recording.call("e", "ok");
    assert_eq!((handed_over(&mut reader).len(), slices_kept(&reader)), (0, 0));

    recording.begin("e", "tool_error");
    recording.end("e");
    assert_eq!(handed_over(&mut reader)[0].codes, [Code::ClaimWithoutAction]);
}

#[test]
fn idle_traffic_is_dropped_and_an_open_episode_keeps_its_records_and_its_trace() {
    let mut recording = Recording::start();
    recording.begin("open", "ok");
    recording.begin("unasked", "ok");
    recording.end("unasked");
    recording.span("web-request");
    let mut reader = recording.reader();

    let mut kept_after_a_search = |keep_episodes| {
        let idle = reader.index.forget_idle(keep_episodes);
        reader.drop_records(idle);
        slices_kept(&reader)
    };
    // The first search only notes what there is. The next drops the web request, and the last the ended episode.
    assert_eq!([true, true, false].map(&mut kept_after_a_search), [9, 8, 4]);
    recording.end("open");
    reader.refresh().unwrap();
    assert!(reader.judge_one(&Judge::new(&Catalog::default()), "open").unwrap().passed);
}

#[test]
fn a_record_whose_body_cannot_be_read_spoils_its_episode() {
    let mut recording = Recording::start();
    recording.begin("e", "ok");
    recording.end("e");
    let writer = &recording.writers[TOOLS];
    let line = json!({
        "v": 1, "seq": writer.appended(), "time": "", "source": "tools", "origin": "wire", "kind": "call", "episode": "e",
    });
    let segment = recording.folder.path().join(writer.id()).join("000000.jsonl");
    std::fs::write(&segment, format!("{}{line}\n", std::fs::read_to_string(&segment).unwrap())).unwrap();

    let reader = EpisodeReader::read_without(&[], recording.folder.path(), None, Vec::new()).unwrap();
    assert!(reader.verdicts(&Judge::new(&Catalog::default()), &["e"])[0].codes.contains(&Code::Tampered));
}

#[test]
fn a_result_that_holds_few_verdicts_reads_as_one_that_holds_them_all() {
    let mut recording = Recording::start();
    for number in 0..60 {
        let id = format!("e{number}");
        recording.begin(&id, if number % 20 == 19 { "tool_error" } else { "ok" });
        recording.end(&id);
    }
    let (reader, catalog) = (recording.reader(), Catalog::default());
    let (judge, ids) = (Judge::new(&catalog), reader.ids());
    let whole = Judgement::new(reader.verdicts(&judge, &ids));

    let abridged = reader.abridged_judgement(&judge, &ids);
    assert_eq!((abridged.episodes.len(), abridged.summary.failed), (43, 3));
    assert_eq!(JudgementTable(&abridged).to_string(), JudgementTable(&whole).to_string());
    assert!(JudgementTable(&whole).to_string().contains("and 17 more that passed"));

    let mut json = Vec::new();
    reader.write_judgement(&judge, &ids, &mut json).1.unwrap();
    assert_eq!(String::from_utf8(json).unwrap(), serde_json::to_string(&whole).unwrap() + "\n");
    let (summary, written) = reader.write_judgement(&judge, &ids, &mut &mut [0; 100][..]);
    assert!(written.is_err() && summary == whole.summary);
}
