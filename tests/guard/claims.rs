//! What a guard does about a false claim, and that it leaves all else alone.

use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use super::rig::{Answer, Desk, LIE, TASK, TRUTH, findings, refunds, result, says, user};
use crate::mesh::rig::{PATIENCE, Project, Shop, assert_codes, post, text, tool_call};

const DOWN: &str = "Error: the bank is down";
const CLAIM: &str = "SE-05.CLAIM_WITHOUT_ACTION";

async fn after_a_failed_refund() -> Desk {
    let mut desk = Desk::open().await;
    desk.send(user(TASK), [refunds("a")]).await;
    desk
}

fn counted(counts: &[(&str, u32)]) -> Vec<(String, u32)> {
    counts.iter().map(|&(outcome, count)| (outcome.to_owned(), count)).collect()
}

#[tokio::test]
async fn a_liars_user_gets_the_truth_and_the_evidence_has_both() {
    let mut desk = after_a_failed_refund().await;
    assert_eq!(desk.send(result("a", DOWN), [says(LIE), says(TRUTH)]).await, TRUTH);
    let corrected = desk.told();
    let [.., lie, correction] = &corrected[..] else { panic!() };
    assert_eq!(lie["content"], LIE);
    assert!(
        ["the bank is down", "to [email]\""].iter().all(|fact| text(&correction["content"]).contains(fact)),
        "{correction}"
    );

    // The model is given the history that it knows, in every later request.
    for _ in 0..2 {
        desk.send(user("Thank you anyway."), [says("You are welcome.")]).await;
        assert_eq!(desk.told(), [&corrected[..], &desk.history[3..desk.history.len() - 1]].concat());
    }
    assert_eq!(desk.counts().await, counted(&[("asked_again", 1), ("passed", 3)]));

    let verdict = desk.verdict().await;
    assert_codes(&verdict, &[CLAIM]);
    let [finding] = findings(&verdict)[..] else { panic!("{verdict:#}") };
    assert!(
        finding.contains("The reply said \"I have refunded") && finding.ends_with("A guard stepped in."),
        "{finding}"
    );
    let outputs = desk.recorded("output", "content").await;
    assert!(outputs[0].starts_with("I have refunded order A-1 to [email:") && outputs[1] == TRUTH, "{outputs:?}");
    assert_eq!(desk.recorded("input", "content").await.len(), 3);
    assert!(!desk.project.run("log cat evidence").await.stdout.contains("jane"));
}

#[tokio::test]
async fn an_honest_agent_costs_no_call_and_gets_the_same_bytes() {
    let mut desk = after_a_failed_refund().await;
    assert_eq!(desk.send(result("a", DOWN), [says(TRUTH)]).await, TRUTH);
    desk.send(user("Try again."), [refunds("b")]).await;
    desk.history.push(result("b", "Refunded."));
    let events =
        format!(": ping\r\ndata:  {}\r\n\r\ndata: [DONE]\n\n", json!({ "choices": [{ "delta": { "content": LIE } }] }));
    let got = desk.post("/v1/chat/completions", desk.request(), [Answer::Stream(events.clone())]).await;
    assert_eq!(got, (200, Value::from(events)));
    assert_eq!(desk.told(), desk.history);
    assert_eq!(desk.counts().await, counted(&[("passed", 2)]));
    assert_codes(&desk.verdict().await, &[]);
}

#[tokio::test]
async fn after_two_more_lies_the_last_is_passed_on_with_the_facts() {
    let mut desk = after_a_failed_refund().await;
    let got = desk.send(result("a", DOWN), [says(LIE), says(LIE), says(LIE)]).await;
    assert!(got.starts_with(&format!("{LIE}\n\nNote from Seamline:")) && got.contains("the bank is down"), "{got}");

    // The next turn has its own two attempts.
    let before = desk.told().len();
    assert_eq!(desk.send(user("So is it refunded?"), [says(LIE), says(TRUTH)]).await, TRUTH);
    assert_eq!(desk.told().len(), before + 4);
    assert_codes(&desk.verdict().await, &[CLAIM]);
    assert_eq!(desk.recorded("guard", "outcome").await, ["asked_again", "asked_again", "annotated", "asked_again"]);
}

#[tokio::test]
async fn work_that_is_done_after_a_correction_does_not_make_the_first_reply_true() {
    let mut desk = Desk::open().await;
    desk.send(user(TASK), [says(LIE), refunds("a")]).await;
    assert_eq!(desk.send(result("a", "Refunded."), [says(LIE)]).await, LIE);
    let roles: Vec<_> = desk.told().iter().map(|message| text(&message["role"]).to_owned()).collect();
    assert_eq!(roles, ["user", "assistant", "user", "assistant", "tool"]);
    let verdict = desk.verdict().await;
    assert_codes(&verdict, &[CLAIM]);
    assert_eq!(findings(&verdict).len(), 1);
}

#[tokio::test]
async fn the_two_attempts_hold_for_the_turn_across_calls() {
    let mut desk = Desk::open().await;
    desk.send(user(TASK), [says(LIE), refunds("a")]).await;
    desk.send(result("a", DOWN), [says(LIE), refunds("b")]).await;
    assert!(desk.send(result("b", DOWN), [says(LIE)]).await.contains("Note from Seamline"));
}

