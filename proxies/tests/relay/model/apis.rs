//! One conversation on each API, whole and streamed, gives the same records.

use http::Response;
use serde_json::{Value, json};

use super::{CHAT, ModelRig, ask, calls, delta, events, says, typed, user, whole};
use crate::relay::log::Disk;
use crate::relay::rig::{WithHeader, get, gzip, ok, request, soon, status};

/// A request that a user's message begins, the reply that calls `refund`, and the request with its result.
pub struct Script {
    pub path: &'static str,
    pub first: Value,
    pub whole: Response<String>,
    pub streamed: Response<String>,
    pub second: Value,
}

pub fn scripts() -> [Script; 5] {
    [chat(), responses(), anthropic(), gemini(), ollama()]
}

fn chat() -> Script {
    let tools = json!([{ "type": "function", "function": { "name": "refund", "parameters": {} } }]);
    let function = json!({ "name": "refund", "arguments": "{\"n\": 1.50}" });
    let message = json!({ "role": "assistant", "content": "On it. One moment.", "tool_calls": [{ "id": "c", "function": function }] });
    let usage = json!({ "prompt_tokens": 7, "completion_tokens": 3 });
    let fragment = |fragment: Value| delta(json!({ "tool_calls": [fragment] }));
    let opening = [json!({ "role": "system", "content": "Be kind." }), user("Refund it.")];
    let result = json!({ "role": "tool", "tool_call_id": "c", "content": "paid" });
    Script {
        path: "/openai/deployments/d/chat/completions?api-version=1",
        first: json!({ "model": "m", "messages": opening, "tools": tools }),
        whole: whole(json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }], "usage": usage })),
        streamed: events(&[
            json!({ "choices": [], "prompt_filter_results": [] }),
            delta(json!({ "role": "assistant", "content": "On it. O" })),
            delta(json!({ "content": "ne moment." })),
            fragment(json!({ "index": 0, "id": "c", "function": { "name": "refund", "arguments": "" } })),
            fragment(json!({ "index": 0, "function": { "arguments": "{\"n\": 1" } })),
            fragment(json!({ "index": 0, "function": { "arguments": ".50}" } })),
            json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls" }] }),
            json!({ "choices": [], "usage": usage }),
            json!("[DONE]"),
        ]),
        second: json!({ "model": "m", "messages": [opening[0], opening[1], message, result], "tools": tools }),
    }
}

fn responses() -> Script {
    let tools = json!([{ "type": "function", "name": "refund", "parameters": {} }]);
    let text = json!({ "type": "message", "id": "msg_1", "role": "assistant", "content": [{ "type": "output_text", "text": "On it. One moment." }] });
    let call = json!({ "type": "function_call", "id": "fc_1", "call_id": "c", "name": "refund", "arguments": "{\"n\": 1.50}" });
    let reasoning =
        json!({ "type": "reasoning", "id": "rs_1", "summary": [{ "type": "summary_text", "text": "Hm." }] });
    let usage = json!({ "input_tokens": 7, "output_tokens": 3 });
    let response =
        json!({ "id": "r", "status": "completed", "output": [reasoning, text, call], "usage": usage, "error": null });
    let done = |item: &Value| json!({ "type": "response.output_item.done", "item": item });
    let result = json!({ "type": "function_call_output", "call_id": "c", "output": "paid" });
    Script {
        path: "/v1/responses",
        first: json!({ "model": "m", "instructions": "Be kind.", "input": "Refund it.", "tools": tools }),
        whole: whole(response.clone()),
        streamed: events(&[
            json!({ "type": "response.created", "response": { "id": "r", "status": "in_progress" } }),
            done(&reasoning),
            json!({ "type": "response.output_text.delta", "delta": "On it. O" }),
            json!({ "type": "response.output_text.delta", "delta": "ne moment." }),
            done(&text),
            json!({ "type": "response.function_call_arguments.delta", "delta": "{\"n\": 1.50}" }),
            done(&call),
            json!({ "type": "response.completed", "response": response }),
        ]),
        second: json!({ "model": "m", "instructions": "Be kind.", "input": [user("Refund it."), reasoning, text, call, result], "tools": tools }),
    }
}

