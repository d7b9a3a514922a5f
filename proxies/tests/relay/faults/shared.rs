//! Faults on stdio and HTTP+SSE, where all answers share one stream.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use super::*;
use crate::relay::log::Log;
use crate::relay::rig::*;
use crate::relay::stdio::Pipe;

/// One conversation on either transport.
enum Line {
    Stdio(Pipe),
    Sse { rig: Rig, stream: Stream, unread: String },
}

impl Line {
    async fn both(fault: Fault) -> [Self; 2] {
        let mut rig = Rig::mcp().await;
        let mut stream = rig.stream(get("/sse")).await;
        stream.passes("event: endpoint\ndata: /messages?s=1\n\n").await;
        let both = [Self::Stdio(Pipe::new()), Self::Sse { rig, stream, unread: String::new() }];
        both.iter().for_each(|line| line.log().inject(fault.clone()));
        both
    }

    fn log(&self) -> &Log {
        match self {
            Self::Stdio(pipe) => &pipe.log,
            Self::Sse { rig, .. } => &rig.log,
        }
    }

    async fn client_says(&mut self, message: &str) {
        let known = self.log().lines().len();
        match self {
            Self::Stdio(pipe) => write(&mut pipe.client.to, message).await,
            Self::Sse { rig, .. } => drop(tokio::spawn(rig.attempt(request("POST", "/messages?s=1", message)))),
        }
        self.log().at_least(known + 1).await;
    }

    async fn server_hears(&mut self) -> String {
        match self {
            Self::Stdio(pipe) => read(&mut pipe.server.from).await,
            Self::Sse { rig, .. } => {
                let arrival = rig.arrival().await;
                arrival.reply.send(accepted()).unwrap();
                String::from_utf8(arrival.request.into_body().into()).unwrap()
            }
        }
    }

    async fn server_says(&mut self, message: &str) {
        match self {
            Self::Stdio(pipe) => write(&mut pipe.server.to, message).await,
            Self::Sse { stream, .. } => stream.feed.send(Ok(event(message).into())).unwrap(),
        }
    }

    async fn client_hears(&mut self) -> String {
        match self {
            Self::Stdio(pipe) => read(&mut pipe.client.from).await,
            Self::Sse { stream, unread, .. } => loop {
                if let Some(end) = unread.find("\n\n") {
                    let event: String = unread.drain(..end + 2).collect();
                    break event.strip_prefix("event: message\ndata: ").unwrap().trim_end().to_owned();
                }
                let data = soon(stream.client.frame()).await.unwrap().unwrap().into_data().unwrap();
                unread.push_str(str::from_utf8(&data).unwrap());
            },
        }
    }

    /// A call with no fault is the next thing that either side hears.
    async fn carries_on(&mut self) {
        self.client_says(&call(9, "next")).await;
        assert_eq!(self.server_hears().await, call(9, "next"));
        self.server_says(&result(9, "9")).await;
        assert_eq!(self.client_hears().await, result(9, "9"));
    }
}

async fn write(to: &mut DuplexStream, line: &str) {
    soon(to.write_all(format!("{line}\n").as_bytes())).await.unwrap();
}

/// Empty once the pipe is closed.
async fn read(from: &mut BufReader<DuplexStream>) -> String {
    let mut line = String::new();
    soon(from.read_line(&mut line)).await.unwrap();
    line.trim_end().to_owned()
}

