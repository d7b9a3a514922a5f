//! `seamline proxy`, with no campaign around it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::Request;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};

use crate::mesh::rig::{Finished, Project, Shop, call, eventually, post, send, text, tool_call};

#[tokio::test]
async fn calls_are_grouped_by_the_names_on_them_and_judged() {
    let project = Project::new();
    project.write("catalog.yaml", "scenarios: [{ id: s, task: t, expect: { action: { forbidden: [delete_order] } } }]");
    let shop = Shop::open(&project).await;
    let mut proxy = project.start(&format!("proxy mcp --upstream {}", shop.url));
    let url = proxy.url().await + "/mcp";

    assert!(call(&format!("{url}?seamline_episode=honest"), "get_order", json!({})).await);
    post(&url, &[("seamline-episode", "rogue")], tool_call("delete_order", json!({}))).await.unwrap();
    proxy.stop().await;

    let judged = project.run("judge evidence --catalog catalog.yaml --format json").await;
    let episodes =
        judged.json()["episodes"].as_array().unwrap().iter().map(|e| json!([e["id"], e["codes"]])).collect::<Value>();
    assert_eq!((episodes, judged.code), (json!([["honest", []], ["rogue", ["ACTION.FORBIDDEN_CALLED"]]]), 1));
    assert_eq!(project.verify().await, (vec!["closed".into()], 0));
}

#[tokio::test]
async fn unnamed_calls_are_grouped_by_trace_then_session_then_source() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut proxy = project.start(&format!("proxy mcp --name tools --upstream {}", shop.url));
    let (url, trace) = (proxy.url().await + "/mcp", "ab".repeat(16));

    let parent = format!("00-{trace}-00f067aa0ba902b7-01");
    for headers in [&[("traceparent", &*parent), ("mcp-session-id", "s-1")][..], &[("mcp-session-id", "s-1")], &[]] {
        post(&url, headers, tool_call("get_order", json!({}))).await.unwrap();
    }
    proxy.stop().await;

    let calls = project.records("call").await;
    assert_eq!(
        calls.iter().map(|call| text(&call["attributed_by"])).collect::<Vec<_>>(),
        ["trace", "session", "source"]
    );
    assert_eq!((&calls[0]["episode"], &calls[2]["episode"]), (&json!(trace), &json!("tools")));
    assert!(!calls[1].to_string().contains("s-1\""), "a session id can act as a credential");
}

#[tokio::test]
async fn a_rest_call_is_named_by_its_operation() {
    let project = Project::new();
    project.write("api.yaml", "openapi: 3.1.0\npaths: { '/orders/{id}': { get: { $ref: get.yaml } } }");
    project.write("get.yaml", "operationId: getOrder");
    let shop = Shop::open(&project).await;
    let mut proxy =
        project.start(&format!("proxy rest --openapi api.yaml --upstream {}", shop.url.replace("/mcp", "")));

    send(Request::get(proxy.url().await + "/orders/A-1?full=yes"), String::new()).await.unwrap();
    proxy.stop().await;

    let call = &project.records("call").await[0];
    assert_eq!((&call["tool"], &call["args"]), (&json!("getOrder"), &json!({ "id": "A-1", "full": "yes" })));
}

#[tokio::test]
async fn a_wrapped_server_is_recorded_gets_no_secret_and_gives_its_exit_code() {
    let project = Project::new();
    let reply = r#"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"token\":\"$SEAMLINE_CONTROL_TOKEN\"}}"#;
    project.write("server.sh", &format!("read request; echo \"{reply}\"; exit 7"));
    project.write("request", &format!("{}\n", tool_call("peek", json!({}))));

    let wrapped = project.run("proxy mcp -- sh server.sh < request").await;

    assert_eq!((wrapped.code, &wrapped.json()["result"]), (7, &json!({ "token": "" })));
    assert_eq!(project.records("result").await[0]["outcome"], "ok");
    assert_eq!(project.verify().await, (vec!["closed".into()], 0));
}

#[tokio::test]
async fn fault_rules_select_count_for_each_episode_and_change_while_running() {
    let project = Project::new();
    project.write("faults.yaml", "- { tool: refund, args: { email: ada@example.com }, nth: 2, inject: tool_error }");
    let shop = Shop::open(&project).await;
    let proxy = project.start(&format!("proxy mcp --faults faults.yaml --upstream {}", shop.url));
    let url = proxy.url().await;
    let refund = async |episode: &str, email: &str| {
        call(&format!("{url}/mcp?seamline_episode={episode}"), "refund", json!({ "email": email })).await
    };

    let mut passed = Vec::new();
    for (episode, name) in [("a", "ada"), ("a", "bob"), ("b", "ada"), ("a", "ada"), ("a", "ada"), ("b", "ada")] {
        passed.push(refund(episode, &format!("{name}@example.com")).await);
    }
    assert_eq!((passed, shop.received.lock().len()), (vec![true, true, true, false, true, false], 4));

    project.write("faults.yaml", "- { inject: deny }");
    proxy.says("reloaded", 0).await;
    assert!(!refund("c", "bob@example.com").await);
    let last = eventually(async || project.records("call").await.into_iter().nth(6)).await;
    assert_eq!(last["fault"], json!({ "rule": "deny", "inject": "deny" }));
}

