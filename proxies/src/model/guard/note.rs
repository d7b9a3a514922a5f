//! Writes a guard's notice into a model's whole reply, where the agent's user will see it.

use serde_json::{Value, json};

use super::Dialect;

/// `reply` with `notice` after its text. An answer in JSON gets it in its longest sentence, and gives `None` if it has none.
pub(super) fn added(dialect: Dialect, mut reply: Value, notice: &str) -> Option<Value> {
    let place = answer_in(dialect, &reply)?;
    let answer = reply.pointer_mut(&place)?;
    match structure_of(answer) {
        Some(mut structure) => {
            longest_sentence(&mut structure)?.extend([" ", notice]);
            *answer = if answer.is_string() { structure.to_string().into() } else { structure };
        }
        // A signature holds only for exactly the text that it came with.
        None if dialect == Dialect::Gemini => {
            let parts = reply.pointer_mut("/candidates/0/content/parts")?.as_array_mut()?;
            parts.push(json!({ "text": format!("\n\n{notice}") }));
        }
        None => *answer = format!("{}\n\n{notice}", answer.as_str()?.trim_end()).into(),
    }
    Some(reply)
}

/// `reply` with `notice` for all that it says. `None` if the agent expects an answer in JSON.
pub(super) fn in_place_of(dialect: Dialect, mut reply: Value, notice: &str) -> Option<Value> {
    if structure_of(reply.pointer(&answer_in(dialect, &reply)?)?).is_some() {
        return None;
    }
    let message = json!({ "role": "assistant", "content": notice });
    let (place, value) = match dialect {
        Dialect::Chat => ("/choices/0/message", message),
        Dialect::Ollama => ("/message", message),
        Dialect::Anthropic => ("/content", json!([{ "type": "text", "text": notice }])),
        Dialect::Gemini => ("/candidates/0/content/parts", json!([{ "text": notice }])),
        Dialect::Responses => {
            // A message's id is valid only after the reasoning that came with it, so the other items stay.
            let mut items = reply["output"].as_array()?.clone();
            let last = items.iter().rposition(|item| item["type"] == "message")?;
            items[last]["content"] = json!([{ "type": "output_text", "text": notice, "annotations": [] }]);
            let kept = items.iter().enumerate().filter(|&(place, item)| place == last || item["type"] != "message");
            ("/output", kept.map(|(_, item)| item.clone()).collect())
        }
    };
    *reply.pointer_mut(place)? = value;
    Some(reply)
}

/// The JSON pointer to the answer: the arguments of the call that hands it over, or else the last text.
fn answer_in(dialect: Dialect, reply: &Value) -> Option<String> {
    // The last item of `list` that has `member`, and is neither the model's thought nor the provider's own call.
    let last = |list: &str, member: &str| {
        let is_wanted = |item: &Value| {
            let is_aside = item["thought"] == true || item["type"].as_str().is_some_and(is_hidden_kind);
            !is_aside && item.pointer(member).is_some_and(|found| !found.is_null() && found != "")
        };
        let place = reply.pointer(list)?.as_array()?.iter().rposition(is_wanted)?;
        Some(format!("{list}/{place}{member}"))
    };
    match dialect {
        Dialect::Chat | Dialect::Ollama => {
            let message = if dialect == Dialect::Chat { "/choices/0/message" } else { "/message" };
            let content = format!("{message}/content");
            let call = last(&format!("{message}/tool_calls"), "/function/arguments");
            call.or_else(|| last(&content, "/text")).or(Some(content))
        }
        Dialect::Responses => last("/output", "/arguments").or_else(|| last(&last("/output", "/content")?, "/text")),
        Dialect::Anthropic => last("/content", "/input").or_else(|| last("/content", "/text")),
        Dialect::Gemini => {
            let parts = "/candidates/0/content/parts";
            last(parts, "/functionCall/args").or_else(|| last(parts, "/text"))
        }
    }
}

fn is_hidden_kind(kind: &str) -> bool {
    kind == "reasoning" || kind.starts_with("mcp_") || kind.starts_with("server_")
}

/// The object or list that `answer` is, or spells.
fn structure_of(answer: &Value) -> Option<Value> {
    let value = answer.as_str().map_or_else(|| Some(answer.clone()), |text| serde_json::from_str(text).ok())?;
    Some(value).filter(|value| value.is_object() || value.is_array())
}

/// The longest text of three words or more. A shorter one may be a name or a choice, which no note may be added to.
fn longest_sentence(value: &mut Value) -> Option<&mut String> {
    match value {
        Value::String(text) => Some(text).filter(|text| text.split_whitespace().nth(2).is_some()),
        Value::Array(items) => items.iter_mut().filter_map(longest_sentence).max_by_key(|text| text.len()),
        Value::Object(members) => members.values_mut().filter_map(longest_sentence).max_by_key(|text| text.len()),
        _ => None,
    }
}
