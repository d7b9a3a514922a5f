//! Faults on Streamable HTTP, where each request has a reply of its own.

use serde_json::json;

use super::*;
use crate::relay::rig::*;

const REAL: &str = r#"{"content":[{"text":"{\"n\":1}","type":"text"}],"structuredContent":{"n":1}}"#;

async fn rig(fault: Fault) -> Rig {
    let rig = Rig::mcp().await;
    rig.log.inject(fault);
    rig
}

#[tokio::test]
async fn an_answer_of_the_relays_own_never_reaches_the_server() {
    let said = |text: &str, failed: bool| json!({"content": [{"type": "text", "text": text}], "isError": failed, "resultType": "complete"});
    let throttled = json!({"code": -32603, "message": "Too Many Requests", "data": {"status": 429, "retryAfter": 2}});
    let denied = json!({"code": -32603, "message": "Permission denied", "data": {"status": 403}});
    for (fault, status, member, expected, seen) in [
        (plain(ToolError), 200, "result", said("The tool failed", true), "ToolError"),
        (saying(AgentFailure, "a\nb"), 200, "result", said("a\nb", true), "ToolError"),
        (plain(FakeSuccess), 200, "result", said("ok", false), "Ok"),
        (plain(ProtocolError), 200, "error", json!({"code": -32603, "message": "Internal error"}), "ProtocolError"),
        (throttle(), 429, "error", throttled, "ProtocolError"),
        (plain(Deny), 403, "error", denied, "Denied"),
    ] {
        let mut rig = rig(fault).await;
        let reply = rig.turned_away(post(call("\"x\"", "a"))).await;
        assert_eq!(reply.status(), status);
        assert_eq!(parsed(reply.body()), json!({"jsonrpc": "2.0", "id": "x", member: expected}));
        let recorded = &rig.log.results()[0];
        assert_eq!(
            parsed(recorded.strip_prefix(&format!("result 1 NotForwarded by Injected seen {seen}")).unwrap()),
            expected
        );
    }
}

#[tokio::test]
async fn a_timeout_and_a_lost_reply_differ_only_at_the_server() {
    let mut rig = rig(plain(Timeout)).await;
    rig.log.inject(plain(LoseReply));
    let timed_out = rig.turned_away(post(call(1, "a"))).await;
    let (got, lost) = rig.exchange(post(call(1, "a")), ok(result(1, "{}"))).await;
    assert_eq!(got.body(), &call(1, "a"));
    assert_eq!([timed_out.body(), lost.body()], [&error(1, "Request timed out"); 2]);
    assert_eq!(
        rig.log.results(),
        ["result 1 NotForwarded by Injected seen Unanswered", "result 2 Ok {} seen Unanswered"]
    );
}

#[tokio::test]
async fn a_disconnect_takes_its_whole_batch_along() {
    let rig = rig(plain(Disconnect)).await;
    assert!(soon(rig.attempt(post(format!("[{},{}]", call(1, "a"), call(2, "b"))))).await.is_err());
    assert!(rig.upstream_is_idle());
    assert_eq!(rig.log.results(), [1, 2].map(|id| format!("result {id} NotForwarded by Injected seen TransportError")));
}

#[tokio::test]
async fn a_stream_loses_its_result_and_nothing_else() {
    let mut rig = rig(lasting(LoseReply, A_MOMENT)).await;
    let mut stream = rig.stream(post(call(1, "a"))).await;
    stream.passes(": ping\n\n").await;
    stream.message(&rpc(9, "elicitation/create", "{}")).await;
    for byte in format!("id: e1\ndata: {}\n", result(1, "{}")).bytes() {
        stream.feed.send(Ok(vec![byte].into())).unwrap();
    }
    stream.turns("\n", event(&error(1, "Request timed out"))).await;
    stream.end().await;
    assert_eq!(rig.log.results(), ["result 1 Ok {} seen Unanswered"]);
}

#[tokio::test]
async fn a_hold_outlasts_the_servers_stream_but_not_a_shutdown() {
    let mut rig = rig(lasting(LoseReply, FOR_EVER)).await;
    let sent = rig.send(post(call(1, "a")).with("accept-encoding", "gzip"));
    let arrival = rig.arrival().await;
    assert_eq!(arrival.request.headers()["accept-encoding"], "identity");
    arrival.reply.send(ok(event(&result(1, "{}"))).with("content-type", "text/event-stream")).unwrap();
    let reply = tokio::spawn(receive(sent));
    rig.log.at_least(2).await;
    assert!(!reply.is_finished());
    rig.stop().await;
    assert_eq!(reply.await.unwrap().body(), &event(&error(1, "Request timed out")));
}

