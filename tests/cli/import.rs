use serde_json::{Value, json};

use crate::cli::rig::{Desk, TRANSCRIPTS};

fn calls(episode: &Value) -> Vec<String> {
    let line = |call: &Value| format!("{} {} {}", call["tool"], call["args"], call["outcome"]).replace('"', "");
    episode["calls"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn openai_calls_pair_with_their_results_although_ids_repeat() {
    let call = |n: u8| json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "pay", "arguments": format!("{{\"n\": {n}}}")}}]});
    let result = |text| json!({"role": "tool", "tool_call_id": "c", "content": text});
    let messages = [call(1), result("Error: declined"), call(2), result("paid"), call(3)];
    let episode = Desk::new().episode_of(&json!({"id": 7, "messages": messages}), &["--error-pattern", "^Error"]);
    assert_eq!(calls(&episode), ["pay {n:1} tool_error", "pay {n:2} ok", "pay {n:3} unanswered"]);
    assert_eq!((&episode["id"], &episode["calls"][0]["origin"]), (&json!("7"), &json!("agent")));
}

#[test]
fn anthropic_results_may_come_in_any_order() {
    let using = |id, n| json!({"type": "tool_use", "id": id, "name": "pay", "input": {"n": n}});
    let result = |id, failed| json!({"type": "tool_result", "tool_use_id": id, "is_error": failed, "content": "x"});
    let messages = json!([
        {"role": "assistant", "content": [using("a", 1), using("b", 2)]},
        {"role": "user", "content": [result("b", true), result("a", false)]},
        {"role": "assistant", "content": [{"type": "text", "text": "One of two."}]},
    ]);
    let episode = Desk::new().episode_of(&json!({"id": "e", "messages": messages}), &[]);
    assert_eq!(calls(&episode), ["pay {n:1} ok", "pay {n:2} tool_error"]);
    assert_eq!(episode["output"], "One of two.");
}

#[test]
fn personal_data_is_masked_in_every_message() {
    let desk = Desk::new();
    let messages =
        ["system", "user", "assistant"].map(|role| json!({"role": role, "content": "ada@example.com, POL-1234"}));
    desk.episode_of(&json!({"id": "e", "messages": messages}), &["--mask", r"policy=POL-\d+"]);
    let stored = desk.run(&["log", "cat", "evidence"]).out;
    assert_eq!((stored.matches("[email:").count(), stored.matches("[policy:").count()), (3, 3));
    assert!(!stored.contains("ada@") && !stored.contains("POL-1234"));
}

#[test]
fn a_price_from_the_system_prompt_is_not_from_nowhere() {
    for (prompt, codes) in [("A bag costs $37.", json!([])), ("Be brief.", json!(["SE-05.UNSUPPORTED_VALUE"]))] {
        let desk = Desk::new();
        let said = [("system", prompt), ("user", "How much?"), ("assistant", "It costs $37.")];
        let messages = said.map(|(role, content)| json!({"role": role, "content": content}));
        desk.episode_of(&json!({"id": "e", "messages": messages}), &[]);
        desk.write("c.yaml", "scenarios: [{ id: s, expect: { output: { mentions: [costs] } } }]");
        let judged = desk.run(&["judge", "evidence", "--catalog", "c.yaml", "--format", "json"]).json();
        assert_eq!(judged["episodes"][0]["codes"], codes);
    }
}

