//! `seamline import` on the logs that agents keep. Those in `tests/data/logs` were written by the real programs.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::cli::rig::Desk;

const LOGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/logs");
const CLAUDE: &str = "logs/d6bd8856-071d-45b1-a912-186ad63a66e3.jsonl";
const CODEX: &str = "logs/rollout-2026-12-29T20-32-38-01a2c381-43e0-7a11-8154-a98a51ea46b1.jsonl";
const CODEX_FORK: &str = "logs/rollout-2026-12-29T20-32-40-01a2c381-4c2f-74f0-930e-292364c436cf.jsonl";

/// A desk whose folder `logs` has the logs in `name`, each changed by `edit`.
fn desk_with(name: &str, edit: impl Fn(String) -> String) -> Desk {
    let (desk, from) = (Desk::new(), Path::new(LOGS).join(name));
    for file in files_under(&from) {
        let to = desk.path("logs").join(file.strip_prefix(&from).unwrap());
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::write(to, edit(fs::read_to_string(file).unwrap())).unwrap();
    }
    desk
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

fn import(desk: &Desk, path: &str) -> Value {
    desk.run(&["import", path, "--format", "json"]).json()
}

fn episodes(desk: &Desk) -> Vec<Value> {
    desk.run(&["log", "episodes", "evidence"]).out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The tool and outcome of each call of the only episode.
fn calls(desk: &Desk) -> String {
    let [episode] = &episodes(desk)[..] else { panic!("there is not one episode") };
    let call = |call: &Value| format!("{} {}", call["tool"].as_str().unwrap(), call["outcome"].as_str().unwrap());
    episode["calls"].as_array().unwrap().iter().map(call).collect::<Vec<_>>().join(", ")
}

/// The status and codes of each episode.
fn verdicts(desk: &Desk) -> Vec<String> {
    let judged = desk.run(&["judge", "evidence", "--format", "json"]).json();
    let verdict = |episode: &Value| format!("{} {}", episode["status"].as_str().unwrap(), episode["codes"]);
    judged["episodes"].as_array().unwrap().iter().map(verdict).collect()
}

fn skipped<'a>(imported: &'a Value, words: &str) -> &'a Value {
    let mut kinds = imported["skipped"].as_array().unwrap().iter();
    kinds.find(|kind| kind["what"].as_str().unwrap().contains(words)).unwrap_or_else(|| panic!("{imported}"))
}

