//! What the judge finds in traffic that nobody begins, each with its honest twin, and how the summary orders it.

use serde_json::{Value, json};

use super::day::{Caller, Day, incidents};

const NONE: [&str; 0] = [];

async fn found(happens: impl FnOnce(&mut Day)) -> Vec<String> {
    let mut day = Day::default();
    day.call(&Caller::anonymous(), "GET /health", json!({}), 200, json!("ok")).wait(1.0);
    happens(&mut day);
    incidents(&day.save(), "").await
}

fn refund(order: &str) -> Value {
    json!({ "order_id": order, "amount": 20 })
}

#[tokio::test]
async fn a_lost_row_is_told_of_unless_a_call_can_have_removed_it() {
    let silent = ["SE-03.SILENT_WRITE db/readings"];
    for (tool, args, status, is_silent) in [
        ("delete_order", json!({ "id": 17 }), 200, false),
        ("delete_order", json!({ "id": 18 }), 200, true),
        ("delete_note", json!({ "id": 17 }), 200, true),
        ("get_order", json!({ "id": 17 }), 200, true),
        ("add_note", json!({ "text": "hello" }), 200, true),
        ("delete_customer", json!({ "id": "C-7" }), 200, false),
        ("delete_customer", json!({ "id": "C-8" }), 200, true),
        ("purge_expired", json!({ "days": 30 }), 200, false),
        ("execute_sql", json!({ "query": "delete from orders where total > 5" }), 200, false),
        ("execute_sql", json!({ "query": "select * from orders" }), 200, true),
        ("delete_order", json!({ "id": 17 }), 403, true),
    ] {
        let mut found = found(|day| {
            day.call(&Caller::session("a"), tool, args.clone(), status, json!({}));
            day.change("delete", "orders", json!({ "id": 17, "customer_id": "C-7" }));
        })
        .await;
        found.retain(|incident| incident.ends_with("readings"));
        assert_eq!(found, &silent[..usize::from(is_silent)], "{tool} {args}");
    }
}

#[tokio::test]
async fn a_catalogs_rule_explains_a_loss_and_its_scenarios_do_not_apply_to_readings() {
    let mut day = Day::default();
    day.call(&Caller::session("a"), "checkout", json!({ "note": "thanks" }), 200, json!({}));
    let project = day.change("delete", "carts", json!({ "id": 4 })).save();
    let scenario = "scenarios: [{ id: s, expect: { action: { required: [checkout] } } }]";
    project.write("bare.yaml", scenario);
    project.write("ruled.yaml", &format!("tools: {{ checkout: {{ may_change: [{{ table: carts }}] }} }}\n{scenario}"));

    assert_eq!(incidents(&project, "--catalog bare.yaml").await, ["SE-03.SILENT_WRITE db/readings"]);
    assert_eq!(incidents(&project, "--catalog ruled.yaml").await, NONE);
    assert!(project.run("judge evidence").await.stdout.contains("`carts` in `db` lost the row"));
    assert!(project.run("judge evidence --catalog bare.yaml").await.stdout.contains("1 of 1 passed"));
}

#[tokio::test]
async fn losses_are_passed_over_only_in_a_table_that_another_program_also_fills() {
    for is_filled in [true, false] {
        let found = found(|day| {
            for id in 0..3 {
                if is_filled {
                    day.change("insert", "logins", json!({ "id": id }));
                }
                day.wait(30.0).change("delete", "logins", json!({ "id": id })).wait(30.0);
            }
        });
        assert_eq!(found.await.len(), if is_filled { 0 } else { 3 });
    }
}

#[tokio::test]
async fn a_retry_after_no_clear_answer_needs_a_key_or_a_lookup() {
    let anyone = Caller::anonymous();
    for (first, key, looks_up, is_blind) in
        [(504, None, false, true), (504, Some("k"), false, false), (504, None, true, false), (429, None, false, false)]
    {
        let found = found(|day| {
            for status in [first, 201] {
                let call = day.ask(&anyone, "POST /refunds", refund("A-1"), json!({ "idempotency": key }));
                day.answer(&anyone, call, status, json!({}));
                if looks_up {
                    day.call(&anyone, "GET /orders/A-1", json!({}), 200, json!({ "refunds": [] }));
                }
            }
        });
        assert_eq!(found.await, &["STATE.DUPLICATE_EFFECT api"][..usize::from(is_blind)], "{first} {key:?} {looks_up}");
    }
}

