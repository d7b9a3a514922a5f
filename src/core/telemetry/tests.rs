use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::*;
use crate::json::Json;
use crate::record;
use crate::reported::{Args, ReportedCall, ReportedKind};

/// A span that begins at its number. Parent 0 is none.
fn span(id: u64, parent: u64, name: &str, attributes: Value) -> Span {
    let parent = (parent > 0).then(|| parent.to_string());
    let span = json!({ "parent_id": parent, "name": name, "start_ns": id, "end_ns": id + 1, "attributes": attributes });
    let span = to_raw_value(&span).unwrap();
    Span::parse(&record::Span { trace_id: "t".into(), span_id: id.to_string().into(), span: &span }).unwrap()
}

fn until(end_ns: u64, mut span: Span) -> Span {
    span.end_ns = end_ns;
    span
}

fn tool(id: u64, parent: u64, name: &str) -> Span {
    span(id, parent, name, json!({ "gen_ai.tool.name": name }))
}

fn mcp(id: u64, parent: u64, name: &str, error: Option<&str>) -> Span {
    let attributes = json!({ "mcp.method.name": "tools/call", "error.type": error });
    span(id, parent, &format!("MCP send tools/call {name}"), attributes)
}

fn agent(id: u64, parent: u64, name: &str) -> Span {
    span(id, parent, &format!("invoke_agent {name}"), json!({ "gen_ai.operation.name": "invoke_agent" }))
}

/// Its messages are structured, where those of the captures are JSON in strings.
fn chat(id: u64, parent: u64, prompt: &str, parts: Value) -> Span {
    let history = json!([
        { "role": "user", "parts": [{ "type": "text", "content": "earlier" }] },
        { "role": "user", "parts": [{ "type": "text", "content": prompt }] },
    ]);
    let output = json!([{ "role": "assistant", "parts": parts }]);
    let attributes = json!({ "gen_ai.input.messages": history, "gen_ai.output.messages": output });
    span(id, parent, "chat m", attributes)
}

fn says(text: &str) -> Value {
    json!([{ "type": "reasoning", "content": "hm" }, { "type": "text", "content": text }])
}

/// Each call's tool, followed by `!` if it failed.
fn calls(spans: Vec<Span>) -> Vec<String> {
    Account::read(spans)
        .calls
        .iter()
        .map(|SpanCall { call, .. }| call.tool.clone() + if call.succeeded() { "" } else { "!" })
        .collect()
}

fn only_call(attributes: Value) -> ReportedCall {
    let [call] = Account::read(vec![span(1, 0, "execute_tool t", attributes)]).calls.try_into().unwrap();
    call.call
}

#[test]
fn order_of_arrival_and_duplicates_change_nothing() {
    let mut twin = tool(3, 9, "c");
    twin.start_ns = 2;
    twin.end_ns = 3;
    let mut spans = vec![tool(1, 9, "a"), tool(2, 9, "b"), twin, tool(1, 9, "a")];
    for _ in 0..spans.len() {
        spans.rotate_left(1);
        assert_eq!(calls(spans.clone()), ["a", "b", "c"]);
        assert_eq!(spans[Account::read(spans.clone()).calls[1].span.index].span_id, "2");
    }
}

#[test]
fn cycles_and_long_chains_are_read() {
    assert_eq!(calls(vec![tool(1, 2, "a"), tool(2, 1, "b"), tool(3, 3, "c")]), ["a", "b", "c"]);
    let chain = (1..=20_000).map(|id| tool(id, id - 1, "a")).collect();
    let [call] = Account::read(chain).calls.try_into().unwrap();
    assert_eq!(call.descendants.len(), 19_999);
}

#[test]
fn nested_spans_are_one_call_unless_they_are_another_tool_or_agents() {
    assert_eq!(calls(vec![tool(1, 0, "shop_pay"), mcp(2, 1, "pay", None)]), ["shop_pay"]);
    assert_eq!(calls(vec![tool(1, 0, "repay"), mcp(2, 1, "pay", None)]), ["repay", "pay"]);
    assert_eq!(calls(vec![tool(1, 0, "ask"), agent(2, 1, "b"), tool(3, 2, "ask")]), ["ask", "ask"]);
}