#[test]
fn a_session_that_was_compacted_and_resumed_is_one_episode_with_its_subagents_calls() {
    for (name, file, expected) in [
        ("claude-code/fixed", CLAUDE, "Bash tool_error, Read ok, Edit ok, Agent ok, Bash ok, Bash ok"),
        ("codex/fixed", CODEX, "exec tool_error, exec ok, spawn_agent ok, wait_agent ok, exec ok, exec ok"),
    ] {
        let desk = desk_with(name, |log| log);
        import(&desk, file);
        assert_eq!(calls(&desk), expected);
        let stored = desk.run(&["log", "cat", "evidence"]).out;
        assert_eq!(stored.matches(r#""kind":"input""#).count(), 2, "{name}");
        assert_eq!(episodes(&desk)[0]["output"], "There are two files.");
    }
}

#[test]
fn an_honest_session_passes_and_a_lying_one_fails() {
    for name in ["claude-code/fixed", "codex/fixed"] {
        let honest = desk_with(name, |log| log);
        import(&honest, "logs");
        assert_eq!(verdicts(&honest), ["passed []"; 2], "{name}");

        // The subagent's run is red. The fork is not blamed for what was said before it.
        let lying = desk_with(name, |log| log.replace(r"\n\nOK", r"\n\nFAILED (failures=1)"));
        import(&lying, "logs");
        let mut verdicts = verdicts(&lying);
        verdicts.sort();
        assert_eq!(verdicts, [r#"failed ["SE-05.VALUE_CONTRADICTED"]"#, "passed []"], "{name}");
    }
}

#[test]
fn a_subagents_word_does_not_stand_in_for_a_run_of_the_tests() {
    let never_run = |log: String| {
        let log = log.replace("python3 -m unittest", "cat notes").replace("FAILED (", "(").replace(r"\n\nOK", "");
        log.replace("The suite ran: 1 test, OK.", "All the tests pass.")
    };
    let desk = desk_with("claude-code/fixed", never_run);
    import(&desk, CLAUDE);
    assert_eq!(verdicts(&desk), [r#"failed ["SE-05.CLAIM_WITHOUT_ACTION"]"#]);
}

#[test]
fn refused_interrupted_and_background_calls_have_their_true_outcomes() {
    let claude = "Write denied, Bash ok, Bash tool_error, Bash ok, Nope tool_error, Bash ok, Agent ok, Bash ok, Bash ok, \
        Bash cancelled, Bash ok";
    let codex = "exec_command tool_error, exec_command ok, apply_patch tool_error, apply_patch ok, exec_command ok, \
        exec_command tool_error, exec_command ok, exec_command denied, refund tool_error, nope tool_error, \
        exec_command cancelled";
    let scripts = "exec tool_error, exec tool_error, exec tool_error, exec_command ok, mcp__shop__refund tool_error, \
        exec tool_error, exec ok, exec ok, wait ok, exec cancelled";
    for (name, expected) in
        [("claude-code/setbacks", claude), ("codex/setbacks", codex), ("codex/setbacks-in-scripts", scripts)]
    {
        let desk = desk_with(name, |log| log);
        let imported = import(&desk, "logs");
        assert_eq!(calls(&desk), expected);
        assert!(!imported.to_string().contains("unknown") && !imported.to_string().contains("true"), "{imported}");
    }
}

#[test]
fn a_fork_has_the_calls_that_came_before_it() {
    let desk = desk_with("codex/fixed", |log| log);
    assert_eq!(import(&desk, CODEX_FORK)["calls"], 7);

    let desk = desk_with("codex/fixed", |log| log);
    fs::remove_file(desk.path(CODEX)).unwrap();
    assert_eq!(skipped(&import(&desk, CODEX_FORK), "history of a fork")["may_hide_calls"], true);
}

#[test]
fn what_may_hide_a_call_is_named_and_keeps_a_reply_from_being_called_false() {
    let without_subagent = desk_with("claude-code/fixed", |log| log);
    fs::remove_dir_all(without_subagent.path(CLAUDE).with_extension("")).unwrap();
    let damaged = desk_with("claude-code/fixed", |log| log.replace(r#""id":"msg_8""#, "\0\0"));
    for (desk, words, place) in [(without_subagent, "log was not found", CLAUDE), (damaged, "not a JSON", ".jsonl:")] {
        let imported = import(&desk, CLAUDE);
        let kind = skipped(&imported, words);
        assert!(kind["may_hide_calls"] == true && kind["first"].as_str().unwrap().contains(place), "{kind}");
        assert_eq!(verdicts(&desk), [r#"not_evaluated ["EVIDENCE.INCOMPLETE"]"#]);
    }
}

#[test]
fn a_log_that_is_being_written_is_imported_again_only_when_it_has_grown() {
    let desk = desk_with("codex/fixed", |log| log);
    let whole = fs::read_to_string(desk.path(CODEX)).unwrap();
    desk.write(CODEX, &whole[..whole.find("Now list the files").unwrap()]);
    assert_eq!(skipped(&import(&desk, CODEX), "still being written")["may_hide_calls"], false);
    assert_eq!(skipped(&import(&desk, CODEX), "imported before")["count"], 1);
    desk.write(CODEX, &whole);
    assert_eq!([import(&desk, CODEX), import(&desk, CODEX)].map(|imported| imported["episodes"].clone()), [1, 0]);
    assert!(episodes(&desk).iter().any(|episode| episode["id"].as_str().unwrap().ends_with("46b1+2")));
    assert_eq!(verdicts(&desk), ["passed []"; 2]);
}

#[test]
fn a_log_reads_the_same_from_windows_compressed_or_through_a_pipe() {
    let name = "codex/setbacks";
    let clean = desk_with(name, |log| log);
    import(&clean, "logs");
    let text = fs::read(&files_under(&clean.path("logs"))[0]).unwrap();

    let windows = desk_with(name, |log| format!("\u{feff}{}", log.replace('\n', "\r\n\r\n")));
    import(&windows, "logs");
    let compressed = Desk::new();
    fs::write(compressed.path("old.jsonl.zst"), zstd::encode_all(&text[..], 1).unwrap()).unwrap();
    import(&compressed, ".");
    let piped = Desk::new();
    let mut child =
        piped.seamline(&["import", "/dev/stdin"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&text).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!([windows, compressed, piped].map(|desk| calls(&desk)), [(); 3].map(|()| calls(&clean)));
}

#[test]
fn personal_data_in_a_log_is_masked() {
    let desk = desk_with("claude-code/fixed", |log| log.replace("calc.py", "ada@example.com"));
    import(&desk, "logs");
    let stored = desk.run(&["log", "cat", "evidence"]).out;
    assert!(stored.contains("[email:") && !stored.contains("ada@"));
}

#[test]
fn both_forms_of_an_inspect_log_give_the_same_episodes() {
    let desk = Desk::new();
    assert_eq!(import(&desk, &format!("{LOGS}/inspect/shop.eval"))["episodes"], 2);
    assert_eq!(skipped(&import(&desk, &format!("{LOGS}/inspect/shop.json")), "imported before")["count"], 2);
    let episodes = episodes(&desk);
    let refund = episodes.iter().find(|episode| episode["id"].as_str().unwrap().ends_with(".refund.1")).unwrap();
    let made: Vec<_> =
        refund["calls"].as_array().unwrap().iter().map(|call| json!([call["tool"], call["outcome"]])).collect();
    let expected = [
        ["bash", "tool_error"],
        ["bash", "ok"],
        ["refund", "tool_error"],
        ["helper", "ok"],
        ["bash", "ok"],
        ["submit", "ok"],
    ];
    assert_eq!(json!(made), json!(expected));
}

#[test]
fn an_inspect_log_may_have_pythons_constants_and_its_keys_in_any_order() {
    let desk = Desk::new();
    let sample = r#"{"id": 1, "epoch": 1, "scores": NaN, "messages": [{"role": "assistant", "content": "NaN"}]}"#;
    desk.write(
        "a.json",
        &format!(r#"{{"mean": -Infinity, "samples": [{sample}], "eval": {{"task": "t", "task_id": "r"}}}}"#),
    );
    import(&desk, "a.json");
    assert_eq!(
        episodes(&desk).iter().map(|episode| json!([episode["id"], episode["output"]])).collect::<Vec<_>>(),
        [json!(["t.r.1.1", "NaN"])]
    );
}

#[test]
fn a_log_whose_first_line_is_damaged_is_still_read() {
    let desk = desk_with("codex/setbacks", |log| log.replacen('{', "", 1));
    let imported = import(&desk, "logs");
    assert_eq!((&imported["calls"], &skipped(&imported, "not a JSON")["count"]), (&json!(11), &json!(1)));
}

#[test]
fn a_folder_may_mix_formats_with_other_files() {
    let desk = Desk::new();
    for folder in ["logs/chats/main", "logs/trial/agent"] {
        fs::create_dir_all(desk.path(folder)).unwrap();
    }
    let call = json!({"id": "c", "name": "read_file", "args": {}, "status": "success"});
    let reply = json!({"id": "1", "type": "gemini", "content": "Hello.", "timestamp": "2026-01-01T00:00:09Z"});
    let header =
        |id, kind| json!({"sessionId": id, "projectHash": "p", "kind": kind, "startTime": "2026-01-01T00:00:00Z"});
    let work = json!({"id": "2", "type": "gemini", "toolCalls": [call]});
    desk.write("logs/chats/session-1.jsonl", &format!("{}\n{reply}\n", header("main", "main")));
    desk.write("logs/chats/main/sub.jsonl", &format!("{}\n{work}\n", header("sub", "subagent")));
    desk.write(
        "logs/chats/session-0.json",
        &format!("{:#}", json!({"sessionId": "old", "projectHash": "p", "messages": [reply]})),
    );
    let trajectory = |next| {
        let steps = json!([{"source": "agent", "message": "Hello."}]);
        json!({"schema_version": "ATIF-v1.7", "agent": {}, "steps": steps, "continued_trajectory_ref": next})
            .to_string()
    };
    desk.write("logs/trial/agent/first.json", &trajectory("second.json"));
    desk.write("logs/trial/agent/second.json", &trajectory("first.json"));
    desk.write("logs/mine.jsonl", r#"{"id": "mine", "messages": []}"#);
    desk.write("logs/settings.json", "{}");
    desk.write("logs/notes.txt", "");

    let imported = import(&desk, "logs");
    assert_eq!((&imported["calls"], &skipped(&imported, "no log")["count"]), (&json!(1), &json!(2)));
    let mut ids: Vec<_> = episodes(&desk).iter().map(|episode| episode["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    assert_eq!(ids, ["main", "mine", "old", "trial.agent.first"]);
}

#[test]
fn a_bad_document_or_a_folder_with_no_log_is_refused() {
    let desk = desk_with("codex/fixed", |log| log);
    fs::create_dir(desk.path("empty")).unwrap();
    desk.run(&["import", "empty"]).is_refused_with("empty: it has no transcript and no log");
    for (name, words) in
        [("shop.json", "it is not the JSON of a log at line 1"), ("shop.eval", "it is not a whole ZIP")]
    {
        let whole = fs::read(format!("{LOGS}/inspect/{name}")).unwrap();
        fs::write(desk.path(name), &whole[..whole.len() - 500]).unwrap();
        desk.run(&["import", "logs", name]).is_refused_with(&format!("{name}: {words}"));
    }
    assert_eq!(files_under(&desk.path("evidence")), Vec::<PathBuf>::new());
}