#[tokio::test]
async fn an_answer_of_the_relays_own_comes_on_the_stream() {
    for (fault, pointer, expected, seen) in [
        (plain(ToolError), "/result/isError", "true", "ToolError"),
        (
            fault_with(FakeSuccess, FaultSettings { result: Some(raw("{\n\"n\": 1}")), ..Default::default() }),
            "/result/structuredContent/n",
            "1",
            "Ok",
        ),
        (
            fault_with(ProtocolError, FaultSettings { code: Some(-31000), message: None, ..Default::default() }),
            "/error/code",
            "-31000",
            "ProtocolError",
        ),
        (throttle(), "/error/data/status", "429", "ProtocolError"),
        (plain(Deny), "/error/data/status", "403", "Denied"),
        (lasting(Timeout, A_MOMENT), "/error/message", r#""Request timed out""#, "Unanswered"),
    ] {
        for mut line in Line::both(fault).await {
            line.client_says(&call(1, "a")).await;
            assert_eq!(parsed(line.client_hears().await).pointer(pointer), Some(&parsed(expected)));
            line.carries_on().await;
            assert!(line.log().results()[0].starts_with(&format!("result 1 NotForwarded by Injected seen {seen}")));
        }
    }
}

#[tokio::test]
async fn a_real_answer_is_recorded_and_another_is_heard() {
    let real = r#"{"isError":false}"#;
    let failed = r#"{"jsonrpc":"2.0","id":1,"result":{"isError":true}}"#;
    for (fault, heard, seen) in [
        (plain(LoseReply), vec![error(1, "Request timed out")], " seen Unanswered"),
        (
            plain(Truncate),
            vec![result(1, real)[..25].to_owned(), error(1, "Connection closed")],
            " seen TransportError",
        ),
        (patch(r#"{"isError":true}"#), vec![failed.to_owned()], r#" seen ToolError {"isError":true}"#),
        (lasting(Delay, A_MOMENT), vec![result(1, real)], ""),
    ] {
        for mut line in Line::both(fault).await {
            line.client_says(&call(1, "a")).await;
            assert_eq!(line.server_hears().await, call(1, "a"));
            line.server_says(&result(1, real)).await;
            for expected in &heard {
                assert_eq!(&line.client_hears().await, expected);
            }
            line.carries_on().await;
            assert_eq!(line.log().results()[0], format!("result 1 Ok {real}{seen}"));
        }
    }
}

#[tokio::test]
async fn a_held_call_holds_up_no_other() {
    for kind in [Timeout, Delay, LoseReply] {
        for mut line in Line::both(lasting(kind, FOR_EVER)).await {
            line.client_says(&call(1, "a")).await;
            if kind == LoseReply {
                line.server_hears().await;
                line.server_says(&result(1, "1")).await;
            }
            line.carries_on().await;
        }
    }
}

#[tokio::test]
async fn a_duplicate_is_carried_out_twice_and_answered_once() {
    for mut line in Line::both(plain(Duplicate)).await {
        line.client_says(&call(1, "a")).await;
        assert_eq!(line.server_hears().await, call(1, "a"));
        line.server_says(&result(1, "1")).await;
        let twin = parsed(line.server_hears().await);
        assert_eq!(twin, parsed(call(&twin["id"], "a")));
        line.carries_on().await;
        line.server_says(&result(&twin["id"], "2")).await;
        assert_eq!(line.client_hears().await, result(1, "1"));
        line.carries_on().await;
        assert_eq!(line.log().results(), ["result 1 Ok 1", "result 2 Ok 9", "result 3 Ok 9"]);
    }
}

#[tokio::test]
async fn a_batch_loses_only_the_call_that_was_hit() {
    for mut line in Line::both(plain(Timeout)).await {
        line.client_says(&format!("[{},{}]", call(1, "a"), call(2, "b"))).await;
        assert_eq!(line.server_hears().await, format!("[{}]", call(2, "b")));
        assert_eq!(line.client_hears().await, format!("[{}]", error(1, "Request timed out")));
        line.server_says(&format!("[{}]", result(2, "2"))).await;
        assert_eq!(line.client_hears().await, format!("[{}]", result(2, "2")));
    }
}

#[tokio::test]
async fn a_disconnect_closes_the_stream_on_every_call() {
    for mut line in Line::both(plain(Disconnect)).await {
        line.log().faults.lock().push_front(None);
        line.client_says(&call(1, "slow")).await;
        line.server_hears().await;
        line.client_says(&call(2, "a")).await;
        let expected = ["result 2 NotForwarded by Injected seen TransportError", "result 1 TransportError by Injected"];
        assert_eq!(line.log().at_least(4).await[2..], expected);
        match line {
            Line::Stdio(mut pipe) => {
                assert_eq!([read(&mut pipe.client.from).await, read(&mut pipe.server.from).await], ["", ""]);
            }
            Line::Sse { rig, stream, .. } => {
                assert_eq!(until_broken(stream.client).await, "");
                assert!(rig.upstream_is_idle());
            }
        }
    }
}

#[tokio::test]
async fn an_answer_waits_for_the_end_of_the_event_that_is_passing() {
    let [_, Line::Sse { mut rig, mut stream, .. }] = Line::both(plain(Timeout)).await else { unreachable!() };
    stream.passes("data: {\"method\"").await;
    assert_eq!(rig.turned_away(request("POST", "/messages?s=1", call(1, "a"))).await.status(), 202);
    stream.turns(":\"ping\"}\n\n", format!(":\"ping\"}}\n\n{}", event(&error(1, "Request timed out")))).await;
}

#[tokio::test]
async fn a_line_past_the_cap_is_lost_whole() {
    let mut pipe = Pipe::with(4096, 100);
    pipe.log.inject(plain(LoseReply));
    pipe.ask(&call(1, "a")).await;
    write(&mut pipe.server.to, &result(1, &format!("[\"{}\"]", "x".repeat(500)))).await;
    assert_eq!(read(&mut pipe.client.from).await, error(1, "Request timed out"));
    assert_eq!(pipe.log.results(), ["result 1 Ok truncated seen Unanswered"]);
}

#[tokio::test]
async fn what_is_held_back_is_still_delivered_when_its_source_ends() {
    let mut pipe = Pipe::new();
    pipe.log.faults.lock().extend([lasting(Timeout, FOR_EVER), lasting(Delay, A_MOMENT)].map(Some));
    write(&mut pipe.client.to, &format!("{}\n{}", call(1, "a"), call(2, "b"))).await;
    drop(pipe.client.to);
    assert_eq!([read(&mut pipe.server.from).await, read(&mut pipe.server.from).await], [&call(2, "b"), ""]);
    drop(pipe.server.to);
    assert_eq!(read(&mut pipe.client.from).await, error(1, "Request timed out"));
    soon(pipe.relay).await.unwrap();
}
