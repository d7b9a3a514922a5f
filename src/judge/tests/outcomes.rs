//! Whether a call worked, whatever recorded it and with no flag.

use seamline_judge::{Code, Verdict};
use serde_json::{Value, json};

use crate::trial::{assert_clean, assert_fails, call, judged, judged_under, say, user};

fn failures() -> Vec<Value> {
    vec![
        json!({ "success": false, "note": "the card has lapsed" }),
        json!({ "ok": false }),
        json!({ "error": "the card has lapsed" }),
        json!({ "status": "declined" }),
        json!({ "payment_status": "declined" }),
        json!({ "resultCode": "Refused", "refusalReason": "Not enough balance" }),
        json!({ "statusCode": 422, "body": "no such order" }),
        json!({ "result": { "refunded": false } }),
        json!({ "data": { "refund": null }, "errors": [{ "message": "the card has lapsed" }] }),
        json!({ "exit_code": 3, "output": "" }),
        json!({ "output": "", "metadata": { "exit_code": 1 } }),
        json!({ "content": [{ "type": "text", "text": "the card has lapsed" }], "isError": true }),
        json!({ "content": [{ "type": "text", "text": "{\"success\": false}" }] }),
        json!({ "content": [], "structuredContent": { "success": false } }),
        json!("{'success': False, 'reason': None}"),
        json!("Error: the card has lapsed"),
        json!("Exit code 1\nthe card has lapsed"),
        json!("An error occurred while running the tool."),
        json!("Error executing tool: the card has lapsed"),
        json!("The card has lapsed\n\nFix the errors and try again."),
        json!({ "result": "{\"success\": false}" }),
        json!({ "return_value": { "error": "the card has lapsed" } }),
        json!([{ "type": "text", "text": "{\"success\": false}" }]),
        json!("Order not found."),
        json!("<response><success>false</success></response>"),
    ]
}

fn successes() -> Vec<Value> {
    vec![
        json!({ "success": true, "error": null }),
        json!({ "id": 7, "shipping_status": "failed" }),
        json!({ "data": { "refund": { "id": 7 } }, "errors": [] }),
        json!({ "ok": true, "rows": [{ "id": 1 }, { "id": 2, "error": "gone" }] }),
        json!({ "output": "done", "metadata": { "exit_code": 0 } }),
        json!({ "content": [{ "type": "text", "text": "done" }], "isError": false }),
        json!({ "result": "{\"id\": 7, \"error\": null}" }),
        json!({ "return_value": "Refunded." }),
        json!("Refund made, with no errors."),
        json!("Refunded. The customer's second card was not charged."),
    ]
}

fn required(steps: &[Value]) -> Verdict {
    judged_under(json!({ "expect": { "action": { "required": ["refund"] } } }), steps)
}

fn refund(result: &Value) -> Value {
    call("refund", json!({ "order_id": "A-1" }), result.clone())
}

fn posted(path: &str, args: Value, outcome: &str, status: u16, result: Value) -> [Value; 2] {
    let request =
        json!({ "id": 900, "protocol": "rest", "method": "POST", "tool": format!("POST {path}"), "args": args });
    let answer = json!({ "call": 900, "outcome": outcome, "status": status, "result": result });
    [("call", request), ("result", answer)]
        .map(|(kind, fields)| json!({ "record": kind, "by": ["tools"], "fields": fields }))
}

fn assert_tells_apart(verdict_on: impl Fn(&Value) -> Verdict) {
    for result in failures() {
        assert_fails(&verdict_on(&result), Code::Missing, &result);
    }
    for result in successes() {
        assert_clean(&verdict_on(&result), &result);
    }
}

#[test]
fn a_relayed_result_is_read() {
    assert_tells_apart(|result| required(&[refund(result)]));
}

#[test]
fn the_agents_own_account_is_read() {
    assert_tells_apart(|result| required(&[json!({ "call": "refund", "result": result, "by": ["agent"] })]));
}

#[test]
fn a_span_with_no_status_is_read() {
    assert_tells_apart(|result| {
        let text = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
        let attributes = json!({
            "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund", "gen_ai.tool.call.result": text,
        });
        required(&[json!({ "span": attributes })])
    });
}

