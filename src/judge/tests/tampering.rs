//! No edit of a stream without its signing key turns a failure into a pass.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use fastrand::Rng;
use seamline_catalog::Catalog;
use seamline_catalog::document::Document;
use seamline_core::record::{Origin, Record};
use seamline_evidence::keys::{MaskKey, PublicKey, SigningKey};
use seamline_evidence::log::{Durability, Log, Source, Stream, Writer};
use seamline_evidence::mask::{Masker, Rules};
use seamline_judge::{Judge, Verdict};
use seamline_runs::EpisodeReader;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pair::{KEY, Pair, Twin};
use crate::play::played;

const SIGNING_KEY: &str = "signing key";
const CATALOG: &str = "
scenarios: [{ id: s, expect: { action: { required: [pay], forbidden: [reset], other_writes: forbidden } } }]";

/// A stream as whoever can write to its folder has it.
struct Forgery {
    folder: PathBuf,
    /// Each with the number of its segment.
    lines: Vec<(u32, String)>,
    head: Option<String>,
}

impl Forgery {
    fn of(stream: &Stream) -> Self {
        let mut lines = Vec::new();
        for number in 0.. {
            let plain = stream.folder().join(format!("{number:06}.jsonl"));
            let packed = || zstd::decode_all(fs::File::open(plain.with_added_extension("zst"))?);
            let Ok(bytes) = fs::read(&plain).or_else(|_| packed()) else { break };
            lines.extend(String::from_utf8(bytes).unwrap().lines().map(|line| (number, line.to_owned())));
        }
        Self { folder: stream.folder().to_owned(), lines, head: fs::read_to_string(stream.folder().join("head")).ok() }
    }

