//! What a replay costs: `cargo bench --bench replay`. It fails if a target is missed.
//!
//! It records conversations through `seamline proxy model`, and plays them again on one connection over loopback. Each
//! grows by a call and its result at a time, and the requests of 100 KB or more are timed.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};
use seamline_replay::{Cassette, CassetteKey};
use serde_json::{Value, json};
use tempfile::TempDir;

const KEY: &str = "a-made-up-key";
const EPISODES: u64 = 100;
const TIMED_BYTES: usize = 100_000;
const TIMED_IN_EACH: usize = 10;
const ROUNDS: usize = 5;
const RECORDED_ON: &str = "2026-12-29";
const MOST_FOR_A_CALL: Duration = Duration::from_millis(2);
const MOST_FOR_TEN_TIMES: f64 = 12.0;

/// A running `seamline proxy model`, and a connection to it.
struct Proxy {
    child: Child,
    /// Kept open, so that the proxy can go on writing to it.
    _stderr: BufReader<ChildStderr>,
    connection: BufReader<TcpStream>,
}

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
        let (reply, time) = proxy.ask(episode, &request)?;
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

fn prose(random: &mut fastrand::Rng, length: usize) -> String {
    const WORDS: &str = "the order was sent to our customer and a refund of 42 is due when it comes back in good time.";
    let (words, mut text): (Vec<_>, _) = (WORDS.split(' ').collect(), String::new());
    while text.len() < length {
        text.extend([words[random.usize(..words.len())], " "]);
    }
    text
}

fn median_and_p99(mut times: Vec<Duration>) -> [Duration; 2] {
    times.sort();
    [50, 99].map(|percent| times[times.len() * percent / 100])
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
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    let serve = |socket: TcpStream| -> anyhow::Result<()> {
        let mut socket = BufReader::new(socket);
        loop {
            let function =
                json!({ "name": "tool_1", "arguments": json!({ "page": read_body(&mut socket)?.len() }).to_string() });
            let call =
                json!({ "id": format!("call_{:x}", fastrand::u64(..)), "type": "function", "function": function });
            let choice = json!({ "index": 0, "message": { "role": "assistant", "tool_calls": [call] }, "finish_reason": "tool_calls" });
            socket.get_mut().write_all(&with_head("HTTP/1.1 200 OK", &json!({ "choices": [choice] }).to_string()))?;
        }
    };
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            std::thread::spawn(move || serve(socket));
        }
    });
    Ok(url)
}

impl Proxy {
    fn start(folder: &Path, flags: &[&str]) -> anyhow::Result<Self> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seamline"));
        command.args(["proxy", "model"]).args(flags).current_dir(folder).stderr(Stdio::piped());
        let mut child =
            command.env("SEAMLINE_CONFIG_DIR", folder.join("keys")).env("SEAMLINE_CASSETTE_KEY", KEY).spawn()?;
        let mut stderr = BufReader::new(child.stderr.take().context("it has no pipe")?);
        let mut lines = stderr.by_ref().lines().map_while(Result::ok);
        let address = lines.find_map(|line| Some(line.split_once("listening on http://")?.1.to_owned()));
        let connection = TcpStream::connect(address.context("the proxy did not start")?)?;
        connection.set_nodelay(true)?;
        Ok(Self { child, _stderr: stderr, connection: BufReader::new(connection) })
    }

    /// The reply, and the time from the request's first byte to the reply's last.
    fn ask(&mut self, episode: u64, body: &str) -> anyhow::Result<(Value, Duration)> {
        let host = self.connection.get_ref().peer_addr()?;
        let request = with_head(
            &format!("POST /v1/chat/completions HTTP/1.1\r\nhost: {host}\r\nseamline-episode: e{episode}"),
            body,
        );
        let started = Instant::now();
        self.connection.get_mut().write_all(&request)?;
        let reply = read_body(&mut self.connection)?;
        let time = started.elapsed();
        Ok((serde_json::from_slice(&reply)?, time))
    }
}

/// The proxy saves its cassette when it is stopped.
impl Drop for Proxy {
    fn drop(&mut self) {
        if kill_process(Pid::from_child(&self.child), Signal::TERM).is_ok() {
            let _ = self.child.wait();
        }
    }
}

fn with_head(start: &str, json: &str) -> Vec<u8> {
    format!("{start}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{json}", json.len()).into()
}

fn read_body(from: &mut impl BufRead) -> anyhow::Result<Vec<u8>> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        ensure!(from.read_line(&mut head)? > 0, "the connection was closed");
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).context("it has no length")?;
    let mut body = vec![0; length.parse()?];
    from.read_exact(&mut body)?;
    Ok(body)
}
