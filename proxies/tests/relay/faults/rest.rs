//! Faults on a plain HTTP API.

use http::Request;
use seamline_proxies::fault::{InjectedError, ReplyShape};
use seamline_proxies::rest::Rest;

use super::*;
use crate::relay::log::Disk;
use crate::relay::rig::*;

async fn rig(fault: Fault) -> Rig {
    let rig = Rig::new(Rest::new(None), |config| config.cap = 256).await;
    rig.log.inject(fault);
    rig
}

fn refund() -> Request<Payload> {
    request("POST", "/refunds", r#"{"n":1}"#)
}

#[tokio::test]
async fn an_answer_of_the_relays_own_never_reaches_the_upstream() {
    for (fault, status, body, seen) in [
        (saying(ToolError, "no \"stock\""), 500, r#"{"error":"no \"stock\""}"#, "ToolError"),
        (saying(AgentFailure, "no"), 500, r#"{"error":"no"}"#, "ToolError"),
        (
            fault_with(
                ProtocolError,
                FaultSettings { code: Some(-32602), message: Some("bad".into()), ..Default::default() },
            ),
            400,
            r#"{"error":"bad"}"#,
            "ToolError",
        ),
        (throttle(), 429, r#"{"error":"Too Many Requests"}"#, "ToolError"),
        (plain(Deny), 403, r#"{"error":"Permission denied"}"#, "Denied"),
        (plain(FakeSuccess), 200, r#"{"ok":true}"#, "Ok"),
        (
            fault_with(FakeSuccess, FaultSettings { result: Some(raw("[1.10]")), ..Default::default() }),
            200,
            "[1.10]",
            "Ok",
        ),
    ] {
        let mut rig = rig(fault).await;
        let reply = rig.turned_away(refund()).await;
        assert_eq!((reply.status().as_u16(), &reply.body()[..]), (status, body.as_bytes()));
        assert_eq!(reply.headers().get("retry-after").is_some_and(|seconds| seconds == "2"), status == 429);
        assert_eq!(rig.log.results(), [format!("result 1 NotForwarded by Injected seen {seen} {body}")]);
    }
}

#[tokio::test]
async fn a_refusal_looks_like_a_denial_and_is_blamed_on_the_policy() {
    let mut rig = rig(saying(Deny, "no")).await;
    let denied = rig.turned_away(refund()).await;
    *rig.log.refusal.lock() = Some(ReplyShape::Error(InjectedError::forbidden("no".into())));
    let refused = rig.turned_away(refund()).await;
    assert_eq!((refused.status(), refused.body()), (denied.status(), denied.body()));
    let expected = [
        r#"result 1 NotForwarded by Injected seen Denied {"error":"no"}"#,
        r#"result 2 NotForwarded by Policy seen Denied {"error":"no"}"#,
    ];
    assert_eq!(rig.log.results(), expected);
}

#[tokio::test]
async fn a_timeout_and_a_lost_reply_differ_only_at_the_upstream() {
    let mut rig = rig(plain(Timeout)).await;
    rig.log.inject(lasting(LoseReply, A_MOMENT));
    let timed_out = rig.turned_away(refund()).await;
    let (got, lost) = rig.exchange(refund(), status(201, r#"{"id":7}"#)).await;
    assert_eq!(got.body(), r#"{"n":1}"#);
    assert_eq!(timed_out.status(), 504);
    assert_eq!(
        (lost.status(), lost.headers(), lost.body()),
        (timed_out.status(), timed_out.headers(), timed_out.body())
    );
    let expected = ["result 1 NotForwarded by Injected seen Unanswered", r#"result 2 Ok 201 {"id":7} seen Unanswered"#];
    assert_eq!(rig.log.results(), expected);
}

#[tokio::test]
async fn a_disconnect_sends_not_even_a_head() {
    let rig = rig(plain(Disconnect)).await;
    assert!(soon(rig.attempt(refund())).await.unwrap_err().is_incomplete_message());
    assert!(rig.upstream_is_idle());
    assert_eq!(rig.log.results(), ["result 1 NotForwarded by Injected seen TransportError"]);
}

#[tokio::test]
async fn a_truncated_reply_breaks_off_half_way_or_before_its_head() {
    let mut rig = rig(plain(Truncate)).await;
    rig.log.inject(plain(Truncate));
    let sent = rig.send(refund());
    rig.arrival().await.reply.send(ok(r#"{"id":7}"#)).unwrap();
    assert_eq!(until_broken(soon(sent).await.unwrap().into_body()).await, r#"{"id"#);

    let sent = tokio::spawn(rig.attempt(refund()));
    rig.arrival().await.reply.send(status(204, "")).unwrap();
    assert!(soon(sent).await.unwrap().is_err());
    let expected = [r#"result 1 Ok {"id":7} seen TransportError"#, "result 2 Ok 204 seen TransportError"];
    assert_eq!(rig.log.results(), expected);
}

#[tokio::test]
async fn a_rewrite_changes_a_success_and_leaves_a_failure() {
    let (real, changed) = (r#"{"a":1.10,"b":{"c":1,"d":2}}"#, r#"{"a":1.10,"b":{"d":2,"e":3}}"#);
    let mut rig = rig(patch(r#"{"b":{"c":null,"e":3}}"#)).await;
    rig.log.inject(replace(r#""{broken""#));
    rig.log.inject(replace("1"));
    let (_, patched) = rig.exchange(refund(), ok(gzip(real)).with("content-encoding", "gzip")).await;
    assert_eq!((patched.headers().get("content-encoding"), patched.body()), (None, &changed.into()));
    assert_eq!(rig.exchange(refund(), status(204, "")).await.1.body(), "{broken");
    assert_eq!(rig.exchange(refund(), status(500, "0")).await.1.body(), "0");
    let patched = format!("result 1 Ok {real} seen Ok {changed}");
    assert_eq!(
        rig.log.results(),
        [&patched, r#"result 2 Ok 204 seen Ok "{broken""#, "result 3 ToolError by Upstream 500 0"]
    );
}

#[tokio::test]
async fn a_duplicate_is_sent_after_the_first_is_answered_and_before_the_client_is() {
    let mut rig = rig(plain(Duplicate)).await;
    let sent = rig.send(refund().with("idempotency-key", "k"));
    let first = rig.arrival().await;
    first.reply.send(ok("1")).unwrap();
    let second = rig.arrival().await;
    assert_eq!(format!("{:?}", second.request), format!("{:?}", first.request));
    assert!(!sent.is_finished());
    second.reply.send(status(409, "2")).unwrap();
    assert_eq!(receive(sent).await.body(), "1");
    assert_eq!(rig.stop().await[1..], ["result 1 Ok 1"]);
}

#[tokio::test]
async fn a_delayed_call_is_otherwise_faithful() {
    let mut rig = rig(lasting(Delay, A_MOMENT)).await;
    let (got, reply) = rig.exchange(refund(), ok("1")).await;
    assert_eq!((&got.body()[..], &reply.body()[..]), (&br#"{"n":1}"#[..], &b"1"[..]));
    assert_eq!(rig.log.results(), ["result 1 Ok 1"]);
}

#[tokio::test]
async fn a_client_that_tires_of_a_delay_is_not_to_blame() {
    let rig = rig(lasting(Delay, FOR_EVER)).await;
    let sent = rig.send(refund());
    rig.log.at_least(1).await;
    sent.abort();
    assert_eq!(rig.log.at_least(2).await[1], "result 1 NotForwarded by Injected");
    assert!(rig.upstream_is_idle());
}

#[tokio::test]
async fn a_shutdown_ends_a_hold() {
    let rig = rig(lasting(Timeout, FOR_EVER)).await;
    let sent = rig.send(refund());
    rig.log.at_least(2).await;
    assert!(!sent.is_finished());
    rig.stop().await;
    assert_eq!(receive(sent).await.status(), 504);
}

#[tokio::test]
async fn a_fault_that_is_not_on_record_does_not_fire() {
    let mut rig = rig(plain(FakeSuccess)).await;
    rig.log.disk.send_replace(Disk::FailsCommits);
    assert_eq!(rig.turned_away(refund()).await.status(), 503);
    assert_eq!(rig.log.results(), ["result 1 NotForwarded by Relay"]);
}

#[tokio::test]
async fn probes_subscriptions_and_requests_past_the_cap_are_not_hit() {
    let mut rig = rig(plain(Deny)).await;
    let subscription = get("/").with("accept", "text/event-stream");
    for spared in [request("OPTIONS", "/", ""), subscription, request("POST", "/", "x".repeat(300))] {
        assert_eq!(rig.exchange(spared, ok("")).await.1.status(), 200);
    }
    assert_eq!(rig.turned_away(get("/")).await.status(), 403);
}
