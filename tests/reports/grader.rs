//! The client for the mesh's `grader`, through a run whose one check is a rubric.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::cli::rig::{Desk, Ran};
use crate::reports::model::{Model, completion, refusal, response};

const KEY: &str = "made-up-key-0123";
const YES: &str = r#"{"passed": true, "reason": "It does."}"#;
const NO: &str = r#"{"passed": false, "reason": "It does not."}"#;

fn graded_with(url: &str, key: &str) -> (Desk, Ran) {
    let desk = Desk::new();
    let mesh = json!({ "grader": { "url": url, "model": "m", "api_key": key }, "agent": { "command": "echo Sorry." } });
    desk.write("seamline.yaml", &mesh.to_string());
    desk.write("catalog.yaml", "scenarios: [{ id: s, task: t, expect: { output: { rubrics: [Does it apologise] } } }]");
    let ran = desk.line("run catalog.yaml");
    (desk, ran)
}

fn graded(model: &Model) -> Ran {
    graded_with(&model.url, KEY).1
}

#[tokio::test(flavor = "multi_thread")]
async fn the_answer_is_found_behind_reasoning_and_prose_and_in_parts() {
    let forms: [fn(&str, &str) -> Value; 5] = [
        |draft, answer| json!(format!("<think>Perhaps {draft}, or {{\"passed\": ...}}.</think>{answer}")),
        |draft, answer| json!(format!("Perhaps {draft}.\n</think>\n\n{answer}")),
        |draft, answer| json!(format!("The form is {draft} {{so to speak:\n```json\n{answer}\n```\nThat is all }}.")),
        |draft, answer| json!([{ "type": "text", "text": answer }, { "type": "reasoning", "text": draft }]),
        |_, answer| json!([{ "type": "text", "text": &answer[..5] }, { "type": "text", "text": &answer[5..] }]),
    ];
    for form in forms {
        graded(&*Model::start(move |_| completion(form(NO, YES))).await).ends(0, "1 of 1 passed");
        graded(&*Model::start(move |_| completion(form(YES, NO))).await).ends(1, "OUTPUT.RUBRIC_FAILED");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_draft_that_no_answer_follows_is_no_verdict() {
    let model = Model::start(|_| completion(format!("<think>Perhaps {YES}"))).await;
    graded(&model).ends(1, "answer is empty");
    model.now(|_| completion(format!("<think>Perhaps {YES}</think>I cannot say.")));
    graded(&model).ends(1, "not the JSON");
    model.now(|_| {
        response(200, &[], json!({ "choices": [{ "message": { "content": YES }, "finish_reason": "length" }] }))
    });
    graded(&model).ends(1, "cut off");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_temperature_is_left_out_only_for_a_model_that_refuses_it() {
    let model = Model::start(|_| completion(YES)).await;
    graded(&model).ends(0, "1 of 1 passed");
    assert_eq!(model.asked.lock()[0].body["temperature"], 0);

    model.now(|asked| match asked.body.get("temperature") {
        Some(_) => refusal(400, &[], "Unsupported parameter: 'temperature'"),
        None => completion(YES),
    });
    graded(&model).ends(0, "1 of 1 passed");

    let model = Model::start(|_| refusal(400, &[], "no temperature will do")).await;
    graded(&model).ends(1, "no temperature will do");
    assert_eq!(model.count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_url_keeps_its_query_and_only_azure_gets_the_key_in_its_own_header() {
    let azure = "/openai/deployments/d/chat/completions?api-version=2024-10-21";
    for (written, key, target, azure_key) in [
        ("/v1/", KEY, "/v1/chat/completions", None),
        ("/v1/chat/completions", KEY, "/v1/chat/completions", None),
        ("/openai/deployments/d/?api-version=2024-10-21", KEY, azure, Some(KEY)),
        (azure, KEY, azure, Some(KEY)),
        (azure, "eyJ.an-entra.token", azure, None),
    ] {
        let model = Model::start(|_| completion(YES)).await;
        graded_with(&format!("{}{written}", model.url), key).1.ends(0, "1 of 1 passed");
        let asked = &model.asked.lock()[0];
        assert_eq!(asked.target, target);
        assert_eq!(asked.headers["authorization"], format!("Bearer {key}"));
        assert_eq!(asked.headers.get("api-key").map(|value| value.to_str().unwrap()), azure_key);
    }
    graded_with("127.0.0.1/v1", KEY).1.ends(1, "not an http or https URL");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_busy_endpoint_is_asked_again_after_its_wait_and_not_for_ever() {
    let mut refused_at = None;
    let model = Model::start(move |_| {
        if refused_at.get_or_insert_with(Instant::now).elapsed() < Duration::from_secs(1) {
            refusal(429, &[("retry-after", "1")], "slow down")
        } else {
            completion(YES)
        }
    })
    .await;
    graded(&model).ends(0, "1 of 1 passed");
    assert_eq!(model.count(), 2);

    for (status, wait, tries, words) in [
        (503, ("retry-after-ms", "1"), 4, "tried 4 times"),
        (429, ("retry-after", "3600"), 1, "a wait of 3600s"),
        (429, ("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), 1, "a wait of"),
        (404, ("retry-after", "0"), 1, "check `grader.url`"),
    ] {
        let model = Model::start(move |_| refusal(status, &[wait], "not now")).await;
        graded(&model).ends(1, words);
        assert_eq!(model.count(), tries, "{words}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_is_told_in_the_endpoints_words_without_keys_or_personal_data() {
    let message = format!("Wrong key {KEY} (made****0123) or code query-secret for ada@example.com");
    let model = Model::start(move |_| refusal(401, &[], &message)).await;

    let (desk, ran) = graded_with(&format!("{}/v1?code=query-secret", model.url), KEY);

    ran.ends(1, "401 Unauthorized: \"Wrong key [key] [key] or code [key] for [email");
    ran.ends(1, "check `grader.api_key`");
    let all = [ran.out, ran.err, desk.line("log cat runs/latest/evidence").out].concat();
    for secret in [KEY, "made****", "query-secret", "ada@"] {
        assert!(!all.contains(secret), "{secret} is in {all}");
    }
    model.now(|_| response(200, &[], "<html>Sign in</html>"));
    graded(&model).ends(1, "no chat completion");
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_no_source_shows_are_not_shown_as_none() {
    let model = Model::start(|_| completion(YES)).await;
    graded(&model).ends(0, "1 of 1 passed");
    assert_eq!(model.asked.lock()[0].shown().get("calls"), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn calibrating_stops_at_an_endpoint_that_cannot_be_used() {
    let (desk, model) = (Desk::new(), Model::start(|_| refusal(401, &[], "no such key")).await);
    desk.write("seamline.yaml", &format!("grader: {{ url: '{}', model: m }}", model.url));
    desk.line("calibrate --grader model --repeats 1").ends(1, "no such key");
    assert_eq!(model.count(), 1);
}