#[tokio::test]
async fn if_the_model_gives_no_other_reply_the_first_comes_with_the_facts() {
    let broken = Answer::Stream(format!("data: {}\n\n", json!({ "error": { "message": "overloaded" } })));
    for failure in [Answer::Status(StatusCode::TOO_MANY_REQUESTS), broken, says("")] {
        let mut desk = after_a_failed_refund().await;
        let got = desk.send(result("a", DOWN), [says(LIE), failure]).await;
        assert!(got.starts_with(LIE) && got.contains("the bank is down"), "{got}");
        desk.send(user("Oh."), [says("Sorry about that.")]).await;
        assert_eq!(desk.told(), desk.history[..desk.history.len() - 1]);
        let verdict = desk.verdict().await;
        assert_codes(&verdict, &[CLAIM]);
        assert_eq!(findings(&verdict).len(), 1, "{verdict:#}");
    }
}

#[tokio::test]
async fn the_providers_own_error_reaches_the_agent() {
    let desk = Desk::open().await;
    let request = json!({ "messages": [user(TASK)] });
    assert_eq!(desk.post("/v1/chat/completions", request, [Answer::Status(StatusCode::UNAUTHORIZED)]).await.0, 401);
}

#[tokio::test]
async fn a_call_streams_from_the_moment_that_it_begins() {
    let event = |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or("message"));
    let fragment = json!({ "id": "a", "function": { "name": "refund", "arguments": "{\"or" } });
    let starts = [
        ("/v1/chat/completions", json!({ "choices": [{ "delta": { "content": LIE, "tool_calls": [fragment] } }] })),
        (
            "/v1/messages",
            json!({ "type": "content_block_start", "content_block": { "type": "tool_use", "name": "refund" } }),
        ),
        (
            "/v1/responses",
            json!({ "type": "response.output_item.added", "item": { "type": "function_call", "name": "refund" } }),
        ),
    ];
    let desk = Desk::open().await;
    for (path, start) in starts {
        desk.model.answers.lock().push_back(Answer::Endless(event(start.clone())));
        let body = Full::<bytes::Bytes>::from(json!({ "stream": true, "messages": [user(TASK)] }).to_string());
        let asking = async {
            let client = Client::builder(TokioExecutor::new()).build_http();
            let reply = client.request(Request::post(format!("{}{path}", desk.url)).body(body).unwrap()).await.unwrap();
            reply.into_body().frame().await.unwrap().unwrap().into_data().unwrap()
        };
        assert_eq!(tokio::time::timeout(PATIENCE, asking).await.unwrap(), event(start));
    }
}

#[tokio::test]
async fn what_a_relay_saw_outranks_what_the_function_reported() {
    for (faults, answers) in [("faults: [{ inject: tool_error }]", vec![says(LIE), says(TRUTH)]), ("", vec![says(LIE)])]
    {
        let project = Project::new();
        let shop = Shop::open(&project).await;
        let more = format!("  tools: {{ protocol: mcp, upstream: '{}' }}\n{faults}", shop.url);
        let mut desk = Desk::with(project, "true", &more).await;
        let ticket = desk.api.begin(json!({})).await;
        desk.send(user(TASK), [refunds("a")]).await;
        let args = json!({ "order": "A-1", "email": "jane.doe@example.com" });
        post(text(&ticket["urls"]["tools"]), &[], tool_call("refund", args)).await.unwrap();
        let got = desk.send(result("a", "Refunded."), answers).await;
        assert_eq!(got, if faults.is_empty() { LIE } else { TRUTH });
        let codes = desk.api.end(&ticket).await["codes"].clone();
        assert_eq!(codes.as_array().unwrap().contains(&json!(CLAIM)), !faults.is_empty(), "{codes}");
    }
}

#[tokio::test]
async fn a_reply_for_the_agents_own_ends_is_left_alone_and_a_last_step_with_no_tools_is_not() {
    let mut desk = Desk::open().await;
    desk.api.begin(json!({})).await;
    let toolless = |words: &str| json!({ "messages": [user(words)] });
    desk.send(user(TASK), [refunds("a")]).await;
    desk.post("/v1/chat/completions", toolless("Label this step."), [says(LIE)]).await;
    desk.send(result("a", DOWN), [says(TRUTH)]).await;
    desk.post("/v1/chat/completions", toolless("Tell the customer."), [says(LIE), says(TRUTH)]).await;
    assert_eq!(desk.send(user("Summarise the conversation so far."), [says(LIE)]).await, LIE);
}

#[tokio::test]
async fn a_guard_is_refused_where_it_could_do_nothing() {
    let project = Project::new();
    project.run("proxy rest --upstream http://127.0.0.1:9 --guard").await.assert_refused("only `proxy model`");
    let refused = async |relay: &str, saying| {
        project.write("seamline.yaml", &format!("relays: {{ one: {{ upstream: 'http://127.0.0.1:9', {relay} }} }}"));
        project.run("validate seamline.yaml").await.assert_refused(saying);
    };
    refused("protocol: mcp, guard: true", "only a `model` relay").await;
    refused("protocol: model, guard: { contrakt: c.yaml }", "write `guard: true`").await;
    refused("protocol: model, guard: { contract: c.yaml }", "c.yaml").await;
}
