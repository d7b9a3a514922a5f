//! Reads one message: whom it is from, its blocks, and the calls that stand beside them.

use std::collections::{HashMap, HashSet, VecDeque};

use super::dialect::{self, langchain, vercel};
use super::fields::{self, first, is_blank, kind, member};
use super::{CallPart, Message, Part, Role, ToolResult, block, suspect};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::Args;

const NO_ROLE: &str = "has no `role`; give it one of user, assistant, tool and system";
const REMEDY: &str = "write a call as one of `tool_calls`, with its `name` and `arguments`, and remove what is no call";

/// The members that hold what a message says. A Vercel message that has `parts` repeats their text as `content`.
const CONTENT: [&str; 5] = ["parts", "content", "refusal", "text", "message"];

/// Reads one entry of a list of calls.
type CallReader = fn(&Json) -> Option<CallPart>;

/// The members that list calls beside the content.
const CALL_LISTS: [(&str, CallReader); 4] = [
    ("tool_calls", fields::call),
    ("function_call", fields::call),
    ("invalid_tool_calls", langchain::invalid_call),
    ("tool_invocations", vercel::invocation),
];

impl Message {
    /// Reads a message of any dialect. The error continues "message 3 …", and ends with a remedy.
    pub fn read(message: &Json) -> Result<Self, String> {
        // LangChain also takes a message as the pair `[role, content]`.
        if let [Json::String(role), content] = message.items() {
            return Self::read(&Json::object([("role", role.as_str().into()), ("content", content.clone())]));
        }
        let (message, class) = unwrap(message);
        let named = message.get("role").and_then(Json::as_str).or(class);
        if named.is_none() && kind(message).is_empty() {
            return Err(NO_ROLE.into());
        }
        // The items of the Responses API stand among the messages, with a type and mostly no role.
        let is_item = match class {
            Some("function") => message.get("function").is_some(),
            Some(_) => false,
            None => suspect::speaks_of_a_call(kind(message)),
        };
        if named.is_none() || (is_item && first(message, &["tool_calls", "tool_call_id"]).is_none()) {
            return Self::of_item(message);
        }
        let role = match &*named.unwrap_or_default().to_ascii_lowercase() {
            "system" | "developer" => Role::System,
            "user" | "human" => Role::User,
            "assistant" | "ai" | "model" => Role::Assistant,
            "tool" | "function" => return Ok(Self { role: Role::Tool, parts: results(message)? }),
            // LangGraph's note that a message has left the state.
            "remove" => return Ok(Self { role: Role::System, parts: Vec::new() }),
            _ => return Err("has an unknown `role`; use user, assistant, tool or system".into()),
        };
        let mut parts = content(message, role)?;
        add_listed_calls(message, &mut parts)?;
        if role == Role::Assistant {
            langchain::add_provider_fields(message, &mut parts)
                .ok_or_else(|| format!("has a tool call in `additional_kwargs` that is not understood; {REMEDY}"))?;
            refuse_unread_calls(message, &parts)?;
        } else {
            // A user message that holds results answers the calls before it adds anything.
            parts.sort_by_key(|part| matches!(part, Part::Said(_)));
        }
        Ok(Self { role, parts })
    }

    /// Reads an item of the Responses API, which is a single block with no message around it.
    fn of_item(item: &Json) -> Result<Self, String> {
        let parts = block::read(item, Role::Assistant);
        let parts = parts
            .ok_or_else(|| format!("({}) may be a tool call and is not understood; {REMEDY}", block::name(item)))?;
        if parts.iter().any(|part| matches!(part, Part::Said(_))) {
            return Err(NO_ROLE.into());
        }
        Ok(Self { role: Role::Assistant, parts })
    }
}

/// What a tool returned, if `result` is LangChain's or MCP's wrapping of it.
pub fn wrapped_result(result: &Json) -> Option<ToolResult> {
    let (message, class) = unwrap(result);
    let is_langchain = class == Some("tool") && message.get("tool_call_id").is_some();
    let is_mcp = message.get("isError").is_some();
    if (is_langchain || is_mcp) && message.get("content").is_some() { Some(fields::result(message)) } else { None }
}

