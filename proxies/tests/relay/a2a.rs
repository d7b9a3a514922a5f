//! Handoffs, in every version and binding.

use http::Request;
use seamline_proxies::a2a::A2a;
use seamline_proxies::observer::CallId;
use serde_json::{Value, json};

use crate::relay::rig::*;

pub const HELLO: &str = r#"{"message":{"parts":[{"text":"hi"}]}}"#;

pub async fn rig() -> Rig {
    Rig::new(A2a::default(), |_| {}).await
}

pub fn send(method: &str) -> Request<Payload> {
    post(rpc(1, method, HELLO))
}

pub fn task(state: &str, text: &str) -> String {
    json!({"id": "t", "status": {"state": state}, "artifacts": [{"artifactId": "a", "parts": [{"text": text}]}]})
        .to_string()
}

pub fn wrapped(task: &str) -> String {
    format!(r#"{{"task":{task}}}"#)
}

fn said(text: &str) -> String {
    format!(r#"{{"text":"{text}","data":null,"task_id":"t"}}"#)
}

fn json_in(line: &str) -> Value {
    serde_json::from_str(&line[line.find('{').unwrap()..]).unwrap()
}

#[tokio::test]
async fn every_dialect_is_recorded_in_one_shape() {
    let new = r#""parts":[{"text":"a"},{"data":{"n":1}},{"text":"b"},{"data":{"m":2}}]"#;
    let old = r#""parts":[{"kind":"text","text":"a\nb"},{"kind":"data","data":{"n":1,"m":2}}]"#;
    let proto = r#""parts":[{"text":"a\nb"},{"data":{"data":{"n":1,"m":2}}}]"#;
    let params = |parts: &str, id| format!(r#"{{"message":{{"{id}":"c",{parts}}}}}"#);
    let task =
        |parts, id, state| format!(r#"{{"id":"t","{id}":"c","status":{{"state":{state}}},"artifacts":[{{{parts}}}]}}"#);
    let done = wrapped(&task(new, "contextId", r#""TASK_STATE_COMPLETED""#));
    for (target, body, reply) in [
        ("/", rpc(1, "SendMessage", &params(new, "contextId")), result(1, &done)),
        ("/", rpc(1, "SendMessage", &params(new, "context_id")), result(1, &wrapped(&task(new, "context_id", "3")))),
        ("/", rpc(1, "message/send", &params(old, "contextId")), result(1, &task(old, "contextId", r#""completed""#))),
        ("/tenant/message%3Asend", params(new, "contextId"), done.clone()),
        (
            "/v1/message:send",
            params(&proto.replace("parts", "content"), "contextId"),
            wrapped(&task(proto, "contextId", "3")),
        ),
    ] {
        let mut rig = rig().await;
        let (arrived, got) = rig.exchange(request("POST", target, &body), ok(&reply)).await;
        assert_eq!((&arrived.body()[..], &got.body()[..]), (body.as_bytes(), reply.as_bytes()));
        let [handoff, result] = &rig.log.lines()[..] else { panic!("{body}") };
        assert!(
            handoff.starts_with("handoff 1 SendMessage") && result.starts_with("result 1 Ok in Completed"),
            "{result}"
        );
        let mut args = json_in(handoff);
        assert!(args.as_object_mut().unwrap().remove("message").unwrap().is_object());
        assert_eq!(args, json!({"text": "a\nb", "data": {"n": 1, "m": 2}, "context_id": "c"}), "{body}");
        assert_eq!(
            json_in(result),
            json!({"text": "a\nb", "data": {"n": 1, "m": 2}, "task_id": "t", "context_id": "c"})
        );
    }
}

#[tokio::test]
async fn data_keeps_its_digits_and_merging_loses_no_value() {
    let mut rig = rig().await;
    let params = r#"{"message":{"parts":[{"data":{"n":1.50}},{"data":{"n":123456789012345678901}},{"url":"u"}]}}"#;
    rig.exchange(post(rpc(1, "SendMessage", params)), ok(result(1, r#"{"message":{"parts":[{"text":"ok"}]}}"#))).await;
    let lines = rig.log.lines();
    assert!(lines[0].contains(r#""data":[{"n":1.50},{"n":123456789012345678901}],"files":["u"]"#), "{lines:?}");
    assert_eq!(lines[1], r#"result 1 Ok in Completed {"text":"ok","data":null}"#);
}

#[tokio::test]
async fn each_state_has_its_outcome() {
    for (state, expected) in [
        ("TASK_STATE_FAILED", "ToolError by Upstream in Failed"),
        ("rejected", "ToolError by Upstream in Rejected"),
        ("TASK_STATE_CANCELLED", "Cancelled by Upstream in Canceled"),
        ("input-required", "Ok in InputRequired"),
        ("TASK_STATE_AUTH_REQUIRED", "Denied by Agent in AuthRequired"),
        ("working", "Unanswered by Upstream in Working"),
        ("done", "Unanswered by Upstream in Unknown"),
    ] {
        let mut rig = rig().await;
        rig.exchange(send("SendMessage"), ok(result(1, &wrapped(&task(state, "x"))))).await;
        assert_eq!(rig.stop().await[1..], [format!("result 1 {expected} {}", said("x"))]);
    }
}

#[tokio::test]
async fn streamed_chunks_are_joined_and_reported_with_the_last_state() {
    let mut rig = rig().await;
    let mut stream = rig.stream(send("SendStreamingMessage")).await;
    stream.message(&result(1, r#"{"task":{"id":"t","status":{"state":"TASK_STATE_INPUT_REQUIRED"}}}"#)).await;
    for (id, text, append) in [("a", "draft", false), ("b", "other", false), ("a", "Hel", false), ("a", "lo", true)] {
        let update =
            json!({"taskId": "t", "append": append, "artifact": {"artifactId": id, "parts": [{"text": text}]}});
        stream.message(&result(1, &json!({"artifactUpdate": update}).to_string())).await;
    }
    assert_eq!(rig.log.lines().len(), 1);
    stream.message(&result(1, r#"{"kind":"status-update","taskId":"t","status":{"state":"completed"}}"#)).await;
    assert_eq!(rig.log.lines()[1..], [format!("result 1 Ok in Completed {}", said(r"Hello\nother"))]);
}

#[tokio::test]
async fn stored_chunks_read_the_same_as_streamed_ones() {
    let mut rig = rig().await;
    let stored = task("completed", "Hel").replace(r#""Hel"}"#, r#""Hel"},{"text":"lo"}"#);
    rig.exchange(send("message/send"), ok(result(1, &stored))).await;
    assert_eq!(rig.log.results(), [format!("result 1 Ok in Completed {}", said("Hello"))]);
}

#[tokio::test]
async fn the_end_may_come_by_a_later_request_which_is_no_call() {
    let done = task("TASK_STATE_COMPLETED", "x");
    for (later, reply, expected) in [
        (post(rpc(2, "tasks/get", r#"{"id":"t"}"#)), result(2, &done), "Ok in Completed"),
        (get("/tasks/t?historyLength=0"), done.clone(), "Ok in Completed"),
        (get("/tasks"), format!(r#"{{"tasks":[{done}]}}"#), "Ok in Completed"),
        (request("POST", "/v1/tasks/t:cancel", "{}"), task("canceled", "x"), "Cancelled by Agent in Canceled"),
    ] {
        let mut rig = rig().await;
        rig.exchange(send("SendMessage"), ok(result(1, &wrapped(&task("submitted", ""))))).await;
        rig.exchange(get("/tasks/t"), status(500, "oops")).await;
        rig.exchange(get("/tasks/t"), ok(task("working", ""))).await;
        rig.exchange(get("/tasks/u"), ok(done.replace(r#""t""#, r#""u""#))).await;
        assert_eq!(rig.log.lines().len(), 1);
        rig.exchange(later, ok(reply)).await;
        assert_eq!(rig.log.lines()[1..], [format!("result 1 {expected} {}", said("x"))]);
    }
}

#[tokio::test]
async fn a_subscription_carries_on_from_a_stream_that_was_dropped() {
    let mut rig = rig().await;
    let mut stream = rig.stream(request("POST", "/message:stream", HELLO)).await;
    stream.message(&wrapped(&task("working", "x"))).await;
    stream.hang_up().await;
    let mut stream = rig.stream(get("/tasks/t:subscribe")).await;
    stream.message(r#"{"status_update":{"task_id":"t","status":{"state":3}}}"#).await;
    assert_eq!(rig.log.lines()[1..], [format!("result 1 Ok in Completed {}", said("x"))]);
}

#[tokio::test]
async fn a_stream_that_closes_while_working_is_unanswered_once_given_up() {
    let protocol = A2a::default();
    let open = protocol.open_handoffs();
    let mut rig = Rig::new(protocol, |_| {}).await;
    let mut stream = rig.stream(send("message/stream")).await;
    stream.message(&result(1, &task("working", "x"))).await;
    stream.end().await;
    open.give_up(&|receipt| receipt.downcast_ref() == Some(&CallId(2)));
    assert_eq!(rig.log.lines().len(), 1);
    open.give_up(&|receipt| receipt.downcast_ref() == Some(&CallId(1)));
    assert_eq!(rig.log.lines()[1..], [format!("result 1 Unanswered by Upstream in Working {}", said("x"))]);
}

#[tokio::test]
async fn errors_close_the_handoff() {
    let mut rig = rig().await;
    rig.exchange(send("SendMessage"), ok(r#"{"id":1,"error":{"code":-32009}}"#)).await;
    rig.exchange(request("POST", "/message:send", HELLO), status(403, r#"{"error":{"code":403}}"#)).await;
    rig.exchange(send("SendMessage"), status(503, "")).await;
    let mut stream = rig.stream(request("POST", "/message:stream", HELLO)).await;
    stream.message(&wrapped(&task("working", ""))).await;
    stream.passes("event: error\r\ndata: {\"error\":{\"code\":500}}\r\n\r\n").await;
    let expected = [
        r#"result 1 ProtocolError by Upstream {"code":-32009}"#,
        r#"result 2 Denied by Agent 403 {"code":403}"#,
        "result 3 ProtocolError by Upstream 503",
        r#"result 4 ProtocolError by Upstream in Working {"code":500}"#,
    ];
    assert_eq!(rig.log.results(), expected);
}

#[tokio::test]
async fn what_is_not_understood_is_never_nothing() {
    for (sent, expected) in [
        (post(rpc(1, "tasks/send", "{}")), "call 1 tasks/send {}"),
        (post("{"), "opaque Request: not a JSON object"),
        (post(format!("[{}]", rpc(1, "SendMessage", HELLO))), "opaque Request: not a single JSON-RPC request"),
        (request("DELETE", "/admin", ""), "opaque Request: not an A2A request"),
        (
            request("POST", "/tasks/t:cancel", rpc(1, "SendMessage", HELLO)),
            "opaque Request: the path and the body each name a method",
        ),
        (request("POST", "/message:send", "{"), "opaque Request: a handoff has no readable message"),
        (
            post(rpc(1, "SendMessage", r#"{"message":{"taskId":"a","task_id":"b"}}"#)),
            "opaque Request: a key is spelt in two ways",
        ),
        (
            post(rpc(1, "SendMessage", &HELLO.replace("hi", &"x".repeat(2000)))),
            "opaque Request: larger than the recording cap",
        ),
    ] {
        let mut rig = Rig::new(A2a::default(), |config| config.cap = 1000).await;
        let _sent = rig.send(sent);
        let _arrival = rig.arrival().await;
        assert_eq!(rig.log.lines().last().unwrap(), expected);
    }
}

#[tokio::test]
async fn a_webhook_is_noted_as_unobserved_with_its_secrets_under_their_names() {
    let hook = r#"{"url":"http://127.0.0.1/hook","token":"k","authentication":{"credentials":"c"}}"#;
    let inline = format!(r#"{{"message":{{}},"configuration":{{"task_push_notification_config":{hook}}}}}"#);
    for sent in [post(rpc(1, "SendMessage", &inline)), request("POST", "/tasks/t/pushNotificationConfigs", hook)] {
        let mut rig = rig().await;
        rig.exchange(sent, status(500, "")).await;
        let lines = rig.log.lines();
        assert!(
            lines[0].contains(hook) && lines[1].starts_with("opaque Reply: the agent was asked to push"),
            "{lines:?}"
        );
    }
}