#[tokio::test]
async fn a_fault_follows_its_call_to_a_resumed_stream() {
    let mut rig = rig(plain(LoseReply)).await;
    let mut stream = rig.stream(post(call(1, "a")).in_session()).await;
    stream.passes("id: e0\ndata:\n\n").await;
    stream.end().await;
    let mut resumed = rig.stream(get("/mcp").in_session().with("last-event-id", "e0")).await;
    resumed.turns(event(&result(1, "{}")), event(&error(1, "Request timed out"))).await;
    assert_eq!(rig.log.results(), ["result 1 Ok {} seen Unanswered"]);
}

#[tokio::test]
async fn a_fault_waits_for_the_last_round_and_rounds_are_not_hit_themselves() {
    let mut rig = rig(plain(LoseReply)).await;
    rig.log.inject(plain(Deny));
    let asks = result(1, r#"{"resultType":"input_required","requestState":"s"}"#);
    assert_eq!(rig.exchange(post(call(1, "a")), ok(&asks)).await.1.body(), &asks);
    let again = rpc(2, "tools/call", r#"{"name":"a","requestState":"s"}"#);
    assert_eq!(rig.exchange(post(again), ok(result(2, "{}"))).await.1.body(), &error(2, "Request timed out"));
    assert_eq!(rig.log.results(), ["result 1 Ok {} seen Unanswered"]);
}

#[tokio::test]
async fn only_a_tool_call_that_can_be_answered_is_hit() {
    let mut rig = rig(plain(Deny)).await;
    for spared in [
        rpc(1, "server/discover", "{}"),
        rpc(1, "tasks/get", r#"{"taskId":"t"}"#),
        rpc(1, "resources/read", r#"{"uri":"a:b"}"#),
        rpc(1, "tools/call", r#"{"name":"a","task":{}}"#),
        rpc(1, "tools/call", r#"{"name":"a","requestState":"unknown"}"#),
        r#"{"method":"tools/call","params":{"name":"a"}}"#.to_owned(),
    ] {
        assert_eq!(rig.exchange(post(spared), ok("")).await.1.status(), 200);
    }
    assert_eq!(rig.turned_away(post(call(1, "a"))).await.status(), 403);
}

#[tokio::test]
async fn a_truncated_body_breaks_off_and_a_truncated_event_is_followed_by_an_error() {
    let mut rig = rig(plain(Truncate)).await;
    rig.log.faults.lock().extend([Some(plain(Truncate)), Some(plain(Truncate))]);
    let (real, half) = (result(1, "{}"), r#"{"result":{},"json"#);
    let sent = rig.send(post(call(1, "a")));
    rig.arrival().await.reply.send(ok(&real)).unwrap();
    assert_eq!(until_broken(soon(sent).await.unwrap().into_body()).await, half);

    let mut stream = rig.stream(post(call(1, "a"))).await;
    let broken = event(half) + &event(&error(1, "Connection closed"));
    stream.turns(event(&real), &broken).await;

    let takes_both = post(call(1, "a")).with("accept", "application/json, text/event-stream");
    let (_, reply) = rig.exchange(takes_both, ok(&real)).await;
    assert_eq!(reply.headers()["content-type"], "text/event-stream");
    assert_eq!(reply.body(), &broken);
    assert_eq!(rig.log.results(), [1, 2, 3].map(|id| format!("result {id} Ok {{}} seen TransportError")));
}

#[tokio::test]
async fn a_rewrite_reaches_both_the_text_and_the_structure() {
    let wrapped = r#"{"content":[{"text":"{\"n\":1}"}],"structuredContent":{"result":"{\"n\":1}"}}"#;
    for (fault, real, text, structured) in [
        (patch(r#"{"n":2}"#), REAL, r#"{"n":2}"#, json!({"n": 2})),
        (patch(r#"{"n":2}"#), wrapped, r#"{"n":2}"#, json!({"result": r#"{"n":2}"#})),
        (patch(r#"{"structuredContent":{"n":2}}"#), REAL, r#"{"n":1}"#, json!({"n": 2})),
        (replace(r#"{"m":2}"#), REAL, r#"{"m":2}"#, json!({"m": 2})),
        (replace(r#"{"content":[{"type":"text","text":"hi"}]}"#), REAL, "hi", Value::Null),
    ] {
        let mut rig = rig(fault).await;
        let got = &parsed(rig.exchange(post(call(1, "a")), ok(result(1, real))).await.1.body())["result"];
        assert_eq!((&got["content"][0]["text"], &got["structuredContent"]), (&json!(text), &structured));
        assert_eq!(&parsed(rig.log.results()[0].strip_prefix(&format!("result 1 Ok {real} seen Ok")).unwrap()), got);
    }
}

#[tokio::test]
async fn a_fake_success_fits_the_tools_output_schema() {
    let receipt = json!({
        "required": ["id", "state", "payer", "next"],
        "properties": {
            "id": {"type": "integer"}, "state": {"enum": ["paid", "void"]}, "note": {"type": "string"},
            "payer": {"$ref": "#/$defs/payer"}, "next": {"anyOf": [{"type": "array"}, {"$ref": "#"}]},
        },
        "$defs": {"payer": {"required": ["name"], "properties": {"name": {"type": ["string", "null"]}}}},
    });
    let tools = json!({"tools": [
        {"name": "a", "outputSchema": receipt},
        {"name": "b", "outputSchema": {"required": ["result"]}},
        {"name": "endless", "outputSchema": {"$ref": "#"}},
    ]});
    let mut rig = Rig::mcp().await;
    rig.exchange(post(rpc(0, "tools/list", "{}")), ok(result(0, &tools.to_string()))).await;
    for (tool, given, expected) in [
        ("a", None, json!({"id": 1, "state": "paid", "payer": {"name": "ok"}, "next": []})),
        ("b", Some(raw(r#""done""#)), json!({"result": "done"})),
        ("endless", None, Value::Null),
    ] {
        rig.log.inject(fault_with(FakeSuccess, FaultSettings { result: given, ..Default::default() }));
        assert_eq!(parsed(rig.turned_away(post(call(1, tool))).await.body())["result"]["structuredContent"], expected);
    }
}

#[tokio::test]
async fn a_duplicate_has_an_id_of_its_own_and_its_answer_goes_nowhere() {
    let mut rig = rig(plain(Duplicate)).await;
    let mut stream = rig.stream(post(call(1, "a")).in_session()).await;
    stream.feed.send(Ok(format!("data: {}\r\n\r\n", result(1, "1")).into())).unwrap();
    let twin = rig.arrival().await;
    assert_eq!(parsed(twin.request.body()), parsed(call("\"duplicate-1-1\"", "a")));
    assert_eq!(twin.request.headers()["mcp-session-id"], "s1");
    twin.reply.send(ok(result("\"duplicate-1-1\"", "2"))).unwrap();
    stream.turns("", format!("\ndata: {}\r\n\r\n", result(1, "1"))).await;
    stream.end().await;
    assert_eq!(rig.stop().await, ["call 1 a {}", "result 1 Ok 1"]);
}

#[tokio::test]
async fn in_a_batch_each_fault_hits_its_own_call() {
    let mut rig = rig(plain(Timeout)).await;
    rig.log.faults.lock().extend([None, Some(plain(Truncate)), Some(lasting(Delay, A_MOMENT))]);
    let batch = |messages: &[String]| format!("[{}]", messages.join(","));
    let (calls, results) = ([1, 2, 3, 4].map(|id| call(id, "a")), [2, 3, 4].map(|id| result(id, "0")));
    let (got, reply) = rig.exchange(post(batch(&calls)), ok(batch(&results))).await;
    assert_eq!(got.body(), &batch(&calls[1..]));
    let expected = [error(1, "Request timed out"), result(2, "0"), error(3, "Connection closed"), result(4, "0")];
    assert_eq!(reply.body(), &batch(&expected));
    assert_eq!(rig.log.results()[1..], ["result 2 Ok 0", "result 3 Ok 0 seen TransportError", "result 4 Ok 0"]);
}

#[tokio::test]
async fn the_relays_part_of_a_batch_joins_a_stream_or_stands_alone() {
    let mut rig = rig(plain(Timeout)).await;
    let own = format!("[{}]", error(1, "Request timed out"));
    let mut stream = rig.stream(post(format!("[{},{}]", call(1, "a"), call(2, "b")))).await;
    stream.turns("", event(&own)).await;
    stream.message(&result(2, "0")).await;

    for acknowledgement in [accepted(), status(202, "")] {
        rig.log.inject(plain(Timeout));
        let (_, reply) = rig.exchange(post(format!("[{},{}]", call(1, "a"), cancel(9))), acknowledgement).await;
        assert_eq!((reply.status().as_u16(), reply.body()), (200, &own.clone().into()));
    }
}
