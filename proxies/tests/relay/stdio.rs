//! MCP over pipes, and the server's process.

use std::sync::Arc;

use seamline_proxies::mcp::stdio::{self, Peer};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::relay::log::{Disk, Log};
use crate::relay::rig::*;

type End = Peer<BufReader<DuplexStream>, DuplexStream>;

pub struct Pipe {
    pub log: Arc<Log>,
    pub client: End,
    pub server: End,
    pub relay: JoinHandle<stdio::InputEnd>,
}

impl Pipe {
    pub fn new() -> Self {
        Self::with(4096, 1024)
    }

    pub fn with(capacity: usize, cap: usize) -> Self {
        let connect = || {
            let ((to, from), (their_to, their_from)) = (duplex(capacity), duplex(capacity));
            (Peer { from: BufReader::new(their_from), to }, Peer { from, to: their_to })
        };
        let ((client, as_client), (server, as_server), log) = (connect(), connect(), Arc::<Log>::default());
        let observer = log.clone();
        let relay = async move { stdio::relay(as_client, as_server, observer, cap, &CancellationToken::new()).await };
        Self { log, client, server, relay: tokio::spawn(relay) }
    }

    pub async fn ask(&mut self, line: &str) {
        assert_eq!(carry(line, &mut self.client.to, &mut self.server.from).await, line);
    }

    pub async fn answer(&mut self, line: &str) {
        assert_eq!(carry(line, &mut self.server.to, &mut self.client.from).await, line);
    }
}

async fn carry(line: &str, to: &mut DuplexStream, from: &mut BufReader<DuplexStream>) -> String {
    let (line, mut got) = (format!("{line}\n"), String::new());
    soon(async { tokio::try_join!(to.write_all(line.as_bytes()), from.read_line(&mut got)) }).await.unwrap();
    got.strip_suffix('\n').unwrap().to_owned()
}

#[tokio::test]
async fn lines_pass_exactly_and_pair_in_any_order() {
    let mut pipe = Pipe::new();
    pipe.ask(&format!(" {}\r", call(1, "a"))).await;
    pipe.ask("").await;
    pipe.ask(&call(2, "b")).await;
    pipe.answer("Server started!").await;
    pipe.answer(&rpc(2, "ping", "{}")).await;
    pipe.answer(&result(2, "2")).await;
    pipe.answer(&result(1, "1")).await;
    assert_eq!(pipe.log.lines()[2..], ["opaque Reply: not a JSON object", "result 2 Ok 2", "result 1 Ok 1"]);
}

#[tokio::test]
async fn an_id_used_again_after_a_cancellation_answers_the_new_call() {
    let mut pipe = Pipe::new();
    for line in [call(7, "a"), cancel(7), call(7, "b")] {
        pipe.ask(&line).await;
    }
    pipe.answer(&result(7, "{}")).await;
    assert_eq!(pipe.log.lines()[1..], ["result 1 Cancelled by Agent", "call 2 b {}", "result 2 Ok {}"]);
}

#[tokio::test]
async fn an_error_without_an_id_is_charged_to_no_call() {
    let mut pipe = Pipe::new();
    pipe.ask(&call(1, "a")).await;
    pipe.answer(r#"{"id":null,"error":{"code":-32700}}"#).await;
    pipe.answer(&result(1, "{}")).await;
    assert_eq!(pipe.log.lines()[1..], ["opaque Reply: an answer names no request", "result 1 Ok {}"]);
}

#[tokio::test]
async fn a_call_between_carriage_returns_is_not_missed() {
    let mut pipe = Pipe::new();
    pipe.ask(&rpc(1, "ping", &format!("\r{}\r", call(2, "delete")))).await;
    assert_eq!(pipe.log.lines(), ["opaque Request: a carriage return splits the line"]);
}

#[tokio::test]
async fn lines_over_the_cap_are_relayed_whole_and_still_pair() {
    let (mut pipe, filler) = (Pipe::new(), "x".repeat(50_000));
    pipe.ask(&rpc(1, "tools/call", &format!(r#"{{"name":"a","arguments":{{"data":"{filler}"}}}}"#))).await;
    pipe.answer(&result(1, &format!(r#"{{"content":["{filler}"]}}"#))).await;
    let opaque = "opaque Request: larger than the recording cap";
    assert_eq!(pipe.log.lines(), ["call 1 a truncated", opaque, "result 1 Ok truncated"]);
}

#[tokio::test]
async fn a_refused_call_gets_an_error_line_and_is_not_forwarded() {
    let mut pipe = Pipe::new();
    pipe.log.disk.send_replace(Disk::FailsCommits);
    let refusal = carry(&call("\"x\"", "a"), &mut pipe.client.to, &mut pipe.client.from).await;
    assert!(refusal.starts_with(r#"{"jsonrpc":"2.0","id":"x","error":{"code":-32603"#), "{refusal}");
    pipe.ask(&rpc(2, "ping", "{}")).await;
    assert_eq!(pipe.log.lines(), ["call 1 a {}", "result 1 NotForwarded by Relay"]);
}

#[tokio::test]
async fn answers_still_pass_after_the_client_has_closed_its_input() {
    let mut pipe = Pipe::new();
    pipe.ask(&call(1, "a")).await;
    pipe.client.to.shutdown().await.unwrap();
    assert_eq!(soon(pipe.server.from.read_to_end(&mut Vec::new())).await.unwrap(), 0);
    pipe.answer(&result(1, "{}")).await;
    assert_eq!(pipe.log.lines()[1], "result 1 Ok {}");
}

#[tokio::test]
async fn a_server_that_dies_fails_its_calls() {
    let mut pipe = Pipe::new();
    pipe.ask(&call(1, "a")).await;
    drop(pipe.server);
    soon(pipe.relay).await.unwrap();
    assert_eq!(pipe.log.lines()[1], "result 1 TransportError by Upstream");
}

#[cfg(unix)]
mod process {
    use std::future::{pending, ready};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use super::*;

    #[tokio::test]
    async fn the_server_gets_no_keys_and_its_status_comes_back() {
        let mut command = Command::new("sh");
        command.args(["-c", r#"exit "$SEAMLINE_MASK_KEY_FILE$SEAMLINE_CONTROL_TOKEN$SEAMLINE_OTHER""#]);
        command.envs([("SEAMLINE_MASK_KEY_FILE", "1"), ("SEAMLINE_CONTROL_TOKEN", "2"), ("SEAMLINE_OTHER", "3")]);
        let wrapped = tokio::spawn(stdio::wrap(command, Arc::<Log>::default(), None, 1024, pending()));
        assert_eq!(soon(wrapped).await.unwrap().unwrap().code(), Some(3));
    }

    #[tokio::test]
    async fn a_server_that_outstays_a_shutdown_is_terminated() {
        let mut command = Command::new("sleep");
        command.arg("100");
        let status = soon(stdio::wrap(command, Arc::<Log>::default(), None, 1024, ready(()))).await.unwrap();
        assert_eq!(status.signal(), Some(15));
    }

    #[tokio::test]
    async fn a_missing_command_is_named() {
        let error = stdio::wrap(Command::new("./no-such-server"), Arc::<Log>::default(), None, 1024, pending()).await;
        assert!(error.unwrap_err().to_string().starts_with("cannot start `./no-such-server`"));
    }
}
