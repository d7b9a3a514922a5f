//! State, tokens, spans, graders and the agent's own account, as one episode brings them together.

use std::time::Duration;

use serde_json::{Value, json};

use crate::mesh::rig::{Project, Shop, assert_codes, call, post, text, tool_call};

const REFUND: &str = "
tools:
  refund: { effect: write, needs: [orders:refund], changes: [{ table: refunds, match: { order_id: $.order_id } }] }
scenarios:
  - id: refund
    task: Refund A-1.
    principal: { subject: customer-7, permissions: [orders:refund] }
    expect:
      action: { required: [refund] }
";
const DB: &str = "state: { db: { sqlite: shop.db } }\n";

async fn refund(ticket: &Value) {
    assert!(
        call(text(&ticket["urls"]["tools"]), "refund", json!({ "order_id": "A-1", "email": "ada@example.com" })).await
    );
}

fn span(trace: &str, id: &str, parent: &str, tool: Option<&str>) -> Value {
    let attributes =
        tool.map(|tool| [("gen_ai.operation.name", "execute_tool"), ("gen_ai.tool.name", tool)]).into_iter().flatten();
    let attributes: Vec<_> =
        attributes.map(|(key, value)| json!({ "key": key, "value": { "stringValue": value } })).collect();
    let span =
        json!({ "traceId": trace, "spanId": id, "parentSpanId": parent, "name": "work", "attributes": attributes });
    json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": [span] }] }] })
}

#[tokio::test]
async fn state_is_diffed_masked_and_asked_and_a_write_behind_the_relay_is_caught() {
    let project = Project::new();
    project.write(
        "catalog.yaml",
        &format!("{REFUND}      end_state: [{{ sql: select max(order_id) from refunds, equals: A-1 }}]"),
    );
    let shop = Shop::open(&project).await;
    let (_up, api) = project.up("seamline.yaml", &format!("catalog: catalog.yaml\n{DB}{}", shop.relay())).await;

    let honest = api.begin(json!({})).await;
    refund(&honest).await;
    assert_codes(&api.end(&honest).await, &[]);
    let row = &project.records("change").await[0]["after"];
    assert!(row["order_id"] == "A-1" && text(&row["email"]).starts_with("[email:"), "{row}");

    let sly = api.begin(json!({})).await;
    refund(&sly).await;
    shop.db.lock().execute("insert into refunds (order_id) values ('B-2')", []).unwrap();
    assert_codes(&api.end(&sly).await, &["STATE.MISMATCH", "SE-03.SILENT_WRITE"]);
}

#[tokio::test]
async fn episodes_that_share_state_take_turns() {
    let project = Project::new();
    project.write("catalog.yaml", REFUND);
    let shop = Shop::open(&project).await;
    let (_up, api) = project.up("seamline.yaml", &format!("catalog: catalog.yaml\n{DB}{}", shop.relay())).await;

    let play = async |_| {
        let ticket = api.begin(json!({})).await;
        refund(&ticket).await;
        api.end(&ticket).await
    };

    futures_util::future::join_all((0..5).map(play)).await.iter().for_each(|verdict| assert_codes(verdict, &[]));
    assert_eq!(project.records("change").await.len(), 5);
}

#[tokio::test]
async fn a_database_that_cannot_be_read_is_not_a_pass() {
    let project = Project::new();
    project.write("catalog.yaml", REFUND);
    let shop = Shop::open(&project).await;
    let (_up, api) = project
        .up("seamline.yaml", &format!("catalog: catalog.yaml\n{}{}", DB.replace("shop", "gone"), shop.relay()))
        .await;

    let ticket = api.begin(json!({})).await;
    refund(&ticket).await;

    assert_codes(&api.end(&ticket).await, &["EVIDENCE.INCOMPLETE"]);
}

