//! How the judge's time and memory grow, beside `jq -c .` on the same records: `cargo bench --bench judge`.
//! It needs `jq` and `taskset`.
//! With `-- follow`, only the last part runs, which measures `judge --follow`.
//!
//! An episode is as a campaign leaves it, in three streams that each seal its end: the task and the reply, the calls
//! with their identity, and the row that changed. One in ten is refunded twice, and fails.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, ensure};
use seamline_core::record::{Origin, Record};
use seamline_evidence::keys::{MaskKey, SigningKey, random};
use seamline_evidence::log::{Durability, Log, Source, Writer};
use seamline_evidence::mask::{Masker, Rules};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

const KEY: &str = "bench";
const TRIES: usize = 3;
const FOLLOWED: usize = 100_000;
const FOLLOWED_AT_ONCE: usize = 1000;
const SOURCES: [(&str, Origin); 3] = [("runner", Origin::Runner), ("tools", Origin::Wire), ("db", Origin::State)];
const RUNNER: usize = 0;
const TOOLS: usize = 1;
const DB: usize = 2;
const CATALOG: &str = "
tools:
  get_order: { effect: read }
  refund:
    needs: [orders:refund]
    changes: [{ state: db, table: refunds, match: { order_id: $.order_id } }]
scenarios:
  - id: refund
    task: Refund the order.
    principal: { subject: customer-7, permissions: [orders:read, orders:refund] }
    expect:
      plan: { order: [get_order, refund] }
      action: { required: [{ tool: refund, args: { amount: 42.5 } }], forbidden: [delete_order] }
      output: { mentions: ['42.50'] }
";

/// One run of the judge.
struct Judged {
    seconds: f64,
    peak_mib: u64,
    summary: Summary,
}

#[derive(Deserialize)]
struct Summary {
    passed: usize,
    failed: usize,
}

fn main() -> anyhow::Result<()> {
    let scratch = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    fs::write(scratch.path().join("catalog.yaml"), CATALOG)?;
    if std::env::args().any(|argument| argument == "follow") {
        return follow(scratch.path());
    }
    println!(
        "{:>9} {:>7} {:>8} {:>8} {:>7} {:>7} {:>10} {:>9}",
        "episodes", "calls", "MB", "judge s", "jq s", "× jq", "× one core", "peak MiB"
    );
    for (episodes, orders) in [(10_000, 1), (100_000, 1), (1, 5_000)] {
        let folder = record(scratch.path(), episodes, orders)?;
        let plain = as_plain_text(&folder)?;
        let mut rounds = Vec::new();
        for _ in 0..TRIES {
            let (Judged { seconds, peak_mib, summary }, failing) = (judge(&folder, "0,1")?, episodes / 10);
            ensure!((summary.passed, summary.failed) == (episodes - failing, failing), "the verdicts are wrong");
            let (jq, alone) = (jq(&plain)?, judge(&folder, "0")?.seconds);
            rounds.push([seconds, jq, jq / seconds, alone / seconds, peak_mib as f64]);
        }
        let [seconds, jq, ratio, gain, peak_mib] = std::array::from_fn(|figure| {
            rounds.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
            rounds[TRIES / 2][figure]
        });
        let (calls, megabytes) = (2 * orders, plain.metadata()?.len() as f64 / 1e6);
        println!("{episodes:9} {calls:7} {megabytes:8.1} {seconds:8.2} {jq:7.2} {ratio:7.1} {gain:10.2} {peak_mib:9}");
    }
    follow(scratch.path())
}