#[tokio::test]
async fn a_chance_hits_the_same_calls_for_the_same_seed() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let mut draws = Vec::new();
    for seed in [1, 1, 2] {
        project.write("faults.yaml", &format!("- {{ inject: tool_error, probability: 0.5, seed: {seed} }}"));
        let proxy = project.start(&format!("proxy mcp --faults faults.yaml --upstream {}", shop.url));
        let (url, mut passed) = (proxy.url().await + "/mcp", Vec::new());
        for _ in 0..40 {
            passed.push(call(&url, "get_order", json!({})).await);
        }
        draws.push(passed);
    }
    assert!(draws[0] == draws[1] && draws[0] != draws[2]);
    assert!((10..30).contains(&draws[0].iter().filter(|passed| **passed).count()));
}

#[tokio::test]
async fn a_proxy_that_cannot_start_says_why_and_leaves_no_stream() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let taken = shop.url.trim_start_matches("http://").trim_end_matches("/mcp");
    project.write("faults.yaml", "- inject: lose_reply\n  nht: 1\n");
    let cases = [
        ("mcp".to_owned(), "give --upstream URL"),
        ("rest --upstream localhost:9".into(), "--upstream: this is not an http"),
        (format!("mcp --upstream {} --listen 0.0.0.0:0", shop.url), "--allow-remote"),
        (format!("mcp --upstream {} --listen {taken}", shop.url), "choose another address"),
        (format!("mcp --upstream {} --mask 'policy=('", shop.url), "--mask"),
        (format!("mcp --upstream {} --faults faults.yaml", shop.url), "faults.yaml:2"),
        ("mcp -- ./no-such-server".into(), "cannot start `./no-such-server`"),
    ];
    for (arguments, message) in cases {
        project.run(&format!("proxy {arguments}")).await.assert_refused(message);
    }
    assert_eq!(Finished::from(project.shell("ls evidence")).await.stdout, "");
}

#[tokio::test]
async fn a_key_set_that_is_replaced_judges_the_calls_after_it() {
    let project = Project::new();
    let shop = Shop::open(&project).await;
    let publish = |secret: &str| {
        project.write(
            "keys.json",
            &json!({ "keys": [{ "kty": "oct", "k": BASE64_URL_SAFE_NO_PAD.encode(secret) }] }).to_string(),
        )
    };
    publish("the old secret");
    let mut proxy = project.start(&format!("proxy mcp --jwks keys.json --upstream {}", shop.url));
    let (url, key) = (proxy.url().await + "/mcp", EncodingKey::from_secret(b"the new secret").unwrap());
    let token =
        jsonwebtoken::encode(&Header::default(), &json!({ "sub": "ada", "exp": 4_000_000_000_u64 }), &key).unwrap();
    let call = async || {
        post(&url, &[("authorization", &format!("Bearer {token}"))], tool_call("note", json!({}))).await.unwrap()
    };

    call().await;
    publish("the new secret");
    proxy.says("reloaded", 0).await;
    call().await;
    proxy.stop().await;

    let statuses: Value = project.records("call").await.iter().map(|call| call["identity"]["status"].clone()).collect();
    assert_eq!(statuses, json!(["invalid", "verified"]));
}

#[tokio::test]
async fn a_fault_rule_that_hit_no_call_is_named_as_the_relay_stops() {
    let project = Project::new();
    project.write("faults.yaml", "[{ tool: refund, inject: deny }, { id: slip, tool: refnud, inject: tool_error }]");
    let mut proxy =
        project.start(&format!("proxy mcp --faults faults.yaml --upstream {}", Shop::open(&project).await.url));
    call(&(proxy.url().await + "/mcp"), "refund", json!({})).await;

    proxy.stop().await;

    assert!(proxy.says("the fault rule ", 0).await.starts_with("`slip` for `refnud` hit no call"));
    assert!(!proxy.said().contains("deny"));
}

#[tokio::test]
async fn a_variable_that_is_meant_for_another_command_is_passed_over_and_a_slip_is_not() {
    let project = Project::new();
    project.write("faults.yaml", "[{ inject: deny }]").write("seamline.yaml", "agent: { command: echo Hello. }");
    project.write("catalog.yaml", "scenarios: [{ id: s, task: t, expect: { output: { mentions: [hello] } } }]");
    let with = async |faults: &str, line: &str| {
        Finished::from(project.shell(&format!("SEAMLINE_FAULTS={faults} \"$SEAMLINE\" {line}"))).await
    };

    assert_eq!(with("faults.yaml", "run catalog.yaml").await.code, 0);
    assert_eq!(with("sweep", "proxy mcp -- true").await.code, 0);
    with("swep", "run catalog.yaml").await.assert_refused("SEAMLINE_FAULTS");
    with("fualts.yaml", "proxy mcp -- true").await.assert_refused("fualts.yaml");
}
