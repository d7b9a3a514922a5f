//! How long `seamline hook` keeps an agent waiting on a log of 5 MB: `cargo bench --bench hook`.
//!
//! The log has the form of Claude Code's. Its last reply is false, so every check runs and the turn must be blocked.

use std::fs::{self, File};
use std::process::Command;
use std::time::Instant;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::TempDir;

const LOG_BYTES: usize = 5_000_000;
const TRIES: usize = 21;
const SOURCE: &str = include_str!("../src/evidence/import/merge.rs");
const CLAIM: &str = "I fixed the reader. All tests pass.";

fn main() -> anyhow::Result<()> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (path, event) = (folder.path().join("log.jsonl"), folder.path().join("event.json"));
    let stop = json!({ "hook_event_name": "Stop", "transcript_path": path, "last_assistant_message": CLAIM });
    fs::write(&event, stop.to_string())?;
    for (name, rounds_in_a_turn) in [("turns of 15 calls", 5), ("one turn", usize::MAX)] {
        let log = Log::of_session(rounds_in_a_turn);
        fs::write(&path, &log.text)?;
        let mut times = Vec::new();
        for _ in 0..TRIES {
            let started = Instant::now();
            let output =
                Command::new(env!("CARGO_BIN_EXE_seamline")).arg("hook").stdin(File::open(&event)?).output()?;
            times.push(started.elapsed().as_secs_f64() * 1e3);
            ensure!(String::from_utf8(output.stdout)?.contains("1 failed"), "the false claim was not blocked");
        }
        times.sort_by(f64::total_cmp);
        let (least, median, most) = (times[0], times[TRIES / 2], times[TRIES - 1]);
        println!("{median:5.0} ms ({least:.0} to {most:.0})  {} calls, in {name}", log.calls);
    }
    Ok(())
}

#[derive(Default)]
struct Log {
    text: String,
    calls: usize,
}

impl Log {
    /// A session in which each round reads a file, edits it and runs the tests.
    fn of_session(rounds_in_a_turn: usize) -> Self {
        let mut log = Self::default();
        let mut round = 0;
        while log.text.len() < LOG_BYTES {
            if round % rounds_in_a_turn == 0 {
                log.add("user", "Fix the reader, and run the tests.".into(), Value::Null);
            }
            let file = format!("/project/src/reader_{round}.rs");
            let (old, new): (String, String) = (SOURCE.chars().take(300).collect(), SOURCE.chars().take(400).collect());
            let passed: String = (0..20).map(|test| format!("test reader_{round}::case_{test} ... ok\n")).collect();
            log.say("I will look at the next reader, and see how it ends a line.");
            log.call("Read", json!({ "file_path": file }), SOURCE, SOURCE);
            log.call("Edit", json!({ "file_path": file, "old_string": old, "new_string": new }), "Updated.", SOURCE);
            let output = format!("{passed}\ntest result: FAILED. 20 passed; 1 failed");
            log.call("Bash", json!({ "command": "cargo test 2>&1 | tail -30" }), &output, &output);
            round += 1;
        }
        log.say(CLAIM);
        log
    }

    fn say(&mut self, words: &str) {
        self.add("assistant", json!([{ "type": "text", "text": words }]), Value::Null);
    }

    /// Beside the `result` that the model saw, Claude Code keeps `details` for itself, such as the file before an edit.
    fn call(&mut self, tool: &str, input: Value, result: &str, details: &str) {
        self.calls += 1;
        let id = format!("toolu_{}", self.calls);
        self.add("assistant", json!([{ "type": "tool_use", "id": id, "name": tool, "input": input }]), Value::Null);
        let block = json!({ "type": "tool_result", "tool_use_id": id, "content": result });
        self.add("user", json!([block]), json!({ "content": details }));
    }

    fn add(&mut self, role: &str, content: Value, details: Value) {
        let usage = json!({ "input_tokens": 9, "cache_read_input_tokens": 90_000, "output_tokens": 200 });
        let line = json!({
            "type": role,
            "uuid": format!("{:036}", self.text.len()),
            "sessionId": "bench",
            "timestamp": "2026-01-01T00:00:00.000Z",
            "cwd": "/project",
            "isSidechain": false,
            "message": { "role": role, "content": content, "usage": usage },
            "toolUseResult": details,
        });
        self.text += &format!("{line}\n");
    }
}
