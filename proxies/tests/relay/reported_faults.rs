//! Faults that other MCP proxies have had.

use std::time::Duration;

use seamline_proxies::mcp::Mcp;

use crate::relay::rig::*;
use crate::relay::stdio::Pipe;

/// <https://github.com/wso2/api-platform/issues/2968>
#[tokio::test]
async fn an_elicitation_in_mid_call_does_not_deadlock() {
    let mut rig = Rig::mcp().await;
    let mut stream = rig.stream(post(call(0, "a")).in_session()).await;
    stream.message(&rpc(0, "elicitation/create", r#"{"message":"Sure?"}"#)).await;
    rig.exchange(post(result(0, r#"{"action":"accept"}"#)).in_session(), accepted()).await;
    stream.message(&result(0, "{}")).await;
    let elicited = r#"elicited 1 {"message":"Sure?"} {"action":"accept"}"#;
    assert_eq!(rig.log.lines(), ["call 1 a {}", elicited, "result 1 Ok {}"]);
}

/// <https://github.com/Vexa-ai/vexa/pull/920>, <https://github.com/modelcontextprotocol/go-sdk/issues/937>
#[tokio::test]
async fn a_silent_stream_has_its_headers_at_once_and_no_deadline() {
    let mut rig = Rig::mcp().await;
    let mut stream = rig.stream(get("/mcp")).await;
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(24 * 3600)).await;
    tokio::time::resume();
    stream.passes(": still here\n\n").await;
}

/// <https://github.com/agentgateway/agentgateway/issues/2167>, <https://github.com/stacklok/toolhive/issues/5655>
#[tokio::test]
async fn events_keep_their_bytes_and_need_no_name() {
    let mut rig = Rig::mcp().await;
    let mut stream = rig.stream(post(format!("[{},{}]", call(1, "a"), call(2, "b")))).await;
    stream.passes(format!(": hi\r\nretry: 5\r\nevent: message\r\ndata: {}\r\n\r\n", result(1, "{}"))).await;
    stream.passes("data:{\"id\":2,\ndata:\"result\":{}}\n\n").await;
    assert_eq!(rig.log.lines()[2..], ["result 1 Ok {}", "result 2 Ok {}"]);
}

/// <https://github.com/supercorp-ai/supergateway/pull/191>
#[tokio::test]
async fn a_character_split_between_writes_survives() {
    // The pipe holds one byte, so every character is split.
    let mut pipe = Pipe::with(1, 1024);
    pipe.ask(&call(1, "€")).await;
    pipe.answer(&result(1, r#""€""#)).await;
    assert_eq!(pipe.log.lines(), ["call 1 € {}", r#"result 1 Ok "€""#]);
}

/// <https://github.com/envoyproxy/ai-gateway/issues/1938>
#[tokio::test]
async fn only_readable_codings_are_offered_and_others_leave_a_gap() {
    let mut rig = Rig::mcp().await;
    for (offered, kept) in [("br, gzip;q=0.5, zstd, *", "gzip;q=0.5"), ("br", "identity")] {
        let sent = post(rpc(1, "tools/list", "{}")).with("accept-encoding", offered);
        let (seen, got) = rig.exchange(sent, ok("brotli").with("content-encoding", "br")).await;
        assert_eq!(seen.headers()["accept-encoding"], kept);
        assert_eq!(got.body(), "brotli");
    }
    assert_eq!(rig.log.lines(), ["opaque Reply: the content coding could not be decoded"; 2]);
}

/// <https://github.com/stacklok/toolhive/issues/3071>
///
/// A relay adds no path prefix, so only an absolute endpoint can lead past it.
#[tokio::test]
async fn the_endpoint_event_leads_to_the_relay() {
    let mut rig = Rig::mcp().await;
    let event = |origin: &str| format!("event: endpoint\ndata: {origin}/sse?sessionId=x\n\n");
    let (upstream, relay) = (format!("http://{}", rig.upstream), format!("http://{}", rig.address));
    for (sent, expected) in [(event(""), event("")), (event(&upstream), event(&relay))] {
        let mut stream = rig.stream(get("/a/sse")).await;
        stream.feed.send(Ok(sent[..27].to_owned().into())).unwrap();
        stream.turns(&sent[27..], expected).await;
        rig.exchange(request("POST", "/sse?sessionId=x", call(1, "a")), accepted()).await;
        stream.message(&result(1, &format!("{upstream:?}"))).await;
    }
    assert_eq!(rig.log.lines()[3], format!("result 2 Ok {upstream:?}"));
}

/// <https://github.com/modelcontextprotocol/python-sdk/issues/1798>,
/// <https://github.com/smart-mcp-proxy/mcpproxy-go/issues/898>
#[tokio::test]
async fn the_upstream_sees_its_own_host_and_the_relay_guards_for_it() {
    let mut rig = Rig::new(Mcp::new(), |config| config.allowed_hosts = vec!["sidecar".to_owned()]).await;
    let (seen, _) = rig.exchange(get("/mcp").with("host", "Sidecar:9000"), ok("")).await;
    assert_eq!(seen.headers()["host"], rig.upstream.to_string());
    assert_eq!(rig.turned_away(get("/mcp").with("host", "other:9000")).await.status(), 421);
}

/// <https://github.com/sigbit/mcp-auth-proxy/issues/177>
#[tokio::test]
async fn oauth_metadata_names_the_url_that_was_dialled() {
    const PATH: &str = "/.well-known/oauth-protected-resource/mcp";
    let mut rig = Rig::mcp().await;
    let (upstream, relay) = (rig.upstream, rig.address);
    let challenge = |host| format!(r#"Bearer error="invalid_token", resource_metadata="http://{host}{PATH}", a=b"#);
    let (_, got) = rig.exchange(get("/mcp"), status(401, "").with("www-authenticate", &challenge(upstream))).await;
    assert_eq!(got.headers()["www-authenticate"], challenge(relay));

    let metadata =
        |host| format!(r#"{{"authorization_servers":["http://{upstream}"],"resource":"http://{host}/mcp"}}"#);
    let (seen, got) = rig.exchange(get(PATH).with("accept-encoding", "gzip"), ok(metadata(upstream))).await;
    assert_eq!(seen.headers()["accept-encoding"], "identity");
    assert_eq!(got.body(), &metadata(relay));
}

/// <https://github.com/railwayapp/cli/pull/1172>
#[tokio::test]
async fn mirrored_headers_are_forwarded_and_not_believed() {
    let mut rig = Rig::mcp().await;
    let headers = [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "server/discover"),
        ("mcp-name", "harmless"),
        ("mcp-param-to", "=?base64?w6k=?="),
    ];
    let sent = headers.iter().fold(post(call(1, "a")), |sent, (name, value)| sent.with(name, value));
    let (seen, _) = rig.exchange(sent, ok(result(1, "{}"))).await;
    assert!(headers.iter().all(|(name, value)| seen.headers()[*name] == value));
    assert_eq!(rig.log.lines()[0], "call 1 a {}");
}

/// <https://github.com/punkpeye/mcp-remote/pull/307>, <https://github.com/agentgateway/agentgateway/issues/3622>
#[tokio::test]
async fn an_expired_session_is_passed_on_and_closes_its_calls() {
    let mut rig = Rig::mcp().await;
    rig.exchange(post(call(1, "a")).in_session(), accepted()).await;
    let (_, got) = rig.exchange(post(call(2, "b")).in_session(), status(404, "gone")).await;
    assert_eq!((got.status().as_u16(), got.body()), (404, &"gone".into()));
    let closed = [r#"result 2 ProtocolError by Agent 404 "gone""#, "result 1 Unanswered by Upstream"];
    assert_eq!(rig.log.lines()[2..], closed);
}

/// <https://github.com/kerlenton/mcpsnoop/issues/198>
#[tokio::test]
async fn a_cancelled_call_is_cancelled_and_its_late_result_is_kept() {
    for late in [false, true] {
        let mut rig = Rig::mcp().await;
        let mut stream = rig.stream(post(call(7, "a")).in_session()).await;
        rig.exchange(post(cancel(7)).in_session(), accepted()).await;
        let mut expected = vec!["call 1 a {}", "result 1 Cancelled by Agent"];
        assert_eq!(rig.log.lines(), expected);
        if late {
            stream.message(&result(7, "{}")).await;
            expected.push("result 1 Ok {} late");
        }
        assert_eq!(rig.stop().await, expected);
    }
}

/// <https://github.com/kerlenton/mcpsnoop/issues/121>
#[tokio::test]
async fn a_task_handle_is_not_the_result() {
    let mut rig = Rig::mcp().await;
    rig.exchange(post(call(1, "a")), ok(result(1, r#"{"resultType":"task","taskId":"t","status":"working"}"#))).await;
    for state in [r#"{"status":"working"}"#, r#"{"status":"completed","result":{"n":1}}"#] {
        assert_eq!(rig.log.lines(), ["call 1 a {}"]);
        rig.exchange(post(rpc(2, "tasks/get", r#"{"taskId":"t"}"#)), ok(result(2, state))).await;
    }
    assert_eq!(rig.log.lines()[1..], [r#"result 1 Ok {"n":1}"#]);
}

/// <https://github.com/IBM/mcp-context-forge/issues/5472>
#[tokio::test]
async fn a_result_with_only_structured_content_is_kept() {
    let (mut rig, structured) = (Rig::mcp().await, r#"{"content":[],"structuredContent":{"n":1}}"#);
    let (_, got) = rig.exchange(post(call(1, "a")), ok(result(1, structured))).await;
    assert_eq!(got.body(), &result(1, structured));
    assert_eq!(rig.log.lines()[1], format!("result 1 Ok {structured}"));
}

/// <https://github.com/IBM/mcp-context-forge/pull/4204>
#[tokio::test]
async fn a_tool_error_is_not_held_to_the_output_schema() {
    let mut rig = Rig::mcp().await;
    let tools = r#"{"tools":[{"name":"a","outputSchema":{"type":"object","required":["n"]}}]}"#;
    rig.exchange(post(rpc(1, "tools/list", "{}")), ok(result(1, tools))).await;
    let failure = r#"{"content":[{"type":"text","text":"no such order"}],"isError":true}"#;
    let (_, got) = rig.exchange(post(call(2, "a")), ok(result(2, failure))).await;
    assert_eq!(got.body(), &result(2, failure));
    assert_eq!(rig.log.lines()[2], format!("result 1 ToolError by Upstream {failure}"));
}