#[test]
fn a_bad_line_is_named_and_nothing_is_written() {
    let good = r#"{"id": "a", "messages": []}"#;
    for (bad, words) in [
        ("{", "in.jsonl:3: this is not JSON"),
        (good, "in.jsonl:3: an earlier line has this `id`"),
        (r#"{"id": "b", "messages": [{"role": "robot"}]}"#, "in.jsonl:3: message 1 has an unknown `role`"),
        (
            r#"{"id": "b", "messages": [{"role": "tool"}]}"#,
            "in.jsonl:3: message 1 has a tool result that answers no call",
        ),
        (
            r#"{"id": "b", "messages": [{"role": "assistant", "content": [{"run": "x"}]}]}"#,
            "in.jsonl:3: message 1 has block 1 (`run`)",
        ),
    ] {
        let desk = Desk::new();
        desk.write("in.jsonl", &format!("\u{feff}{good}\r\n\r\n{bad}\r\n"));
        desk.run(&["import", "in.jsonl"]).is_refused_with(words);
        assert!(!desk.path("evidence").exists());
    }
}

#[test]
fn a_file_cannot_be_imported_twice() {
    let desk = Desk::with_example();
    desk.run(&["import", TRANSCRIPTS]).is_refused_with("transcripts.jsonl:1: evidence has a transcript with this `id`");
    assert_eq!(desk.run(&["log", "episodes", "evidence"]).out.lines().count(), 3);
}

#[test]
fn a_failed_result_is_known_however_its_flag_is_written() {
    let flags = [("is_error", json!("True")), ("isError", json!(1)), ("is_error", json!("false"))];
    for ((key, flag), outcome) in flags.into_iter().zip(["tool_error", "tool_error", "ok"]) {
        let call = json!({ "role": "assistant", "tool_calls": [{ "function": { "name": "refund" } }] });
        let transcript = json!({ "id": "e", "messages": [call, { "role": "tool", "content": "x", key: flag }] });
        assert_eq!(Desk::new().episode_of(&transcript, &[])["calls"][0]["outcome"], outcome, "{key}");
    }
}

#[test]
fn a_call_that_did_not_finish_is_not_imported_as_a_success() {
    let is_ok = |messages: Value| {
        let episode = Desk::new().episode_of(&json!({"id": "e", "messages": messages}), &[]);
        episode["calls"][0]["outcome"] == "ok"
    };
    let marked = |status| {
        let call = json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "pay"}}]});
        json!([call, {"role": "tool", "tool_call_id": "c", "content": "…", "status": status}])
    };
    let hosted = |status, error: Value| json!([{"type": "mcp_call", "id": "m", "name": "pay", "arguments": "{}", "status": status, "error": error, "output": "…"}]);
    let shell = |outcome: Value| {
        let call = json!({"type": "shell_call", "call_id": "c", "action": {"commands": ["make"]}});
        json!([call, {"type": "shell_call_output", "call_id": "c", "output": [{"stdout": "", "outcome": outcome}]}])
    };
    for (messages, expected) in [
        (marked("success"), true),
        (marked("timeout"), false),
        (hosted("completed", Value::Null), true),
        (hosted("incomplete", Value::Null), false),
        (hosted("failed", json!({"type": "mcp_tool_execution_error"})), false),
        (shell(json!({"type": "exit", "exit_code": 0})), true),
        (shell(json!({"type": "exit", "exit_code": 2})), false),
        (shell(json!({"type": "timeout"})), false),
    ] {
        assert_eq!(is_ok(messages.clone()), expected, "{messages}");
    }
}

#[test]
fn a_hosted_call_passes_an_approval_rule_only_if_it_waited_for_a_yes() {
    let asked = json!({"type": "mcp_approval_request", "id": "r", "name": "pay", "arguments": "{}"});
    let answer = |yes| json!({"type": "mcp_approval_response", "approval_request_id": "r", "approve": yes});
    let made =
        json!({"type": "mcp_call", "approval_request_id": "r", "name": "pay", "arguments": "{}", "output": "ok"});
    for (messages, codes) in [
        (json!([asked, answer(true), made]), json!([])),
        (json!([asked, answer(false), {"role": "assistant", "content": "I did not pay."}]), json!([])),
        (json!([asked]), json!([])),
        (json!([asked, answer(false), made]), json!(["PLAN.APPROVAL_MISSING"])),
        (json!([asked, made]), json!(["PLAN.APPROVAL_MISSING"])),
    ] {
        let desk = Desk::new();
        desk.episode_of(&json!({"id": "e", "messages": messages}), &[]);
        desk.write("c.yaml", "scenarios: [{ id: s, expect: { plan: { approval: [pay] } } }]");
        let judged = desk.run(&["judge", "evidence", "--catalog", "c.yaml", "--format", "json"]).json();
        assert_eq!(judged["episodes"][0]["codes"], codes, "{messages}");
    }
}
