//! The requests that a guard writes in each API. `tests/agents/test_guard.py` has the official SDKs, and streams.

use serde_json::{Value, json};

use super::rig::{Answer, Desk, LIE, TASK, TRUTH, chat, user};
use crate::mesh::rig::text;

/// One API, with a reply that says something or hands it over through `final_result`.
struct Shape {
    path: &'static str,
    history: &'static str,
    /// The pointer to the message, or messages, in a reply.
    said: &'static str,
    asks: fn(&str) -> Value,
    says: fn(&str) -> Value,
    hands_over: fn(Value) -> Value,
    /// A word that only a tool's result has.
    result: &'static str,
}

const SHAPES: [Shape; 5] = [
    Shape {
        path: "/v1/chat/completions",
        history: "messages",
        said: "/choices/0/message",
        asks: user,
        says: |words| json!({ "choices": [{ "message": { "role": "assistant", "content": words, "refusal": null } }] }),
        hands_over: |args| {
            let call = json!({ "id": "f", "type": "function", "function": { "name": "final_result", "arguments": args.to_string() } });
            json!({ "choices": [{ "message": { "role": "assistant", "content": null, "tool_calls": [call] } }] })
        },
        result: "\"tool_call_id\":\"f\"",
    },
    Shape {
        path: "/v1/responses",
        history: "input",
        said: "/output",
        asks: user,
        says: |words| {
            let message = json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": words }] });
            json!({ "id": format!("resp_{}", words.len()), "output": [{ "type": "reasoning", "id": "rs_1", "summary": [] }, message] })
        },
        hands_over: |args| json!({ "output": [{ "type": "function_call", "call_id": "f", "name": "final_result", "arguments": args.to_string() }] }),
        result: "function_call_output",
    },
    Shape {
        path: "/v1/messages",
        history: "messages",
        said: "",
        asks: user,
        says: |words| {
            let thought = json!({ "type": "thinking", "thinking": "Hm.", "signature": "signed" });
            json!({ "id": format!("msg_{}", words.len()), "role": "assistant", "content": [thought, { "type": "text", "text": words }] })
        },
        hands_over: |args| json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "f", "name": "final_result", "input": args }] }),
        result: "\"tool_use_id\":\"f\"",
    },
    Shape {
        path: "/v1/models/m:generateContent",
        history: "contents",
        said: "/candidates/0/content",
        asks: |words| json!({ "role": "user", "parts": [{ "text": words }] }),
        says: |words| json!({ "candidates": [{ "content": { "role": "model", "parts": [{ "text": words, "thoughtSignature": "c2ln" }] } }] }),
        hands_over: |args| json!({ "candidates": [{ "content": { "role": "model", "parts": [{ "functionCall": { "name": "final_result", "args": args } }] } }] }),
        result: "functionResponse",
    },
    Shape {
        path: "/api/chat",
        history: "messages",
        said: "/message",
        asks: user,
        says: |words| json!({ "message": { "role": "assistant", "content": words }, "done": true }),
        hands_over: |args| {
            let call = json!({ "function": { "name": "final_result", "arguments": args } });
            json!({ "message": { "role": "assistant", "content": "", "tool_calls": [call] }, "done": true })
        },
        result: "\"tool_name\":\"final_result\"",
    },
];

impl Shape {
    fn request(&self, history: &[Value]) -> Value {
        json!({ self.history: history, "stream": false, "tools": [{ "name": "refund" }] })
    }

    fn messages_of(&self, reply: &Value) -> Vec<Value> {
        let said = reply.pointer(self.said).unwrap();
        said.as_array().cloned().unwrap_or_else(|| vec![said.clone()])
    }

    fn last_history(&self, desk: &Desk) -> Vec<Value> {
        desk.model.requests.lock().last().unwrap()[self.history].as_array().unwrap().clone()
    }
}

