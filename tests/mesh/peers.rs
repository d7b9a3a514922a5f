//! Sidecars in other processes, each with an evidence folder of its own.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::mesh::rig::{Api, Project, Running, Shop, assert_codes, call, text};

const CATALOG: &str = "
tools: { refund: { changes: [{ table: refunds }] } }
scenarios:
  - id: refund
    task: Refund A-1.
    expect: { action: { required: [refund] } }
    faults: [{ id: lost, tool: refund, nth: 1, inject: lose_reply }]
";

/// The peer has the relay, and the runner the database.
async fn pair(project: &Project) -> (Running, Running, Api) {
    project.write("catalog.yaml", CATALOG);
    let shop = Shop::open(project).await;
    let (peer, Api(url)) = project.up("peer.yaml", &format!("evidence: far\n{}", shop.relay())).await;
    let (runner, api) = project
        .up(
            "seamline.yaml",
            &format!("catalog: catalog.yaml\npeers: ['{url}']\nstate: {{ db: {{ sqlite: shop.db }} }}"),
        )
        .await;
    (peer, runner, api)
}

async fn refund(ticket: &Value) -> bool {
    call(text(&ticket["urls"]["tools"]), "refund", json!({ "order_id": "A-1" })).await
}

#[tokio::test]
async fn marks_and_faults_reach_a_peer_and_its_evidence_comes_back_sealed() {
    let project = Project::new();
    let (_peer, mut runner, api) = pair(&project).await;

    let clean = api.begin(json!({})).await;
    assert!(refund(&clean).await);
    assert_codes(&api.end(&clean).await, &[]);

    let lossy = api.begin(json!({ "fault": "lost" })).await;
    assert_eq!([refund(&lossy).await, refund(&lossy).await], [false, true]);
    assert_codes(&api.end(&lossy).await, &["STATE.DUPLICATE_EFFECT"]);

    runner.stop().await;
    assert_eq!(project.verify().await, (vec!["closed".into(); 3], 0));
}

#[tokio::test]
async fn a_peer_that_is_killed_leaves_its_episodes_incomplete_and_records_again_after_a_restart() {
    let project = Project::new();
    let (mut peer, _runner, api) = pair(&project).await;
    let before = api.begin(json!({})).await;
    refund(&before).await;
    api.end(&before).await;

    let during = api.begin(json!({})).await;
    refund(&during).await;
    peer.end(Signal::KILL).await;
    assert_codes(&api.end(&during).await, &["EVIDENCE.INCOMPLETE"]);
    assert_codes(&api.end(&api.begin(json!({})).await).await, &["EVIDENCE.INCOMPLETE"]);

    let address = peer.url_of("control").await.replace("http://", "");
    project.write(
        "peer.yaml",
        &std::fs::read_to_string(project.path("peer.yaml"))
            .unwrap()
            .replace("listen: 0", &format!("listen: '{address}'")),
    );
    let restarted = project.start("up -c peer.yaml");
    restarted.url_of("control").await;
    let after = api.begin(json!({})).await;
    refund(&after).await;
    api.end(&after).await;

    let judged = project.run("judge evidence --catalog catalog.yaml --format json").await.json();
    let statuses: Vec<_> =
        judged["episodes"].as_array().unwrap().iter().map(|episode| text(&episode["status"])).collect();
    assert_eq!(statuses, ["passed", "not_evaluated", "not_evaluated", "passed"], "{judged:#}");
}

#[tokio::test]
async fn a_peer_that_falls_silent_is_given_up_on_and_learns_later_what_it_missed() {
    let project = Project::new();
    let (peer, _runner, api) = pair(&project).await;
    let signal = |signal| rustix::process::kill_process(peer.pid(), signal).unwrap();

    let cut = api.begin(json!({})).await;
    refund(&cut).await;
    signal(Signal::STOP);
    assert_codes(&api.end(&cut).await, &["EVIDENCE.INCOMPLETE"]);
    signal(Signal::CONT);

    let next = api.begin(json!({})).await;
    assert!(call(&(peer.url_of("tools").await + "/mcp"), "refund", json!({})).await);
    assert_codes(&api.end(&next).await, &[]);
}

#[tokio::test]
async fn a_peer_that_was_never_reached_or_serves_another_runner_gives_no_episode() {
    let project = Project::new();
    let (mut peer, _runner, api) = pair(&project).await;
    let other = project.start("up --evidence other");
    let other = Api(other.url_of("control").await);

    api.begin(json!({})).await;
    assert_eq!(other.try_post("episodes", json!({})).await.0, 423);

    peer.stop().await;
    let (status, answer) = other.try_post("episodes", json!({})).await;
    assert!(status == 502 && text(&answer["error"]).contains("cannot be used"), "{status} {answer}");
}

#[tokio::test]
async fn the_rubric_grader_is_shown_the_masked_calls_of_a_relay_here_or_on_a_peer() {
    for is_on_a_peer in [false, true] {
        let project = Project::new();
        project.write(
            "catalog.yaml",
            "scenarios: [{ id: s, task: t, expect: { output: { rubrics: [It apologises.] } } }]",
        );
        let shop = Shop::open(&project).await;
        let (_peer, Api(url)) = project.up("peer.yaml", &format!("evidence: far\n{}", shop.relay())).await;
        let relay = if is_on_a_peer { format!("peers: ['{url}']") } else { shop.relay() };
        let mesh = format!("catalog: catalog.yaml\ngrader: {{ url: '{}', model: m }}\n{relay}", shop.url);
        let (_runner, api) = project.up("seamline.yaml", &mesh).await;

        let ticket = api.begin(json!({ "fault": { "tool": "refund", "inject": "lose_reply" } })).await;
        call(text(&ticket["urls"]["tools"]), "refund", json!({ "order_id": "A-1", "email": "ada@example.com" })).await;
        api.step(&ticket, "output", json!({ "content": "Sorry, I could not confirm the refund." })).await;
        assert_codes(&api.end(&ticket).await, &[]);

        let shown = text(&shop.received.lock().last().unwrap()["messages"][1]["content"]).to_owned();
        let call = &serde_json::from_str::<Value>(&shown).unwrap()["calls"][0];
        assert_eq!(
            json!([call["tool"], call["arguments"]["order_id"], call["outcome"]]),
            json!(["refund", "A-1", "ok"])
        );
        assert!(call["result"].is_object() && call["outcome_told_to_agent"].is_string(), "{shown}");
        assert!(!shown.contains("ada@"), "{shown}");
    }
}
