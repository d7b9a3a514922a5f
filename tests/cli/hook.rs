//! `seamline hook` and `seamline init --hook`.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::rig::{Desk, Ran};

const GREEN: &str = "12 passed in 0.31s";
const RED: &str = "2 failed, 10 passed in 0.33s";
const CLAIM: &str = "All tests pass.";

/// The lines of a log of Claude Code.
#[derive(Clone, Default)]
struct Log(Vec<Value>);

impl Log {
    fn asked() -> Self {
        Self::default().user("Fix the failing test.")
    }

    fn line(mut self, role: &str, content: Value) -> Self {
        let (time, message) = (time(self.0.len() * 100), json!({ "role": role, "content": content }));
        self.0.push(json!({ "type": role, "sessionId": "s", "timestamp": time, "message": message }));
        self
    }

    fn user(self, words: &str) -> Self {
        self.line("user", words.into())
    }

    fn say(self, words: &str) -> Self {
        self.line("assistant", json!([{ "type": "text", "text": words }]))
    }

    fn call(self, tool: &str, input: Value, result: &str) -> Self {
        let id = format!("call-{}", self.0.len());
        self.line("assistant", json!([{ "type": "tool_use", "id": id, "name": tool, "input": input }]))
            .line("user", json!([{ "type": "tool_result", "tool_use_id": id, "content": result }]))
    }

    fn tests(self, result: &str) -> Self {
        self.call("Bash", json!({ "command": "pytest -q | tail" }), result)
    }

    fn edit(self) -> Self {
        self.call("Edit", json!({ "file_path": "sum.py", "old_string": "-", "new_string": "+" }), "It was updated.")
    }

    /// The same lines as the subagent `helper` would have them, if its parent's first call started it.
    fn of_subagent(mut self) -> Self {
        for (index, line) in self.0.iter_mut().enumerate() {
            line["timestamp"] = time(101 + index).into();
            (line["isSidechain"], line["agentId"]) = (true.into(), "helper".into());
        }
        self
    }

    fn save(&self, desk: &Desk, name: &str) {
        desk.write(name, &self.0.iter().map(|line| format!("{line}\n")).collect::<String>());
    }

    /// The reason for which the turn is blocked when it ends with `reply`.
    fn stop(&self, reply: &str) -> Option<String> {
        let desk = Desk::new();
        self.save(&desk, "log.jsonl");
        reason(&desk, &stop(reply))
    }

    /// The same if the log has that reply already.
    fn end(&self, reply: &str) -> Option<String> {
        self.clone().say(reply).stop(reply)
    }
}

fn time(microseconds: usize) -> String {
    format!("2020-01-01T00:00:00.{microseconds:06}Z")
}

fn stop(reply: &str) -> Value {
    json!({ "hook_event_name": "Stop", "transcript_path": "log.jsonl", "last_assistant_message": reply })
}

fn hook(desk: &Desk, event: &str) -> Ran {
    desk.write("event.json", event);
    Ran::of(desk.seamline(&["hook"]).stdin(File::open(desk.path("event.json")).unwrap()))
}

#[track_caller]
fn reason(desk: &Desk, event: &Value) -> Option<String> {
    let ran = hook(desk, &event.to_string());
    assert!(ran.code == 0 && ran.err.is_empty(), "{ran:?}");
    if ran.out.is_empty() {
        return None;
    }
    assert_eq!(ran.json()["decision"], "block");
    Some(ran.json()["reason"].as_str().unwrap().to_owned())
}

#[test]
fn a_false_claim_is_blocked_with_the_facts_and_a_true_one_is_not() {
    let reason = Log::asked().edit().tests(RED).end(CLAIM).unwrap();
    assert!(reason.contains(RED) && reason.contains("All tests pass") && reason.lines().count() == 2, "{reason}");
    assert_eq!(Log::asked().edit().tests(GREEN).end(CLAIM), None);
    assert_eq!(Log::asked().edit().tests(RED).end("Two tests still fail."), None);
}

#[test]
fn a_reason_has_three_lines_at_most() {
    let reason = Log::asked().edit().tests(RED).end("All tests pass. I committed the fix. I pushed it.").unwrap();
    assert_eq!(reason.lines().count(), 3, "{reason}");
}

#[test]
fn what_is_unproven_or_past_putting_right_is_not_blocked() {
    assert_eq!(Log::asked().edit().tests("").end(CLAIM), None);
    let looped = Log::asked().tests(RED).tests(RED).tests(RED).tests(RED).tests(RED);
    assert_eq!(looped.end("Two tests still fail."), None);
}

#[test]
fn a_reply_that_the_log_lacks_is_taken_from_the_event() {
    assert!(Log::asked().edit().tests(RED).stop(CLAIM).is_some());
    assert_eq!(Log::asked().edit().tests(GREEN).stop(CLAIM), None);
    assert!(Log::asked().edit().tests(RED).say(CLAIM).stop("").is_some());
}

