//! What the engine does for any protocol: guard, record first, forward, shut down.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use seamline_proxies::mcp::Mcp;
use seamline_proxies::relay::{Config, Relay};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::relay::log::{Disk, Log};
use crate::relay::rig::*;

#[tokio::test]
async fn bytes_pass_unchanged_and_hop_headers_do_not() {
    let mut rig = Rig::mcp().await;
    let (body, answer) = (format!(" {}\n", call(1, "refund")), result(1, r#"{ "n": 1.50 }"#));
    let sent = post(&body).with("connection", "x-hop").with("x-hop", "1").with("proxy-authorization", "p");
    let reply = ok(&answer).with("keep-alive", "timeout=5").with("x-end", "2");
    let (seen, got) = rig.exchange(sent.with("x-end", "1"), reply).await;

    assert_eq!((seen.body(), got.body()), (&body.into(), &answer.into()));
    let mut names: Vec<_> = seen.headers().keys().map(|name| name.as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["content-length", "host", "x-end"]);
    assert_eq!(got.headers()["x-end"], "2");
    assert!(!got.headers().contains_key("keep-alive"));
    assert_eq!(rig.log.lines(), ["call 1 refund {}", r#"result 1 Ok { "n": 1.50 }"#]);
}

#[tokio::test]
async fn the_guard_turns_away_foreign_names_and_pages() {
    let mut rig = Rig::mcp().await;
    for (name, value, status) in [
        ("host", "foreign.test", 421),
        ("host", "localhost.foreign.test", 421),
        ("host", "foreign.test@localhost", 400),
        ("origin", "http://foreign.test", 403),
        ("origin", "http://192.0.2.1", 403),
        ("origin", "null", 403),
    ] {
        assert_eq!(rig.turned_away(post(call(1, "a")).with(name, value)).await.status(), status, "{value}");
    }
    assert_eq!(rig.stop().await, [""; 0]);
}

#[tokio::test]
async fn an_origin_that_passes_is_mapped_both_ways() {
    let mut rig = Rig::mcp().await;
    let (page, upstream) = ("http://localhost:6274", format!("http://{}", rig.upstream));
    let sent = get("/mcp").with("host", "[::1]:1").with("origin", page);
    let (seen, got) = rig.exchange(sent, ok("").with("access-control-allow-origin", &upstream)).await;
    assert_eq!(seen.headers()["origin"], upstream);
    assert_eq!(got.headers()["access-control-allow-origin"], page);
}

#[tokio::test]
async fn no_target_leads_to_another_host() {
    let (mut rig, other) = (Rig::mcp().await, Rig::mcp().await);
    let (seen, _) = rig.exchange(get(&format!("http://{}/x?y", other.upstream)), ok("")).await;
    assert_eq!(seen.uri(), "/x?y");
    assert_eq!(rig.turned_away(request("CONNECT", &other.upstream.to_string(), "")).await.status(), 405);
}

#[tokio::test]
async fn a_redirect_leads_back_to_the_relay_and_is_no_call() {
    let mut rig = Rig::new(Mcp::new(), |config| config.upstream += "?key=secret&v=1").await;
    let redirect = status(307, "").with("location", &format!("http://{}/mcp/?v=2&key=secret", rig.upstream));
    let (seen, got) = rig.exchange(request("POST", "/mcp?v=2", call(1, "a")), redirect).await;
    assert_eq!(seen.uri(), "/mcp?v=2&key=secret");
    assert_eq!(got.headers()["location"], format!("http://{}/mcp/?v=2", rig.address));
    assert_eq!(rig.log.lines(), ["call 1 a {}", "result 1 NotForwarded 307"]);

    let (_, got) = rig.exchange(get("/"), status(302, "").with("location", "https://login.test/a")).await;
    assert_eq!(got.headers()["location"], "https://login.test/a");
}

#[tokio::test]
async fn a_dead_upstream_gives_502_and_a_result() {
    // Bound but not listening, so that the port is ours and refuses.
    let dead = TcpSocket::new_v4().unwrap();
    dead.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/mcp?key=secret", dead.local_addr().unwrap());
    let mut rig = Rig::new(Mcp::new(), |config| config.upstream = url).await;
    assert_eq!(rig.turned_away(post(call(1, "a"))).await.status(), 502);
    assert_eq!(rig.log.lines(), ["call 1 a {}", "result 1 TransportError by Upstream"]);
}

#[tokio::test]
async fn a_reply_that_breaks_off_breaks_off_for_the_client_too() {
    let mut rig = Rig::mcp().await;
    let stream = rig.stream(post(call(1, "a"))).await;
    stream.feed.send(Err(io::Error::other("crash"))).unwrap();
    assert!(stream.client.collect().await.is_err());
    assert_eq!(rig.log.lines(), ["call 1 a {}", "result 1 TransportError by Upstream"]);
}

#[tokio::test]
async fn a_call_waits_for_its_commit() {
    let mut rig = Rig::mcp().await;
    rig.log.disk.send_replace(Disk::Stalled);
    let stalled = rig.send(post(call(1, "a")));
    rig.log.at_least(1).await;
    let ping = rpc(2, "ping", "{}");
    assert_eq!(rig.exchange(post(&ping), ok(result(2, "{}"))).await.0.body(), &ping);

    stalled.abort();
    assert_eq!(rig.log.at_least(2).await[1], "result 1 NotForwarded by Agent");
}

#[tokio::test]
async fn a_refused_batch_is_answered_for_each_id_and_not_forwarded() {
    for (disk, recorded) in [(Disk::TakesCalls(1), 1), (Disk::FailsCommits, 2)] {
        let mut rig = Rig::mcp().await;
        rig.log.disk.send_replace(disk);
        let got = rig.turned_away(post(format!("[{},{}]", call(1, "a"), call("\"x\"", "b")))).await;
        let errors: serde_json::Value = serde_json::from_slice(got.body()).unwrap();
        assert_eq!(got.status(), 503);
        assert_eq!((&errors[0]["id"], &errors[1]["id"]), (&1.into(), &"x".into()));
        assert_eq!(errors[1]["error"]["code"], -32603);
        let results: Vec<_> = (1..=recorded).map(|id| format!("result {id} NotForwarded by Relay")).collect();
        assert_eq!(rig.log.lines()[recorded..], results);
    }
}

#[tokio::test]
async fn a_disconnect_reaches_the_upstream() {
    let mut rig = Rig::mcp().await;
    let sent = rig.send(post(call(1, "a")).with("mcp-protocol-version", "2026-07-28"));
    let mut arrival = rig.arrival().await;
    sent.abort();
    soon(arrival.reply.closed()).await;
    assert_eq!(rig.log.at_least(2).await[1], "result 1 Cancelled by Agent");

    // Before 2026-07-28 a dropped connection is not a cancellation.
    rig.stream(post(call(2, "b"))).await.hang_up().await;
    assert_eq!(rig.log.at_least(4).await[3], "result 2 Unanswered by Agent");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_shutdown_finishes_calls_and_ends_idle_streams() {
    let mut rig = Rig::new(Mcp::new(), |config| config.drain_timeout = Duration::from_secs(3600)).await;
    let mut idle = rig.stream(get("/mcp").in_session()).await;
    let mut busy = rig.stream(post(call(1, "a"))).await;
    rig.shutdown.cancel();
    assert!(soon(idle.client.frame()).await.is_none());
    busy.message(&result(1, "{}")).await;
    assert_eq!(rig.stop().await, ["call 1 a {}", "result 1 Ok {}"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn calls_that_outlast_the_drain_are_closed_before_serve_returns() {
    let mut rig = Rig::new(Mcp::new(), |config| config.drain_timeout = Duration::ZERO).await;
    rig.exchange(post(call(1, "a")), ok(result(1, r#"{"resultType":"task","taskId":"t"}"#))).await;
    let _busy = rig.stream(post(call(2, "b"))).await;
    assert_eq!(rig.stop().await[2..], ["result 2 Unanswered by Relay", "result 1 Unanswered by Relay"]);
}

#[tokio::test]
async fn messages_over_the_cap_are_relayed_whole_and_marked() {
    let mut rig = Rig::new(Mcp::new(), |config| config.cap = 256).await;
    let filler = r#"x\"}"#.repeat(100_000);
    let body = rpc(1, "tools/call", &format!(r#"{{"name":"upload","arguments":{{"data":"{filler}"}}}}"#));
    let answer = result(1, &format!(r#"{{"content":[{{"id":2}}],"text":"{filler}","isError":true}}"#));
    let (seen, got) = rig.exchange(post(&body), ok(&answer)).await;
    assert!(seen.body() == &body && got.body() == &answer);

    let name_last = rpc(1, "tools/call", &format!(r#"{{"arguments":{{"data":"{filler}"}},"name":"upload"}}"#));
    rig.exchange(post(name_last), ok(result(1, "{}"))).await;
    let opaque = "opaque Request: larger than the recording cap";
    assert_eq!(
        rig.log.lines(),
        ["call 1 upload truncated", opaque, "result 1 ToolError by Upstream truncated", opaque]
    );
}

#[tokio::test]
async fn large_requests_that_have_been_forwarded_make_room_before_they_are_answered() {
    let mut rig = Rig::mcp().await;
    let body = rpc(1, "tools/call", &format!(r#"{{"name":"upload"}}{}"#, " ".repeat(7_000_000)));
    let _waiting = [(); 6].map(|()| tokio::spawn(rig.attempt(post(&body))));
    let mut unanswered = Vec::new();
    for _ in 0..6 {
        unanswered.push(rig.arrival().await);
    }
    assert_eq!(rig.log.lines().iter().filter(|line| line.ends_with(" upload {}")).count(), 6);
}

#[tokio::test]
async fn uploads_that_stall_give_way_and_can_still_finish() {
    let mut rig = Rig::mcp().await;
    let body = rpc(1, "tools/call", &format!(r#"{{"name":"upload"}}{}"#, " ".repeat(7_000_000)));
    let upload = format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let (start, rest) = upload.as_bytes().split_at(400_000);
    let mut stalled = Vec::new();
    for _ in 0..5 {
        let mut socket = TcpStream::connect(rig.address).await.unwrap();
        soon(socket.write_all(start)).await.unwrap();
        stalled.push(socket);
    }
    assert!(rig.exchange(post(&body), accepted()).await.0.body() == &body);

    soon(stalled[0].write_all(rest)).await.unwrap();
    assert!(rig.arrival().await.request.body() == &body);
}

#[tokio::test]
async fn an_answer_is_passed_on_though_the_upstream_hung_up_on_the_rest_of_the_request() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let rig = Rig::new(Mcp::new(), |config| config.upstream = url).await;
    let body = rpc(1, "tools/call", &format!(r#"{{"name":"upload"}}{}"#, " ".repeat(7_000_000)));
    let refusal = "HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
    for (answer, status) in [(refusal, 413); 5].into_iter().chain([("", 502)]) {
        let sent = rig.send(post(&body));
        let (mut socket, _) = soon(listener.accept()).await.unwrap();
        socket.read_exact(&mut [0; 100]).await.unwrap();
        socket.write_all(answer.as_bytes()).await.unwrap();
        drop(socket);
        assert_eq!(receive(sent).await.status(), status);
    }
}

#[tokio::test]
async fn compressed_bodies_are_read_and_passed_on_compressed() {
    let mut rig = Rig::mcp().await;
    let (body, answer) = (call(1, "a"), gzip(result(1, "{}")));
    let members = [gzip(&body[..9]), gzip(&body[9..])].concat();
    let reply = ok(&answer).with("content-encoding", "gzip");
    let (seen, got) = rig.exchange(post(&members).with("content-encoding", "GZIP"), reply).await;
    assert_eq!((seen.body(), got.body()), (&members.into(), &answer.into()));

    let mut stream = rig.stream_with(post(call(2, "b")), |reply| reply.with("content-encoding", "deflate")).await;
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(encoder, "data: {}\n\n", result(2, "{}")).and_then(|()| encoder.flush()).unwrap();
    stream.passes(encoder.get_ref()).await;
    assert_eq!(rig.log.lines(), ["call 1 a {}", "result 1 Ok {}", "call 2 b {}", "result 2 Ok {}"]);
}

#[tokio::test]
async fn a_request_that_inflates_badly_is_opaque() {
    let mut rig = Rig::new(Mcp::new(), |config| config.cap = 64 * 1024).await;
    let whole = gzip(call(1, "a"));
    for body in [&gzip(vec![b' '; 1 << 20])[..], &whole[..whole.len() - 3], b"not gzip at all"] {
        rig.exchange(post(body).with("content-encoding", "gzip"), accepted()).await;
    }
    let undecodable = "opaque Request: the content coding could not be decoded";
    assert_eq!(rig.log.lines(), ["opaque Request: larger than the recording cap", undecodable, undecodable]);
}

#[tokio::test]
async fn bad_settings_are_explained_without_quoting_secrets() {
    for url in ["localhost:9000", "ftp://h/?secret", "http://u:secret@h/", "http://h:99999/?secret", "a secret"] {
        let bound = Relay::bind(([127, 0, 0, 1], 0).into(), Config::new(url), Mcp::new(), Arc::<Log>::default()).await;
        let message = bound.err().expect(url).to_string();
        assert!(message.contains("write it like") && !message.contains("secret"), "{message}");
    }
}

#[tokio::test]
async fn links_to_the_upstream_lead_back_to_the_relay() {
    let mut rig = Rig::mcp().await;
    let links = |host: &dyn std::fmt::Display| {
        let title = format!(r#"title="é \" <http://{}/>""#, rig.upstream);
        format!("<https://help.test/a>; {title}, <http://{host}/a?n=1,2>; rel=next, <b>; rel=up, <http://{host}/z>")
    };
    let (sent, expected) = (links(&rig.upstream), links(&rig.address));
    let mut reply = ok("");
    reply.headers_mut().insert("link", http::HeaderValue::from_bytes(sent.as_bytes()).unwrap());
    let (_, got) = rig.exchange(get("/a"), reply).await;
    assert_eq!(got.headers()["link"].as_bytes(), expected.as_bytes());
}
