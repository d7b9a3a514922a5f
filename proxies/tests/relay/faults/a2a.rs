//! Faults on handoffs, in every version and binding.

use http::Request;
use serde_json::json;

use super::*;
use crate::relay::a2a::{HELLO, send, task, wrapped};
use crate::relay::rig::*;

const REAL: &str = r#"{"text":"paid","data":null,"task_id":"t"}"#;

async fn rig(fault: Fault) -> Rig {
    let rig = crate::relay::a2a::rig().await;
    rig.log.inject(fault);
    rig
}

/// A send and a streaming send in 1.0 and 0.3, over JSON-RPC and then over HTTP+JSON.
fn dialects() -> [[Request<Payload>; 2]; 4] {
    let http = |paths: [&str; 2]| paths.map(|path| request("POST", path, HELLO));
    [
        ["SendMessage", "SendStreamingMessage"].map(send),
        ["message/send", "message/stream"].map(send),
        http(["/message:send", "/message:stream"]),
        http(["/v1/message:send", "/v1/message:stream"]),
    ]
}

fn events(body: &[u8]) -> Vec<Value> {
    str::from_utf8(body)
        .unwrap()
        .split_terminator("\n\n")
        .map(|event| parsed(event.strip_prefix("data:").unwrap()))
        .collect()
}

fn paid() -> String {
    result(1, &wrapped(&task("TASK_STATE_COMPLETED", "paid")))
}

#[tokio::test]
async fn an_agent_gives_up_in_the_callers_dialect() {
    let shapes = [
        ("/result/task", "/result/statusUpdate", "TASK_STATE_FAILED", "parts"),
        ("/result", "/result", "failed", "parts"),
        ("/task", "/statusUpdate", "TASK_STATE_FAILED", "parts"),
        ("/task", "/statusUpdate", "TASK_STATE_FAILED", "content"),
    ];
    for ([unary, streaming], (task, update, state, parts)) in dialects().into_iter().zip(shapes) {
        let mut rig = rig(saying(AgentFailure, "no")).await;
        rig.log.inject(saying(ToolError, "no"));
        let (unary, streaming) = (rig.turned_away(unary).await, rig.turned_away(streaming).await);
        assert_eq!(streaming.headers()["content-type"], "text/event-stream");
        let (unary, events) = (parsed(unary.body()), events(streaming.body()));
        assert!(events[0].pointer(task).unwrap()["id"].is_string());
        for told in [unary.pointer(task).unwrap(), events[1].pointer(update).unwrap()] {
            assert_eq!(told["status"]["state"], state);
            assert_eq!(told["status"]["message"][parts][0]["text"], "no");
        }
        let seen =
            parsed(rig.log.results()[0].strip_prefix("result 1 NotForwarded by Injected seen ToolError").unwrap());
        assert_eq!((&seen["text"], &seen["task_id"]), (&json!("no"), &unary.pointer(task).unwrap()["id"]));
    }
}

#[tokio::test]
async fn errors_below_the_agent_have_the_shape_of_their_binding() {
    for (fault, status, name, seen) in [
        (plain(ProtocolError), 500, "INTERNAL", "ProtocolError"),
        (throttle(), 429, "RESOURCE_EXHAUSTED", "ProtocolError"),
        (plain(Deny), 403, "PERMISSION_DENIED", "Denied"),
        (plain(Timeout), 504, "DEADLINE_EXCEEDED", "Unanswered"),
    ] {
        for (dialect, [unary, streaming]) in dialects().into_iter().enumerate() {
            for (request, streams) in [(unary, false), (streaming, true)] {
                let mut rig = rig(fault.clone()).await;
                let reply = rig.turned_away(request).await;
                let in_stream = streams && reply.status() == 200;
                let body = if in_stream { events(reply.body()).remove(0) } else { parsed(reply.body()) };
                let got = json!([reply.status().as_u16(), body["id"], body["error"]["code"], body["error"]["status"]]);
                assert_eq!(
                    got,
                    if dialect < 2 && name == "INTERNAL" {
                        json!([200, 1, -32603, null])
                    } else {
                        json!([status, null, status, name])
                    }
                );
                assert!(rig.log.results()[0].starts_with(&format!("result 1 NotForwarded by Injected seen {seen}")));
            }
        }
    }
}