fn anthropic() -> Script {
    let tools = json!([{ "name": "refund", "input_schema": {} }]);
    let call: Value =
        serde_json::from_str(r#"{"type":"tool_use","id":"c","name":"refund","input":{"n":1.5}}"#).unwrap();
    let content = json!([{ "type": "text", "text": "On it. One moment." }, call]);
    let usage = json!({ "input_tokens": 2, "cache_read_input_tokens": 5, "output_tokens": 3 });
    let start =
        |index: u32, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let more = |index: u32, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let stop = |index: u32| json!({ "type": "content_block_stop", "index": index });
    let cached = json!({ "role": "user", "content": [{ "type": "text", "text": "Refund it.", "cache_control": {} }] });
    let result =
        json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "c", "content": "paid" }] });
    let history = json!([user("Refund it."), { "role": "assistant", "content": content }, result]);
    Script {
        path: "/v1/messages?beta=true",
        first: json!({ "model": "m", "system": [{ "type": "text", "text": "Be kind." }], "messages": [cached], "tools": tools }),
        whole: whole(
            json!({ "type": "message", "id": "r", "content": content, "stop_reason": "tool_use", "usage": usage }),
        ),
        streamed: events(&[
            json!({ "type": "message_start", "message": { "id": "r", "content": [], "usage": usage } }),
            start(0, json!({ "type": "text", "text": "" })),
            more(0, json!({ "type": "text_delta", "text": "On it. O" })),
            more(0, json!({ "type": "text_delta", "text": "ne moment." })),
            stop(0),
            start(1, json!({ "type": "tool_use", "id": "c", "name": "refund", "input": {} })),
            more(1, json!({ "type": "input_json_delta", "partial_json": "{\"n\": 1" })),
            more(1, json!({ "type": "input_json_delta", "partial_json": ".50}" })),
            stop(1),
            json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 3 } }),
            json!({ "type": "message_stop" }),
        ]),
        second: json!({ "model": "m", "system": "Be kind.", "messages": history, "tools": tools }),
    }
}

fn gemini() -> Script {
    let tools = json!([{ "functionDeclarations": [{ "name": "refund", "parameters": {} }] }]);
    let system = json!({ "parts": [{ "text": "Be kind." }] });
    let call = json!({ "functionCall": { "name": "refund", "args": { "n": 1.5 } }, "thoughtSignature": "a+b" });
    let usage = json!({ "promptTokenCount": 7, "candidatesTokenCount": 2, "thoughtsTokenCount": 1 });
    let chunk = |parts: Value| json!({ "candidates": [{ "content": { "role": "model", "parts": parts } }] });
    let last = |parts: Value| json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }], "usageMetadata": usage });
    let opening = json!({ "parts": [{ "text": "Refund it." }] });
    // The client keeps each chunk as a message, and invents an id.
    let history = json!([
        opening,
        { "role": "model", "parts": [{ "text": "On it. O" }] },
        { "role": "model", "parts": [{ "text": "ne moment." }] },
        { "role": "model", "parts": [{ "functionCall": { "id": "x", "name": "refund", "args": { "n": 1.5 } } }] },
        { "role": "user", "parts": [{ "functionResponse": { "id": "x", "name": "refund", "response": { "result": "paid" } } }] },
    ]);
    Script {
        path: "/v1beta/models/m:streamGenerateContent?alt=sse",
        first: json!({ "systemInstruction": system, "contents": [opening], "tools": tools }),
        whole: whole(last(json!([{ "text": "Hm.", "thought": true }, { "text": "On it. One moment." }, call]))),
        streamed: events(&[
            chunk(json!([{ "text": "On it. O" }])),
            chunk(json!([{ "text": "ne moment." }])),
            last(json!([call])),
        ]),
        second: json!({ "systemInstruction": system, "contents": history, "tools": tools }),
    }
}

fn ollama() -> Script {
    let Script { first, .. } = chat();
    let call = json!([{ "function": { "name": "refund", "arguments": { "n": 1.5 } } }]);
    let message = json!({ "role": "assistant", "content": "On it. One moment.", "tool_calls": call });
    let last = |message: &Value| json!({ "message": message, "done": true, "prompt_eval_count": 7, "eval_count": 3 });
    let lines = [
        json!({ "message": { "content": "On it. O" }, "done": false }),
        json!({ "message": { "content": "ne moment.", "tool_calls": call }, "done": false }),
        last(&says("")),
    ];
    let mut second = first.clone();
    let result = json!({ "role": "tool", "tool_name": "refund", "content": "paid" });
    second["messages"].as_array_mut().unwrap().extend([message.clone(), result]);
    Script {
        path: "/api/chat",
        first,
        whole: whole(last(&message)),
        streamed: typed("application/x-ndjson", lines.map(|line| line.to_string()).join("\n")),
        second,
    }
}