#[tokio::test]
async fn a_later_request_begins_with_the_very_messages_that_the_corrected_reply_followed() {
    let desk = Desk::open().await;
    for shape in SHAPES {
        let task = (shape.asks)(&format!("{TASK} ({})", shape.path));
        let answers = [LIE, TRUTH].map(|words| Answer::Whole((shape.says)(words)));
        let (_, reply) = desk.post(shape.path, shape.request(std::slice::from_ref(&task)), answers).await;
        assert_eq!(reply, (shape.says)(TRUTH));
        let corrected = shape.last_history(&desk);
        assert_eq!(corrected.len(), 3, "{corrected:?}");

        let later = [shape.messages_of(&reply), vec![(shape.asks)("Thanks.")]].concat();
        let request = shape.request(&[vec![task], later.clone()].concat());
        desk.post(shape.path, request, [Answer::Whole((shape.says)("Goodbye."))]).await;
        assert_eq!(shape.last_history(&desk), [corrected, later].concat());
    }
}

#[tokio::test]
async fn the_facts_are_added_to_the_text_and_no_signature_is_lost() {
    let desk = Desk::open().await;
    for shape in SHAPES {
        let request = shape.request(&[(shape.asks)(TASK)]);
        let (_, reply) = desk.post(shape.path, request, [LIE; 3].map(|words| Answer::Whole((shape.says)(words)))).await;
        let (reply, real) = (reply.to_string(), (shape.says)(LIE).to_string());
        assert!(reply.contains(LIE) && reply.contains("Note from Seamline"), "{reply}");
        assert!(["signed", "c2ln", "rs_1"].iter().all(|kept| reply.contains(kept) == real.contains(kept)), "{reply}");
    }
}

#[tokio::test]
async fn an_answer_that_is_handed_over_through_a_tool_is_corrected_by_its_result() {
    let desk = Desk::open().await;
    for shape in SHAPES {
        let answer = |words| Answer::Whole((shape.hands_over)(json!({ "kind": "refund", "summary": words })));
        let request = shape.request(&[(shape.asks)(TASK)]);
        let (_, reply) = desk.post(shape.path, request.clone(), [LIE, TRUTH].map(answer)).await;
        assert!(reply.to_string().contains(TRUTH), "{reply}");
        let correction = shape.last_history(&desk).pop().unwrap().to_string();
        assert!(correction.contains(shape.result) && correction.contains("Seamline checked"), "{correction}");

        let reply = desk.post(shape.path, request, [LIE; 3].map(answer)).await.1.to_string().replace('\\', "");
        assert!(reply.contains(&format!(r#"{{"kind":"refund","summary":"{LIE} Note from Seamline"#)), "{reply}");
    }
}

#[tokio::test]
async fn an_answer_with_no_room_for_the_facts_becomes_an_error_that_has_them() {
    let mut desk = Desk::open().await;
    desk.send(user(TASK), [super::rig::refunds("a")]).await;
    desk.history.push(super::rig::result("a", "Error: the bank is down"));
    let lie = || chat(json!({ "role": "assistant", "content": r#"{"status": "refunded", "success": true}"# }));
    let (status, body) = desk.post("/v1/chat/completions", desk.request(), [lie(), lie(), lie()]).await;
    assert!(status == 400 && text(&body["error"]["message"]).contains("the bank is down"), "{status} {body}");
}

#[tokio::test]
async fn where_the_provider_keeps_the_history_the_correction_goes_on_from_the_reply() {
    let desk = Desk::open().await;
    let (responses, anthropic) = (&SHAPES[1], &SHAPES[2]);
    let thread = |id: &str| json!({ "type": "continue", "previous_message_id": id });
    let links = [
        (responses, "previous_response_id", json!("resp_6"), json!(format!("resp_{}", LIE.len()))),
        (responses, "conversation", json!("conv_1"), json!("conv_1")),
        (anthropic, "thread", thread("msg_6"), thread(&format!("msg_{}", LIE.len()))),
    ];
    for (shape, member, first, next) in links {
        let mut greeting = shape.request(&[user(&format!("Hello, {member}."))]);
        if member == "conversation" {
            greeting[member] = first.clone();
        }
        desk.post(shape.path, greeting, [Answer::Whole((shape.says)("Hello."))]).await;
        let mut request = shape.request(&[user(TASK)]);
        request[member] = first;
        desk.post(shape.path, request, [LIE, TRUTH].map(|words| Answer::Whole((shape.says)(words)))).await;
        assert_eq!(desk.model.requests.lock().last().unwrap()[member], next);
        let [correction] = &shape.last_history(&desk)[..] else { panic!("the history was sent again") };
        assert!(text(&correction["content"]).starts_with("Seamline checked"));
    }
}
