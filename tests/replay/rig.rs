//! A server that answers with any bytes and counts its connections, and a proxy in front of it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use seamline_replay::{Cassette, CassetteKey};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

use crate::mesh::rig::{PATIENCE, Project, Running, post};

/// The file that every test records to.
pub const CASSETTE: &str = "it.cassette";
pub const CHAT: &str = "/v1/chat/completions";
/// A stream that has this header breaks if it does not end with an empty chunk.
pub const CHUNKED: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";

pub struct Mock {
    pub url: String,
    connections: Arc<AtomicUsize>,
}

/// A port that refuses connections until a mock listens on it. No other test can take it.
pub struct ClosedPort {
    pub url: String,
    socket: TcpSocket,
}

/// A request, as a mock got it.
pub struct Heard {
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
}

/// A running `seamline proxy`.
pub struct Proxy {
    pub url: String,
    running: Running,
}

type Script = dyn Fn(Heard, TcpStream) -> BoxFuture<'static, ()> + Send + Sync;

impl Mock {
    /// It sends what `script` gives for each request, and then closes the connection.
    pub fn start(script: impl Fn(Heard) -> Vec<u8> + Send + Sync + 'static) -> Self {
        ClosedPort::new().listen(move |heard, mut socket| {
            let reply = script(heard);
            async move { drop(socket.write_all(&reply).await) }
        })
    }

    /// How many connections it has had since this was last asked.
    pub fn connections(&self) -> usize {
        self.connections.swap(0, Ordering::Relaxed)
    }
}

impl ClosedPort {
    pub fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self { url: format!("http://{}", socket.local_addr().unwrap()), socket }
    }

    /// Gives each request to `script`, with its connection.
    pub fn listen<F>(self, script: impl Fn(Heard, TcpStream) -> F + Send + Sync + 'static) -> Mock
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let script: Arc<Script> = Arc::new(move |heard, socket| script(heard, socket).boxed());
        let (listener, connections) = (self.socket.listen(128).unwrap(), Arc::<AtomicUsize>::default());
        let counted = connections.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                counted.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(hear(socket, script.clone()));
            }
        });
        Mock { url: self.url, connections }
    }
}

async fn hear(socket: TcpStream, script: Arc<Script>) -> io::Result<()> {
    let (mut socket, mut head) = (BufReader::new(socket), String::new());
    while !head.ends_with("\r\n\r\n") {
        if socket.read_line(&mut head).await? == 0 {
            return Ok(());
        }
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    socket.read_exact(&mut body).await?;
    script(Heard { head, body: serde_json::from_slice(&body).unwrap_or_default() }, socket.into_inner()).await;
    Ok(())
}

impl Heard {
    /// The path and the query.
    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn path(&self) -> &str {
        self.target().split('?').next().unwrap()
    }

    /// The content of the last message to a model.
    pub fn last_words(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }
}

impl Proxy {
    pub async fn record(project: &Project, protocol: &str, upstream: &str) -> Self {
        Self::start(project, &format!("{protocol} --upstream '{upstream}' --evidence recorded --record {CASSETTE}"))
            .await
    }

    pub async fn replay(project: &Project, protocol: &str, upstream: &str) -> Self {
        Self::start(project, &format!("{protocol} --upstream '{upstream}' --replay {CASSETTE}")).await
    }

    pub async fn start(project: &Project, flags: &str) -> Self {
        let running = project.start(&format!("proxy {flags}"));
        Self { url: running.url().await, running }
    }

    /// The status and the body of the reply. `None` if that broke off.
    pub async fn post(&self, target: &str, body: Value) -> Option<(u16, Value)> {
        post(&format!("{}{target}", self.url), &[], body).await
    }

    /// What the model says to `words` in `episode`, or the error.
    pub async fn ask(&self, episode: &str, words: &str) -> String {
        let headers = if episode.is_empty() { vec![] } else { vec![("seamline-episode", episode)] };
        let (_, reply) = post(&format!("{}{CHAT}", self.url), &headers, chat(words)).await.unwrap();
        let said = reply.pointer("/choices/0/message/content").or(reply.pointer("/error/message"));
        said.and_then(Value::as_str).unwrap_or_else(|| panic!("{reply}")).to_owned()
    }

    /// The bytes of the reply, with its head. The client hangs up once it has `last`, or when the relay does.
    pub async fn read_until(&self, last: &str, target: &str, body: Value) -> String {
        let (address, body) = (self.url.trim_start_matches("http://"), body.to_string());
        let head = format!("POST {target} HTTP/1.1\r\nhost: {address}\r\ncontent-length: {}\r\n", body.len());
        let request = format!("{head}content-type: application/json\r\naccept-encoding: gzip\r\n\r\n{body}");
        let (mut socket, mut reply) = (TcpStream::connect(address).await.unwrap(), Vec::new());
        socket.write_all(request.as_bytes()).await.unwrap();
        while !String::from_utf8_lossy(&reply).contains(last) {
            if tokio::time::timeout(PATIENCE, socket.read_buf(&mut reply)).await.unwrap().unwrap_or(0) == 0 {
                break;
            }
        }
        String::from_utf8_lossy(&reply).into_owned()
    }

    /// Stops it, and gives what it has said once that has `words`.
    pub async fn stop(mut self, words: &str) -> String {
        self.running.stop().await;
        self.running.says(words, 0).await;
        self.running.said()
    }

    pub async fn save(self) {
        self.stop("has the replies to").await;
    }
}

/// A whole reply. `head` has its status, and may go on with headers.
pub fn reply(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = body.as_ref().len();
    [format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n").as_bytes(), body.as_ref()]
        .concat()
}

pub fn json_reply(body: &Value) -> Vec<u8> {
    reply("200 OK\r\ncontent-type: application/json", body.to_string())
}

pub fn chunk(text: &str) -> String {
    format!("{:x}\r\n{text}\r\n", text.len())
}

pub fn events(data: &[Value]) -> String {
    let event = |data: &Value| match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    };
    data.iter().map(event).collect()
}

pub fn chat(words: &str) -> Value {
    json!({ "model": "m", "messages": [{ "role": "user", "content": words }] })
}

pub fn streamed(mut request: Value) -> Value {
    request["stream"] = true.into();
    request
}

pub fn completion(words: &str) -> Value {
    let message = json!({ "role": "assistant", "content": words });
    json!({ "id": "c", "object": "chat.completion", "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }] })
}

/// The stream of a chat completion with these deltas.
pub fn chat_stream(deltas: &[Value]) -> String {
    let piece = |delta: &Value, reason: Value| json!({ "id": "c", "object": "chat.completion.chunk", "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }] });
    let mut pieces: Vec<_> = deltas.iter().map(|delta| piece(delta, Value::Null)).collect();
    pieces.push(piece(&json!({}), "stop".into()));
    events(&pieces) + "data: [DONE]\n\n"
}

/// What the project's cassette holds for whoever has its key.
pub fn decrypted(project: &Project) -> String {
    let key = CassetteKey::new(std::fs::read_to_string(project.path("keys/cassette.key")).unwrap().trim());
    String::from_utf8(Cassette::open(&project.path(CASSETTE), &key).unwrap().to_json()).unwrap()
}

/// What each episode of a run was played under, and what came of it, in a fixed order.
pub fn outcomes(results: &Value) -> Vec<String> {
    let outcome = |it: &Value| json!([it["scenario"], it["faults"], it["status"], it["codes"]]).to_string();
    let mut outcomes: Vec<_> = results["episodes"].as_array().unwrap().iter().map(outcome).collect();
    outcomes.sort();
    outcomes
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
