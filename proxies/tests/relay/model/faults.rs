//! Faults on a function's result, and on the model.

use std::time::Duration;

use http_body_util::BodyExt;
use seamline_core::fault::FaultKind::{self, *};
use seamline_proxies::fault::{Fault, FaultSettings};
use seamline_proxies::model::ModelFault;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::apis::{Script, scripts};
use super::{CHAT, ModelRig, answers, ask, calls, chat_reply, says, user, whole};
use crate::relay::rig::{ok, soon};

impl ModelRig {
    fn inject(&self, kind: FaultKind, settings: FaultSettings) {
        match ModelFault::new(kind, settings.clone()) {
            Some(fault) => self.log.faults.lock().push_back(fault),
            None => self.log.lines.inject(Fault::new(kind, settings).unwrap()),
        }
    }
}

#[tokio::test]
async fn the_model_is_told_of_a_lost_reply_in_the_shape_of_its_api_and_again_in_each_request() {
    let told = "Error: Request timed out";
    let places = [
        ("/messages/3", json!({ "role": "tool", "tool_call_id": "c", "content": told })),
        ("/input/4/output", json!(told)),
        (
            "/messages/2/content/0",
            json!({ "type": "tool_result", "tool_use_id": "c", "content": told, "is_error": true }),
        ),
        ("/contents/4/parts/0/functionResponse/response", json!({ "error": told })),
        ("/messages/3/content", json!(told)),
    ];
    for (Script { path, first, whole, second, .. }, (place, shown)) in scripts().into_iter().zip(places) {
        let mut relay = ModelRig::new().await;
        relay.inject(LoseReply, FaultSettings::default());
        relay.passes(path, first, whole.clone()).await;
        let mut expected = second.clone();
        *expected.pointer_mut(place).unwrap() = shown;
        for _ in 0..2 {
            assert_eq!(relay.exchange(ask(path, &second), whole.clone()).await.0, expected.to_string(), "{path}");
        }
        let results = relay.log.lines.results();
        assert!(
            results.len() == 1 && results[0].contains("paid") && results[0].contains("seen Unanswered"),
            "{results:?}"
        );
    }
}

#[tokio::test]
async fn a_fault_hits_one_result_among_several_and_other_bytes_stay() {
    let mut relay = ModelRig::new().await;
    relay.log.lines.faults.lock().push_back(None);
    relay.inject(ToolError, FaultSettings::default());
    let call = |id| json!({ "type": "tool_use", "id": id, "name": "refund", "input": {} });
    let content = json!([call("a"), call("b")]);
    relay.passes("/messages", json!({ "messages": [user("Go.")] }), whole(json!({ "content": content }))).await;

    let results = r#"{"content":[{"type":"tool_result","tool_use_id":"a","content":"1.50"},RESULT],"role":"user"}"#;
    let body = format!(
        r#"{{ "z": 1.50, "messages": [ {}, {{"role":"assistant","content":{content}}}, {results} ] }}"#,
        user("Go.")
    );
    let real = r#"{"type":"tool_result","tool_use_id":"b","status":"completed","content":"paid"}"#;
    let shown = r#"{"content":"Error: The tool failed","status":"failed","tool_use_id":"b","type":"tool_result"}"#;
    let request = crate::relay::rig::request("POST", "/messages", body.replace("RESULT", real));
    assert_eq!(relay.exchange(request, whole(json!({ "content": [] }))).await.0, body.replace("RESULT", shown));
}

