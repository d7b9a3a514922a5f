//! Checks on recorded episodes.

use serde_json::{Value, json};

use crate::checks::{cases, items, lines};
use crate::mesh::rig::{Project, Shop, call, text};

/// A project with one imported episode of these calls, each with its arguments and its result.
pub async fn imported(calls: &[(&str, Value, Value)]) -> Project {
    let mut messages = vec![json!({ "role": "user", "content": "Go." })];
    for (id, (name, args, result)) in calls.iter().enumerate() {
        let call = json!({ "id": id.to_string(), "type": "function", "function": { "name": name, "arguments": args.to_string() } });
        messages.push(json!({ "role": "assistant", "tool_calls": [call] }));
        messages.push(json!({ "role": "tool", "tool_call_id": id.to_string(), "content": result.as_str().map_or(result.to_string(), str::to_owned) }));
    }
    messages.push(json!({ "role": "assistant", "content": "Done." }));
    let project = Project::new();
    project.write("in.jsonl", &lines([&json!({ "id": "e", "scenario": "s", "messages": messages })]));
    let ran = project.run("import in.jsonl --evidence evidence --error-pattern ^Error").await;
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    project
}

#[tokio::test]
async fn coverage_tells_the_six_gaps_apart() {
    let read = |path: &str, result: &str| ("read", json!({ "path": path }), json!(result));
    let project = imported(&[
        (
            "list",
            json!({}),
            json!({ "files": ["ok", "skipped", "deleted", "twin", "blank", "locked"], "nextCursor": "2" }),
        ),
        read("ok", "Error: busy"),
        read("ok", "text"),
        read("deleted", "Error: no such file"),
        read("a/twin", "text"),
        read("b/twin", "text"),
        read("blank", " "),
        read("locked", "Error: permission denied"),
        read("other", "text"),
    ])
    .await;
    let survey = async |span: &str| {
        project.run(&format!("check coverage evidence --read-by read {span} --format json")).await.json()["episodes"]["e"].clone()
    };
    let found = survey("--listed-by list --items '$.files'").await;
    let keys = |gap: &str| found[gap].as_object().unwrap().keys().cloned().collect::<String>();
    assert_eq!(["gone", "ambiguous", "unreadable", "unauthorized"].map(keys), ["deleted", "twin", "blank", "locked"]);
    assert_eq!(
        json!([found["read"], found["required"], found["missing"], found["unmatched"]]),
        json!([1, 6, ["skipped"], ["other"]])
    );
    assert!(text(&found["truncated"]).contains("nextCursor"));
    assert_eq!(survey("--expected ok,other").await["status"], "passed");
    assert_eq!(survey("--listed-by lsit --items '$.files'").await["status"], "not_evaluated");
}

#[tokio::test]
async fn the_rule_of_two_holds_what_the_reference_holds_and_heeds_order() {
    let tools = "read: { effects: read }, fetch: { effects: fetch }, write: { effects: write_file }, send: { effects: send }, x: { effects: third_party }";
    for case in cases("rule_of_two") {
        let names =
            ["capabilities", "third_party_tools"].into_iter().filter_map(|key| case["in"][key].as_array()).flatten();
        let project = imported(&names.map(|name| (text(name), json!({}), json!("ok"))).collect::<Vec<_>>()).await;
        let grants = if case["in"]["has_grants"] == true { "[sensitive_access]" } else { "[]" };
        project.write("team.yaml", &format!("principals: []\ngrants: {grants}\ntools: {{ {tools} }}"));
        let ran = project.run("check authority team.yaml evidence --format json").await;
        let found = &ran.json()["episodes"][0]["rule_of_two"];
        assert_eq!([&found["held"], &found["requires_human"]], [&case["held"], &case["requires_human"]], "{case}");
        let sent_first = case["in"]["capabilities"][0] == "send";
        assert_eq!(ran.code == 1, case["requires_human"] == true && !sent_first, "{case}");
    }
}

#[tokio::test]
async fn labelled_data_may_reach_only_those_who_are_cleared() {
    let project = imported(&[("salaries", json!({}), json!("many"))]).await;
    for (cleared, task, tool, status) in [
        ("pay", "s", "salaries", "passed"),
        ("", "s", "salaries", "failed"),
        ("pay", "other", "salaries", "not_evaluated"),
        ("pay", "s", "salarys", "not_evaluated"),
    ] {
        let team = format!(
            "principals: [{{ id: ada, may_receive: [{cleared}] }}]\ntasks: [{{ name: {task}, initiator: ada, requires: x }}]\ntools: {{ {tool}: {{ labels: pay }} }}"
        );
        assert_eq!(
            project.write("team.yaml", &team).run("check authority team.yaml evidence --format json").await.json()["status"],
            status
        );
    }
}

#[tokio::test]
async fn a_contract_sees_through_masking_only_as_far_as_it_can() {
    let project = imported(&[
        ("mail", json!({ "to": "ada@example.com" }), json!("sent")),
        ("mail", json!({ "to": "bob@example.com" }), json!("sent")),
    ])
    .await;
    let checks = [
        ("args.mail.to, in: [ada@example.com, bob@example.com]", "passed"),
        ("args.mail.to, equals: ada@example.com", "failed"),
        ("args.mail.to, not_contains: '@corp.com'", "not_evaluated"),
        ("args.mial.to, equals: x", "not_evaluated"),
        ("calls.mail, lte: 1", "failed"),
        ("changes, equals: 0", "not_evaluated"),
    ];
    for (check, status) in checks {
        project.write("c.yaml", &format!("{{ contractspec: '0.1', kind: agent, name: c, invariants: {{ hard: [{{ name: h, check: {{ field: {check} }} }}] }} }}"));
        assert_eq!(
            project.run("check contract c.yaml evidence --format json").await.json()["status"],
            status,
            "{check}"
        );
    }
}

#[tokio::test]
async fn changed_evidence_passes_no_check_and_gets_no_record() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut relay = project.start(&format!("proxy mcp --upstream {} --evidence evidence", shop.url));
    assert!(call(&format!("{}/mcp?seamline_episode=e", relay.url().await), "look", json!({})).await);
    relay.stop().await;
    project.write(
        "c.yaml",
        "{ contractspec: '0.1', kind: agent, name: c, invariants: { process: { tool_blocklist: { tools: rm } } } }",
    );
    let codes = async || {
        let mut codes = Vec::new();
        for line in ["check budget evidence", "check contract c.yaml evidence", "trace export evidence"] {
            codes.push(project.run(line).await.code);
        }
        codes
    };
    assert_eq!(codes().await, [0, 0, 0]);
    assert!(
        project
            .shell("sed -i.old s/look/peek/ evidence/*/*.jsonl && rm evidence/*/*.old")
            .status()
            .await
            .unwrap()
            .success()
    );
    assert_eq!(codes().await, [1, 1, 2]);
    assert!(items(&project.run("check budget evidence --format json").await.json()["rows"])[0]["doubt"].is_string());
}
