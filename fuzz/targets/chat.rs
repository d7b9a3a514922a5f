//! Any messages are read or refused. What is read has results only for earlier calls, and loses no call.
#![no_main]

use seamline_core::chat;
use seamline_core::chat::Step;
use seamline_core::json::Json;

const PLANTED: &str = r#"{"role": "assistant", "content": [{"type": "tool_use", "name": "planted", "input": {}}]}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A message a line, so that a change to one leaves the others JSON.
    let mut messages: Vec<_> = text.lines().filter_map(Json::parse).collect();
    for message in &messages {
        let _ = chat::wrapped_result(message);
    }
    messages.extend(Json::parse(PLANTED));
    let steps = match chat::read(&messages) {
        Ok(steps) => steps,
        Err(unreadable) => return assert!(!unreadable.to_string().contains(char::is_control), "{unreadable}"),
    };
    let mut is_answered = Vec::new();
    for step in &steps {
        match *step {
            Step::Call(_) => is_answered.push(false),
            Step::Approval { call, .. } => assert!((call as usize) < is_answered.len()),
            Step::Result { call, .. } => assert!(!std::mem::replace(&mut is_answered[call as usize], true)),
            Step::Instructions(_) | Step::Input(_) | Step::Output(_) => {}
        }
    }
    assert!(matches!(steps.last(), Some(Step::Call(call)) if call.tool == "planted"));
});