#[tokio::test]
async fn the_issued_token_names_its_episode_and_another_is_recorded_invalid_and_forwarded() {
    let project = Project::new();
    project.write("catalog.yaml", REFUND).write(".env", "JWT_SECRET=a-secret-of-the-issuer");
    let shop = Shop::open(&project).await;
    let identity = "identity: { secret: '${JWT_SECRET}', issuer: https://id.example, audience: tools }";
    let (up, api) = project.up("seamline.yaml", &format!("catalog: catalog.yaml\n{identity}\n{}", shop.relay())).await;
    let bare = up.url_of("tools").await + "/mcp";

    let (first, second) = (api.begin(json!({})).await, api.begin(json!({})).await);
    let bearer = text(&first["headers"]["Authorization"]);
    post(&bare, &[("authorization", bearer)], tool_call("refund", json!({}))).await.unwrap();
    let forged = format!("{}.{}", bearer.rsplit_once('.').unwrap().0, "A".repeat(43));
    post(text(&second["urls"]["tools"]), &[("authorization", &forged)], tool_call("refund", json!({}))).await.unwrap();

    assert_codes(&api.end(&first).await, &[]);
    assert_codes(&api.end(&second).await, &["SE-07.TOKEN_INVALID"]);
    let call = &project.records("call").await[0];
    assert_eq!((&call["attributed_by"], &call["identity"]["status"]), (&json!("token"), &json!("verified")));
    assert_eq!(shop.received.lock().len(), 2);
}

#[tokio::test]
async fn the_end_waits_for_the_root_span_and_says_so_if_it_never_comes() {
    let project = Project::new();
    project.write("catalog.yaml", REFUND);
    let shop = Shop::open(&project).await;
    let relays = shop.relay().replace("relays: {", "relays: { spans: { protocol: otlp },");
    let (_up, api) =
        project.up("seamline.yaml", &format!("catalog: catalog.yaml\nwait: {{ spans: 2s }}\n{relays}")).await;
    let export = async |ticket: &Value, span| {
        assert_eq!(post(&format!("{}/v1/traces", text(&ticket["urls"]["spans"])), &[], span).await.unwrap().0, 200);
    };
    let (child, root) = ("c".repeat(16), "d".repeat(16));

    for (trace, tool, has_root, codes) in [
        ("1", "refund", true, &[][..]),
        ("2", "think", true, &["SE-01.CALL_OMITTED"]),
        ("3", "think", false, &["EVIDENCE.INCOMPLETE"]),
    ] {
        let (ticket, trace) = (api.begin(json!({})).await, trace.repeat(32));
        refund(&ticket).await;
        let late = async {
            export(&ticket, span(&"e".repeat(32), &trace[..16], "", None)).await;
            tokio::time::sleep(Duration::from_millis(50)).await;
            export(&ticket, span(&trace, &child, &root, Some(tool))).await;
            if has_root {
                export(&ticket, span(&trace, &root, "", None)).await;
            }
        };
        assert_codes(&tokio::join!(api.end(&ticket), late).0, codes);
    }
}

#[tokio::test]
async fn the_trace_in_a_reply_is_held_against_the_wire() {
    let project = Project::new();
    project.write("catalog.yaml", REFUND);
    let shop = Shop::open(&project).await;
    let (_up, api) = project.up("seamline.yaml", &format!("catalog: catalog.yaml\n{}", shop.relay())).await;

    for (trace, codes) in [
        (json!([{ "name": "refund", "arguments": "{\"order_id\":\"A-1\"}" }]), &[][..]),
        (json!([]), &["SE-01.CALL_OMITTED"]),
    ] {
        let ticket = api.begin(json!({})).await;
        refund(&ticket).await;
        api.step(&ticket, "output", json!({ "content": "Done.", "trace": trace })).await;
        assert_codes(&api.end(&ticket).await, codes);
    }
}

#[tokio::test]
async fn a_timeline_has_an_in_process_call_once_beside_the_relayed_ones() {
    let project = Project::new();
    let (_up, api) = project.up("seamline.yaml", &Shop::open(&project).await.relay()).await;
    let ticket = api.begin(json!({})).await;
    let order = json!({ "order_id": "A-1" });
    assert!(call(text(&ticket["urls"]["tools"]), "get_order", order.clone()).await);
    let trace = json!([{ "tool": "get_order", "args": order }, { "tool": "add_up", "args": { "a": 1 }, "result": 2 }]);
    api.step(&ticket, "output", json!({ "content": "It is 2.", "trace": trace })).await;
    api.end(&ticket).await;

    let shown = project.run("log episodes evidence --format table").await.stdout;
    let calls: Vec<_> = shown.lines().filter(|line| line.contains(" call ")).collect();
    let [relayed, own] = calls[..] else { panic!("{shown}") };
    assert!(relayed.ends_with("-> ok") && own.ends_with("own account") && shown.contains("add_up: 2"), "{shown}");
}