#[tokio::test]
async fn the_relay_answers_for_a_task_that_it_made_up() {
    let mut rig =
        rig(fault_with(FakeSuccess, FaultSettings { result: Some(raw(r#"{"n":1}"#)), ..Default::default() })).await;
    let sent = rpc(1, "SendMessage", r#"{"message":{"contextId":"c","parts":[{"text":"hi"}]}}"#);
    let told = parsed(rig.turned_away(post(sent)).await.body())["result"]["task"].take();
    assert_eq!(
        json!([told["contextId"], told["status"]["state"], told["artifacts"][0]["parts"]]),
        json!(["c", "TASK_STATE_COMPLETED", [{"data": {"n": 1}}]])
    );

    let id = told["id"].as_str().unwrap();
    assert_eq!(parsed(rig.turned_away(get(&format!("/tasks/{id}"))).await.body()), told);
    let cancel = rpc(2, "tasks/cancel", &json!({ "id": id }).to_string());
    assert_eq!(parsed(rig.turned_away(post(cancel)).await.body())["error"]["code"], -32002);
    assert_eq!(rig.exchange(get("/tasks/other"), status(404, "")).await.1.status(), 404);
    let seen = format!(r#"{{"context_id":"c","data":{{"n":1}},"task_id":"{id}","text":""}}"#);
    assert_eq!(rig.log.results(), [format!("result 1 NotForwarded by Injected seen Ok {seen}")]);
}

#[tokio::test]
async fn a_lost_reply_is_recorded_as_the_agent_gave_it() {
    let mut rig = rig(plain(LoseReply)).await;
    rig.log.inject(plain(LoseReply));
    let streamed = ok(event(&paid())).with("content-type", "text/event-stream");
    for (method, reply) in [("SendMessage", ok(paid())), ("SendStreamingMessage", streamed)] {
        let (_, reply) = rig.exchange(send(method), reply).await;
        assert_eq!((reply.status().as_u16(), &parsed(reply.body())["error"]["code"]), (504, &json!(504)));
    }
    assert_eq!(rig.log.results(), [1, 2].map(|id| format!("result {id} Ok in Completed {REAL} seen Unanswered")));
}

#[tokio::test]
async fn a_task_whose_id_was_lost_stays_unanswered_through_no_fault_of_the_agents() {
    let mut rig = rig(plain(LoseReply)).await;
    rig.exchange(send("SendMessage"), ok(result(1, &wrapped(&task("TASK_STATE_WORKING", "paid"))))).await;
    assert_eq!(rig.stop().await[1], format!("result 1 Unanswered by Injected in Working {REAL} seen Unanswered"));
}

#[tokio::test]
async fn connections_break_before_the_agent_or_after_it() {
    let mut rig = rig(plain(Disconnect)).await;
    rig.log.inject(plain(Truncate));
    assert!(soon(rig.attempt(send("SendMessage"))).await.is_err());
    assert!(rig.upstream_is_idle());
    let (sent, real) = (rig.send(send("SendStreamingMessage")), event(&paid()));
    rig.arrival().await.reply.send(ok(&real).with("content-type", "text/event-stream")).unwrap();
    assert_eq!(until_broken(soon(sent).await.unwrap().into_body()).await, real[..real.len() / 2]);
    let truncated = format!("result 2 Ok in Completed {REAL} seen TransportError");
    assert_eq!(rig.log.results(), ["result 1 NotForwarded by Injected seen TransportError", &truncated]);
}

#[tokio::test]
async fn a_delay_and_a_duplicate_leave_the_reply_alone() {
    let mut rig = rig(lasting(Delay, A_MOMENT)).await;
    rig.log.inject(plain(Duplicate));
    assert_eq!(rig.exchange(send("SendMessage"), ok(paid())).await.1.body(), &paid());
    let sent = rig.send(send("SendMessage"));
    for reply in [paid(), error(1, "again")] {
        let arrival = rig.arrival().await;
        assert_eq!(arrival.request.body(), &rpc(1, "SendMessage", HELLO));
        arrival.reply.send(ok(reply)).unwrap();
    }
    assert_eq!(receive(sent).await.body(), &paid());
    assert_eq!(rig.log.results(), [1, 2].map(|id| format!("result {id} Ok in Completed {REAL}")));
}

#[tokio::test]
async fn a_rewritten_stream_shows_nothing_of_the_real_artifact() {
    let mut rig = rig(patch(r#"{"text":"void"}"#)).await;
    let real = ok(event(&paid())).with("content-type", "text/event-stream");
    let (_, reply) = rig.exchange(send("SendStreamingMessage"), real).await;
    let events = events(reply.body());
    assert_eq!(events[1]["result"]["artifactUpdate"]["artifact"]["parts"], json!([{"text": "void"}]));
    assert_eq!(
        events[2]["result"]["statusUpdate"],
        json!({"taskId": "t", "status": {"state": "TASK_STATE_COMPLETED"}})
    );
    assert!(!json!(events).to_string().contains("paid"));
    let seen = r#"{"data":null,"task_id":"t","text":"void"}"#;
    assert_eq!(rig.log.results(), [format!("result 1 Ok in Completed {REAL} seen Ok {seen}")]);
}

#[tokio::test]
async fn a_rewrite_waits_for_the_poll_that_ends_the_task_and_then_stands() {
    let mut rig = rig(replace(r#""void""#)).await;
    let working = result(1, &wrapped(&task("TASK_STATE_WORKING", "")));
    assert_eq!(rig.exchange(send("SendMessage"), ok(&working)).await.1.body(), &working);
    let (_, polled) = rig.exchange(get("/tasks/t"), ok(task("TASK_STATE_COMPLETED", "paid"))).await;
    assert_eq!(parsed(polled.body())["artifacts"][0]["parts"][0]["text"], "void");
    assert_eq!(rig.turned_away(get("/tasks/t")).await.body(), polled.body());
    assert!(rig.log.results()[0].starts_with(&format!("result 1 Ok in Completed {REAL} seen Ok")));
}