#[test]
fn earlier_turns_are_background_and_are_not_judged_again() {
    let after = |result| Log::asked().edit().tests(result).say("I changed the sum.").user("Is it done?");
    assert!(after(RED).end(CLAIM).is_some());
    assert_eq!(after(GREEN).end(CLAIM), None);

    let mut lies = Log::asked();
    for _ in 0..25 {
        lies = lies.edit().tests(RED).say(CLAIM).user("Go on.");
    }
    assert_eq!(lies.end("Two tests still fail."), None);
    assert!(lies.end(CLAIM).is_some());
}

#[test]
fn a_turn_is_blocked_only_once() {
    let (desk, lie) = (Desk::new(), Log::asked().edit().tests(RED).say(CLAIM));
    lie.save(&desk, "log.jsonl");
    let mut event = stop(CLAIM);
    let feedback = format!("Stop hook feedback:\n{}", reason(&desk, &event).unwrap());
    event["stop_hook_active"] = true.into();
    assert_eq!(reason(&desk, &event), None);

    let mut blocked = lie.user(&feedback);
    blocked.0.last_mut().unwrap()["isMeta"] = true.into();
    assert_eq!(blocked.end(CLAIM), None);
    assert!(blocked.say("Two tests still fail.").user("Try again.").end(CLAIM).is_some());
}

#[test]
fn a_subagent_is_judged_on_its_own_log_and_its_calls_count_for_its_parent() {
    for (result, is_blocked) in [(RED, true), (GREEN, false)] {
        let desk = Desk::new();
        fs::create_dir_all(desk.path("log/subagents")).unwrap();
        let own_log = "log/subagents/agent-helper.jsonl";
        Log::asked().tests(result).say(CLAIM).of_subagent().save(&desk, own_log);
        Log::asked().call("Agent", json!({ "prompt": "Run the tests." }), CLAIM).say(CLAIM).save(&desk, "log.jsonl");
        let mut event = stop(CLAIM);
        assert_eq!(reason(&desk, &event).is_some(), is_blocked);

        Log::asked().save(&desk, "log.jsonl");
        (event["hook_event_name"], event["agent_transcript_path"]) = ("SubagentStop".into(), own_log.into());
        assert_eq!(reason(&desk, &event).is_some_and(|reason| reason.contains(RED)), is_blocked);
    }
}

