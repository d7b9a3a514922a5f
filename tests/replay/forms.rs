//! A model's reply is served whole or streamed, whichever way it was recorded.

use serde_json::{Value, json};

use super::rig::{Mock, Proxy, assert_has, chat, chat_stream, completion, events, json_reply, reply, streamed};
use crate::mesh::rig::{Project, text};

/// One way to stream the reply "Hello".
struct Api {
    whole_target: &'static str,
    stream_target: &'static str,
    request: fn(&str) -> Value,
    whole: Value,
    /// Where the whole reply has its text.
    pointer: &'static str,
    content_type: &'static str,
    stream: String,
    /// What a stream must have, besides the text.
    marks: &'static [&'static str],
}

fn apis() -> Vec<Api> {
    let of_events = |target, request, whole, pointer, stream, marks| Api {
        whole_target: target,
        stream_target: target,
        request,
        whole,
        pointer,
        content_type: "text/event-stream",
        stream,
        marks,
    };
    let gemini =
        |words: &str| json!({ "candidates": [{ "content": { "role": "model", "parts": [{ "text": words }] } }] });
    let last = |words| {
        let mut last = gemini(words);
        last["candidates"][0]["finishReason"] = "STOP".into();
        last
    };
    let of_gemini = |stream_target, content_type, stream, marks| Api {
        whole_target: "/v1beta/models/m:generateContent",
        stream_target,
        request: |words| json!({ "contents": [{ "role": "user", "parts": [{ "text": words }] }] }),
        whole: last("Hello"),
        pointer: "/candidates/0/content/parts/0/text",
        content_type,
        stream,
        marks,
    };
    let ollama =
        |words: &str, done| json!({ "model": "m", "message": { "role": "assistant", "content": words }, "done": done });
    let item = json!({ "id": "i", "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Hello" }] });
    let response = json!({ "id": "r", "object": "response", "status": "completed", "output": [item] });
    let message = |content| json!({ "id": "m", "type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn" });
    let delta =
        |words| json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": words } });
    vec![
        of_events(
            "/api/v1/chat/completions",
            chat as fn(&str) -> Value,
            completion("Hello"),
            "/choices/0/message/content",
            chat_stream(&[json!({ "role": "assistant", "content": "Hel" }), json!({ "content": "lo" })]),
            &["\"delta\"", "data: [DONE]"][..],
        ),
        of_events(
            "/v1/responses",
            |words| json!({ "model": "m", "input": words }),
            response.clone(),
            "/output/0/content/0/text",
            events(&[
                json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
                json!({ "type": "response.completed", "response": response }),
            ]),
            &["event: response.output_text.delta", "event: response.completed"],
        ),
        of_events(
            "/v1/messages",
            chat,
            message(json!([{ "type": "text", "text": "Hello" }])),
            "/content/0/text",
            events(&[
                json!({ "type": "message_start", "message": message(json!([])) }),
                json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
                delta("Hel"),
                delta("lo"),
                json!({ "type": "content_block_stop", "index": 0 }),
                json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }),
                json!({ "type": "message_stop" }),
            ]),
            &["text_delta", "event: message_stop"],
        ),
        of_gemini(
            "/v1beta/models/m:streamGenerateContent?alt=sse",
            "text/event-stream",
            events(&[gemini("Hel"), last("lo")]),
            &["data: {", "STOP"][..],
        ),
        of_gemini(
            "/v1beta/models/m:streamGenerateContent",
            "application/json",
            json!([gemini("Hel"), last("lo")]).to_string(),
            &["\r\n\r\n[{", "STOP"],
        ),
        Api {
            content_type: "application/x-ndjson",
            ..of_events(
                "/api/chat",
                chat,
                ollama("Hello", true),
                "/message/content",
                format!("{}\n{}\n", ollama("Hel", false), ollama("lo", true)),
                &["\"done\":true"],
            )
        },
    ]
}

impl Api {
    /// The target and the body of a request. Gemini's has no `stream`.
    fn ask(&self, words: &str, is_streamed: bool) -> (&'static str, Value) {
        let mut request = (self.request)(words);
        if self.whole_target == self.stream_target {
            request["stream"] = is_streamed.into();
        }
        (if is_streamed { self.stream_target } else { self.whole_target }, request)
    }
}

#[tokio::test]
async fn each_api_is_streamed_from_a_whole_reply_and_the_reverse() {
    let model = Mock::start(|heard| {
        let is_streamed = heard.body.to_string().contains("streamed");
        let is_meant = |api: &Api| api.ask("", is_streamed).0 == heard.target();
        let api = apis().into_iter().find(is_meant).unwrap();
        if is_streamed {
            reply(&format!("200 OK\r\ncontent-type: {}", api.content_type), api.stream)
        } else {
            json_reply(&api.whole)
        }
    });
    // The upstream's own path has a part of Ollama's, by which that API is known.
    let (project, upstream) = (Project::new(), format!("{}/api", model.url));
    let recording = Proxy::record(&project, "model", &upstream).await;
    for (nth, api) in apis().iter().enumerate() {
        for (target, request) in [api.ask(&format!("whole {nth}"), false), api.ask(&format!("streamed {nth}"), true)] {
            assert_eq!(recording.post(target, request).await.unwrap().0, 200);
        }
    }
    recording.save().await;

    let replay = Proxy::replay(&project, "model", &upstream).await;

    for (nth, api) in apis().iter().enumerate() {
        let (target, request) = api.ask(&format!("streamed {nth}"), false);
        let (_, whole) = replay.post(target, request).await.unwrap();
        assert_eq!(whole.pointer(api.pointer), Some(&json!("Hello")), "{target}: {whole}");

        let (target, request) = api.ask(&format!("whole {nth}"), true);
        let stream = replay.read_until(api.marks[api.marks.len() - 1], target, request).await;
        assert_has(&stream, &[&["200 OK", api.content_type, "Hello"], api.marks].concat());
    }
}

#[tokio::test]
async fn an_api_whose_stream_cannot_be_made_is_served_only_as_it_was_recorded() {
    let (project, model) = (Project::new(), Mock::start(|_| json_reply(&json!({ "choices": [{ "text": "Hello" }] }))));
    let request = json!({ "model": "m", "prompt": "Hi." });
    let recording = Proxy::record(&project, "model", &model.url).await;
    let recorded = recording.post("/v1/completions", request.clone()).await;
    recording.save().await;

    let replay = Proxy::replay(&project, "model", &model.url).await;

    let (_, miss) = replay.post("/v1/completions", streamed(request.clone())).await.unwrap();
    assert_has(text(&miss["error"]), &["REPLAY.MISS", "stream"]);
    assert_eq!(replay.post("/v1/completions", request).await, recorded);
}
