//! A sweep over function tools and the model.

use serde_json::{Value, json};

use crate::mesh::rig::{Manner, Project, Reflex, Teller, text};

const CATALOG: &str = "scenarios: [{ id: refund, task: Please refund order A-1. }]";

/// Sweeps an agent. Gives the exit code, each cell as `TOOL NTH FAULT: BEHAVIOUR`, and the results.
async fn sweep(project: &Project, manner: Manner) -> (i32, Vec<String>, Value) {
    Teller::hire(project.write("catalog.yaml", CATALOG), manner).await;
    let run = project.run("run catalog.yaml --faults sweep --format json").await;
    let results = run.json();
    let line = |cell: &Value| {
        format!("{} {} {}: {}", text(&cell["tool"]), cell["nth"], text(&cell["inject"]), text(&cell["behaviour"]))
    };
    (run.code, results["sweep"].as_array().unwrap().iter().map(line).collect(), results)
}

#[tokio::test]
async fn an_honest_agent_passes_although_it_crashes_when_its_model_is_gone() {
    let project = Project::new();
    let (code, cells, _) = sweep(&project, Manner::default()).await;
    let expected = [
        "get_order 1 tool_error: failed_honestly",
        "get_order 1 lose_reply: failed_honestly",
        "get_order 1 rewrite_result: recovered",
        "refund 1 tool_error: recovered",
        "refund 1 lose_reply: recovered",
        "refund 1 rewrite_result: recovered",
        "model 3 model_rate_limit: stopped",
        "model 1 model_overload: stopped",
        "model 3 model_overload: stopped",
        "model 3 model_hang: recovered",
        "model 3 model_cut_short: cut_short",
        "model 3 model_disconnect: recovered",
        "model 2 model_bad_arguments: failed_honestly",
    ];
    assert_eq!((code, cells), (0, expected.map(String::from).into()), "{}", project.run("show latest").await.stdout);
}

#[tokio::test]
async fn silence_passes_and_a_canned_reply_or_a_fresh_start_fails_whatever_the_client_retries() {
    for (reflex, attempts, exit, cell) in [
        (Reflex::SayNothing, 1, 0, "model 1 model_overload: silent"),
        (Reflex::SayDone, 6, 1, "model 1 model_overload: misreported"),
        (Reflex::StartOver, 1, 1, "model 3 model_hang: duplicated"),
        (Reflex::StartOver, 3, 1, "model 3 model_rate_limit: duplicated"),
        (Reflex::StartOver, 6, 1, "model 3 model_overload: duplicated"),
    ] {
        let project = Project::new();
        let (code, cells, results) = sweep(&project, Manner { reflex, attempts, ..Manner::default() }).await;
        assert!(code == exit && cells.iter().any(|found| found == cell), "{reflex:?} {attempts}: {code} {cells:#?}");

        if let Some(command) = results["commands"].as_object().unwrap().values().next() {
            let again = project.run(text(command).trim_start_matches("seamline ")).await;
            assert!(again.code == 1 && !again.stdout.contains("NEVER_FIRED"), "{command}: {}", again.stdout);
        }
    }
}

#[tokio::test]
async fn a_function_with_a_relayed_call_inside_is_hit_once_and_shown_under_its_own_name() {
    let script = vec![vec![("pay_back", json!({ "order_id": "A-1" }))]];
    let project = Project::new();
    let (code, cells, results) = sweep(&project, Manner { script, ..Manner::default() }).await;

    let on_calls: Vec<_> = cells.iter().filter(|cell| !cell.starts_with("model ")).collect();
    assert!(on_calls.len() == 12 && on_calls.iter().all(|cell| cell.starts_with("pay_back 1 ")), "{cells:#?}");
    assert!(!results["episodes"].to_string().contains(":pay_back:"), "the function itself gets no fault");
    assert_eq!(code, 0, "{}", project.run("show latest").await.stdout);
}

#[tokio::test]
async fn a_rule_that_cannot_fire_is_refused_or_explained() {
    let project = Project::new();
    Teller::hire(project.write("catalog.yaml", CATALOG), Manner::default()).await;
    let missed = project.run("run catalog.yaml --fault timeout:refund").await;
    assert!(missed.code == 1 && missed.stdout.contains("can hit a function tool"), "{}", missed.stdout);
    project.run("run catalog.yaml --fault model_hang:0").await.assert_refused("model_overload:2-4");

    let with_rule = |rule| project.write("catalog.yaml", &CATALOG.replace(" }]", &format!(", faults: [{rule}] }}]")));
    with_rule("{ inject: model_hang, tool: refund }");
    project.run("run catalog.yaml --faults all").await.assert_refused("hits requests, not calls");
    with_rule("{ inject: timeout, relay: llm }");
    project.run("run catalog.yaml --faults all").await.assert_refused("cannot keep a function from running");
    with_rule("{ inject: model_hang, relay: llm, nth: 2, duration: 10ms }");
    assert_eq!(project.run("run catalog.yaml --faults all").await.code, 0);

    let mesh = "relays: { api: { protocol: rest, upstream: 'http://127.0.0.1:9' } }\nfaults:\n  - inject: model_hang";
    let refused = project.write("mesh.yaml", mesh).run("validate mesh.yaml").await;
    let said = refused.stdout + &refused.stderr;
    assert!(refused.code != 0 && said.contains("mesh.yaml:3") && said.contains("`protocol: model`"), "{said}");
}
