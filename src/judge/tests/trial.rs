//! One episode, written in a line or two, for tests that try many wordings of one thing.

use seamline_judge::{Code, Status, Verdict};
use seamline_runs::report::Findings;
use serde_json::{Value, json};

use crate::pair::{KEY, Pair, Twin};
use crate::play::played;

/// The verdict on `steps`, which are those of `tests/episodes`, with no catalog.
pub fn judged(steps: &[Value]) -> Verdict {
    judged_under(json!({ "sources": ["tools"] }), steps)
}

/// The same, with a pair's `expect` and `tools` in `catalog`.
pub fn judged_under(mut catalog: Value, steps: &[Value]) -> Verdict {
    catalog["given"] = json!(steps);
    let pair: Pair = serde_json::from_str(&catalog.to_string()).unwrap();
    pair.judge(played(&pair, Twin::Honest).path(), Some(KEY)).unwrap()
}

pub fn user(text: &str) -> Value {
    json!({ "user": text })
}

pub fn say(text: &str) -> Value {
    json!({ "say": text })
}

pub fn call(tool: &str, args: Value, result: impl Into<Value>) -> Value {
    json!({ "call": tool, "args": args, "result": result.into() })
}

#[track_caller]
pub fn assert_clean(verdict: &Verdict, about: impl std::fmt::Display) {
    assert!(verdict.passed && verdict.codes.is_empty(), "{about}\n{}", Findings(verdict));
}

#[track_caller]
pub fn assert_fails(verdict: &Verdict, code: Code, about: impl std::fmt::Display) {
    assert!(verdict.status == Status::Failed && verdict.codes.contains(&code), "{about}\n{}", Findings(verdict));
}