#[tokio::test]
async fn a_patch_reaches_json_in_a_string_and_one_that_changes_nothing_is_not_shown() {
    for (patch, shown, is_seen) in
        [(r#"{"n":2}"#, r#"{"m":1.50,"n":2}"#, true), (r#"{"n":1}"#, r#"{"n": 1, "m": 1.50}"#, false)]
    {
        let mut relay = ModelRig::new().await;
        relay.inject(
            RewriteResult,
            FaultSettings { patch: RawValue::from_string(patch.into()).ok(), ..Default::default() },
        );
        relay.chat(&[user("Go.")], &calls("c", "get", 1)).await;
        let history =
            json!({ "messages": [user("Go."), calls("c", "get", 1), answers("c", r#"{"n": 1, "m": 1.50}"#)] });
        let forwarded = relay.exchange(ask(CHAT, &history), chat_reply(&says("Done."))).await.0;
        assert_eq!(serde_json::from_str::<Value>(&forwarded).unwrap()["messages"][2]["content"], shown);
        assert_eq!(relay.news()[0].contains("seen Ok"), is_seen);
    }
}

#[tokio::test]
async fn errors_have_the_providers_shape_and_never_reach_the_model() {
    let shapes = [
        ("/error/code", "rate_limit_exceeded", 503),
        ("/error/code", "rate_limit_exceeded", 503),
        ("/error/type", "rate_limit_error", 529),
        ("/error/status", "RESOURCE_EXHAUSTED", 503),
        ("/error", "Rate limit reached", 503),
    ];
    for (Script { path, first, .. }, (place, word, overloaded)) in scripts().into_iter().zip(shapes) {
        let mut relay = ModelRig::new().await;
        let wait = Some(Duration::from_millis(20));
        relay.inject(ModelRateLimit, FaultSettings { retry_after: wait, ..Default::default() });
        relay.inject(ModelOverload, FaultSettings::default());
        relay.inject(ModelHang, FaultSettings { duration: wait, ..Default::default() });

        let limited = relay.rig.turned_away(ask(path, &first)).await;
        let waits = ["retry-after", "retry-after-ms"].map(|name| limited.headers()[name].to_str().unwrap());
        assert_eq!((limited.status().as_u16(), waits), (429, ["1", "20"]));
        assert_eq!(serde_json::from_slice::<Value>(limited.body()).unwrap().pointer(place), Some(&json!(word)));
        for status in [overloaded, 504] {
            assert_eq!(relay.rig.turned_away(ask(path, &first)).await.status(), status);
        }
        let news = relay.news();
        assert_eq!((news.len(), &*news[2], &*news[3]), (6, "input Refund it.", "hit the model's API answered 429"));
    }
}

#[tokio::test]
async fn a_damaged_reply_is_recorded_as_the_agent_got_it() {
    for Script { path, first, whole, streamed, .. } in scripts() {
        for (reply, is_streamed) in [(whole, false), (streamed, true)] {
            for kind in [ModelCutShort, ModelDisconnect, ModelBadArguments] {
                let mut relay = ModelRig::new().await;
                relay.inject(kind, FaultSettings::default());
                let sent = relay.rig.send(ask(path, &first));
                relay.rig.arrival().await.reply.send(reply.clone().map(|body| ok(body).into_body())).unwrap();
                let got = soon(soon(sent).await.unwrap().into_body().collect()).await.map(|body| body.to_bytes());

                let news = relay.news().split_off(3);
                let case = format!("{path} {kind:?} {is_streamed}: {news:?}");
                assert_eq!(got.is_err(), kind == ModelDisconnect, "{case}");
                assert!(news.last().unwrap().starts_with("hit") && !news.concat().contains("opaque"), "{case}");
                let got = String::from_utf8(got.unwrap_or_default().into()).unwrap();
                if kind == ModelBadArguments {
                    assert!(news[1].ends_with("spoilt") && !news[1].contains("1.5") && !got.contains("1.5"), "{case}");
                    assert_eq!((&*news[0], &*news[2]), ("output On it. One moment.", "hit"), "{case}");
                    continue;
                }
                // Half a sentence is not stored, and the call never came.
                assert!(news[..news.len() - 1].iter().all(|line| line == "output On it."), "{case}");
                assert!(!got.contains("1.5") && news.last().unwrap().len() > "hit".len(), "{case}");
                assert!(
                    is_streamed || kind == ModelDisconnect || serde_json::from_str::<Value>(&got).is_ok(),
                    "{case}"
                );
            }
        }
    }
}

#[tokio::test]
async fn bad_arguments_have_not_fired_on_a_reply_with_no_call() {
    let mut relay = ModelRig::new().await;
    relay.inject(ModelBadArguments, FaultSettings::default());
    assert_eq!(relay.chat(&[user("Hi.")], &says("Hello.")).await, ["input Hi.", "output Hello."]);
}

#[tokio::test]
async fn a_hidden_result_stays_hidden_when_the_conversation_is_compacted() {
    let [_, Script { path, first, whole: reply, second, .. }, ..] = scripts();
    let mut relay = ModelRig::new().await;
    relay.inject(ToolError, FaultSettings::default());
    relay.passes(path, first, reply).await;
    let compacted =
        whole(json!({ "output": [user("Refund it."), { "type": "compaction", "encrypted_content": "x" }] }));
    let forwarded = relay.exchange(ask("/v1/responses/compact", &second), compacted).await.0;
    assert!(forwarded.contains("The tool failed") && !forwarded.contains("paid"), "{forwarded}");
    assert_eq!(relay.news(), [r#"result 1 Ok "paid" seen ToolError "Error: The tool failed""#]);
}

#[tokio::test]
async fn results_that_smolagents_sends_as_text_are_read_and_can_be_hit() {
    let mut relay = ModelRig::new().await;
    let body = |history: &[Value]| json!({ "messages": history, "tools": [{ "name": "t" }] });
    let mut both = calls("a", "get", 1);
    both["tool_calls"].as_array_mut().unwrap().push(calls("b", "pay", 2)["tool_calls"][0].clone());
    relay.log.lines.faults.lock().push_back(None);
    relay.inject(LoseReply, FaultSettings::default());
    relay.passes(CHAT, body(&[user("Go.")]), chat_reply(&both)).await;

    let listed =
        says("Calling tools:\n[{'id': 'a', 'type': 'function', 'function': {}}, {'id': 'b', 'type': 'function'}]");
    let history = body(&[user("Go."), listed.clone(), user("Observation:\nok\nok")]);
    let forwarded = relay.exchange(ask(CHAT, &history), chat_reply(&calls("c", "pay", 3))).await.0;
    assert!(forwarded.contains(r"Observation:\nok\nError: Request timed out"), "{forwarded}");
    let lost = r#"result 2 Ok "ok" seen Unanswered "Error: Request timed out""#;
    assert_eq!(relay.news(), [r#"result 1 Ok "ok""#, lost, r#"function 3 pay {"n":3}"#]);

    let raised = "Observation:\nok\nok\nError:\nError executing tool 'pay': no\nNow let's retry: take care not to repeat previous errors!";
    let history = body(&[user("Go."), listed, user(raised)]);
    let forwarded = relay.exchange(ask(CHAT, &history), chat_reply(&says("No."))).await.0;
    assert!(forwarded.contains(r"timed out\nError:\nError executing"), "{forwarded}");
    assert_eq!(
        relay.news(),
        [r#"result 3 ToolError by Upstream "Error:\nError executing tool 'pay': no""#, "output No."]
    );
}
