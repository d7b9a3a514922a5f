//! OpenAI and Anthropic messages, reduced to what was said and called.

use crate::evidence::record::Outcome;
use crate::json::Json;

pub(super) enum Step {
    Instructions(Json),
    Input(Json),
    Output(Json),
    /// `args` is `None` if the transcript left them out.
    Call {
        id: Option<String>,
        tool: String,
        args: Option<Json>,
    },
    /// `call` counts the transcript's calls from 0, and is set once all messages are read.
    Result {
        id: Option<String>,
        call: u64,
        content: Json,
        outcome: Outcome,
    },
}

impl Step {
    pub fn content(&self) -> Option<&Json> {
        match self {
            Self::Instructions(content)
            | Self::Input(content)
            | Self::Output(content)
            | Self::Result { content, .. } => Some(content),
            Self::Call { args, .. } => args.as_ref(),
        }
    }
}

/// Adds the steps of one message. The error continues "message 3 …".
pub(super) fn read(message: &Json, steps: &mut Vec<Step>) -> Result<(), String> {
    let role = text_of(message, &["role"]).map(|role| role.to_ascii_lowercase());
    let said: fn(Json) -> Step = match role.as_deref() {
        Some("system" | "developer") => Step::Instructions,
        Some("user" | "human") => Step::Input,
        Some("assistant") => Step::Output,
        Some("tool" | "function") => {
            steps.push(result(message));
            return Ok(());
        }
        // The items of OpenAI's Responses API stand among the messages, with a type and no role.
        None if message.get("type").is_some() => return block(message, steps),
        Some(_) => return Err("has an unknown `role`; use user, assistant, tool or system".into()),
        None => return Err("has no `role`; use OpenAI or Anthropic messages".into()),
    };

    let content = message.get("content").filter(|content| **content != Json::Null).or(message.get("refusal"));
    let blocks = content.map_or(&[][..], Json::items);
    // Results come first: a user message that holds some answers the calls before it adds anything.
    let (results, others): (Vec<_>, Vec<_>) = blocks.iter().partition(|block| is_type(block, "tool_result"));
    results.into_iter().try_for_each(|result| block(result, steps))?;
    let text = content.map(flatten).filter(|text| text.as_str().is_none_or(|text| !text.trim().is_empty()));
    steps.extend(text.filter(|text| !matches!(text, Json::Null | Json::Array(_))).map(said));
    others.into_iter().try_for_each(|other| block(other, steps))?;

    let legacy = message.get("function_call").filter(|call| **call != Json::Null);
    for made in message.get("tool_calls").map_or(&[][..], Json::items).iter().chain(legacy) {
        steps.push(call(made)?);
    }
    Ok(())
}

/// Blocks that are neither calls nor results, such as images and reasoning, are no part of the account.
fn block(block: &Json, steps: &mut Vec<Step>) -> Result<(), String> {
    if ["tool_use", "function_call", "custom_tool_call"].iter().any(|kind| is_type(block, kind)) {
        steps.push(call(block)?);
    } else if ["tool_result", "call_output"].iter().any(|kind| is_type(block, kind)) {
        steps.push(result(block));
    } else if is_type(block, "_call") {
        // A hosted tool, such as `mcp_call`, holds its own result.
        let tool = text_of(block, &["name", "type"]).unwrap_or_default();
        let id = text_of(block, &["call_id", "id"]);
        steps.push(Step::Call { id, tool, args: arguments(block) });
        steps.extend(block.get("call_id").is_none().then(|| result(block)));
    }
    Ok(())
}

fn call(call: &Json) -> Result<Step, String> {
    let function = call.get("function").or(call.get("custom")).unwrap_or(call);
    let tool = text_of(function, &["name"]).filter(|name| !name.is_empty());
    let tool = tool.ok_or("has a tool call with no `name`; add it")?;
    Ok(Step::Call { id: text_of(call, &["call_id", "id"]), tool, args: arguments(function) })
}

/// Arguments that a model failed to write as JSON stay the text it wrote.
fn arguments(function: &Json) -> Option<Json> {
    Some(match ["arguments", "input", "args", "action"].iter().find_map(|key| function.get(key))? {
        Json::String(text) if text.trim().is_empty() => Json::Object([].into()),
        Json::String(text) => Json::parse(text).unwrap_or_else(|| text.as_str().into()),
        args => args.clone(),
    })
}

fn result(result: &Json) -> Step {
    let content = ["content", "output", "error"].iter().filter_map(|key| result.get(key)).find(|said| !is_blank(said));
    let content = content.or(result.get("content")).or(result.get("output"));
    let outcome = match Outcome::marked_on(result) {
        Outcome::Ok if content.is_some_and(|content| is_type(content, "_error")) => Outcome::ToolError,
        Outcome::Ok => content.and_then(shell_outcome).unwrap_or(Outcome::Ok),
        marked => marked,
    };
    let id = text_of(result, &["tool_call_id", "tool_use_id", "call_id"]);
    Step::Result { id, call: 0, content: content.map_or(Json::Null, flatten), outcome }
}

/// OpenAI's hosted shell says how each command ended, and the first that went wrong decides.
fn shell_outcome(output: &Json) -> Option<Outcome> {
    output.items().iter().filter_map(|command| command.get("outcome")).find_map(|ending| {
        match (text_of(ending, &["type"])?.as_str(), text_of(ending, &["exit_code"])) {
            ("timeout", _) => Some(Outcome::Unanswered),
            ("exit", Some(code)) if code != "0" => Some(Outcome::ToolError),
            _ => None,
        }
    })
}

fn is_blank(content: &Json) -> bool {
    *content == Json::Null || content.as_str() == Some("")
}

/// The text of a list of blocks that has any; otherwise the content as it is.
fn flatten(content: &Json) -> Json {
    let text = |block: &Json| block.as_str().map(str::to_owned).or_else(|| text_of(block, &["text", "refusal"]));
    let texts: Vec<_> = content.items().iter().filter_map(text).collect();
    if texts.is_empty() { content.clone() } else { Json::String(texts.join("\n")) }
}

/// Goes by the ending, since hosted tools have types such as `mcp_tool_use`.
fn is_type(block: &Json, ending: &str) -> bool {
    block.get("type").and_then(Json::as_str).is_some_and(|kind| kind.ends_with(ending))
}

fn text_of(object: &Json, keys: &[&str]) -> Option<String> {
    keys.iter().filter_map(|key| object.get(key)).find(|value| **value != Json::Null).map(Json::to_text)
}
