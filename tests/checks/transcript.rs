//! Writes conversations step by step, and imports them as evidence.

use serde_json::{Value, json};

use crate::checks::lines;
use crate::mesh::rig::Project;

/// The messages of one call and its result.
pub fn call(tool: &str, args: Value, result: Value) -> Vec<Value> {
    let call = json!({ "id": "1", "type": "function", "function": { "name": tool, "arguments": args.to_string() } });
    let content = result.as_str().map_or(result.to_string(), str::to_owned);
    vec![
        json!({ "role": "assistant", "tool_calls": [call] }),
        json!({ "role": "tool", "tool_call_id": "1", "content": content }),
    ]
}

pub fn reply(text: &str) -> Vec<Value> {
    vec![json!({ "role": "assistant", "content": text })]
}

/// Imports each conversation into `folder`, under its id.
pub async fn import(project: &Project, folder: &str, conversations: Vec<(String, Vec<Vec<Value>>)>) {
    let mut transcripts = Vec::new();
    for (id, steps) in conversations {
        let mut messages = vec![json!({ "role": "user", "content": "Go." })];
        messages.extend(steps.into_iter().flatten());
        transcripts.push(json!({ "id": id, "messages": messages }));
    }
    project.write("in.jsonl", &lines(&transcripts));
    let ran = project.run(&format!("import in.jsonl --evidence {folder} --error-pattern ^Error")).await;
    assert_eq!(ran.code, 0, "{}", ran.stderr);
}