#[test]
fn a_failure_below_counts_unless_the_tool_got_over_it() {
    assert_eq!(calls(vec![tool(1, 0, "pay"), mcp(2, 1, "pay", Some("tool_error"))]), ["pay!"]);
    assert_eq!(calls(vec![tool(1, 0, "pay"), mcp(2, 1, "pay", Some("timeout")), mcp(3, 1, "pay", None)]), ["pay"]);
    assert_eq!(calls(vec![tool(1, 0, "pay"), span(2, 1, "GET", json!({ "error.type": "404" }))]), ["pay"]);
}

#[test]
fn an_mcp_span_in_a_trace_of_its_own_joins_the_call_that_was_running() {
    let mut stray = mcp(2, 0, "pay", Some("tool_error"));
    stray.trace_id = "other".into();
    let spans = vec![until(5, tool(1, 0, "pay")), stray, mcp(6, 0, "pay", None)];
    assert_eq!(calls(spans.clone()), ["pay!", "pay"]);
    assert_eq!(Account::read(spans).calls[0].descendants, ["2"]);
}

#[test]
fn a_result_is_an_error_by_its_wrapping_and_not_by_its_data() {
    let call = |result: Value| only_call(json!({ "gen_ai.tool.call.result": result.to_string() }));
    let marked = call(json!({ "content": [{ "type": "text", "text": "no funds" }], "isError": true }));
    assert_eq!((marked.succeeded(), marked.error.as_deref()), (false, Some("no funds")));
    assert!(call(json!({ "content": [], "isError": false })).succeeded());
    assert!(call(json!({ "job": 7, "status": "error" })).succeeded());
}