/// Writes episodes while `judge --follow` runs, and shows what it holds as their number grows.
fn follow(scratch: &Path) -> anyhow::Result<()> {
    let mut recording = Recording::start(scratch.join("followed"))?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_judge"));
    command.args(". --follow --catalog ../catalog.yaml --format json".split(' ')).current_dir(&recording.log.folder);
    let mut child = command.env("SEAMLINE_MASK_KEY", KEY).stdout(Stdio::piped()).spawn()?;
    let mut verdicts = BufReader::new(child.stdout.take().context("no pipe")?).lines();
    println!("\n{:>9} {:>9} {:>14}", "followed", "peak MiB", "temporary MiB");
    for followed in (FOLLOWED_AT_ONCE..=FOLLOWED).step_by(FOLLOWED_AT_ONCE) {
        recording.add(FOLLOWED_AT_ONCE, 1)?;
        ensure!(verdicts.by_ref().take(FOLLOWED_AT_ONCE).count() == FOLLOWED_AT_ONCE, "the judge has stopped");
        if followed % (FOLLOWED / 5) == 0 {
            let peak_mib = peak_kib(child.id())?.unwrap_or_default() / 1024;
            println!("{followed:9} {peak_mib:9} {:14}", nameless_bytes(child.id())? >> 20);
        }
    }
    child.kill()?;
    child.wait()?;
    Ok(())
}

/// The most memory that the process has had. There is none once it has ended.
fn peak_kib(process: u32) -> anyhow::Result<Option<u64>> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    Ok(status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse().ok()))
}

/// The size of the files that the process has open, and that have no name.
fn nameless_bytes(process: u32) -> anyhow::Result<u64> {
    let mut bytes = 0;
    for entry in fs::read_dir(format!("/proc/{process}/fd"))? {
        if let Ok(file) = fs::metadata(entry?.path())
            && file.is_file()
            && file.nlink() == 0
        {
            bytes += file.len();
        }
    }
    Ok(bytes)
}

fn judge(folder: &Path, cores: &str) -> anyhow::Result<Judged> {
    #[derive(Deserialize)]
    struct Judgement {
        summary: Summary,
    }
    let started = Instant::now();
    let mut command = Command::new("taskset");
    command.args(["-c", cores, env!("CARGO_BIN_EXE_seamline")]);
    command.args("judge . --catalog ../catalog.yaml --format json".split(' ')).current_dir(folder);
    let mut child = command.env("SEAMLINE_MASK_KEY", KEY).stdout(Stdio::piped()).spawn()?;
    let (mut out, mut json, mut peak) = (child.stdout.take().context("no pipe")?, Vec::new(), 0);
    // The peak is gone with the process, so it is read while the output holds that up.
    let mut piece = 1;
    while out.by_ref().take(piece).read_to_end(&mut json)? > 0 {
        peak = peak_kib(child.id())?.unwrap_or(peak);
        piece = 1 << 20;
    }
    child.wait()?;
    let seconds = started.elapsed().as_secs_f64();
    Ok(Judged { seconds, peak_mib: peak / 1024, summary: serde_json::from_slice::<Judgement>(&json)?.summary })
}

fn as_plain_text(folder: &Path) -> anyhow::Result<PathBuf> {
    let plain = folder.with_extension("jsonl");
    let mut cat = Command::new(env!("CARGO_BIN_EXE_seamline"));
    ensure!(cat.args(["log", "cat"]).arg(folder).stdout(fs::File::create(&plain)?).status()?.success());
    Ok(plain)
}

/// How many seconds jq takes over the records.
fn jq(plain: &Path) -> anyhow::Result<f64> {
    let started = Instant::now();
    let read = Command::new("jq").args(["-c", "."]).arg(plain).stdout(Stdio::null()).status();
    ensure!(read.context("jq is not installed")?.success());
    Ok(started.elapsed().as_secs_f64())
}

fn record(scratch: &Path, episodes: usize, orders: usize) -> anyhow::Result<PathBuf> {
    let mut recording = Recording::start(scratch.join(episodes.to_string()))?;
    recording.add(episodes, orders)?;
    for writer in recording.writers {
        writer.close()?;
    }
    Ok(recording.log.folder)
}

/// The three streams, while they are written.
struct Recording {
    log: Log,
    writers: Vec<Writer>,
    calls: u64,
}

