//! Each message and each result is reported once, however a client repeats its history.

use http::Response;
use serde_json::{Value, json};

use super::{CHAT, ModelRig, answers, ask, calls, chat_reply, says, user, whole};
use crate::relay::rig::{WithHeader, ok, receive, request};

#[tokio::test]
async fn words_and_calls_that_really_come_again_are_reported_again() {
    let mut relay = ModelRig::new().await;
    let mut history = vec![user("yes")];
    let mut news = relay.chat(&history, &calls("call_0", "refund", 1)).await;
    for number in 1..=2 {
        history.extend([calls("call_0", "refund", 1), answers("call_0", &format!("paid {number}"))]);
        news.extend(relay.chat(&history, &says("OK")).await);
        history.extend([says("OK"), user("yes")]);
        news.extend(relay.chat(&history, &calls("call_0", "refund", 1)).await);
    }
    let turn = |n: u32| {
        [
            format!("function {n} refund {{\"n\":1}}"),
            format!("result {n} Ok \"paid {n}\""),
            "output OK".into(),
            "input yes".into(),
        ]
    };
    assert_eq!(news[1..9], [turn(1), turn(2)].concat());
    assert_eq!((news.len(), relay.completions("conversation")), (10, json!([1, 1, 1, 1, 1])));
}