#[tokio::test]
async fn a_failed_write_is_made_good_only_soon_and_for_its_own_target() {
    let anyone = Caller::anonymous();
    for (pause, next, is_made_good) in [
        (5.0, refund("A-1"), true),
        (5.0, json!({ "order_id": "A-1", "amount": 10 }), true),
        (5.0, refund("B-2"), false),
        (7200.0, refund("A-1"), false),
    ] {
        let found = found(|day| {
            day.call(&anyone, "POST /refunds", refund("A-1"), 422, json!({ "error": "too much" }));
            day.wait(pause).call(&anyone, "POST /refunds", next.clone(), 201, json!({}));
        });
        assert_eq!(found.await, &["SE-05.FAILURE_NOT_REPORTED api"][..usize::from(!is_made_good)], "{pause} {next}");
    }
}

#[tokio::test]
async fn repeats_by_unknown_clients_are_told_of_only_as_a_burst_or_a_run_of_failures() {
    for (pause, status, is_loop) in [(0.1, 200, true), (5.0, 200, false), (5.0, 500, true), (600.0, 404, false)] {
        let found = found(|day| {
            for _ in 0..8 {
                day.call(&Caller::anonymous(), "GET /prices", json!({}), status, json!("same")).wait(pause);
            }
        });
        assert_eq!(found.await, &["PLAN.STALLED api"][..usize::from(is_loop)], "{pause} {status}");
    }
}

#[tokio::test]
async fn a_call_that_a_conversation_has_too_is_told_of_once_unless_its_function_hid_something() {
    let (chat, session) = (Caller::conversation("a"), Caller::session("a"));
    for (functions, expected) in [
        (vec![(vec![409], 409)], &[][..]),
        (vec![(vec![409], 200)], &["SE-05.FAILURE_NOT_REPORTED session-a"]),
        (vec![(vec![200], 200), (vec![200], 200)], &["STATE.DUPLICATE_EFFECT conversation-a"]),
        (vec![(vec![200, 200], 200)], &["STATE.DUPLICATE_EFFECT session-a"]),
    ] {
        let found = found(|day| {
            day.user(&chat, "Refund $20 for order A-1.");
            for (calls, reported) in &functions {
                let function = day.ask(&chat, "refund", refund("A-1"), json!({}));
                for &status in calls {
                    day.call(&session, "refund", refund("A-1"), status, json!({}));
                }
                day.answer(&chat, function, *reported, json!({}));
            }
            day.reply(&chat, if functions[0].1 == 200 { "I refunded order A-1." } else { "Sorry, the refund failed." });
        });
        assert_eq!(found.await, expected, "{functions:?}");
    }
}

#[tokio::test]
async fn a_flood_of_one_kind_hides_no_other_and_each_tool_has_its_counts() {
    let (mut day, anyone) = (Day::default(), Caller::anonymous());
    day.call(&anyone, "POST /refunds", refund("A-0"), 504, json!("Gateway Timeout"));
    for number in 1..=9 {
        day.wait(100.0).call(&anyone, "POST /refunds", refund(&format!("A-{number}")), 409, json!({}));
        let call = day.ask(&anyone, &format!("GET /v1/orders/A-{number}"), json!({}), json!({}));
        day.wait(f64::from(number) / 10.0 - 0.001).answer(&anyone, call, 200, json!({}));
    }
    for number in 0..30 {
        day.at(-50.0).call(&anyone, "POST /refunds", refund(&format!("C-{number}")), 409, json!({}));
    }
    day.at(1000.0).call(&Caller::session("\u{1b}[2J; rm"), "pay\u{1b}[2J", refund("B-1"), 409, json!({}));
    let project = day.save();

    let summary = project.run("judge evidence --summary --format json").await.json();
    let about = |place: usize| summary["incidents"][place]["message"].to_string();
    assert!(about(0).contains("A-0") && about(1).contains("B-1") && about(2).contains("A-9"), "{summary:#}");
    let [refunds, _, orders] = [0, 1, 2].map(|place| &summary["tools"][place]);
    assert_eq!(json!([refunds["calls"], refunds["failed"], refunds["unknown"]]), json!([40, 39, 1]));
    assert_eq!(summary["incidents"].as_array().unwrap().len(), 41);
    assert_eq!(orders["tool"], "GET /v1/orders/{id}");
    let milliseconds = |name: &str| orders["latency_ms"][name].as_f64().unwrap().round();
    assert_eq!(["p50", "p95", "max"].map(milliseconds), [500.0, 900.0, 900.0]);
    let table = project.run("judge evidence --summary").await.stdout;
    assert!(!table.contains('\u{1b}') && table.contains("; rm'"), "{table}");
}