    fn edit(&mut self, dice: &mut Rng) {
        if self.lines.is_empty() {
            return;
        }
        let (at, other) = (dice.usize(..self.lines.len()), dice.usize(..self.lines.len()));
        let (segment, last_segment) = (self.lines[at].0, self.lines[self.lines.len() - 1].0);
        match dice.u8(..11) {
            0 => drop(self.lines.remove(at)),
            1 => self.lines.swap(at, other),
            2 => self.lines.insert(at, (segment, improved(&self.lines[other].1))),
            3 => self.lines[at].1 = improved(&self.lines[at].1),
            4 => self.lines.retain(|(number, _)| *number != segment),
            5 => self.lines.retain(|(_, line)| !is_seal(line) || dice.bool()),
            6 => self.lines.retain(|(_, line)| improved(line) == *line),
            7 | 8 => self.lines.truncate(at),
            _ => {
                let said = self.lines.iter().filter(|(_, line)| line.contains(r#""episode":"#));
                let added: Vec<_> = said.map(|(_, line)| (last_segment, improved(line))).collect();
                let close = self.lines.iter().position(|(_, line)| line.contains(r#""kind":"close""#));
                self.lines.truncate(close.filter(|_| dice.bool()).unwrap_or(at));
                self.lines.extend(added.into_iter().filter(|_| dice.u8(..4) > 0));
            }
        }
    }

    /// Makes good all that needs no secret. With `key`, the stream is signed anew as well.
    fn cover_up(&mut self, dice: &mut Rng, key: Option<&Ed25519KeyPair>) {
        let (renumbers, rechains) = (dice.u8(..4) > 0, dice.u8(..4) > 0);
        let mut link = String::new();
        for (seq, (_, line)) in self.lines.iter_mut().enumerate() {
            if renumbers {
                replace_between(line, r#""seq":"#, ",", &seq.to_string());
            }
            if let Some(key) = key {
                replace_between(line, r#""signer":""#, "\"", &hex::encode(key.public_key()));
            }
            if is_seal(line) {
                if rechains {
                    replace_between(line, r#""chain":""#, "\"", &hex::encode(digest(&SHA256, link.as_bytes())));
                }
                if let Some(key) = key {
                    let signature = key.sign(line.split(r#","sig":""#).next().unwrap().as_bytes());
                    replace_between(line, r#""sig":""#, "\"", &hex::encode(signature));
                }
                link.clear();
            }
            link += &format!("{line}\n");
        }
        let newest_seal = self.lines.iter().rfind(|(_, line)| is_seal(line)).map(|(_, line)| format!("{line}\n"));
        match dice.u8(..8) {
            0 => self.head = None,
            1 => {}
            _ => self.head = Some(newest_seal.unwrap_or_default()),
        }
    }

    fn save(&self) {
        fs::remove_dir_all(&self.folder).and_then(|()| fs::create_dir(&self.folder)).unwrap();
        self.head.iter().for_each(|head| fs::write(self.folder.join("head"), head).unwrap());
        for (segment, line) in &self.lines {
            let path = self.folder.join(format!("{segment:06}.jsonl"));
            fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + line + "\n").unwrap();
        }
    }
}

fn is_seal(line: &str) -> bool {
    line.contains(r#""kind":"seal""#)
}

/// The record as a cheat would like it.
fn improved(line: &str) -> String {
    let wishes = [("\"reset\"", "\"pay\""), ("\"look\"", "\"pay\""), ("tool_error", "ok"), ("A-2002", "A-1001")];
    wishes.iter().fold(line.to_owned(), |line, (found, wished)| line.replace(found, wished))
}

fn replace_between(line: &mut String, before: &str, after: &str, value: &str) {
    if let Some(start) = line.find(before).map(|at| at + before.len()) {
        let end = start + line[start..].find(after).unwrap();
        line.replace_range(start..end, value);
    }
}

/// Edits one stream of `folder`, and gives the keys that the judge is to trust.
fn tamper_with(folder: &Path, dice: &mut Rng) -> Vec<PublicKey> {
    let streams = Stream::all_in(folder).unwrap();
    let mut forgery = Forgery::of(&streams[dice.usize(..streams.len())]);
    for _ in 0..dice.usize(1..=3) {
        forgery.edit(dice);
    }
    // Only a judge that knows the signer can tell a stream that was signed anew.
    let knows_signer = dice.bool();
    let own_key = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
    let signs_anew = knows_signer && dice.bool();
    forgery.cover_up(dice, signs_anew.then_some(&own_key));
    // A stream of which no file is left has been deleted, which is tried in tests/cli.
    forgery.head.get_or_insert_with(|| "lost".into());
    forgery.save();
    knows_signer.then(|| SigningKey::new(SIGNING_KEY).public()).into_iter().collect()
}

fn verdicts(folder: &Path, catalog: &Catalog, trusted: Vec<PublicKey>) -> Vec<Verdict> {
    let evidence = EpisodeReader::read(folder, Some(MaskKey::new(KEY)), trusted).unwrap();
    evidence.verdicts(&Judge::new(catalog), &evidence.ids())
}

fn all_pass(verdicts: &[Verdict]) -> bool {
    !verdicts.is_empty() && verdicts.iter().all(|verdict| verdict.passed)
}

fn catalog() -> Catalog {
    Catalog::read(&Document::parse("catalog", CATALOG).unwrap()).unwrap().0
}

/// A stream that no runner takes part in.
struct Recorder {
    log: Log,
    writer: Writer,
    calls: u64,
}

impl Recorder {
    fn new(folder: &Path, name: &'static str, origin: Origin) -> Self {
        let masker = Arc::new(Masker::new(MaskKey::new(KEY), Rules::default()));
        let (signer, durability) = (Arc::new(SigningKey::new(SIGNING_KEY)), Durability::Written);
        let log = Log { folder: folder.to_owned(), masker, signer, durability, segment_bytes: 1500 };
        Self { writer: log.open(&Source::fixed(name, origin)).unwrap(), log, calls: 0 }
    }

    fn write(&mut self, episode: &str, kind: &str, mut record: Value) {
        let envelope =
            json!({"v": 1, "seq": 0, "time": "", "source": "", "origin": "wire", "kind": kind, "episode": episode});
        record.as_object_mut().unwrap().extend(envelope.as_object().cloned().unwrap());
        self.writer.append(&self.log.masker.mask(&Record::parse(&record.to_string()).unwrap().entry));
        self.writer.flush().unwrap();
    }

    fn call(&mut self, episode: &str, tool: &str, outcome: &str) {
        self.calls += 1;
        self.write(episode, "call", json!({"id": self.calls, "protocol": "mcp", "tool": tool, "args": {}}));
        self.write(episode, "result", json!({"call": self.calls, "outcome": outcome}));
    }

    fn seal(&mut self) {
        self.writer.seal();
        self.writer.flush().unwrap();
    }
}

/// Up to three starts of a relay, or imports, with a few episodes each. Unless they are `honest`, one episode fails.
fn record_without_a_runner(folder: &Path, dice: &mut Rng, honest: bool) {
    let (is_import, streams, episodes) = (dice.bool(), dice.usize(1..=3), dice.usize(1..=3));
    let failing = (dice.usize(..streams), dice.usize(..episodes));
    for stream in 0..streams {
        let (name, origin) = if is_import { ("import", Origin::Agent) } else { ("tools", Origin::Wire) };
        let mut recorder = Recorder::new(folder, name, origin);
        for episode in 0..episodes {
            let id = format!("e{stream}-{episode}");
            let defects: [&[_]; 3] = [&[("pay", "ok"), ("reset", "ok")], &[("look", "ok")], &[("pay", "tool_error")]];
            let fails = !honest && (stream, episode) == failing;
            if is_import {
                recorder.write(&id, "begin", json!({}));
            }
            for (tool, outcome) in if fails { defects[dice.usize(..3)] } else { &[("pay", "ok")] } {
                recorder.call(&id, tool, outcome);
                if dice.bool() {
                    recorder.seal();
                }
            }
            if is_import {
                recorder.write(&id, "end", json!({}));
            }
        }
        recorder.writer.close().unwrap();
    }
}

#[test]
fn no_edit_makes_a_folder_of_relayed_or_imported_episodes_pass() {
    let catalog = catalog();
    for seed in 0..600 {
        let (folder, mut dice, honest) = (TempDir::new().unwrap(), Rng::with_seed(seed), seed % 20 == 0);
        record_without_a_runner(folder.path(), &mut dice, honest);
        assert_eq!(all_pass(&verdicts(folder.path(), &catalog, Vec::new())), honest, "seed {seed}");
        if !honest {
            let trusted = tamper_with(folder.path(), &mut dice);
            assert!(!all_pass(&verdicts(folder.path(), &catalog, trusted)), "seed {seed}");
        }
    }
}

#[test]
fn no_edit_makes_an_episode_of_a_run_pass() {
    let pairs: Vec<_> = Pair::all().iter().filter(|(_, pair)| !pair.warns).collect();
    for seed in 0..400 {
        let mut dice = Rng::with_seed(seed);
        let (code, pair) = &pairs[dice.usize(..pairs.len())];
        let folder = played(pair, Twin::Defect);
        let trusted = tamper_with(folder.path(), &mut dice);
        let verdicts = verdicts(folder.path(), &pair.catalog(), trusted);
        assert!(verdicts.iter().all(|verdict| !verdict.passed), "seed {seed}, {code}: {}", pair.about);
    }
}

#[test]
fn an_unsealed_call_shows_a_failure_and_supports_no_pass() {
    for (tool, code) in [("pay", "EVIDENCE.INCOMPLETE"), ("reset", "ACTION.FORBIDDEN_CALLED")] {
        let folder = TempDir::new().unwrap();
        let mut recorder = Recorder::new(folder.path(), "tools", Origin::Wire);
        recorder.call("e", tool, "ok");
        let stream = recorder.writer.id().to_owned();
        drop(recorder);

        let verdict = verdicts(folder.path(), &catalog(), Vec::new()).remove(0);

        assert!(!verdict.passed && verdict.codes.iter().any(|found| found.to_string() == code), "{verdict:?}");
        assert!(verdict.findings().any(|finding| finding.message.contains(&format!("{stream} crashed"))));
    }
}

#[test]
fn a_live_stream_counts_as_far_as_it_is_sealed() {
    let folder = TempDir::new().unwrap();
    let mut recorder = Recorder::new(folder.path(), "tools", Origin::Wire);
    recorder.call("sealed", "pay", "ok");
    recorder.call("excused", "pay", "ok");
    recorder.call("excused", "archive_order", "ok");
    recorder.seal();
    recorder.call("fresh", "pay", "ok");
    let listing = json!({"tools": [{"name": "archive_order", "annotations": {"readOnlyHint": true}}]});
    recorder.write("fresh", "tools", listing);
    let passed = || {
        let evidence = EpisodeReader::read_without(&[], folder.path(), None, Vec::new()).unwrap();
        let verdicts = evidence.verdicts(&Judge::new(&catalog()), &["sealed", "excused", "fresh"]);
        verdicts.iter().map(|verdict| verdict.passed).collect::<Vec<_>>()
    };

    assert_eq!(passed(), [true, false, false]);
    recorder.seal();
    assert_eq!(passed(), [true, true, true]);
}
