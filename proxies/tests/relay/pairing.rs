//! Finding the result of an MCP call.

use crate::relay::rig::*;

const QUESTION: &str = r#"{"ok":{"method":"elicitation/create","params":{"message":"Sure?"}}}"#;
const ELICITED: &str = r#"elicited 1 {"message":"Sure?"} {"action":"accept"}"#;

#[tokio::test]
async fn a_batch_pairs_by_exact_id_first_and_loosely_after() {
    let mut rig = Rig::mcp().await;
    let batch = [call(2, "a"), call("\"2\"", "b"), call(3, "c"), call(4, "d")].join(",");
    let answers = [result("\"2\"", "1"), result(2, "2"), result("\"3\"", "3")].join(",");
    rig.exchange(post(format!("[{batch}]")), ok(format!("[{answers}]"))).await;
    let expected = ["result 2 Ok 1", "result 1 Ok 2", "result 3 Ok 3 loose", "result 4 Unanswered by Upstream"];
    assert_eq!(rig.log.lines()[4..], expected);
}

#[tokio::test]
async fn concurrent_calls_with_one_id_each_get_their_own_result() {
    let mut rig = Rig::mcp().await;
    let mut first = rig.stream(post(call(1, "a")).in_session()).await;
    let mut second = rig.stream(post(call(1, "b")).in_session()).await;
    second.message(&result(1, r#""b""#)).await;
    first.message(&result(1, r#""a""#)).await;
    assert_eq!(rig.log.lines()[2..], [r#"result 2 Ok "b""#, r#"result 1 Ok "a""#]);
}

#[tokio::test]
async fn errors_are_charged_to_the_exchange_whatever_their_id() {
    for (code, body, expected) in [
        (200, r#"{"id":1,"error":{"code":-32603}}"#, r#"ProtocolError by Upstream {"code":-32603}"#),
        (200, r#"{"id":null,"error":{"code":-32700}}"#, r#"ProtocolError by Agent {"code":-32700}"#),
        (400, r#"{"id":"server-error","error":{"code":-32600}}"#, r#"ProtocolError by Agent 400 {"code":-32600}"#),
        (401, r#"{"error":"invalid_token"}"#, r#"Denied by Agent 401 {"error":"invalid_token"}"#),
        (500, "oops", r#"ProtocolError by Upstream 500 "oops""#),
    ] {
        let mut rig = Rig::mcp().await;
        rig.exchange(post(call(1, "a")), status(code, body)).await;
        assert_eq!(rig.log.lines()[1..], [format!("result 1 {expected}")]);
    }
}

#[tokio::test]
async fn a_resumed_stream_brings_the_result_and_a_replay_closes_nothing() {
    let mut rig = Rig::mcp().await;
    for (tool, event) in [("a", "a0"), ("b", "b0")] {
        let mut stream = rig.stream(post(call(1, tool)).in_session()).await;
        stream.passes(format!("id: {event}\ndata: \n\n")).await;
        stream.end().await;
    }
    for _ in 0..2 {
        let mut resumed = rig.stream(get("/mcp").in_session().with("last-event-id", "b0")).await;
        resumed.passes(format!("id: b1\ndata: {}\n\n", result(1, "{}"))).await;
        resumed.end().await;
    }
    assert_eq!(rig.log.lines()[2..], ["result 2 Ok {}"]);

    rig.exchange(request("DELETE", "/mcp", "").in_session(), ok("")).await;
    assert_eq!(rig.log.lines()[3..], ["result 1 Unanswered by Agent"]);
}

#[tokio::test]
async fn a_stream_resumes_without_a_session() {
    let mut rig = Rig::mcp().await;
    let mut stream = rig.stream(post(call(1, "a"))).await;
    stream.passes("id: e0\ndata:\n\n").await;
    stream.end().await;
    rig.stream(get("/mcp").with("last-event-id", "e0")).await.message(&result(1, "{}")).await;
    assert_eq!(rig.log.lines(), ["call 1 a {}", "result 1 Ok {}"]);
}

#[tokio::test]
async fn rounds_of_input_are_one_call() {
    for state in [r#""requestState":"s","#, ""] {
        let mut rig = Rig::mcp().await;
        let asks = format!(r#"{{{state}"resultType":"input_required","inputRequests":{QUESTION}}}"#);
        rig.exchange(post(call(1, "a")), ok(result(1, &asks))).await;
        let again = format!(r#"{{{state}"name":"a","inputResponses":{{"ok":{{"action":"accept"}}}}}}"#);
        rig.exchange(post(rpc(2, "tools/call", &again)), ok(result(2, "{}"))).await;
        assert_eq!(rig.stop().await, ["call 1 a {}", ELICITED, "result 1 Ok {}"]);
    }
}

#[tokio::test]
async fn a_continuation_that_differs_is_a_new_call() {
    let mut rig = Rig::mcp().await;
    rig.exchange(post(call(1, "a")), ok(result(1, r#"{"resultType":"input_required","requestState":"s"}"#))).await;
    for params in [r#"{"requestState":"s","name":"b"}"#, r#"{"requestState":"s","name":"a","arguments":{"n":1}}"#] {
        rig.exchange(post(rpc(2, "tools/call", params)), ok(result(2, "{}"))).await;
    }
    let rest =
        ["call 2 b {}", "result 2 Ok {}", r#"call 3 a {"n":1}"#, "result 3 Ok {}", "result 1 Unanswered by Relay"];
    assert_eq!(rig.stop().await[1..], rest);
}

async fn about_task(rig: &mut Rig, method: &str, answer: &str) {
    rig.exchange(post(rpc(9, method, r#"{"taskId":"t"}"#)), ok(result(9, answer))).await;
}

#[tokio::test]
async fn a_legacy_task_ends_with_its_result_or_else_its_status() {
    for (fetched, expected) in [(true, r#"result 1 ToolError by Upstream {"isError":true}"#), (false, "result 1 Ok")] {
        let mut rig = Rig::mcp().await;
        let handle = result(1, r#"{"task":{"taskId":"t","status":"working"}}"#);
        rig.exchange(post(rpc(1, "tools/call", r#"{"name":"a","task":{}}"#)), ok(handle)).await;
        about_task(&mut rig, "tasks/get", r#"{"taskId":"t","status":"completed"}"#).await;
        if fetched {
            about_task(&mut rig, "tasks/result", r#"{"isError":true}"#).await;
        }
        assert_eq!(rig.stop().await[1..], [expected]);
    }
}

#[tokio::test]
async fn a_task_takes_input_and_may_finish_after_it_was_cancelled() {
    let mut rig = Rig::mcp().await;
    rig.exchange(post(call(1, "a")), ok(result(1, r#"{"resultType":"task","taskId":"t"}"#))).await;
    about_task(&mut rig, "tasks/get", &format!(r#"{{"status":"input_required","inputRequests":{QUESTION}}}"#)).await;
    let update = rpc(2, "tasks/update", r#"{"taskId":"t","inputResponses":{"ok":{"action":"accept"}}}"#);
    rig.exchange(post(update), ok(result(2, "{}"))).await;
    about_task(&mut rig, "tasks/cancel", "{}").await;
    let done = r#"{"method":"notifications/tasks","params":{"taskId":"t","status":"completed","result":{}}}"#;
    rig.stream(post(rpc(3, "subscriptions/listen", "{}"))).await.message(done).await;
    assert_eq!(rig.log.lines()[1..], [ELICITED, "result 1 Cancelled by Agent", "result 1 Ok {} late"]);
}

#[tokio::test]
async fn a_full_session_gives_up_its_oldest_call() {
    let mut rig = Rig::mcp().await;
    let batch: Vec<_> = (0..=4096).map(|id| call(id, "a")).collect();
    rig.exchange(post(format!("[{}]", batch.join(","))).in_session(), accepted()).await;
    assert_eq!(rig.log.lines()[4097..], ["result 1 Unanswered by Relay"]);
    assert_eq!(rig.stop().await.len(), 2 * 4097);
}