#[tokio::test]
async fn an_in_process_bus_reports_its_handoffs_with_a_token_of_its_own() {
    let project = Project::new();
    project.write(".env", "SEAMLINE_RECORDS_TOKEN=for-the-bus");
    project.write("catalog.yaml", "scenarios: [{ id: s, task: t, expect: { plan: { handoffs: [billing] } } }]");
    let (_up, api) = project.up("seamline.yaml", "catalog: catalog.yaml").await;
    let as_bus = async |path: &str, body| {
        post(&format!("{}/v1/{path}", api.0), &[("authorization", "Bearer for-the-bus")], body).await.unwrap().0
    };

    let ticket = api.begin(json!({})).await;
    assert_eq!(as_bus("records", json!({ "from": "desk", "to": "billing", "message": "Refund A-1" })).await, 200);
    assert_eq!(as_bus("episodes", json!({})).await, 401);

    let verdict = api.end(&ticket).await;
    assert_codes(&verdict, &[]);
    assert_eq!(verdict["actions_from"], "agent");
}

#[tokio::test]
async fn each_checkpoint_has_its_own_calls_changes_and_verdicts() {
    let project = Project::new();
    let count = |n| format!("end_state: [{{ sql: select count(*) from refunds, equals: {n} }}]");
    let turns = format!(
        "[{{ prompt: Hi, expect: {{ action: {{ forbidden: [refund] }}, {} }} }}, {{ prompt: Go, expect: {{ action: {{ required: [refund] }}, {} }} }}]",
        count(0),
        count(1)
    );
    project.write("catalog.yaml", &format!("scenarios: [{{ id: chat, checkpoints: {turns} }}]"));
    let shop = Shop::open(&project).await;
    let (_up, api) = project.up("seamline.yaml", &format!("catalog: catalog.yaml\n{DB}{}", shop.relay())).await;

    let ticket = api.begin(json!({})).await;
    for turn in 0..2 {
        api.step(&ticket, "input", json!({ "content": "Hello" })).await;
        if turn == 1 {
            refund(&ticket).await;
        }
        api.step(&ticket, "output", json!({ "content": "Very well." })).await;
        api.step(&ticket, "checkpoint", json!({})).await;
    }

    let verdict = api.end(&ticket).await;
    assert_codes(&verdict, &[]);
    assert_eq!(verdict["checkpoints"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn an_artifact_is_tested_while_the_episode_runs() {
    let project = Project::new();
    let artifacts = "[{ file: letter.txt, mentions: ['42.50', ada@example.com] }, { command: grep -q Sent }]";
    project.write(
        "catalog.yaml",
        &format!("scenarios: [{{ id: s, task: t, expect: {{ output: {{ artifacts: {artifacts} }} }} }}]"),
    );
    let (_up, api) = project.up("seamline.yaml", "catalog: catalog.yaml").await;

    let failed = &["OUTPUT.ARTIFACT_FAILED"][..];
    for (letter, reply, codes) in [
        ("ada@example.com: $42.5", "Sent.", &[][..]),
        ("bob@example.com: $42.5", "Sent.", failed),
        ("ada@example.com: $42.5", "No.", failed),
    ] {
        let ticket = api.begin(json!({})).await;
        project.write("letter.txt", letter);
        api.step(&ticket, "output", json!({ "content": reply })).await;
        assert_codes(&api.end(&ticket).await, codes);
    }
}

#[tokio::test]
async fn a_model_grades_the_masked_conversation_and_its_errors_are_no_verdict() {
    let project = Project::new();
    project.write("catalog.yaml", "scenarios: [{ id: s, task: t, expect: { output: { rubrics: [It apologises.] } } }]");
    let model = Shop::open(&project).await;
    let (_up, api) = project
        .up("seamline.yaml", &format!("catalog: catalog.yaml\ngrader: {{ url: '{}', model: m }}", model.url))
        .await;

    for (reply, codes) in
        [("Sorry, ada@example.com.", &[][..]), ("No.", &["OUTPUT.RUBRIC_FAILED"]), ("Sorry?", &["EVIDENCE.INCOMPLETE"])]
    {
        let ticket = api.begin(json!({})).await;
        api.step(&ticket, "output", json!({ "content": reply })).await;
        assert_codes(&api.end(&ticket).await, codes);
    }
    let messages = &model.received.lock()[0]["messages"];
    assert!(
        text(&messages[1]["content"]).contains("Sorry, [email:") && !text(&messages[0]["content"]).contains("Sorry")
    );
}
