//! A project folder, the processes that run in it, and a client.

mod clerk;
mod shop;
mod teller;

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use http::Request;
use parking_lot::Mutex;
use rustix::process::{Pid, Resource, Signal, kill_process};
use seamline_platform::client::Client;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub use self::clerk::{BODY, Clerk, Habit};
pub use self::shop::Shop;
pub use self::teller::{Manner, Reflex, Teller};

pub const TOKEN: &str = "the-control-token";
/// Far longer than anything takes; it only turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Project(TempDir);

pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Running {
    child: Child,
    stderr: Arc<Mutex<String>>,
}

/// A client of a control API.
#[derive(Clone)]
pub struct Api(pub String);

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        fs::write(self.path(name), text).unwrap();
        self
    }

    /// `line` is for the shell, and begins with what follows `seamline`.
    pub fn command(&self, line: &str) -> Command {
        self.shell(&format!("exec \"$SEAMLINE\" {line}"))
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.0.path()).kill_on_drop(true).stdin(Stdio::null());
        command.env("SEAMLINE", env!("CARGO_BIN_EXE_seamline")).env("SEAMLINE_CONFIG_DIR", self.path("keys"));
        command.env("SEAMLINE_CONTROL_TOKEN", TOKEN);
        command
    }

    pub async fn run(&self, line: &str) -> Finished {
        Finished::from(self.command(line)).await
    }

    pub fn start(&self, line: &str) -> Running {
        Running::from(self.command(line))
    }

    /// Runs `seamline up` on `mesh`, which is given a control API.
    pub async fn up(&self, name: &str, mesh: &str) -> (Running, Api) {
        self.write(name, &format!("control: {{ listen: 0 }}\n{mesh}"));
        let running = self.start(&format!("up -c {name}"));
        let api = Api(running.url_of("control").await);
        (running, api)
    }

    /// The records of one kind in `evidence`.
    pub async fn records(&self, kind: &str) -> Vec<Value> {
        let lines = self.run("log cat evidence").await.stdout;
        lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|record| record["kind"] == kind)
            .collect()
    }

    /// The status of each stream in `evidence`, and the exit code of `log verify`.
    pub async fn verify(&self) -> (Vec<String>, i32) {
        let verified = self.run("log verify evidence --format json").await;
        let statuses = verified.json()["streams"]
            .as_array()
            .unwrap()
            .iter()
            .map(|stream| text(&stream["status"]).to_owned())
            .collect();
        (statuses, verified.code)
    }
}

impl Finished {
    pub async fn from(mut command: Command) -> Self {
        let output = tokio::time::timeout(3 * PATIENCE, command.output()).await.unwrap().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {}\n{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn assert_refused(&self, saying: &str) {
        assert!(self.code == 2 && self.stderr.contains(saying), "exit {}: {}", self.code, self.stderr);
    }
}

impl Running {
    /// Sets one of the process's soft limits, and returns what it was.
    #[cfg(target_os = "linux")]
    pub fn limit(&self, resource: Resource, current: Option<u64>) -> Option<u64> {
        use rustix::process::{Rlimit, getrlimit, prlimit};
        prlimit(Some(self.pid()), resource, Rlimit { current, ..getrlimit(resource) }).unwrap().current
    }

    #[cfg(not(target_os = "linux"))]
    pub fn limit(&self, _: Resource, _: Option<u64>) -> Option<u64> {
        panic!("only Linux can limit another process")
    }

    pub fn from(mut command: Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let (mut lines, stderr) =
            (BufReader::new(child.stderr.take().unwrap()).lines(), Arc::<Mutex<String>>::default());
        let kept = stderr.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                *kept.lock() += &format!("{line}\n");
            }
        });
        Self { child, stderr }
    }

    pub fn said(&self) -> String {
        self.stderr.lock().clone()
    }

    /// The rest of the line on which it says `words`, once it has said them for the `nth` time, from 0.
    pub async fn says(&self, words: &str, nth: usize) -> String {
        let rest = || Some(self.said().split(words).nth(nth + 1)?.lines().next().unwrap_or_default().to_owned());
        let said = tokio::time::timeout(PATIENCE, eventually(async || rest())).await;
        said.unwrap_or_else(|_| panic!("it never said {words:?}:\n{}", self.said()))
    }

    pub async fn url(&self) -> String {
        self.says("listening on ", 0).await
    }

    pub async fn url_of(&self, name: &str) -> String {
        self.says(&format!("{name}: listening on "), 0).await
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap().cast_signed()).unwrap()
    }

    /// Its exit code, if the signal lets it have one.
    pub async fn end(&mut self, signal: Signal) -> Option<i32> {
        kill_process(self.pid(), signal).unwrap();
        tokio::time::timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().code()
    }

    pub async fn stop(&mut self) {
        assert_eq!(self.end(Signal::TERM).await, Some(0), "{}", self.said());
    }
}

impl Api {
    pub async fn try_post(&self, path: &str, body: Value) -> (u16, Value) {
        post(&format!("{}/v1/{path}", self.0), &[("authorization", &format!("Bearer {TOKEN}"))], body).await.unwrap()
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        let (status, answer) = self.try_post(path, body).await;
        assert_eq!(status, 200, "{answer}");
        answer
    }

    pub async fn begin(&self, request: Value) -> Value {
        self.post("episodes", request).await
    }

    pub async fn step(&self, ticket: &Value, step: &str, body: Value) -> Value {
        self.post(&format!("episodes/{}/{step}", text(&ticket["id"])), body).await
    }

    /// Gives the verdict.
    pub async fn end(&self, ticket: &Value) -> Value {
        self.step(ticket, "end", json!({})).await
    }
}

/// `None` if no whole answer came. A body that is not JSON is given as a string.
pub async fn send(request: http::request::Builder, body: String) -> Option<(u16, Value)> {
    thread_local!(static CLIENT: Client = Client::new(None).unwrap());
    let reply = CLIENT.with(Client::clone).send(request.body(body.into()).unwrap(), PATIENCE).await.ok()?;
    let body = serde_json::from_slice(reply.body()).unwrap_or_else(|_| String::from_utf8_lossy(reply.body()).into());
    Some((reply.status().as_u16(), body))
}

pub async fn post(url: &str, headers: &[(&str, &str)], body: Value) -> Option<(u16, Value)> {
    let request = Request::post(url).header("content-type", "application/json");
    send(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)), body.to_string()).await
}

pub fn tool_call(tool: &str, args: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool, "arguments": args } })
}

/// Calls an MCP tool, and says whether it reported success.
pub async fn call(url: &str, tool: &str, args: Value) -> bool {
    post(url, &[], tool_call(tool, args))
        .await
        .is_some_and(|(status, reply)| status == 200 && reply["result"]["isError"] == false)
}

pub async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = tokio::time::Instant::now() + 2 * PATIENCE;
    loop {
        if let Some(value) = attempt().await {
            return value;
        }
        assert!(tokio::time::Instant::now() < deadline, "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub fn assert_codes(verdict: &Value, codes: &[&str]) {
    assert_eq!((&verdict["codes"], &verdict["passed"]), (&json!(codes), &json!(codes.is_empty())), "{verdict:#}");
}
