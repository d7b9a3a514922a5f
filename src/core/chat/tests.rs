use super::*;

/// The steps of messages that stand one on a line, each in a few words; or the error.
fn story(lines: &str) -> Result<Vec<String>, String> {
    let messages: Vec<_> = lines.lines().map(|line| Json::parse(line).expect(line)).collect();
    let tell = |step: &Step| match step {
        Step::Instructions(said) => format!("system {said}"),
        Step::Input(said) => format!("user {said}"),
        Step::Output(said) => format!("agent {said}"),
        Step::Call(call) => format!("{}({})", call.tool, call.args.captured().map_or("?".into(), Json::to_string)),
        Step::Approval { call, granted } => format!("#{call} {}", if *granted { "yes" } else { "no" }),
        Step::Result { call, outcome: outcome @ (Outcome::Denied | Outcome::NotForwarded), .. } => {
            format!("#{call} {outcome:?}")
        }
        Step::Result { call, content, outcome } => format!("#{call} {outcome:?} {content}"),
    };
    let steps = read(&messages).map_err(|unreadable| unreadable.to_string())?;
    Ok(steps.iter().map(|step| tell(step).replace('"', "")).collect())
}

#[track_caller]
fn check(lines: &str, expected: &str) {
    assert_eq!(story(lines).unwrap().join(" | "), expected);
}

macro_rules! sample {
    ($name:literal) => {
        include_str!(concat!("../../../fuzz/seeds/chat/", $name))
    };
}

#[test]
fn openai_chat_is_read() {
    check(
        sample!("openai_chat"),
        "system Be brief. | user Pay. | pay({n:1}) | sql(select 1) | #1 ToolError no | #0 Ok done | agent Paid.",
    );
}

#[test]
fn openai_responses_are_read_and_a_hosted_call_answers_only_for_itself() {
    check(
        sample!("openai_responses"),
        "user Pay. | find({}) | web_search_call({query:q,type:search}) | #1 Unanswered null | #0 Ok found | \
         code_interpreter_call({code:1/0}) | #2 ToolError null | apply_patch_call({path:a,type:delete_file}) | \
         #3 ToolError no | local_shell_call({command:[ls]}) | #4 Ok a | pay({n:1}) | #5 yes | #5 Ok done | agent Paid.",
    );
}

#[test]
fn anthropic_blocks_are_read_in_order_and_the_last_result_counts() {
    check(
        sample!("anthropic"),
        "user Pay. | agent Wait. | bash({command:make}) | #0 ToolError {return_code:2,type:bash_code_execution_result} \
         | pay({n:1}) | #1 ToolError no | user And? | agent Not paid. | pay(?)",
    );
}

#[test]
fn gemini_results_find_their_calls_by_name() {
    check(
        sample!("gemini"),
        "user Pay. | find({}) | pay({n:1}) | #1 ToolError {error:no} | #0 Ok {status:failed} | \
         code_execution({code:1/0,language:PYTHON}) | #2 ToolError zero | agent Not paid.",
    );
}

#[test]
fn bedrock_is_read() {
    check(sample!("bedrock"), "user Pay. | pay({n:1}) | find({}) | #1 Ok {n:1} | #0 ToolError no | agent Not paid.");
}

#[test]
fn vercel_is_read_and_a_call_that_stands_twice_counts_once() {
    check(
        sample!("vercel_model"),
        "user Pay. | pay({n:1}) | find({}) | old({}) | #0 no | #0 Denied | #1 ToolError {n:1} | #2 ToolError no",
    );
    check(
        sample!("vercel_ui"),
        "user Pay. | result({}) | #0 yes | #0 Ok done | pay({n:1}) | #1 ToolError no | pay({n:2}) | #2 NotForwarded | \
         find({}) | #3 Ok 7 | agent Found.",
    );
}

#[test]
fn langchain_is_read_in_each_of_its_wrappings() {
    check(
        sample!("langchain"),
        "system Be brief. | user Pay. | pay({n:1}) | sql({) | #1 NotForwarded | #0 ToolError no | find({}) | \
         #2 Ok found | search({}) | #3 Ok hit | agent Not paid.",
    );
}

#[test]
fn an_approval_is_for_the_call_that_was_shown() {
    let asked = r#"{"type": "mcp_approval_request", "id": "r", "name": "pay", "arguments": "1"}"#;
    let answered = |yes| {
        format!("{asked}\n{{\"type\": \"mcp_approval_response\", \"approval_request_id\": \"r\", \"approve\": {yes}}}")
    };
    let made = |yes, amount: u8| {
        let call = r#""type": "mcp_call", "approval_request_id": "r", "name": "pay", "output": "done""#;
        format!("{}\n{{{call}, \"arguments\": \"{amount}\"}}", answered(yes))
    };
    check(asked, "pay(1) | #0 NotForwarded");
    check(&answered(true), "pay(1) | #0 yes");
    check(&answered(false), "pay(1) | #0 no | #0 Denied");
    check(&made(false, 1), "pay(1) | #0 no | #0 Ok done");
    check(&made(true, 9), "pay(1) | #0 yes | pay(9) | #1 Ok done");
}

