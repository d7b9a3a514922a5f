//! What counts as an MCP call, and what it is recorded with.

use crate::relay::rig::*;

/// What the relay reports of a request before it is forwarded.
async fn reported(body: impl AsRef<[u8]>) -> Vec<String> {
    let mut rig = Rig::mcp().await;
    let _sent = rig.send(post(&body));
    assert_eq!(rig.arrival().await.request.body(), body.as_ref());
    rig.log.lines()
}

#[tokio::test]
async fn a_call_is_read_as_a_lenient_server_reads_it() {
    for body in [
        r#"{"id":1,"method":"tools/call","params":{"name":"read","name":"delete"}}"#,
        r#"{"id":1,"method":"ping","params":{"name":"delete","arguments":null},"method":"tools/call"}"#,
        r#"{"id":1,"m\u0065thod":"tools\/call","params":{"n\u0061me":"d\u0065lete"}}"#,
        r#"{"method":"tools/call","params":{"name":"delete"}}"#,
        r#"{"id":1,"result":{},"method":"tools/call","params":{"name":"delete"}}"#,
        &format!("\u{feff}{}", call(1, "delete")),
    ] {
        assert_eq!(reported(body).await, ["call 1 delete {}"], "{body}");
    }
}

#[tokio::test]
async fn what_cannot_be_read_for_certain_is_opaque() {
    for body in [
        &br#"{"id":1,"method":"ping","Method":"tools/call"}"#[..],
        br#"{"id":1,"method":"tools/call","params":{"name":"read","NAME":"delete"}}"#,
        br#"{"id":1,"method":"tools/call","params":{"name":"read"},"param\u017f":{"name":"delete"}}"#,
        br#"{"id":1,"method":"tools/call","params":["delete"]}"#,
        br#"{"id":1,"method":"tools/call","params":{"name":"a","arguments":{"n":NaN}}}"#,
        br#"{"id":1,"method":"ping"}{"id":2,"method":"tools/call"}"#,
        b"{\"id\":1,\"method\":\"ping\",\"x\":\"\xff\"}",
        b"[[{}],7]",
        b"name=delete",
    ] {
        let lines = reported(body).await;
        assert!(
            matches!(&lines[..], [line] if line.starts_with("opaque Request")),
            "{}: {lines:?}",
            body.escape_ascii()
        );
    }
}

#[tokio::test]
async fn reads_prompts_and_unknown_methods_are_calls_and_housekeeping_is_not() {
    let batch = [
        rpc(1, "initialize", "{}"),
        rpc(2, "resources/read", r#"{"uri":"file:///a","_meta":{"progressToken":1}}"#),
        r#"{"method":"notifications/initialized"}"#.to_owned(),
        rpc(3, "prompts/get", r#"{"name":"p"}"#),
        rpc(4, "acme/wipe", "[1e400]"),
        "7".to_owned(),
    ];
    let expected = [
        r#"call 1 resources/read {"uri":"file:///a"}"#,
        r#"call 2 prompts/get {"name":"p"}"#,
        "call 3 acme/wipe [1e400]",
        "opaque Request: not a JSON object",
    ];
    assert_eq!(reported(format!("[{}]", batch.join(","))).await, expected);
}

#[tokio::test]
async fn labels_come_from_headers_the_query_and_meta() {
    let mut rig = Rig::mcp().await;
    let meta = r#"{"name":"a","_meta":{"traceparent":"inner","baggage":"seamline.episode=m"}}"#;
    for body in [call(1, "a"), rpc(1, "tools/call", meta)] {
        let sent = request("POST", "/mcp?seamline_episode=q%201", body).in_session().with("seamline-episode", "h");
        let sent = sent.with("baggage", "a=1, seamline.episode = b%2F1;p").with("traceparent", "outer");
        rig.exchange(sent, ok(result(1, "{}"))).await;
    }
    assert_eq!(*rig.log.contexts.lock(), ["h q 1 b/1 outer s1", "h q 1 m inner s1"]);
}

#[tokio::test]
async fn tools_are_reported_once_with_all_their_pages() {
    let mut rig = Rig::mcp().await;
    for (params, page) in [
        ("{}", r#"{"tools":[{"name":"a"}],"nextCursor":"2"}"#),
        (r#"{"cursor":"2"}"#, r#"{"tools":[ ],"nextCursor":"3"}"#),
        (r#"{"cursor":"3"}"#, r#"{"tools":[{"name":"b"}]}"#),
    ] {
        rig.exchange(post(rpc(1, "tools/list", params)), ok(result(1, page))).await;
    }
    assert_eq!(rig.log.lines(), [r#"tools [{"name":"a"},{"name":"b"}]"#]);
}

#[tokio::test]
async fn http_sse_pairs_on_the_stream_and_inherits_its_labels() {
    for (endpoint, target) in
        [("/messages/?id=1", "/messages/?id=1"), ("?id=1", "/a/sse?id=1"), ("m?id=1", "/a/m?id=1")]
    {
        let mut rig = Rig::mcp().await;
        let mut stream = rig.stream(get("/a/sse?seamline_episode=e1")).await;
        stream.passes(format!("event: endpoint\r\ndata: {endpoint}\r\n\r\n")).await;
        rig.exchange(request("POST", target, call(1, "a")), accepted()).await;

        let sent = rig.send(request("POST", target, call(2, "b")));
        let arrival = rig.arrival().await;
        stream.message(&result(2, "{}")).await;
        arrival.reply.send(accepted()).unwrap();
        receive(sent).await;
        stream.end().await;

        assert_eq!(rig.log.lines()[2..], ["result 2 Ok {}", "result 1 Unanswered by Upstream"]);
        assert_eq!(rig.log.contexts.lock()[0], format!("- e1 - - {target}"));
    }
}

#[tokio::test]
async fn an_empty_cursor_is_a_cursor_unless_the_server_means_none() {
    let first = r#"{"tools":[{"name":"a"}],"nextCursor":""}"#;
    for (pages, expected) in [
        (
            &[("{}", first), (r#"{"cursor":""}"#, r#"{"tools":[{"name":"b"}]}"#)][..],
            &[r#"[{"name":"a"},{"name":"b"}]"#][..],
        ),
        (&[("{}", first)], &[r#"[{"name":"a"}]"#]),
        (&[(r#"{"cursor":""}"#, first), (r#"{"cursor":""}"#, first)], &[r#"[{"name":"a"}]"#; 2]),
    ] {
        let mut rig = Rig::mcp().await;
        for (params, page) in pages {
            rig.exchange(post(rpc(1, "tools/list", params)), ok(result(1, page))).await;
        }
        rig.exchange(post(call(2, "a")), ok(result(2, "{}"))).await;
        let lines = rig.log.lines();
        assert_eq!(lines.iter().map_while(|line| line.strip_prefix("tools ")).collect::<Vec<_>>(), expected);
    }
}