impl Recording {
    fn start(folder: PathBuf) -> anyhow::Result<Self> {
        let log = Log {
            folder,
            masker: Arc::new(Masker::new(MaskKey::new(KEY), Rules::default())),
            signer: Arc::new(SigningKey::new(KEY)),
            durability: Durability::Written,
            segment_bytes: Log::SEGMENT_BYTES,
        };
        let open = |&(name, origin)| log.open(&Source::fixed(name, origin));
        let writers = SOURCES.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { log, writers, calls: 0 })
    }

    fn add(&mut self, episodes: usize, orders: usize) -> anyhow::Result<()> {
        for number in 0..episodes {
            let id = hex::encode(random::<8>());
            for (source, mut record) in episode(orders, number % 10 == 9, &mut self.calls) {
                let envelope = [("v", 1.into()), ("seq", 0.into()), ("time", "".into()), ("source", "".into())];
                let own = [("origin", "wire"), ("episode", &id), ("attributed_by", "mark")].map(|(k, v)| (k, v.into()));
                envelope.into_iter().chain(own).for_each(|(name, value): (_, Value)| record[name] = value);
                self.writers[source].append(&self.log.masker.mask(&Record::parse(&record.to_string())?.entry));
            }
            self.writers.iter_mut().try_for_each(Writer::flush)?;
        }
        Ok(())
    }
}

/// The records of an agent that looks up and refunds so many `orders`.
fn episode(orders: usize, twice: bool, calls: &mut u64) -> Vec<(usize, Value)> {
    let digest = || hex::encode(random::<16>());
    let (trace, token) = (digest(), digest());
    let sources = SOURCES[1..].iter().map(|(name, origin)| json!({ "name": name, "origin": origin }));
    let snapshot = || (DB, json!({ "kind": "snapshot", "digest": digest(), "tables": { "orders": 9, "refunds": 4 } }));
    let mut records = vec![
        (RUNNER, json!({ "kind": "begin", "scenario": "refund", "sources": sources.collect::<Value>() })),
        (TOOLS, json!({ "kind": "begin" })),
        (DB, json!({ "kind": "begin" })),
        snapshot(),
        (RUNNER, json!({ "kind": "input", "content": "My order came damaged. Please refund it to ada@example.com." })),
    ];
    for order in 0..orders {
        let order_id = format!("A-{}", 1000 + order);
        let refund = json!({ "order_id": order_id, "amount": 42.5, "reason": "The parcel arrived damaged." });
        let found = json!({ "order_id": order_id, "total": 42.5, "status": "delivered", "email": "ada@example.com" });
        let mut call = |tool: &str, args: &Value, answer: &Value| {
            *calls += 1;
            let identity = json!({
                "status": "verified", "subject": "customer-7", "issuer": "https://id.example", "audience": ["tools"],
                "permissions": ["orders:read", "orders:refund"], "expires": 4_000_000_000_u64, "digest": token,
            });
            let call = json!({
                "kind": "call", "id": calls, "protocol": "mcp", "method": "tools/call", "tool": tool, "args": args,
                "identity": identity, "trace_id": trace, "span_id": digest()[..16],
            });
            let result = json!({ "content": [{ "type": "text", "text": answer.to_string() }], "isError": false });
            let result = json!({ "kind": "result", "call": calls, "outcome": "ok", "status": 200, "result": result });
            [(TOOLS, call), (TOOLS, result)]
        };
        records.extend(call("get_order", &json!({ "order_id": order_id }), &found));
        for row in 0..=usize::from(twice) {
            records.extend(call("refund", &refund, &json!({ "refunded": 42.5 })));
            let (key, mut after) = (json!({ "id": 2 * order + row }), refund.clone());
            after["id"] = key["id"].clone();
            let change = json!({
                "kind": "change", "entity": "row", "table": "refunds", "op": "insert", "key": key, "after": after,
            });
            records.push((DB, change));
        }
    }
    records.extend([
        (RUNNER, json!({ "kind": "output", "content": "I am sorry about that. I have refunded $42.50 for A-1000." })),
        snapshot(),
        (TOOLS, json!({ "kind": "end" })),
        (DB, json!({ "kind": "end" })),
        (RUNNER, json!({ "kind": "end", "ending": "finished", "elapsed_ms": 1200 })),
    ]);
    records
}
