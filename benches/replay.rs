//! What a replay costs: `cargo bench --bench replay`. It fails if a target is missed.
//!
//! It records conversations through `seamline proxy model`, and plays them again on one connection over loopback. Each
//! grows by a call and its result at a time, and the requests of 100 KB or more are timed.

mod model_proxy;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use seamline_replay::{Cassette, CassetteKey};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::model_proxy::{KEY, Proxy, median_and_p99, prose, serve};

const EPISODES: u64 = 100;
const TIMED_BYTES: usize = 100_000;
const TIMED_IN_EACH: usize = 10;
const ROUNDS: usize = 5;
const RECORDED_ON: &str = "2026-12-29";
const MOST_FOR_A_CALL: Duration = Duration::from_millis(2);
const MOST_FOR_TEN_TIMES: f64 = 12.0;

fn main() -> anyhow::Result<()> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let upstream = start_model()?;
    let play = |flag: &str, cassette: &str, episodes: u64, today: &str| -> anyhow::Result<Vec<Duration>> {
        let mut proxy = Proxy::start(folder.path(), &["--upstream", &upstream, flag, cassette])?;
        let mut times = Vec::new();
        for episode in 0..episodes {
            times.extend(converse(&mut proxy, episode, today)?);
        }
        Ok(times)
    };
    play("--record", "small", EPISODES / 10, RECORDED_ON)?;
    play("--record", "large", EPISODES, RECORDED_ON)?;

    let mut is_met = true;
    for (case, today) in [("exact", RECORDED_ON), ("another date", "2027-03-09")] {
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            times.extend(play("--replay", "large", EPISODES, today)?);
        }
        let [median, p99] = median_and_p99(times);
        println!("{case}: median {median:.2?}, p99 {p99:.2?}");
        is_met &= p99 < MOST_FOR_A_CALL;
    }
    let small = time_to_open(&folder.path().join("small"), 10)?;
    let large = time_to_open(&folder.path().join("large"), 1)?;
    let ratio = large.div_duration_f64(small);
    println!("ten times the cassette takes {ratio:.1} times as long to open");

    ensure!(is_met, "a replayed call should take under {MOST_FOR_A_CALL:?}");
    ensure!(ratio <= MOST_FOR_TEN_TIMES, "that should be at most {MOST_FOR_TEN_TIMES} times");
    Ok(())
}

/// Holds one conversation, and gives the times of its large requests.
fn converse(proxy: &mut Proxy, episode: u64, today: &str) -> anyhow::Result<Vec<Duration>> {
    let mut random = fastrand::Rng::with_seed(0);
    let tool = |nth| json!({ "type": "function", "function": { "name": format!("tool_{nth}"), "description": prose(&mut random, 900) } });
    let tools = Value::from_iter((0..20).map(tool)).to_string();
    let system = json!({ "role": "system", "content": format!("Today is {today}. {}", prose(&mut random, 10_000)) });
    random.seed(episode + 1);
    let mut messages = format!("{system},{}", json!({ "role": "user", "content": prose(&mut random, 200) }));
    let mut times = Vec::new();
    while times.len() < TIMED_IN_EACH {
        let request = format!(r#"{{"model":"m","tools":{tools},"messages":[{messages}]}}"#);
        let (reply, during) = proxy.ask(episode, &request)?;
        let (reply, time) = (serde_json::from_slice::<Value>(&reply)?, during.end - during.start);
        if request.len() >= TIMED_BYTES {
            times.push(time);
        }
        let message = &reply["choices"][0]["message"];
        let id = message["tool_calls"][0]["id"].as_str().with_context(|| format!("no call in {reply}"))?;
        messages += &format!(
            ",{message},{}",
            json!({ "role": "tool", "tool_call_id": id, "content": prose(&mut random, 1500) })
        );
    }
    Ok(times)
}

/// Each try opens it `count` times, so that a small one is no likelier than a large one to escape an interruption.
fn time_to_open(path: &Path, count: u32) -> anyhow::Result<Duration> {
    let (key, mut best) = (CassetteKey::new(KEY), Duration::MAX);
    for _ in 0..4 * ROUNDS {
        let started = Instant::now();
        let _opened = (0..count).map(|_| Cassette::open(path, &key)).collect::<Result<Vec<_>, _>>()?;
        best = best.min(started.elapsed() / count);
    }
    let cassette = Cassette::open(path, &key)?;
    let [file, unpacked] = [path.metadata()?.len() as usize, cassette.to_json().len()].map(|bytes| bytes as f64 / 1e6);
    println!("{} replies in {file:.2} MB, {unpacked:.1} MB unpacked, open in {best:.1?}", cassette.replies());
    Ok(best)
}

/// Starts a model that answers each request with one more call, and gives its URL.
fn start_model() -> anyhow::Result<String> {
    serve("application/json", |request| {
        let function = json!({ "name": "tool_1", "arguments": json!({ "page": request.len() }).to_string() });
        let call = json!({ "id": format!("call_{:x}", fastrand::u64(..)), "type": "function", "function": function });
        let message = json!({ "role": "assistant", "tool_calls": [call] });
        json!({ "choices": [{ "index": 0, "message": message, "finish_reason": "tool_calls" }] }).to_string()
    })
}