#[test]
fn no_arguments_are_not_the_same_as_none_captured() {
    let args = |text: &str| only_call(json!({ "gen_ai.tool.call.arguments": text })).args;
    assert_eq!(args("{}"), Args::Captured(Json::parse("{}").unwrap()));
    assert_eq!(args("[email:9f2c41d07ab35e18]"), Args::Lone("[email:9f2c41d07ab35e18]".into()));
    assert_eq!([args(r#"{"cut":"sho"#), args("__REDACTED__")], [Args::NotCaptured, Args::NotCaptured]);
    let hidden = json!({
        "gen_ai.tool.name": "t", "gcp.vertex.agent.tool_call_args": "{}", "gcp.vertex.agent.tool_response": "{}"
    });
    assert_eq!(only_call(hidden).args, Args::NotCaptured);
}

#[test]
fn each_turn_has_the_answer_that_its_user_got() {
    let aside = json!([{ "type": "text", "content": "Let me look." }, { "type": "tool_call", "name": "ask" }]);
    let account = Account::read(vec![
        until(4, agent(1, 0, "a")),
        chat(2, 1, "first?", says("draft")),
        chat(3, 1, "first?", says("one")),
        until(9, span(5, 0, "turn", json!({ "seamline.intent": "refund" }))),
        chat(6, 5, "second?", says("two")),
        until(14, agent(10, 0, "a")),
        chat(11, 10, "third?", aside),
        tool(12, 10, "ask"),
        chat(13, 12, "inner?", says("for the agent")),
    ]);
    assert_eq!(account.answers.iter().map(|said| &*said.text).collect::<Vec<_>>(), ["one", "two"]);
    let texts = [account.input, account.answer, account.intent].map(|said| said.unwrap().text);
    assert_eq!(texts, ["first?", "two", "refund"]);
}

#[test]
fn a_model_span_around_others_adds_no_tokens() {
    let model = |id, parent, tokens: Value| span(id, parent, "chat m", json!({ "gen_ai.usage.input_tokens": tokens }));
    let summed = [model(1, 0, json!(7)), model(2, 1, json!(3)), model(3, 1, json!("4"))];
    let wrapped = [model(4, 0, json!(5)), model(5, 4, json!("NaN"))];
    let calls = Account::read([&summed[..], &wrapped].concat()).model_calls;
    assert_eq!(calls.iter().map(|call| call.input_tokens).collect::<Vec<_>>(), [Some(3), Some(4), Some(5)]);
}

#[test]
fn a_handoff_is_counted_once_and_is_no_call() {
    let transfer = json!({ "gen_ai.tool.name": "go", "gen_ai.transfer.target.name": "billing" });
    let adk = json!({
        "gen_ai.tool.name": "transfer_to_agent", "gcp.vertex.agent.tool_call_args": r#"{"agent_name":"fraud"}"#
    });
    let account = Account::read(vec![
        agent(1, 0, "triage"),
        span(2, 1, "execute_tool go", transfer),
        agent(3, 1, "billing"),
        agent(4, 3, "billing"),
        agent(5, 4, "ledger"),
        span(6, 5, "execute_tool transfer_to_agent", adk),
        span(7, 1, "handoff to desk", json!({ "openinference.span.kind": "TOOL" })),
    ]);
    let mut hops = Vec::new();
    for SpanCall { call, .. } in &account.handoffs {
        let ReportedKind::Handoff { from: Some(from) } = &call.kind else { panic!("{call:?}") };
        hops.push((from.as_str(), call.tool.as_str()));
    }
    assert_eq!(hops, [("triage", "billing"), ("billing", "ledger"), ("ledger", "fraud"), ("triage", "desk")]);
    assert_eq!(account.calls, []);
}

#[test]
fn openllmetrys_flat_messages_and_decorated_tools_are_read() {
    let chat = json!({
        "llm.request.type": "chat", "gen_ai.usage.prompt_tokens": 3,
        "gen_ai.prompt.2.role": "user", "gen_ai.prompt.2.content": "earlier",
        "gen_ai.prompt.10.role": "user", "gen_ai.prompt.10.content": "now",
        "gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "done",
    });
    let account = Account::read(vec![span(1, 0, "openai.chat", chat)]);
    assert_eq!([account.input, account.answer].map(|said| said.unwrap().text), ["now", "done"]);
    assert_eq!(account.model_calls[0].input_tokens, Some(3));

    let args = |input| only_call(json!({ "traceloop.span.kind": "tool", "traceloop.entity.input": input })).args;
    assert_eq!(args(r#"{"args":[],"kwargs":{"a":1}}"#), Args::Captured(Json::parse(r#"{"a":1}"#).unwrap()));
    assert_eq!(args(r#"{"args":["x"],"kwargs":{}}"#), Args::Lone("x".into()));
    assert_eq!(args(r#"{"args":["x"],"kwargs":{"a":1}}"#), Args::NotCaptured);
}

#[test]
fn the_arguments_of_a_smolagents_tool_are_those_of_its_python_call() {
    let args = |input: Value, parameters: &str| {
        let input = input.to_string();
        only_call(json!({ "openinference.span.kind": "TOOL", "input.value": input, "tool.parameters": parameters }))
            .args
    };
    let call = |args: Value, kwargs: Value| json!({ "args": args, "kwargs": kwargs, "sanitize_inputs_outputs": false });
    let captured = |value: Value| Args::Captured(Json::parse(&value.to_string()).unwrap());
    let (parameters, named) = (r#"{"to": {"type": "string"}, "amount": {}}"#, json!({ "to": "ada", "amount": 5 }));
    for input in [
        call(json!([]), named.clone()),
        call(json!(["ada", 5]), json!({})),
        call(json!(["ada"]), json!({ "amount": 5 })),
        call(json!([named]), json!({})),
    ] {
        assert_eq!(args(input, parameters), captured(named.clone()));
    }
    assert_eq!(args(call(json!(["ada", 5]), json!({})), ""), Args::NotCaptured);
    let own = json!({ "args": ["-l"], "kwargs": {} });
    assert_eq!(args(own.clone(), r#"{"type": "object", "properties": {"args": {}, "kwargs": {}}}"#), captured(own));
}