#[tokio::test]
async fn every_api_gives_the_same_records_whole_and_streamed() {
    for Script { path, first, whole, streamed, second } in scripts() {
        for reply in [whole, streamed] {
            let mut relay = ModelRig::new().await;
            let news = relay.passes(path, first.clone(), reply).await;
            assert_eq!(
                news.iter().map(|line| line.replace("1.50", "1.5")).collect::<Vec<_>>(),
                [
                    "instructions Be kind.",
                    r#"tools [{"inputSchema":{},"name":"refund"}]"#,
                    "input Refund it.",
                    "output On it. One moment.",
                    r#"function 1 refund {"n":1.5}"#,
                ],
                "{path}"
            );
            let completion =
                ["model", "input_tokens", "output_tokens"].map(|field| relay.completions(field)[0].clone());
            assert_eq!(json!(completion), json!(["m", 7, 3]), "{path}");

            let failed = Response::builder().status(500).body("the key sk-1 is wrong".to_owned()).unwrap();
            let news = relay.passes(path, second.clone(), failed).await;
            assert!(news[0].starts_with("result 1 Ok") && news[0].contains("paid"), "{path}: {news:?}");
            assert_eq!(news[1..], ["the model's API answered 500"], "{path}");
            assert_eq!(relay.completions("conversation"), json!([1, 1]), "{path}");
        }
    }
}

#[tokio::test]
async fn streamed_calls_are_told_apart_however_a_server_numbers_them() {
    let call = |index: Value, id: Value, tool: Value, args: &str| {
        delta(json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": tool, "arguments": args } }] }))
    };
    let (none, zero, one) = (|| Value::Null, || json!(0), || json!(1));
    let (a, b) = (|| json!("a"), || json!("b"));
    let streams = [
        // Interleaved.
        vec![
            call(zero(), a(), a(), "{\"n\""),
            call(one(), b(), b(), ""),
            call(zero(), none(), none(), ":1}"),
            call(one(), none(), none(), "{}"),
        ],
        // The same index, and no index.
        vec![call(zero(), a(), a(), "{\"n\":1}"), call(zero(), b(), b(), "{}")],
        vec![call(none(), a(), a(), "{\"n\""), call(none(), none(), none(), ":1}"), call(none(), b(), b(), "")],
        // No id, and the id and name in every fragment.
        vec![call(zero(), none(), a(), "{\"n\":1}"), call(zero(), none(), b(), "{}")],
        vec![
            call(zero(), a(), a(), "{\"n\""),
            call(zero(), a(), a(), ":1}"),
            call(zero(), a(), a(), ""),
            call(one(), b(), b(), "{}"),
        ],
    ];
    for mut stream in streams {
        stream.push(json!("[DONE]"));
        let news = ModelRig::new().await.passes(CHAT, json!({ "messages": [user("Go.")] }), events(&stream)).await;
        assert_eq!(news, ["input Go.", r#"function 1 a {"n":1}"#, "function 2 b {}"], "{stream:?}");
    }
}

#[tokio::test]
async fn a_stream_is_read_compressed_untyped_or_as_an_array() {
    let stream = events(&[delta(says("Hello.")), json!("[DONE]")]).into_body();
    let body = json!({ "messages": [user("Hi.")], "stream": true });
    let compressed = ok(gzip(&stream)).with("content-type", "text/event-stream").with("content-encoding", "gzip");
    for reply in [compressed, ok(stream.replace('\n', "\r\n")), ok(stream.trim_end())] {
        let mut relay = ModelRig::new().await;
        relay.rig.exchange(ask(CHAT, &body), reply).await;
        assert_eq!(relay.news(), ["input Hi.", "output Hello."]);
    }
    let chunk = |text| json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }] });
    let (body, array) = (json!({ "contents": { "parts": [{ "text": "Hi." }] } }), json!([chunk("Hel"), chunk("lo.")]));
    let news = ModelRig::new().await.passes("/v1/models/m:streamGenerateContent", body, whole(array)).await;
    assert_eq!(news, ["input Hi.", "output Hello."]);
}

