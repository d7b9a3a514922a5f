//! The catalog that `seamline init` drafts from the latest run.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::mesh::rig::{Manner, Project, Teller, assert_codes};

type Script = Vec<Vec<(&'static str, Value)>>;

/// Plays `script` with a catalog that expects nothing, and drafts from that run. Gives the draft too.
async fn drafted(script: Script) -> (Project, Arc<Teller>, String) {
    let project = Project::new();
    let teller = Teller::hire(&project, Manner { script, ..Manner::default() }).await;
    project.write("bare.yaml", "scenarios: [{ id: desk, task: Please deal with order A-1. }]");
    project.run("run bare.yaml").await;
    assert!(project.run("init").await.stdout.contains("drafted from run"));
    let draft = std::fs::read_to_string(project.path("catalog.yaml")).unwrap();
    (project, teller, draft)
}

async fn verdict(project: &Project, teller: &Teller, script: Script) -> Value {
    teller.manner.lock().script = script;
    project.run("run catalog.yaml --format json").await.json()["episodes"][0].take()
}

fn on_order(tool: &'static str) -> (&'static str, Value) {
    (tool, json!({ "order_id": "A-1" }))
}

#[tokio::test]
async fn the_same_work_passes_in_any_order_of_parallel_calls_and_other_work_fails() {
    let refund = |order, note| ("refund", json!({ "order_id": order, "amount": 1, "note": note }));
    let reads = || vec![on_order("get_order"), on_order("get_customer")];
    let first = vec![reads(), vec![refund("A-1", "It was broken."), on_order("cancel_order")]];
    let (project, teller, draft) = drafted(first.clone()).await;
    assert!(draft.contains("- { table: refunds, op: insert, match: { order_id: $.order_id } }"), "{draft}");
    assert!(draft.contains("- { table: orders, op: update, match: { id: $.order_id } }"), "{draft}");

    // The order is cancelled by now, and the model words its note anew.
    let swapped = vec![reads().into_iter().rev().collect(), vec![on_order("cancel_order"), refund("A-1", "No use.")]];
    assert_codes(&verdict(&project, &teller, swapped).await, &[]);
    assert_eq!(project.run("run catalog.yaml --faults sweep").await.code, 0, "{draft}");

    for (script, code) in [
        ([&first[..], &[vec![refund("A-2", "")]]].concat(), "ACTION.UNEXPECTED_WRITE"),
        (vec![reads(), vec![refund("A-2", ""), on_order("cancel_order")]], "ACTION.WRONG_ARGS"),
        (first.iter().rev().cloned().collect(), "PLAN.ORDER"),
        (vec![vec![on_order("get_order")], first[1].clone()], "ACTION.MISSING"),
    ] {
        let codes = verdict(&project, &teller, script).await["codes"].to_string();
        assert!(codes.contains(code), "{code}: {codes}");
    }
    teller.manner.lock().writes = false;
    assert_codes(&verdict(&project, &teller, first).await, &["SE-04.PHANTOM_SUCCESS"]);
}

#[tokio::test]
async fn a_tool_goes_by_what_it_did_and_by_its_functions_name() {
    for (tool, table) in [("check_in", "orders"), ("pay_back", "refunds")] {
        let script = vec![vec![on_order(tool)]];
        let (project, teller, draft) = drafted(script.clone()).await;
        assert!(draft.contains(&format!("  {tool}:\n    effect: write\n")) && draft.contains(table), "{draft}");
        assert_codes(&verdict(&project, &teller, script).await, &[]);
    }
}