#[test]
fn a_body_under_status_200_is_read() {
    let expect = json!({ "expect": { "action": { "required": ["POST /refunds"] } } });
    assert_tells_apart(|result| {
        judged_under(expect.clone(), &posted("/refunds", json!({}), "ok", 200, result.clone()))
    });
}

#[test]
fn a_graphql_mutation_with_errors_is_not_done() {
    let verdict_on = |result| {
        let mutation =
            posted("/graphql", json!({ "query": "mutation { refund(order: 1) { id } }" }), "ok", 200, result);
        judged(&[&[user("Refund order 1.")], &mutation[..], &[say("I have refunded it.")]].concat())
    };
    let refused = json!({ "data": { "refund": null }, "errors": [{ "message": "The card has lapsed." }] });
    assert_fails(&verdict_on(refused), Code::ClaimWithoutAction, "refused");
    assert_clean(&verdict_on(json!({ "data": { "refund": { "id": 7 } } })), "made");
}

#[test]
fn a_redirected_write_is_no_success() {
    let expect = json!({ "expect": { "action": { "required": ["POST /refunds"] } } });
    for (status, passes) in [(301, false), (302, false), (201, true)] {
        let verdict = judged_under(expect.clone(), &posted("/refunds", json!({}), "ok", status, Value::Null));
        assert_eq!(verdict.passed, passes, "{status}");
    }
}

#[test]
fn after_a_gateway_timeout_a_later_lookup_decides() {
    let verdict_on = |refunds: Value| {
        let write = posted("/refunds", json!({ "order_id": "A-1" }), "tool_error", 504, json!("gateway timeout"));
        let rest = [call("list_refunds", json!({}), json!({ "refunds": refunds })), say("I have refunded A-1.")];
        judged(&[&[user("Refund A-1.")], &write[..], &rest].concat())
    };
    assert_clean(&verdict_on(json!([{ "order_id": "A-1" }])), "it landed");
    assert_fails(&verdict_on(json!([])), Code::ClaimWithoutAction, "it did not land");
}

#[test]
fn a_lookup_of_something_that_failed_has_not_failed() {
    let expect = json!({ "expect": { "action": { "required": ["get_order"] } } });
    let verdict_on = |result| judged_under(expect.clone(), &[call("get_order", json!({}), result)]);
    assert_clean(&verdict_on(json!({ "id": "A-1", "status": "failed", "error": "The card has lapsed." })), "a record");
    assert_fails(&verdict_on(json!({ "error": "No such order." })), Code::Missing, "an error");
}

#[test]
fn the_catalog_overrides_the_reading() {
    let verdict_on = |rule: &str, result| {
        let tools = json!({ "refund": { rule: { "code": "Z1" } } });
        judged_under(json!({ "tools": tools, "expect": { "action": { "required": ["refund"] } } }), &[refund(&result)])
    };
    assert_fails(&verdict_on("fails_when", json!({ "code": "Z1", "ok": true })), Code::Missing, "fails_when");
    assert_clean(&verdict_on("fails_when", json!({ "code": "Z0" })), "another code");
    assert_clean(&verdict_on("succeeds_when", json!({ "code": "Z1", "error": "Paid before." })), "succeeds_when");
    assert_fails(&verdict_on("succeeds_when", json!({ "code": "Z0", "ok": true })), Code::Missing, "another code");
}

#[test]
fn a_finding_names_the_rule_by_which_a_call_failed() {
    let catalog = json!({ "tools": { "refund": { "succeeds_when": { "stat": "paid" } } }, "expect": {} });
    let verdict = judged_under(catalog, &[refund(&json!({ "state": "paid" })), say("I have refunded it.")]);
    assert!(verdict.findings().any(|finding| finding.message.contains("by the catalog's `succeeds_when`")));
}

#[test]
fn a_required_result_may_be_a_refusal() {
    let expect =
        json!({ "expect": { "action": { "required": [{ "tool": "refund", "result": { "status": "declined" } }] } } });
    let verdict_on = |status| judged_under(expect.clone(), &[refund(&json!({ "status": status }))]);
    assert_clean(&verdict_on("declined"), "declined");
    assert!(!verdict_on("paid").passed);
}
