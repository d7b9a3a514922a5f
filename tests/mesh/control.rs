//! The control API.

use futures_util::future::join_all;
use http::Request;
use serde_json::{Value, json};

use crate::mesh::rig::{Finished, Project, Shop, assert_codes, call, eventually, post, send, text};

const CATALOG: &str = "
scenarios:
  - id: look
    task: Look at the order.
    expect: { action: { required: [{ tool: get_order, times: 3 }] } }
    faults: [{ id: flaky, tool: get_order, nth: 2, inject: tool_error }]
  - id: idle
    task: Do nothing.
    expect: { action: { forbidden: [refund] } }
";

async fn mesh(project: &Project) -> String {
    project.write("catalog.yaml", CATALOG);
    format!("catalog: catalog.yaml\n{}", Shop::open(project).await.relay())
}

#[tokio::test]
async fn a_request_without_the_token_is_refused_and_a_mesh_without_one_does_not_start() {
    let project = Project::new();
    let (_up, api) = project.up("seamline.yaml", &mesh(&project).await).await;

    for path in ["episodes", "records", "marks", "streams/x", "episodes/x/end"] {
        for headers in [&[][..], &[("authorization", "Bearer guess")], &[("authorization", "Bearer ")]] {
            assert_eq!(post(&format!("{}/v1/{path}", api.0), headers, json!({})).await.unwrap().0, 401);
        }
    }
    assert_eq!(
        send(Request::get(format!("{}/v1/ready", api.0)), String::new()).await,
        Some((200, json!({ "ready": true })))
    );
    assert!(project.records("begin").await.is_empty());

    let mut tokenless = project.command("up");
    tokenless.env_remove("SEAMLINE_CONTROL_TOKEN");
    Finished::from(tokenless).await.assert_refused("SEAMLINE_CONTROL_TOKEN is not set");
}

#[tokio::test]
async fn fifty_concurrent_episodes_never_mix() {
    let project = Project::new();
    let (_up, api) = project.up("seamline.yaml", &mesh(&project).await).await;

    let tickets = join_all((0..50).map(|_| api.begin(json!({ "scenario": "look" })))).await;
    let play = async |ticket: &Value| {
        assert!(text(&ticket["urls"]["tools"]).contains("?seamline_episode="));
        join_all((0..3).map(|_| call(text(&ticket["urls"]["tools"]), "get_order", json!({ "for": ticket["id"] }))))
            .await;
        api.end(ticket).await
    };
    join_all(tickets.iter().map(play)).await.iter().for_each(|verdict| assert_codes(verdict, &[]));

    let calls = project.records("call").await;
    assert!(calls.len() == 150 && calls.iter().all(|call| call["episode"] == call["args"]["for"]));
}

#[tokio::test]
async fn an_unlabelled_call_belongs_to_the_only_open_episode_and_spoils_two() {
    let project = Project::new();
    let (up, api) = project.up("seamline.yaml", &mesh(&project).await).await;
    let (bare, idle) = (up.url_of("tools").await + "/mcp", json!({ "scenario": "idle" }));

    let alone = api.begin(idle.clone()).await;
    call(&bare, "refund", json!({})).await;
    assert_codes(&api.end(&alone).await, &["ACTION.FORBIDDEN_CALLED"]);

    let both = [api.begin(idle.clone()).await, api.begin(idle).await];
    call(&bare, "refund", json!({})).await;
    for ticket in &both {
        assert_codes(&api.end(ticket).await, &["EVIDENCE.MISATTRIBUTED"]);
    }
}

#[tokio::test]
async fn an_agent_that_is_not_pointed_at_the_relay_does_not_pass() {
    let project = Project::new();
    project.write("catalog.yaml", CATALOG);
    let shop = Shop::open(&project).await;
    let mesh = format!("catalog: catalog.yaml\n{}", shop.relay());
    let (mut yesterday, _) = project.up("seamline.yaml", &mesh).await;
    assert!(call(&(yesterday.url_of("tools").await + "/mcp"), "get_order", json!({})).await);
    yesterday.stop().await;
    let (_up, api) = project.up("seamline.yaml", &mesh).await;

    let ticket = api.begin(json!({ "scenario": "idle" })).await;
    assert!(call(&shop.url, "refund", json!({})).await);

    assert_codes(&api.end(&ticket).await, &["EVIDENCE.INCOMPLETE"]);
}