/// A message's own fields, out of a choice, an event or LangChain's serialised forms, and the role of its class.
fn unwrap(outer: &Json) -> (&Json, Option<&'static str>) {
    let is_message = |inner: &Json| first(inner, &["role", "lc"]).is_some() || langchain::unwrap(inner).1.is_some();
    // A Gemini candidate and an ADK event hold their message as `content`.
    let inner = match member(outer, "message") {
        None if kind(outer).is_empty() => member(outer, "content"),
        message => message,
    };
    let is_envelope = first(outer, &["role", "tool_calls", "isError"]).is_none();
    match inner {
        Some(inner) if is_envelope && is_message(inner) => langchain::unwrap(inner),
        _ => langchain::unwrap(outer),
    }
}

/// A tool's message is one result, unless its blocks are results in their own right.
fn results(message: &Json) -> Result<Vec<Part>, String> {
    let whole = fields::result(message);
    let is_answer = |part: &Part| matches!(part, Part::Result(_) | Part::ApprovalAnswer { .. });
    let blocks = first(message, &["parts", "content"]).map_or(&[][..], Json::items);
    if !blocks.iter().filter_map(dialect::read).flatten().any(|part| is_answer(&part)) {
        // Unread blocks that name calls may hide a failure, so they cannot pass for one result that worked.
        let names_a_call = |block: &Json| first(block, &["tool_call_id", "tool_use_id", "call_id"]).is_some();
        if member(message, "parts").is_none() && (whole.id.is_some() || !blocks.iter().any(names_a_call)) {
            return Ok(vec![Part::Result(whole)]);
        }
        return Err("has results in an unknown shape; give each a message with `tool_call_id` and `content`".into());
    }
    let mut parts = read_blocks(blocks, Role::Tool)?;
    for part in &mut parts {
        if let Part::Result(result) = part {
            result.id = result.id.take().or_else(|| whole.id.clone());
            if whole.outcome != Outcome::Ok {
                result.outcome = whole.outcome;
            }
        }
    }
    Ok(parts)
}

/// The parts in a message's content, which is a list of blocks, one block, text or a structured reply.
fn content(message: &Json, role: Role) -> Result<Vec<Part>, String> {
    let spoken = || member(member(message, "audio")?, "transcript");
    let content = content_member(message).and_then(|name| member(message, name)).or_else(spoken);
    let Some(content) = content else { return Ok(Vec::new()) };
    match content {
        Json::Array(blocks) => read_blocks(blocks, role),
        Json::String(text) if role == Role::Assistant && suspect::is_encoded_call(text) => {
            Err("has blocks with a tool call as JSON in a string; write `content` as a list".into())
        }
        Json::String(text) if role == Role::User && suspect::is_result_in_tags(text) => {
            Err(format!("has a tool's result in a chat template's tags; {REMEDY}"))
        }
        lone if block::is_text(lone) && lone.members().count() <= 2 || dialect::read(lone).is_some() => {
            read_blocks(std::slice::from_ref(lone), role)
        }
        structured if role == Role::Assistant && suspect::holds_a_call(structured, &|_| false) => {
            Err(format!("has `content` that may be a tool call and is not understood; {REMEDY}"))
        }
        said => Ok(vec![Part::Said(said.clone())]),
    }
}

fn content_member(message: &Json) -> Option<&'static str> {
    CONTENT.into_iter().find(|name| member(message, name).is_some_and(|content| !is_blank(content)))
}

/// The parts of `blocks`, with neighbouring pieces of text joined into one.
fn read_blocks(blocks: &[Json], role: Role) -> Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    let mut follows_text = false;
    for (block, number) in blocks.iter().zip(1..) {
        let read = block::read(block, role).ok_or_else(|| {
            format!(
                "has block {number} ({}), which may be a tool call and is not understood; {REMEDY}",
                block::name(block)
            )
        })?;
        let ends_with_text = matches!(read.last(), Some(Part::Said(_)));
        for part in read {
            match (parts.last_mut(), part) {
                (Some(Part::Said(Json::String(text))), Part::Said(Json::String(more))) => {
                    if role != Role::Assistant || !follows_text || starts_a_sentence(text, &more) {
                        text.push('\n');
                    }
                    text.push_str(&more);
                }
                (_, part) => parts.push(part),
            }
        }
        follows_text = ends_with_text;
    }
    parts.retain(|part| !matches!(part, Part::Said(said) if is_blank(said)));
    Ok(parts)
}