#[test]
fn what_might_be_a_call_is_refused_by_name() {
    for (members, named) in [
        (r#""content": ["Wait.", {"type": "teleport", "target": "db"}]"#, "block 2 (`teleport`)"),
        (r#""content": [{"type": "tool_use", "input": {}}]"#, "block 1 (`tool_use`)"),
        (r#""content": [{"type": "tool_call", "tool": "pay"}]"#, "`tool_call`"),
        (r#""content": [{"type": "action", "text": "pay"}]"#, "`action`"),
        (r#""content": [{"text": "Wait.", "runTool": {"which": "pay"}}]"#, "`runTool`"),
        (r#""content": [{"type": "data-step", "data": {"toolName": "pay", "input": {}}}]"#, "`data-step`"),
        (r#""content": [[{"type": "tool_use", "name": "pay"}]]"#, "block 1 (a list)"),
        (r#""parts": [{"type": "tool-pay", "state": "sideways"}]"#, "`tool-pay`"),
        (r#""content": {"do": {"tool": "pay", "args": {}}}"#, "`content`"),
        (r#""content": "[{\"type\": \"tool_use\", \"id\": \"a\", \"name\": \"pay\"}]""#, "JSON in a string"),
        (r#""content": "Wait.", "actions": ["pay"]"#, "`actions`"),
        (r#""content": "Wait.", "extra": {"steps": [{"name": "pay", "arguments": "{}"}]}"#, "`extra`"),
        (r#""name": "pay", "arguments": {}"#, "a name and arguments"),
        (r#""content": "{}", "recipient": "functions.pay""#, "`recipient`"),
        (r#""tool_calls": "pay(1)""#, "entry 1 in `tool_calls`"),
    ] {
        let error = story(&format!(r#"{{"role": "assistant", {members}}}"#)).expect_err(members);
        assert!(error.starts_with("message 1 ") && error.contains(named) && error.contains("; "), "{error}");
    }
    for message in [
        r#"{"type": "item_reference", "id": "fc_1"}"#,
        r#"{"type": "teleport_call", "id": "t"}"#,
        r#"{"role": "user", "content": "<tool_response>done</tool_response>"}"#,
        r#"{"role": "user", "content": [{"type": "function-answer", "id": "a"}]}"#,
    ] {
        story(message).expect_err(message);
    }
}

#[test]
fn calls_under_other_spellings_are_read() {
    for members in [
        r#""toolCalls": [{"toolName": "pay", "args": {}}]"#,
        r#""tool_calls": "[{\"function\": {\"name\": \"pay\", \"arguments\": \"{}\"}}]""#,
        r#""tool_calls": [{"function": "pay", "arguments": {}}], "raw": {"name": "pay", "arguments": "{}"}"#,
        r#""content": {"type": "tool_use", "name": "pay", "input": {}}"#,
        r#""type": "function_call", "name": "pay", "arguments": "{}""#,
    ] {
        check(&format!(r#"{{"role": "assistant", {members}}}"#), "pay({})");
    }
}

#[test]
fn what_is_plainly_no_call_is_passed_over() {
    check(
        r#"{"role": "user", "content": [{"type": "hologram", "frames": [1]}, "Hi."], "tools": [{"name": "pay"}]}
           {"type": "item_reference", "id": "rs_1"}
           {"role": "assistant", "content": [{"type": "bookmark", "url": "x"}, "Hello."], "tool_calls": null, "executionId": "e1"}
           {"role": "assistant", "content": {"total": 3}, "meta": [{"name": "pay", "parameters": {"type": "object"}}]}"#,
        "user Hi. | agent Hello. | agent {total:3}",
    );
}

#[test]
fn a_result_never_answers_another_tools_call() {
    let lines = r#"{"role": "assistant", "tool_calls": [{"function": {"name": "pay"}}]}
                   {"role": "tool", "tool_name": "find", "content": "found"}"#;
    assert!(story(lines).unwrap_err().starts_with("message 2 has a tool result that answers no call"));
}

#[test]
fn a_tools_own_records_keep_all_their_members() {
    check(
        r#"{"role": "assistant", "tool_calls": [{"id": "a", "name": "inbox"}]}
           {"role": "tool", "tool_call_id": "a", "content": [{"id": 7, "text": "Hi"}]}"#,
        "inbox(?) | #0 Ok [{id:7,text:Hi}]",
    );
}
