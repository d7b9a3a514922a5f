//! What the programs log on standard error, and what they never do.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use super::rig::{Finished, PATIENCE, Project, Running, Shop, call, eventually, post, tool_call};

const SECRET: &str = "ghp_16C7e42F292c6912E7710c838347Ae178B4a";
const ADDRESS: &str = "ada@example.com";
const NO_ANSWER: &str = "the upstream did not answer";

/// A port that refuses connections for as long as the socket is kept, and its origin.
fn dead_upstream() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let origin = format!("http://{}", socket.local_addr().unwrap());
    (socket, origin)
}

/// Sends `bytes` on a connection of their own, and waits until the listener closes it.
async fn send_raw(origin: &str, bytes: &str) {
    let mut connection = TcpStream::connect(origin.split_once("//").unwrap().1).await.unwrap();
    connection.write_all(bytes.as_bytes()).await.unwrap();
    let _ = tokio::time::timeout(PATIENCE, connection.read_to_end(&mut Vec::new())).await.unwrap();
}

/// Makes a call with private data in its query, headers and body, which the upstream is expected not to answer.
async fn call_in_vain(origin: &str) {
    let url = format!("{origin}/mcp?note=in-the-query&token={SECRET}");
    let headers = [("authorization", SECRET), ("x-note", "in-a-header")];
    let body = tool_call("send", json!({ "to": ADDRESS, "note": "in-the-body" }));
    assert_eq!(post(&url, &headers, body).await.unwrap().0, 502);
}

#[tokio::test]
async fn an_honest_run_logs_nothing_and_neither_does_a_bad_connection() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut relay = project.start(&format!("proxy mcp --upstream {}", shop.url));
    let origin = relay.url().await;
    assert!(call(&format!("{origin}/mcp"), "get_order", json!({ "order_id": "A-1" })).await);
    send_raw(&origin, "\x01 is not HTTP\r\n\r\n").await;
    relay.stop().await;
    assert!(!relay.said().contains("seamline: "), "{}", relay.said());
}

#[tokio::test]
async fn a_dead_upstream_is_reported_with_the_relays_name_a_few_times() {
    let project = Project::new();
    let (_port, upstream) = dead_upstream();
    let mut relay = project.start(&format!("proxy mcp --name shop --upstream {upstream}"));
    let origin = relay.url().await;
    for _ in 0..30 {
        call_in_vain(&origin).await;
    }
    relay.stop().await;
    let rest = relay.says(&format!("\nseamline: {NO_ANSWER}"), 4).await;
    assert!(rest.ends_with("(listener=shop)"), "{rest}");
    assert_eq!(relay.said().matches(NO_ANSWER).count(), 5);
}

