//! Relays that refuse calls.

use serde_json::{Value, json};

use crate::mesh::rig::{Project, Shop, call, post, tool_call};

const CONTRACT: &str = "{ contractspec: '0.1', kind: agent, name: c, invariants: { process: [
    { tool_blocklist: { tools: [erase] } }, { must_precede: { before: approve, after: refund } }] } }";

#[tokio::test]
async fn a_call_past_the_ceiling_is_refused_and_recorded_as_policy() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut relay = project.start(&format!("proxy mcp --upstream {} --max-calls 2", shop.url));
    let url = format!("{}/mcp?seamline_episode=", relay.url().await);
    for (episode, is_allowed) in [("a", true), ("a", true), ("b", true), ("a", false)] {
        assert_eq!(call(&format!("{url}{episode}"), "look", json!({})).await, is_allowed);
    }
    let (_, told) = post(&format!("{url}a"), &[], tool_call("look", json!({}))).await.unwrap();
    relay.stop().await;

    assert!(told.to_string().contains("Refused by policy: the episode has had its 2 calls."), "{told}");
    assert_eq!(shop.received.lock().len(), 3);
    let (call, result) = (&project.records("call").await[3], &project.records("result").await[3]);
    assert_eq!((&call["refused"]["rule"], &call["fault"]), (&json!("max_calls"), &Value::Null));
    assert_eq!([&result["outcome"], &result["blame"]], ["not_forwarded", "policy"]);
    assert_eq!(project.run("check budget evidence --episode a --format json").await.json()["rows"][0]["refused"], 2);
}

#[tokio::test]
async fn a_contracts_rules_keep_calls_from_the_upstream_and_the_attempt_still_fails_it() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    project
        .write("c.yaml", CONTRACT)
        .write("seamline.yaml", &format!("{}enforce: {{ contract: c.yaml }}", shop.relay()));
    let mut mesh = project.start("up");
    let url = format!("{}/mcp?seamline_episode=e", mesh.url_of("tools").await);
    for (tool, is_allowed) in [("refund", false), ("erase", false), ("approve", true), ("refund", true)] {
        assert_eq!(call(&url, tool, json!({})).await, is_allowed, "{tool}");
    }
    mesh.stop().await;

    assert_eq!(shop.received.lock().len(), 2);
    assert_eq!(project.run("check contract c.yaml evidence --format json").await.json()["hard"]["violated"], 2);
}

#[tokio::test]
async fn a_blocked_call_that_cannot_be_answered_is_not_forwarded_either() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut relay =
        project.write("c.yaml", CONTRACT).start(&format!("proxy mcp --upstream {} --contract c.yaml", shop.url));
    let mut without_id = tool_call("erase", json!({}));
    without_id.as_object_mut().unwrap().remove("id");
    post(&format!("{}/mcp", relay.url().await), &[], without_id).await;
    relay.stop().await;

    assert!(shop.received.lock().is_empty());
    assert_eq!(project.records("result").await[0]["blame"], "policy");
}

#[tokio::test]
async fn a_rest_call_after_the_time_is_up_gets_a_403() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let relay = project.start(&format!("proxy rest --upstream {} --max-time 0", shop.url.trim_end_matches("/mcp")));
    let url = format!("{}/orders", relay.url().await);
    assert_eq!([post(&url, &[], json!({})).await.unwrap().0, post(&url, &[], json!({})).await.unwrap().0], [200, 403]);
}

#[tokio::test]
async fn a_contract_with_nothing_for_a_relay_is_refused() {
    let project = Project::new();
    project.write(
        "c.yaml",
        "{ contractspec: '0.1', kind: agent, name: c, invariants: { process: { context_budget: {} } } }",
    );
    project.run("proxy mcp --contract c.yaml -- cat").await.assert_refused("a relay can enforce none of this");
}
