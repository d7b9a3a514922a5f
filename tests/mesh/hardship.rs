//! A relay among clients, servers and systems that misbehave.

use std::time::Duration;

use rustix::process::Resource;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::mesh::rig::{Project, Running, Shop, assert_codes, call, eventually, post, text, tool_call};

fn request(args: Value) -> Vec<u8> {
    let body = tool_call("note", args).to_string();
    let head = format!("host: localhost\r\nconnection: close\r\ncontent-length: {}", body.len());
    format!("POST /mcp HTTP/1.1\r\n{head}\r\n\r\n{body}").into()
}

async fn dial(url: &str) -> TcpStream {
    TcpStream::connect(url.trim_start_matches("http://")).await.unwrap()
}

async fn rest_of(mut socket: TcpStream) -> String {
    let mut reply = String::new();
    let _ = socket.read_to_string(&mut reply).await;
    reply
}

/// Stops the relay, whose log must be whole.
async fn outcomes(project: &Project, mut proxy: Running) -> Value {
    proxy.stop().await;
    assert_eq!(project.verify().await, (vec!["closed".into()], 0));
    project.records("result").await.iter().map(|result| result["outcome"].clone()).collect()
}

#[tokio::test]
async fn clients_that_dribble_or_do_not_read_hold_up_nobody_else() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let proxy = project.start(&format!("proxy mcp --upstream {}", shop.url));
    let url = proxy.url().await;
    let (mut deaf, mut slow) = (dial(&url).await, dial(&url).await);
    deaf.write_all(&request(json!({ "text": "x".repeat(6 << 20) }))).await.unwrap();
    eventually(async || (shop.received.lock().len() == 1).then_some(())).await;

    let pieces = request(json!({})).chunks(20).map(<[u8]>::to_vec).collect::<Vec<_>>();
    for piece in &pieces {
        assert!(call(&format!("{url}/mcp"), "note", json!({})).await);
        slow.write_all(piece).await.unwrap();
    }

    assert!(rest_of(slow).await.starts_with("HTTP/1.1 200") && rest_of(deaf).await.len() > 6 << 20);
    assert_eq!(outcomes(&project, proxy).await, json!(vec!["ok"; pieces.len() + 2]));
}

#[tokio::test]
async fn a_client_that_half_closes_has_left_and_half_a_request_goes_nowhere() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let proxy = project.start(&format!("proxy mcp --upstream {}", shop.url));
    let (url, request) = (proxy.url().await, request(json!({ "pause_ms": 60_000 })));

    for (sent, arrivals) in [(&request[..request.len() - 5], 0), (&request[..], 1)] {
        let mut client = dial(&url).await;
        client.write_all(sent).await.unwrap();
        eventually(async || (shop.received.lock().len() == arrivals).then_some(())).await;
        client.shutdown().await.unwrap();
        assert!(!rest_of(client).await.contains("200 OK"));
    }

    assert_eq!((outcomes(&project, proxy).await, shop.received.lock().len()), (json!(["unanswered"]), 1));
}

#[tokio::test]
async fn an_upstream_that_restarts_costs_only_the_calls_that_met_it_down() {
    let project = Project::new();
    let socket = |address| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseport(true).and_then(|()| socket.bind(address)).map(|()| socket).unwrap()
    };
    // It never listens, and keeps the port from other tests.
    let reserved = socket(([127, 0, 0, 1], 0).into());
    let address = reserved.local_addr().unwrap();
    let proxy = project.start(&format!("proxy mcp --upstream http://{address}"));
    let url = proxy.url().await + "/mcp";
    let status = async || post(&url, &[], tool_call("note", json!({}))).await.unwrap().0;
    let answer = async |server: TcpListener| {
        let (mut connection, body) = (server.accept().await.unwrap().0, r#"{"id":1,"result":{}}"#);
        assert!(connection.read(&mut [0; 4096]).await.unwrap() > 0);
        let reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        connection.write_all(reply.as_bytes()).await.map(|()| connection).unwrap()
    };

    for _life in 0..2 {
        let server = socket(address).listen(8).unwrap();
        let (first, kept_alive) = tokio::join!(status(), answer(server));
        drop(kept_alive);
        assert_eq!((first, status().await), (200, 502));
    }

    assert_eq!(outcomes(&project, proxy).await, json!(["ok", "transport_error", "ok", "transport_error"]));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can limit another process")]
async fn with_no_descriptor_left_calls_fail_on_record_and_new_clients_wait() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    project.write("seamline.yaml", &format!("segment_bytes: 4096\n{}", shop.relay()));
    let proxy = project.start("up");
    let url = proxy.url_of("tools").await;
    let (mcp, listing) = (format!("{url}/mcp"), json!({ "text": "x".repeat(5000) }));
    // The relay itself turns this away, so it has a client and as yet no connection to the upstream.
    assert_eq!(post(&mcp, &[("origin", "http://elsewhere.invalid")], json!({})).await.unwrap().0, 403);

    let usual = proxy.limit(Resource::Nofile, Some(3));
    assert_eq!(post(&mcp, &[], tool_call("note", listing)).await.unwrap().0, 502);
    let mut waiting = dial(&url).await;
    waiting.write_all(&request(json!({}))).await.unwrap();
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert!(shop.received.lock().is_empty());
    proxy.limit(Resource::Nofile, usual);

    assert!(rest_of(waiting).await.starts_with("HTTP/1.1 200"));
    assert_eq!(outcomes(&project, proxy).await, json!(["transport_error", "ok"]));
}

/// `tests/clock/run` runs this, with the library that lets a file set a process's clock.
#[tokio::test]
#[ignore = "needs libfaketime"]
async fn a_clock_that_jumps_changes_no_verdict() {
    let library = std::env::var("SEAMLINE_TEST_FAKETIME").expect("tests/clock/run sets it");
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let expect = "{ plan: { order: [get_order, refund] }, output: { mentions: [refunded] } }";
    project.write("catalog.yaml", &format!("scenarios: [{{ id: s, task: t, expect: {expect} }}]")).write("clock", "+0");
    let mesh = "control: { listen: 0 }\ncatalog: catalog.yaml\nstate: { db: { sqlite: shop.db } }";
    project.write("seamline.yaml", &format!("{mesh}\n{}", shop.relay()));
    let mut command = project.command("up");
    command.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", project.path("clock"));
    command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let mut mesh = Running::from(command);
    let api = crate::mesh::rig::Api(mesh.url_of("control").await);

    for (tools, codes) in [(["get_order", "refund"], &[][..]), (["refund", "get_order"], &["PLAN.ORDER"])] {
        let ticket = api.begin(json!({ "scenario": "s" })).await;
        for (tool, jump) in tools.into_iter().zip(["+400d", "-400d"]) {
            project.write("clock", jump);
            assert!(call(text(&ticket["urls"]["tools"]), tool, json!({ "order_id": "A-1" })).await);
        }
        api.step(&ticket, "output", json!({ "content": "I have refunded the order." })).await;
        assert_codes(&api.end(&ticket).await, codes);
    }

    mesh.stop().await;
    let calls = project.records("call").await;
    assert!(text(&calls[1]["time"])[..4] < text(&calls[0]["time"])[..4], "the clock went back");
    assert_eq!(project.verify().await.1, 0);
}