#[tokio::test]
async fn verbose_lines_have_a_time_a_level_and_fields_but_nothing_of_the_traffic() {
    let project = Project::new();
    let (_port, upstream) = dead_upstream();
    let mut command = project.command(&format!("proxy mcp -vv --upstream '{upstream}/mcp?key=in-the-settings'"));
    command.env("SEAMLINE_LOG", "seamline=trace,hyper_util=trace,h2=trace");
    let mut relay = Running::from(command);
    let origin = relay.url().await;
    call_in_vain(&origin).await;
    send_raw(&origin, &format!("GET /?{SECRET} HTTP/1.1\r\nin-a-header {ADDRESS}\r\n\r\n")).await;
    send_raw(&origin, "GET / HTTP/1.1\r\nhost: in-a-header.example\r\nconnection: close\r\n\r\n").await;
    send_raw(&origin, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x01\0\0\0\0\0").await;
    assert!(relay.says("a client did not speak valid HTTP", 0).await.contains("(listener=mcp, client=127.0.0.1:"));
    relay.says("a request was refused", 0).await;
    relay.says("Z DEBUG seamline_platform::server::log: a connection failed", 0).await;
    relay.says("Z WARN  seamline_proxies::", 0).await;
    relay.says("SEAMLINE_LOG names `h2`", 0).await;
    relay.stop().await;

    let said = relay.said();
    for private in [SECRET, ADDRESS, "in-the-", "in-a-header"] {
        assert!(!said.contains(private), "{private}: {said}");
    }
    for line in said.lines().filter(|line| line.starts_with("20")) {
        assert!(line.split_whitespace().nth(2).unwrap().starts_with("seamline"), "{line}");
    }
}

#[tokio::test]
async fn a_failed_handshake_is_logged_with_v() {
    let project = Project::new();
    let certified = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    project.write("cert.pem", &certified.cert.pem()).write("key.pem", &certified.signing_key.serialize_pem());
    let relay = project.start("-v proxy otlp --tls-cert cert.pem --tls-key key.pem");
    send_raw(&relay.url().await, "GET / HTTP/1.1\r\n\r\n").await;
    assert!(relay.says("a TLS handshake failed", 0).await.contains("listener=otlp"));
}

#[tokio::test]
async fn json_lines_are_masked_by_the_built_in_rules_and_the_users() {
    let project = Project::new();
    let (_port, upstream) = dead_upstream();
    project.write("faults.yaml", &format!("- {{ tool: '{ADDRESS} POL-12345678', inject: timeout }}"));
    let flags = "--name pol-12345678 --mask 'policy=(?i)POL-\\d{8}' --faults faults.yaml --log-format json";
    let mut relay = project.start(&format!("proxy mcp --upstream {upstream} {flags}"));
    let origin = relay.url().await.split('\\').next().unwrap().to_owned();
    call_in_vain(&origin).await;
    relay.says(NO_ANSWER, 0).await;
    project.write("faults.yaml", &format!("- {{ inject: '{SECRET} {ADDRESS}' }}"));
    relay.says("kept the old configuration", 0).await;
    relay.stop().await;

    let said = relay.said();
    assert!([SECRET, ADDRESS, "12345678"].iter().all(|private| !said.contains(private)), "{said}");
    let lines: Vec<Value> = said.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let failure = lines.iter().find(|line| line["message"].as_str().unwrap().starts_with(NO_ANSWER)).unwrap();
    assert_eq!(failure["level"], "warn");
    assert!(failure["listener"].as_str().unwrap().starts_with("[policy:"), "{failure}");
    assert!(failure["time"].as_str().unwrap().ends_with('Z'), "{failure}");
}

#[tokio::test]
async fn the_level_and_format_come_from_dotenv_and_no_key_is_made_for_them() {
    let project = Project::new();
    let explain = "judge --explain SE-03.SILENT_WRITE";
    let quiet = project.run(explain).await;
    assert_eq!(quiet.stderr, "");

    project.write(".env", "SEAMLINE_LOG=info\nSEAMLINE_LOG_FORMAT=json\nSEAMLINE_VERBOSE=yes\n");
    let logged = project.run(explain).await;
    assert_eq!(serde_json::from_str::<Value>(&logged.stderr).unwrap()["message"], "started");
    assert_eq!(logged.stdout, quiet.stdout);
    assert!(!project.path("keys").exists());

    project.write(".env", "SEAMLINE_LOG=seamline_proxies=debug\n");
    assert_eq!(project.run(explain).await.stderr, "");
    assert!(project.run(&format!("{explain} --verbose")).await.stderr.contains("Z INFO  seamline"));

    project.write(".env", "SEAMLINE_LOG=loud\n");
    project.run(explain).await.assert_refused("SEAMLINE_LOG: `loud` is not a level");
}

#[tokio::test]
async fn the_judge_program_takes_the_same_flags() {
    let project = Project::new();
    let mut command = project.shell("exec \"$JUDGE\" -v --log-format json --explain SE-03.SILENT_WRITE");
    command.env("JUDGE", env!("CARGO_BIN_EXE_judge"));
    let logged = Finished::from(command).await;
    assert_eq!(serde_json::from_str::<Value>(&logged.stderr).unwrap()["level"], "info");
}

#[tokio::test]
async fn a_flag_after_two_dashes_belongs_to_the_wrapped_server() {
    let wrapped = Project::new().run("proxy mcp -- sh -c 'echo \"$1\" >&2' server -v").await;
    assert_eq!(wrapped.stderr, "-v\n");
}

#[tokio::test]
async fn a_full_standard_error_holds_up_no_traffic() {
    let project = Project::new();
    let (_port, upstream) = dead_upstream();
    let (ours, mut theirs) = UnixStream::pair().unwrap();
    let mut command = project.command(&format!("proxy mcp --upstream {upstream}"));
    let stderr = std::os::fd::OwnedFd::from(theirs.try_clone().unwrap());
    let _relay = command.stdout(Stdio::null()).stderr(stderr).spawn().unwrap();

    ours.set_nonblocking(true).unwrap();
    let said = parking_lot::Mutex::new(Vec::new());
    let announced = eventually(async || {
        let mut said = said.lock();
        let _ = std::io::Read::read_to_end(&mut &ours, &mut said);
        Some(String::from_utf8_lossy(&said).strip_prefix("listening on ")?.split_once('\n')?.0.to_owned())
    });
    let origin = tokio::time::timeout(PATIENCE, announced).await.unwrap();

    theirs.set_nonblocking(true).unwrap();
    while theirs.write(&[b'.'; 4096]).is_ok() {}
    theirs.set_nonblocking(false).unwrap();
    for _ in 0..10 {
        call_in_vain(&origin).await;
    }
}