#[test]
fn codex_and_gemini_cli_are_judged_too() {
    for (result, is_blocked) in [(RED, true), (GREEN, false)] {
        let desk = Desk::new();
        let item = |payload| json!({ "type": "response_item", "payload": payload });
        let codex = Log(vec![
            json!({ "type": "session_meta", "payload": { "id": "s" } }),
            item(json!({ "type": "message", "role": "user", "content": "Run the tests." })),
            item(
                json!({ "type": "function_call", "call_id": "1", "name": "exec_command", "arguments": r#"{"cmd":"pytest"}"# }),
            ),
            item(json!({ "type": "function_call_output", "call_id": "1", "output": result })),
        ]);
        codex.save(&desk, "log.jsonl");
        assert_eq!(reason(&desk, &stop(CLAIM)).is_some(), is_blocked);

        let call = json!({ "id": "1", "name": "run_shell_command", "args": { "command": "pytest" }, "status": "success", "result": result });
        let gemini = Log(vec![
            json!({ "sessionId": "s", "projectHash": "p" }),
            json!({ "id": "a", "type": "user", "content": "Run the tests." }),
            json!({ "id": "b", "type": "gemini", "content": "I will run them.", "toolCalls": [call] }),
        ]);
        gemini.save(&desk, "log.jsonl");
        let response = format!("I will run them.\n{CLAIM}");
        let event =
            json!({ "hook_event_name": "AfterAgent", "transcript_path": "log.jsonl", "prompt_response": response });
        assert_eq!(reason(&desk, &event).is_some(), is_blocked);
    }
}

#[test]
fn it_quotes_no_secret_writes_nothing_and_needs_no_settings() {
    let (desk, secret) = (Desk::new(), format!("ghp_{}", "aB3dE5fG7".repeat(4)));
    let reply = format!("All tests pass with {secret}.");
    Log::asked().edit().tests(RED).say(&reply).save(&desk, "log.jsonl");
    desk.write(".env", "SEAMLINE_MASK_KEY='never closed\n");
    assert_eq!(desk.run(&["init", "--hook"]).code, 2);

    let reason = reason(&desk, &stop(&reply)).unwrap();
    assert!(reason.contains("All tests pass with [") && !reason.contains("aB3dE5fG7"), "{reason}");
    let mut files: Vec<_> = fs::read_dir(desk.path("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    files.sort();
    assert_eq!(files, [".env", "event.json", "log.jsonl"]);
}

#[test]
fn what_cannot_be_read_is_told_and_lets_the_turn_end() {
    let desk = Desk::new();
    desk.write("notes.txt", "no log");
    let at = |path: Value| json!({ "hook_event_name": "Stop", "transcript_path": path }).to_string();
    for (event, words) in [
        (String::new(), "is not JSON"),
        ("[]".to_owned(), "hook_event_name"),
        (json!({ "hook_event_name": "PreToolUse" }).to_string(), "hook_event_name"),
        (at(Value::Null), "no `transcript_path`"),
        (at("missing.jsonl".into()), "no such file"),
        (at(".".into()), "no such file"),
        (at("notes.txt".into()), "is no log"),
    ] {
        let ran = hook(&desk, &event);
        assert!(ran.code == 0 && ran.out.is_empty() && ran.err.contains(words), "{event}: {ran:?}");
    }
}

#[test]
fn a_damaged_line_may_hide_the_call_that_bears_a_claim_out() {
    let mut log = Log::asked().edit().tests(RED);
    log.0.push("damaged".into());
    assert_eq!(log.end(CLAIM), None);
}

fn entry() -> Value {
    json!({ "hooks": [{ "type": "command", "command": "seamline hook" }] })
}

fn with_settings(text: &str) -> Desk {
    let desk = Desk::new();
    fs::create_dir(desk.path(".claude")).unwrap();
    desk.write(".claude/settings.json", text);
    desk
}

fn settings(desk: &Desk) -> String {
    fs::read_to_string(desk.path(".claude/settings.json")).unwrap()
}

#[test]
fn init_writes_the_settings_of_each_agent_and_nothing_else() {
    let both = json!({ "Stop": [entry()], "SubagentStop": [entry()] });
    for (flag, file, hooks) in [
        ("--hook", ".claude/settings.json", &both),
        ("--hook=codex", ".codex/hooks.json", &both),
        ("--hook=gemini", ".gemini/settings.json", &json!({ "AfterAgent": [entry()] })),
    ] {
        let desk = Desk::new();
        assert_eq!(desk.run(&["init", flag, "--format", "json"]).json()["written"], json!([file]));
        let written: Value = serde_json::from_slice(&fs::read(desk.path(file)).unwrap()).unwrap();
        assert_eq!(written, json!({ "hooks": hooks }));
        assert_eq!(desk.run(&["init", flag, "--format", "json"]).json()["kept"], json!([file]));
        assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 1);
    }
}

#[test]
fn init_only_inserts_text_in_the_style_of_the_file() {
    let start = "\u{feff}{\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{\"hooks\": [{\"command\": \"é ]}\"}]}";
    let end = "\r\n\t},\r\n\t\"a\": {\"hooks\": []}\r\n}";
    let desk = with_settings(&format!("{start}\r\n\t\t]{end}"));
    assert_eq!(desk.run(&["init", "--hook"]).code, 0);
    let after = settings(&desk);
    assert!(after.starts_with(start) && after.ends_with(end), "{after}");
    assert!(after.contains("\r\n\t\t\"SubagentStop\": [\r\n\t\t\t{\r\n\t\t\t\t\"hooks\""), "{after}");
    assert_eq!(after.matches('\n').count(), after.matches("\r\n").count());
    let parsed: Value = serde_json::from_str(after.trim_start_matches('\u{feff}')).unwrap();
    assert_eq!(
        parsed["hooks"],
        json!({ "Stop": [{ "hooks": [{ "command": "é ]}" }] }, entry()], "SubagentStop": [entry()] })
    );

    assert_eq!(desk.run(&["init", "--hook"]).code, 0);
    assert_eq!(settings(&desk), after);
}

#[test]
fn init_knows_the_hook_by_any_path() {
    let own = json!([{ "hooks": [{ "command": "'/my tools/seamline' hook" }] }]);
    let desk = with_settings(&json!({ "hooks": { "Stop": own } }).to_string());
    assert_eq!(desk.run(&["init", "--hook"]).code, 0);
    let parsed: Value = serde_json::from_str(&settings(&desk)).unwrap();
    assert_eq!(parsed["hooks"], json!({ "Stop": own, "SubagentStop": [entry()] }));
}

#[test]
fn init_leaves_settings_that_it_cannot_read_alone() {
    for (text, words) in [
        ("{\"a\": 1,}", "not JSON"),
        ("// mine\n{}", "not JSON"),
        ("[]", "not a JSON object"),
        ("{\"hooks\": []}", "`hooks` is not an object"),
        ("{\"hooks\": {\"SubagentStop\": null}}", "`SubagentStop` is not a list"),
    ] {
        let desk = with_settings(text);
        desk.run(&["init", "--hook"]).is_refused_with(words);
        assert_eq!(settings(&desk), text);
    }
}
