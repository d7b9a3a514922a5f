//! The forms that the recorded logs in `tests/data/logs` do not have. They are written from the programs' sources.

use serde_json::{Value, json};

use super::*;
use crate::chat::Step;
use crate::record::word;

fn json(value: &Value) -> Json {
    Json::parse(&value.to_string()).unwrap()
}

/// Each event in a few words, without the skips that hide nothing.
fn told(mut account: Account) -> Vec<String> {
    let tell = |event| match event {
        Event::Step(Step::Input(words)) => Some(format!("user: {}", words.to_text())),
        Event::Step(Step::Output(words)) => Some(format!("agent: {}", words.to_text())),
        Event::Step(Step::Call(call)) | Event::Outer(call) => Some(call.tool),
        Event::Step(Step::Result { call, outcome, .. }) => Some(format!("{call} {}", word(outcome))),
        Event::Skip(Skip { may_hide_calls: true, .. }) => Some("unread".to_owned()),
        _ => None,
    };
    account.take().into_iter().filter_map(tell).collect()
}

fn lines(format: LineFormat, lines: &[Value]) -> Vec<String> {
    let (mut reader, mut account) = (format.reader(Voice::Main), Account::default());
    for line in lines {
        reader.read(&json(line), &mut account);
    }
    reader.finish(&mut account);
    told(account)
}

fn claude(role: &str, content: Value) -> Value {
    json!({"type": role, "sessionId": "s", "message": {"role": role, "content": content}})
}

fn claude_call(id: &str) -> Value {
    claude("assistant", json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "make"}}]))
}

fn marked(mut line: Value, key: &str, value: impl Into<Value>) -> Value {
    line[key] = value.into();
    line
}

#[test]
fn only_the_users_and_the_models_own_words_are_claude_codes_conversation() {
    let reply = marked(claude("assistant", json!([{"type": "text", "text": "Done."}])), "uuid", "u");
    let log = [
        claude("user", json!("<command-name>/model</command-name>")),
        claude(
            "user",
            json!([{"type": "text", "text": "<ide_opened_file>a</ide_opened_file>"}, {"type": "text", "text": "Go"}]),
        ),
        marked(claude("user", json!("Look around")), "isSidechain", true),
        marked(claude_call("a"), "isSidechain", true),
        marked(claude("assistant", json!("Looked.")), "isSidechain", true),
        marked(claude("assistant", json!("API Error: 500")), "isApiErrorMessage", true),
        reply.clone(),
        reply,
        claude("user", json!("<command-name>/review</command-name><command-args>a.py</command-args>")),
        marked(claude("user", json!("Review the file.")), "isMeta", true),
        claude("assistant", json!("Fine.")),
    ];
    let expected = ["user: Go", "Bash", "agent: Done.", "user: /review a.py", "agent: Fine."];
    assert_eq!(lines(LineFormat::ClaudeCode, &log), expected);
}

#[test]
fn a_call_that_began_before_claude_code_crashed_is_unanswered() {
    let started = |id| json!({"type": "call-started", "toolUseId": id, "name": "Bash", "input": {}});
    assert_eq!(lines(LineFormat::ClaudeCode, &[started("a"), claude_call("a"), started("b")]), ["Bash", "Bash"]);
}

#[test]
fn a_server_that_is_stopped_later_did_start() {
    for (ending, expected) in [("failed with exit code 143", "0 ok"), ("failed with exit code 1", "0 tool_error")] {
        let result = claude("user", json!([{"type": "tool_result", "tool_use_id": "a", "content": "Running"}]));
        let notice = format!(
            "<task-notification><tool-use-id>a</tool-use-id><status>failed</status><summary>{ending}</summary>"
        );
        let result = marked(result, "toolUseResult", json!({"backgroundTaskId": "b"}));
        let log = [claude_call("a"), result, claude("user", notice.into())];
        assert_eq!(lines(LineFormat::ClaudeCode, &log), ["Bash", expected]);
    }
}

#[test]
fn what_is_not_understood_is_a_blind_spot_only_if_it_might_be_a_call() {
    let orphan = claude("user", json!([{"type": "tool_result", "tool_use_id": "a"}]));
    for (format, line, is_blind_spot) in [
        (LineFormat::ClaudeCode, json!({"type": "theme", "colour": "dark"}), false),
        (LineFormat::ClaudeCode, json!({"type": "job", "job": {"name": "Bash", "input": {}}}), true),
        (LineFormat::ClaudeCode, claude("assistant", json!([{"type": "deed", "run": "rm"}])), true),
        (LineFormat::ClaudeCode, orphan, true),
        (LineFormat::Codex, codex("event_msg", json!({"type": "weather"})), false),
        (LineFormat::Codex, codex("response_item", json!({"type": "robot_call", "move": 1})), true),
        (
            LineFormat::Codex,
            codex("event_msg", json!({"type": "item_completed", "item": {"type": "NewToolCall"}})),
            true,
        ),
        (LineFormat::GeminiCli, json!({"id": "m", "type": "robot", "toolCalls": [{"name": "a", "args": {}}]}), true),
    ] {
        assert_eq!(lines(format, std::slice::from_ref(&line)) == ["unread"], is_blind_spot, "{line}");
    }
}