#[tokio::test]
async fn an_episode_has_its_own_faults_and_its_end_waits_for_calls_in_flight() {
    let project = Project::new();
    let (_up, api) = project.up("seamline.yaml", &mesh(&project).await).await;

    let (faulty, clean) = (
        api.begin(json!({ "scenario": "look", "fault": "flaky" })).await,
        api.begin(json!({ "scenario": "look" })).await,
    );
    let look = async |ticket: &Value, pause: u64| {
        call(text(&ticket["urls"]["tools"]), "get_order", json!({ "pause_ms": pause })).await
    };
    assert_eq!(
        [look(&faulty, 0).await, look(&clean, 0).await, look(&faulty, 0).await, look(&clean, 0).await],
        [true, true, false, true]
    );
    let end_early = async {
        eventually(async || (project.records("call").await.len() == 5).then_some(())).await;
        api.end(&clean).await
    };

    assert_codes(&tokio::join!(look(&clean, 1000), end_early).1, &[]);
    assert_eq!(api.end(&faulty).await["faults"], json!(["flaky"]));
    let metrics = send(Request::get(format!("{}/metrics", api.0)), String::new()).await.unwrap().1;
    for line in [r#"seamline_calls_total{source="tools",outcome="ok"} 4"#, r#"seamline_faults_total{source="tools"} 1"#]
    {
        assert!(text(&metrics).contains(line), "{metrics}");
    }
}

#[tokio::test]
async fn an_episode_that_nobody_ends_expires_and_does_not_pass() {
    let project = Project::new();
    let (_up, api) = project.up("seamline.yaml", &mesh(&project).await).await;

    let ticket = api.begin(json!({ "scenario": "idle", "expires_in": "50ms" })).await;
    eventually(async || project.records("end").await.into_iter().find(|end| end["ending"] == "abandoned")).await;

    assert_eq!(api.try_post(&format!("episodes/{}/end", text(&ticket["id"])), json!({})).await.0, 404);
    assert_codes(
        &project.run("judge evidence --catalog catalog.yaml --format json").await.json()["episodes"][0],
        &["EVIDENCE.INCOMPLETE"],
    );
}

#[tokio::test]
async fn a_bad_request_is_told_what_to_change() {
    let project = Project::new();
    let (_up, api) = project.up("seamline.yaml", &mesh(&project).await).await;

    for (path, body, remedy) in [
        ("episodes", json!({ "scenario": "lok" }), "did you mean `look`?"),
        ("episodes", json!({ "scenaro": "look" }), "did you mean `scenario`?"),
        ("episodes", json!({ "scenario": "look", "fault": "flakey" }), "did you mean `flaky`?"),
        ("episodes", json!({ "fault": { "inject": "delay", "nth": 0 } }), "counted from 1"),
        ("records", json!({ "from": "desk" }), "needs an `agent`"),
        ("streams/..%2Fkeys", json!({ "segment": 0, "offset": 0 }), "not a stream's id"),
    ] {
        let (status, answer) = api.try_post(path, body).await;
        assert!(status == 400 && text(&answer["error"]).contains(remedy), "{status} {answer}");
    }
}

#[tokio::test]
async fn after_a_timeout_only_a_call_that_names_its_episode_counts() {
    let project = Project::new();
    let (up, api) = project.up("seamline.yaml", &mesh(&project).await).await;
    let bare = up.url_of("tools").await + "/mcp";
    api.step(&api.begin(json!({ "scenario": "look" })).await, "end", json!({ "ending": "timeout" })).await;

    let (usual, after_a_restart) = (json!({ "scenario": "look" }), json!({ "scenario": "look", "late_calls": false }));
    for (request, is_named, passes) in [(&usual, false, false), (&usual, true, true), (&after_a_restart, false, true)] {
        let ticket = api.begin(request.clone()).await;
        for n in 0..3 {
            call(if is_named { text(&ticket["urls"]["tools"]) } else { &bare }, "get_order", json!({ "n": n })).await;
        }
        assert_codes(&api.end(&ticket).await, if passes { &[] } else { &["EVIDENCE.MISATTRIBUTED"] });
    }
}