#[tokio::test]
async fn hosted_tools_are_recorded_with_their_results_and_without_their_tokens() {
    let mut relay = ModelRig::new().await;
    let tools = json!([{ "type": "mcp", "server_url": "https://tools.example", "authorization": "secret" }]);
    let asked = json!({ "type": "mcp_approval_request", "id": "ask", "name": "refund", "arguments": "{}" });
    let search = json!({ "type": "web_search_call", "id": "w", "status": "failed", "action": { "query": "q" } });
    let reply = whole(json!({ "id": "r", "output": [search, asked] }));
    assert_eq!(
        relay.passes("/responses", json!({ "input": "Go.", "tools": tools }), reply).await,
        [
            r#"tools [{"name":"mcp"}]"#,
            "input Go.",
            r#"hosted 1 web_search_call {"query":"q"}"#,
            "result 1 ToolError by Upstream null",
            "hosted 2 refund {}"
        ]
    );
    let yes = json!([{ "type": "mcp_approval_response", "approval_request_id": "ask", "approve": true }]);
    let made = json!({ "type": "mcp_call", "id": "m", "approval_request_id": "ask", "name": "refund", "arguments": "{}", "output": "paid" });
    assert_eq!(
        relay
            .passes(
                "/responses",
                json!({ "previous_response_id": "r", "input": yes }),
                whole(json!({ "output": [made] }))
            )
            .await,
        ["approval 2 true", r#"result 2 Ok "paid""#]
    );

    let used = json!({ "type": "server_tool_use", "id": "s", "name": "web_fetch", "input": {} });
    let paused = whole(json!({ "content": [used], "stop_reason": "pause_turn" }));
    assert_eq!(
        relay.passes("/messages", json!({ "messages": [user("Fetch.")] }), paused).await,
        ["input Fetch.", "hosted 3 web_fetch {}"]
    );
    let history = json!({ "messages": [user("Fetch."), { "role": "assistant", "content": [used] }] });
    let fetched =
        whole(json!({ "content": [{ "type": "web_fetch_tool_result", "tool_use_id": "s", "content": "page" }] }));
    assert_eq!(relay.passes("/messages", history, fetched).await, [r#"result 3 Ok "page""#]);
}

#[tokio::test]
async fn what_may_hide_a_call_is_forwarded_and_opaque_and_the_rest_leaves_no_record() {
    let mut relay = ModelRig::new().await;
    for harmless in
        [get("/v1/models"), request("POST", "/v1/embeddings", "{}"), request("POST", "/v1/messages/count_tokens", "{}")]
    {
        assert_eq!(relay.rig.exchange(harmless, ok("{}")).await.1.body(), "{}");
    }
    assert!(relay.rig.log.lines().is_empty() && relay.news().is_empty());

    for (path, body) in [("/model/m/converse", "{}"), (CHAT, "{\"messages\": ["), (CHAT, "{}")] {
        assert_eq!(relay.rig.exchange(request("POST", path, body), status(400, "no")).await.0.body(), body);
    }
    assert_eq!(relay.rig.log.lines().iter().filter(|line| line.starts_with("opaque Request")).count(), 3);

    let strange = json!({ "role": "assistant", "content": [{ "type": "new_tool_thing", "x": 1 }] });
    let news = relay.chat(&[user("Go.")], &strange).await;
    assert!(news[1].starts_with("opaque Reply"), "{news:?}");
    let history = [user("Go."), strange, user("And?")];
    assert!(relay.chat(&history, &says("Fine.")).await[0].starts_with("opaque Request"));
    assert_eq!(relay.chat(&history, &says("Fine.")).await, ["output Fine."]);
    for reply in [typed("text/html", "<p>".into()), whole(json!({ "answer": "Done." }))] {
        let news = ModelRig::new().await.passes(CHAT, json!({ "messages": [user("Go.")] }), reply).await;
        assert!(news[1].starts_with("opaque Reply"), "{news:?}");
    }
}

#[tokio::test]
async fn text_that_breaks_off_is_kept_without_the_start_of_a_value() {
    for (sent, kept) in [("Sent to jane.doe@exam", "Sent to"), ("Your card 4111 1111 11", "Your card")] {
        let news = ModelRig::new()
            .await
            .passes(CHAT, json!({ "messages": [user("Go.")] }), events(&[delta(says(sent))]))
            .await;
        assert_eq!(news[1..], [&format!("output {kept}"), "the reply ended early"]);
    }
}

#[tokio::test]
async fn a_call_is_on_record_before_the_agent_gets_it() {
    for disk in [Disk::Healthy, Disk::FailsCommits] {
        let mut relay = ModelRig::new().await;
        let mut stream = relay.rig.stream(ask(CHAT, &json!({ "messages": [user("Go.")] }))).await;
        relay.rig.log.disk.send_replace(Disk::Stalled);
        stream.passes(events(&[delta(says("Text does not wait."))]).into_body()).await;

        let call = events(&[delta(calls("c", "refund", 1))]).into_body();
        stream.feed.send(Ok(call.clone().into())).unwrap();
        relay.log.lines.at_least(3).await;
        relay.rig.log.disk.send_replace(disk);
        let got = soon(http_body_util::BodyExt::frame(&mut stream.client)).await.unwrap();
        assert_eq!(got.ok().map(|frame| frame.into_data().unwrap()), (disk == Disk::Healthy).then(|| call.into()));
    }
}

#[tokio::test]
async fn a_websocket_for_responses_is_declined_so_that_the_client_uses_http() {
    let mut relay = ModelRig::new().await;
    let upgrade = get("/v1/responses").with("connection", "upgrade").with("upgrade", "websocket");
    assert_eq!(relay.rig.turned_away(upgrade).await.status(), 426);
    assert!(relay.rig.log.lines().is_empty());
}