fn codex(kind: &str, payload: Value) -> Value {
    json!({"type": kind, "payload": payload})
}

#[test]
fn earlier_codex_logs_tell_each_message_and_call_once() {
    let message =
        |role, text| codex("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}));
    let event = |kind, text| codex("event_msg", json!({"type": kind, "message": text}));
    let call = |id| {
        codex("response_item", json!({"type": "function_call", "call_id": id, "name": "shell", "arguments": "{}"}))
    };
    let output =
        |id, text: &str| codex("response_item", json!({"type": "function_call_output", "call_id": id, "output": text}));
    let log = [
        message("user", "<environment_context>…</environment_context>"),
        message("user", "Go"),
        event("user_message", "Go"),
        call("a"),
        output("a", r#"{"output": "no", "metadata": {"exit_code": 2}}"#),
        call("b"),
        output("b", "Exit code: 0\nOutput:\nExit code: 1"),
        call("c"),
        output("c", "exec command rejected by user"),
        call("d"),
        output("d", "something new"),
        event("agent_message", "Done."),
        message("assistant", "Done."),
    ];
    let calls = ["shell", "0 tool_error", "shell", "1 ok", "shell", "2 denied", "shell", "3 unanswered"];
    assert_eq!(lines(LineFormat::Codex, &log), [&["user: Go"], &calls[..], &["agent: Done."]].concat());
}

fn gemini_call(id: &str, status: &str, response: Value) -> Value {
    let result = json!([{"functionResponse": {"id": id, "response": response}}]);
    json!({"id": id, "name": "run_shell_command", "args": {"command": "make"}, "status": status, "result": result})
}

#[test]
fn a_gemini_message_that_is_rewritten_or_rewound_counts_once() {
    let red = gemini_call("a", "success", json!({"output": "Output: no\nExit Code: 2\nProcess Group PGID: 7"}));
    let green = gemini_call("b", "success", json!({"output": "Output: ok\nExit Code: 0\nSignal: (none)"}));
    let refused =
        gemini_call("c", "cancelled", json!({"error": "[Operation Cancelled] Reason: User denied execution."}));
    let reply = |id, calls: &[&Value]| json!({"id": id, "type": "gemini", "content": "Trying.", "toolCalls": calls});
    let log = [
        json!({"sessionId": "s", "projectHash": "p"}),
        json!({"id": "1", "type": "user", "content": [{"text": "Go"}]}),
        reply("2", &[]),
        reply("2", &[&gemini_call("a", "executing", Value::Null)]),
        reply("2", &[&red, &green, &refused]),
        json!({"id": "3", "type": "user", "content": red["result"]}),
        json!({"$rewindTo": "1"}),
        json!({"$set": {"messages": [reply("4", &[&red])]}}),
        json!({"id": "5", "type": "user", "content": "Go"}),
    ];
    let shell = "run_shell_command";
    let expected = ["user: Go", "agent: Trying.", shell, "0 tool_error", shell, "1 ok", shell, "2 denied", "user: Go"];
    assert_eq!(lines(LineFormat::GeminiCli, &log), expected);
}

fn atif_step(tools: &[&str], results: Value) -> Value {
    let calls: Vec<_> =
        tools.iter().map(|tool| json!({"tool_call_id": tool, "function_name": tool, "arguments": {}})).collect();
    json!({"source": "agent", "message": "", "tool_calls": calls, "observation": {"results": results}})
}

#[test]
fn a_trajectory_is_read_with_its_subagents_and_its_continuation() {
    let reply = |words| json!({"source": "agent", "message": words});
    let failed = json!({"source_call_id": "b", "content": "no", "extra": {"tool_result_is_error": true}});
    let references = json!([{"trajectory_id": "sub"}, {"trajectory_path": "gone.json"}]);
    let first = atif_step(&["a", "b"], json!([failed, {"source_call_id": "a", "subagent_trajectory_ref": references}]));
    let subagent =
        json!({"trajectory_id": "sub", "steps": [atif_step(&["c", "d"], json!([{"content": "$"}])), reply("Sub.")]});
    let steps = json!([{"source": "user", "message": "Go"}, first]);
    let trajectory =
        json!({"steps": steps, "subagent_trajectories": [subagent], "continued_trajectory_ref": "next.json"});
    let next = json!({"steps": [marked(first, "is_copied_context", true), reply("Done.")], "continued_trajectory_ref": "next.json"});

    let mut account = Account::default();
    atif::read(&json(&trajectory), &|path| (path == "next.json").then(|| json(&next)), &mut account);
    let expected = ["user: Go", "a", "b", "c", "d", "2 ok", "3 ok", "unread", "1 tool_error", "0 ok", "agent: Done."];
    assert_eq!(told(account), expected);
}

#[test]
fn a_scorers_calls_are_not_the_agents() {
    let run = |id| json!({"event": "tool", "id": id, "function": id, "arguments": {}, "error": {"type": "approval"}});
    let events = json!([run("submit"), {"event": "span_begin", "type": "scorers"}, run("grade")]);
    let mut account = Account::default();
    inspect::read(
        &json(&json!({"messages": [{"role": "assistant", "content": "Done."}], "events": events})),
        &mut account,
    );
    assert_eq!(told(account), ["submit", "0 denied", "agent: Done."]);
}