/// Streaming and citations cut a model's text anywhere, even within a word, so its pieces are joined with nothing
/// between them unless they are plainly apart.
fn starts_a_sentence(before: &str, text: &str) -> bool {
    before.ends_with(['.', '!', '?', ':']) && text.starts_with(char::is_uppercase)
}

/// Adds the calls in members such as `tool_calls`.
///
/// Frameworks list a call there again that the content already holds. The two are merged, and count once.
fn add_listed_calls(message: &Json, parts: &mut Vec<Part>) -> Result<(), String> {
    let mut in_content: HashMap<(Option<String>, String), VecDeque<usize>> = HashMap::new();
    for (place, part) in parts.iter().enumerate() {
        if let Part::Call(CallPart { call, .. }) = part {
            in_content.entry((call.id.clone(), call.tool.clone())).or_default().push_back(place);
        }
    }
    let mut listed = Vec::new();
    for (key, list) in message.members().filter(|(_, list)| !is_blank(list)) {
        let Some((_, read)) = CALL_LISTS.iter().find(|(name, _)| fields::is_spelling(key, name)) else { continue };
        let decoded = list.as_str().and_then(Json::parse);
        let entries = match decoded.as_ref().unwrap_or(list) {
            Json::Array(entries) => entries,
            Json::Null => continue,
            entry => std::slice::from_ref(entry),
        };
        for (entry, number) in entries.iter().zip(1..) {
            let key = suspect::shown(key);
            listed.push(read(entry).ok_or_else(|| format!("has entry {number} in `{key}` with no `name`; add it"))?);
        }
    }
    for entry in listed {
        let mut ids = [entry.call.id.clone(), None].into_iter();
        let twin = ids.find_map(|id| in_content.get_mut(&(id, entry.call.tool.clone()))?.pop_front());
        match twin.map(|place| &mut parts[place]) {
            Some(Part::Call(twin)) => merge_listed_call(twin, entry),
            _ => parts.push(Part::Call(entry)),
        }
    }
    Ok(())
}

/// Merges two copies of one call. The id and arguments of the listed copy win, and so does the result in the content.
fn merge_listed_call(in_content: &mut CallPart, mut listed: CallPart) {
    if in_content.call.result.is_none()
        && let Some(result) = listed.take_result()
    {
        in_content.set_result(result);
    }
    if listed.call.id.is_some() {
        in_content.call.id = listed.call.id;
    }
    if listed.call.args != Args::NotCaptured {
        in_content.call.args = listed.call.args;
    }
}

/// Fails if a member that no dialect has read may hold a further call.
///
/// Such a member may repeat the calls in `parts`, as a provider's raw reply does.
fn refuse_unread_calls(message: &Json, parts: &[Part]) -> Result<(), String> {
    let calls = parts.iter().filter_map(|part| if let Part::Call(call) = part { Some(call) } else { None });
    let tools: HashSet<_> = calls.map(|part| part.call.tool.as_str()).collect();
    let is_read = |tool: &str| tools.contains(tool);
    if suspect::tool_called_by(message).is_some_and(|tool| !is_read(&tool)) {
        return Err(format!("has a name and arguments of its own, as a tool call does; {REMEDY}"));
    }
    let known = || CALL_LISTS.iter().map(|(name, _)| *name).chain(content_member(message));
    for (key, value) in message.members().filter(|(key, _)| !known().any(|name| fields::is_spelling(key, name))) {
        let texts = || value.leaves().filter(|leaf| !is_blank(leaf)).filter_map(Json::as_str);
        // In OpenAI's Harmony format, a call is a message to the tool.
        let is_to_tool = key == "recipient" && value.as_str().is_some_and(|to| to.contains('.'));
        let is_named_as_call = suspect::may_list_calls(key) && texts().next().is_some() && !texts().any(is_read);
        if is_to_tool || is_named_as_call || suspect::holds_a_call(value, &is_read) {
            return Err(format!(
                "has `{}`, which may hold a tool call and is not understood; {REMEDY}",
                suspect::shown(key)
            ));
        }
    }
    Ok(())
}