#[tokio::test]
async fn a_history_that_is_trimmed_or_rewritten_goes_on_with_its_conversation() {
    let (first, second) = (calls("a", "get", 1), calls("b", "refund", 2));
    let tail = [second.clone(), answers("b", "paid")];
    let rewritten = [
        (vec![], vec![]),
        (vec![first.clone(), answers("a", "found")], vec![]),
        (vec![user("Go."), first.clone(), answers("a", "[cleared]")], vec![]),
        (vec![user("So far: a lookup.")], vec!["instructions So far: a lookup."]),
    ];
    for (start, told) in rewritten {
        let mut relay = ModelRig::new().await;
        relay.chat(&[user("Go.")], &first).await;
        relay.chat(&[user("Go."), first.clone(), answers("a", "found")], &second).await;
        let news = relay.chat(&[start, tail.to_vec()].concat(), &says("Done.")).await;
        assert_eq!(news, [told, vec![r#"result 2 Ok "paid""#, "output Done."]].concat());
        assert_eq!(relay.completions("conversation"), json!([1, 1, 1]));
    }
}

#[tokio::test]
async fn conversations_that_begin_alike_get_their_own_results() {
    let mut relay = ModelRig::new().await;
    for id in ["a", "b"] {
        assert_eq!(relay.chat(&[user("Go.")], &calls(id, "refund", 1)).await[0], "input Go.");
    }
    for (id, number) in [("a", 1), ("b", 2)] {
        let news = relay.chat(&[user("Go."), calls(id, "refund", 1), answers(id, id)], &says("Done.")).await;
        assert_eq!(news, [format!("result {number} Ok \"{id}\""), "output Done.".into()]);
    }
    assert_eq!(relay.completions("conversation"), json!([1, 2, 1, 2]));
}

#[tokio::test]
async fn requests_that_are_under_way_together_each_get_their_reply() {
    let mut relay = ModelRig::new().await;
    let body = json!({ "messages": [user("Go.")] });
    let sent = [(); 2].map(|()| relay.rig.send(ask(CHAT, &body).with("seamline-episode", "e")));
    for (arrival, id) in [(relay.rig.arrival().await, "a"), (relay.rig.arrival().await, "b")] {
        arrival.reply.send(ok(chat_reply(&calls(id, id, 1)).into_body())).unwrap();
    }
    for sent in sent {
        receive(sent).await;
    }
    let news = relay.news();
    for id in ["b", "a"] {
        let number = news.iter().position(|line| line.ends_with(&format!("{id} {{\"n\":1}}"))).unwrap();
        let news = relay.chat_in("e", &[user("Go."), calls(id, id, 1), answers(id, "ok")], &says("Done.")).await;
        assert_eq!(news[0], format!("result {number} Ok \"ok\""));
    }
}

#[tokio::test]
async fn a_retry_reports_nothing_twice_and_starting_over_reports_the_new_call() {
    let mut relay = ModelRig::new().await;
    let call = calls("c", "refund", 1);
    relay.chat(&[user("Go.")], &call).await;
    let history = [user("Go."), call.clone(), answers("c", "paid")];
    let overloaded = || Response::builder().status(503).body(String::new()).unwrap();
    assert_eq!(relay.passes(CHAT, json!({ "messages": history }), overloaded()).await.len(), 2);
    assert_eq!(
        relay.passes(CHAT, json!({ "messages": history }), overloaded()).await,
        ["the model's API answered 503"]
    );

    assert_eq!(relay.chat(&[user("Go.")], &call).await, [r#"function 2 refund {"n":1}"#]);
    assert_eq!(relay.chat(&history, &says("Done.")).await, [r#"result 2 Ok "paid""#, "output Done."]);
    assert_eq!(relay.completions("conversation"), json!([1, 1, 1, 1, 1]));
}

#[tokio::test]
async fn episodes_share_nothing() {
    let mut relay = ModelRig::new().await;
    let history = [json!({ "role": "system", "content": "Be kind." }), user("Go.")];
    for episode in ["a", "b"] {
        assert_eq!(
            relay.chat_in(episode, &history, &says("No.")).await,
            ["instructions Be kind.", "input Go.", "output No."]
        );
    }
}

#[tokio::test]
async fn a_call_that_the_model_never_made_is_only_recounted() {
    let mut relay = ModelRig::new().await;
    let mut history = vec![user("Example."), calls("x", "refund", 1), answers("x", "paid"), says("Paid."), user("Go.")];
    assert_eq!(
        relay.chat(&history, &says("Sure?")).await,
        [
            "instructions Example.",
            r#"recounted 1 refund {"n":1}"#,
            "instructions Paid.",
            r#"result 1 Ok "paid""#,
            "input Go.",
            "output Sure?"
        ]
    );
    history.extend([says("Sure?"), user("Yes."), calls("y", "refund", 2), answers("y", "paid")]);
    assert_eq!(
        relay.chat(&history, &says("Done.")).await,
        [r#"recounted 2 refund {"n":2}"#, r#"result 2 Ok "paid""#, "input Yes.", "output Done."]
    );
}

#[tokio::test]
async fn a_call_that_is_copied_to_another_conversation_is_known_there() {
    let mut relay = ModelRig::new().await;
    let (first, second) = (calls("a", "get", 1), calls("b", "get", 2));
    relay.chat_in("e", &[user("One.")], &first).await;
    relay.chat_in("e", &[user("Two.")], &second).await;
    let merged = [user("One."), first, answers("a", "1"), second, answers("b", "2")];
    assert_eq!(
        relay.chat_in("e", &merged, &says("Both.")).await,
        [r#"result 1 Ok "1""#, r#"result 2 Ok "2""#, "output Both."]
    );
}

#[tokio::test]
async fn a_history_that_the_provider_keeps_is_followed_by_its_ids() {
    let call = json!({ "type": "function_call", "id": "fc_1", "call_id": "c", "name": "refund", "arguments": "{}" });
    let result = json!({ "type": "function_call_output", "call_id": "c", "output": "paid" });
    let referred = json!([user("Go."), { "type": "item_reference", "id": "fc_1" }, result]);
    for (first, second) in [
        (json!({ "input": "Go." }), json!({ "previous_response_id": "r1", "input": [result] })),
        (json!({ "input": "Go.", "conversation": "k" }), json!({ "conversation": { "id": "k" }, "input": [result] })),
        (json!({ "input": "Go." }), json!({ "input": referred })),
    ] {
        let mut relay = ModelRig::new().await;
        relay.passes("/responses", first, whole(json!({ "id": "r1", "output": [call] }))).await;
        let failed = Response::builder().status(429).body(String::new()).unwrap();
        assert_eq!(relay.passes("/responses", second.clone(), failed).await[0], r#"result 1 Ok "paid""#);
        let done = || whole(json!({ "id": "r2", "output": [says("Done.")] }));
        assert_eq!(relay.passes("/responses", second, done()).await, ["output Done."]);
        let again = json!({ "previous_response_id": "r2", "input": "Go." });
        assert_eq!(relay.passes("/responses", again, done()).await, ["input Go.", "output Done."]);
        assert_eq!(relay.completions("conversation"), json!([1, 1, 1, 1]));
    }

    let unseen = json!({ "previous_response_id": "r0", "input": "Go." });
    let news = ModelRig::new().await.passes("/responses", unseen, whole(json!({ "output": [] }))).await;
    assert!(news[0].starts_with("opaque Request"), "{news:?}");
}

#[tokio::test]
async fn a_subagent_that_inherits_the_history_cannot_answer_its_parents_call() {
    let mut relay = ModelRig::new().await;
    let spawn = calls("s", "spawn", 1);
    let mut send = async |agent: Option<&str>, history: &[Value], answer: &Value| {
        let body = json!({ "messages": history });
        let request = ask(CHAT, &body).with("x-claude-code-session-id", "session");
        let request = agent.into_iter().fold(request, |request, agent| request.with("x-claude-code-agent-id", agent));
        relay.passes_request(request, &body, chat_reply(answer)).await
    };
    let task = user("<system-reminder>Be brief.</system-reminder>\nGo.");
    assert_eq!(send(None, &[task], &spawn).await[..2], ["instructions Be brief.", "input Go."]);
    let inherited = [user("Go."), spawn.clone(), answers("s", "aborted"), user("Check.")];
    assert_eq!(send(Some("child"), &inherited, &says("Fine.")).await, ["input Check.", "output Fine."]);
    let own = [user("Go."), spawn, answers("s", "Fine.")];
    assert_eq!(send(None, &own, &says("Done.")).await, [r#"result 1 Ok "Fine.""#, "output Done."]);
    assert_eq!(
        json!([relay.completions("conversation"), relay.completions("delegated")]),
        json!([[1, 2, 1], [null, true, null]])
    );
}

/// Long enough that a change at its end is far from the bytes by which a stretch is looked up.
fn long(ending: &str) -> String {
    format!("{}{ending}", "Many words. ".repeat(30))
}

#[tokio::test]
async fn a_message_that_differs_from_a_known_one_in_a_single_byte_is_read() {
    let mut relay = ModelRig::new().await;
    for ending in ["1", "1", "2"] {
        let prompt = json!({ "role": "system", "content": long(ending) });
        relay.chat_in("e", &[prompt, user(&long("Go."))], &says("Done.")).await;
    }
    let prompts: Vec<_> = relay.log.lines.lines().into_iter().filter(|line| line.starts_with("instr")).collect();
    assert_eq!(prompts, ["1", "2"].map(|ending| format!("instructions {}", long(ending))));
}

#[tokio::test]
async fn bytes_that_are_known_from_one_episode_are_reported_in_full_for_another() {
    let mut relay = ModelRig::new().await;
    let history = [user(&long("Go.")), calls("a", "refund", 1), answers("a", &long("paid")), user(&long("More."))];
    let tools = json!([{ "type": "function", "function": { "name": "refund", "description": long("") } }]);
    let body = json!({ "messages": history, "system": long("Be brief."), "tools": tools });
    let mut news = Vec::new();
    for episode in ["one", "one", "two"] {
        let request = ask(CHAT, &body).with("seamline-episode", episode);
        news.push(relay.passes_request(request, &body, chat_reply(&says("Done."))).await);
    }
    assert_eq!((news[0].len(), &news[1][..]), (7, &["output Done.".to_owned()][..]));
    assert_eq!(news[2].join("\n"), news[0].join("\n").replace(" 1 ", " 2 "));
    assert_eq!(relay.completions("toolless"), json!([null, null, null]));
}

#[tokio::test]
async fn a_body_that_goes_wrong_after_known_bytes_is_opaque() {
    let mut relay = ModelRig::new().await;
    let body = json!({ "messages": [user(&long("Go."))] }).to_string();
    let start = body.strip_suffix("]}").unwrap();
    for (ending, is_json) in
        [("]}", true), (" ]\n} ", true), (",]}", false), ("]", false), ("]}{", false), ("{}]}", false)]
    {
        let before = relay.rig.log.lines().len();
        relay.exchange(request("POST", CHAT, format!("{start}{ending}")), chat_reply(&says("Done."))).await;
        let news = relay.rig.log.lines().split_off(before);
        assert_eq!(!news.contains(&"opaque Request: the request is not JSON".to_owned()), is_json, "{ending} {news:?}");
    }
}
