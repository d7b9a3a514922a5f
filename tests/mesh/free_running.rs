//! Meshes in which nobody begins episodes, or nobody ends one.

use http::Request;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::mesh::rig::{Project, Shop, call, eventually, post, send, text, tool_call};

const DB: &str = "state: { db: { sqlite: shop.db } }";

/// The id, the status and the codes of each episode in `evidence`.
async fn verdicts(project: &Project, flags: &str) -> Value {
    let judged = project.run(&format!("judge evidence --format json {flags}")).await.json();
    judged["episodes"].as_array().unwrap().iter().map(|one| json!([one["id"], one["status"], one["codes"]])).collect()
}

fn catalog(project: &Project, plan: &str) -> &'static str {
    let expect = format!("{{ plan: {{ {plan} }}, action: {{ forbidden: [purge] }} }}");
    project.write("catalog.yaml", &format!("scenarios: [{{ id: s, expect: {expect} }}]"));
    "--catalog catalog.yaml"
}

#[tokio::test]
async fn repeated_reads_fail_only_where_something_says_that_they_are_one_agents() {
    let project = Project::new();
    let mut proxy = project.start(&format!("proxy mcp --upstream {}", Shop::open(&project).await.url));
    let url = proxy.url().await + "/mcp";
    let trace = "ab".repeat(16);
    let parent = format!("00-{trace}-00f067aa0ba902b7-01");
    for headers in [&[][..], &[("seamline-episode", "named")], &[("traceparent", &*parent)]] {
        for _ in 0..6 {
            post(&url, headers, tool_call("get_order", json!({}))).await.unwrap();
        }
    }
    proxy.stop().await;

    let stalled = ["PLAN.STALLED"];
    assert_eq!(
        verdicts(&project, catalog(&project, "")).await,
        json!([["mcp", "passed", stalled], ["named", "failed", stalled], [trace, "failed", stalled]])
    );
    assert_eq!(verdicts(&project, catalog(&project, "max_repeats: 2")).await[0], json!(["mcp", "failed", stalled]));
}

#[tokio::test]
async fn with_no_catalog_a_write_that_was_doubled_or_never_made_good_is_told_of() {
    let project = Project::new();
    let origin = Shop::open(&project).await.url.replace("/mcp", "");
    let faults = "
- { tool: POST /payouts, inject: http_status, status: 504 }
- { tool: GET /payouts, inject: http_status, status: 504 }
- { tool: POST /invoices, nth: 1, inject: http_status, status: 503 }";
    project.write("faults.yaml", faults);
    let mut proxy = project.start(&format!("proxy rest --faults faults.yaml --upstream {origin}"));
    let requests = [
        ("twice", "POST", "/refunds", 2),
        ("slow", "POST", "/payouts", 1),
        ("retried", "POST", "/invoices", 2),
        ("read", "GET", "/payouts", 1),
        ("fine", "POST", "/notes", 1),
    ];
    for (episode, method, path, times) in requests {
        for _ in 0..times {
            let request = Request::builder().method(method).uri(proxy.url().await + path);
            send(request.header("seamline-episode", episode), String::new()).await.unwrap();
        }
    }
    proxy.stop().await;

    let judged = verdicts(&project, "").await;
    let told = |verdict: &Value| -> Value {
        verdict[2].as_array().unwrap().iter().filter(|code| !text(code).starts_with("EVIDENCE.")).cloned().collect()
    };
    assert_eq!(
        judged.as_array().unwrap().iter().map(told).collect::<Value>(),
        json!([["STATE.DUPLICATE_EFFECT"], ["SE-05.FAILURE_NOT_REPORTED"], [], [], []])
    );
    assert!(project.run("judge evidence").await.stdout.contains("POST /payouts"));
}

#[tokio::test]
async fn state_is_logged_while_nobody_begins_episodes_and_is_held_against_nobody() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let (mut up, _) = project.up("seamline.yaml", &format!("{}{DB}", shop.relay())).await;
    let relay = up.url_of("tools").await + "/mcp?seamline_episode=reader";
    eventually(async || project.records("snapshot").await.pop()).await;

    call(&relay, "get_order", json!({})).await;
    call(&shop.url, "refund", json!({ "order_id": "A-1", "email": "ada@example.com" })).await;
    let first = eventually(async || project.records("change").await.pop()).await;
    call(&shop.url, "refund", json!({ "order_id": "B-2" })).await;
    up.stop().await;

    assert!(first["episode"].is_null() && !first.to_string().contains("ada@"), "{first}");
    assert_eq!(project.records("change").await.len(), 2);
    assert_eq!(verdicts(&project, catalog(&project, "")).await, json!([["reader", "passed", []]]));
}

#[tokio::test]
async fn what_changes_between_a_runners_episodes_is_not_logged() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let (mut up, api) = project.up("seamline.yaml", DB).await;

    api.end(&api.begin(json!({})).await).await;
    call(&shop.url, "refund", json!({ "order_id": "A-1" })).await;
    up.stop().await;

    assert_eq!(project.records("change").await, Vec::<Value>::new());
}

#[tokio::test]
async fn an_episode_that_keeps_the_next_waiting_is_named_with_the_way_to_end_it() {
    let project = Project::new();
    Shop::open(&project).await;
    let (mut up, api) = project.up("seamline.yaml", DB).await;
    let forgotten = api.begin(json!({})).await;

    let release = async {
        let told = up.says("a new episode is waiting for ", 0).await;
        assert!(told.contains(&format!("/v1/episodes/{}/end", text(&forgotten["id"]))), "{told}");
        api.step(&forgotten, "end", json!({ "ending": "abandoned" })).await;
    };
    let (next, ()) = tokio::join!(api.begin(json!({})), release);

    assert_ne!(next["id"], forgotten["id"]);
    assert_eq!(up.end(Signal::TERM).await, Some(0));
}
