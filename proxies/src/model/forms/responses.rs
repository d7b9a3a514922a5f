//! OpenAI's Responses. The last event of a stream holds the whole reply, so only splitting has much to do.

use seamline_core::json::Json;

use super::{EMPTY, list, named, number, parse, with, with_existing};
use crate::model::api::{at, count, items, text};
use crate::model::damage::Piece;

/// The kinds of item whose input comes as deltas: the item's type, the member, and the name of the events.
const INPUTS: [(&str, &str, &str); 4] = [
    ("function_call", "arguments", "function_call_arguments"),
    ("custom_tool_call", "input", "custom_tool_call_input"),
    ("mcp_call", "arguments", "mcp_call_arguments"),
    ("code_interpreter_call", "code", "code_interpreter_call_code"),
];

pub(in crate::model) fn join(events: &[Piece]) -> Option<Json> {
    let events = parse(events)?;
    let is_last = |event: &&Json| matches!(text(event, &["type"]), Some("response.completed" | "response.incomplete"));
    let whole = at(events.iter().find(is_last)?, &["response"]).filter(|whole| last_event(whole).is_some())?;
    if !items(whole, &["output"]).is_empty() {
        return Some(whole.clone());
    }
    // Codex's backend does not repeat the items at the end.
    let mut done: Vec<_> = events.iter().filter(|e| text(e, &["type"]) == Some("response.output_item.done")).collect();
    done.sort_by_key(|event| count(event, &["output_index"]));
    let output = done.into_iter().map(|event| at(event, &["item"]).cloned()).collect::<Option<_>>()?;
    Some(with(whole, [("output", Json::Array(output))]))
}

pub(in crate::model) fn split(whole: &Json) -> Option<Vec<Piece>> {
    let mut stream = Stream::default();
    let nothing_yet = [("output", EMPTY), ("usage", Json::Null), ("incomplete_details", Json::Null)];
    let begun = with(&with_existing(whole, nothing_yet), [("status", "in_progress".into())]);
    stream.send("created", &Json::Null, [("response", begun.clone())]);
    stream.send("in_progress", &Json::Null, [("response", begun)]);
    for (index, item) in list(whole, "output")?.iter().enumerate() {
        stream.send_item(index, item);
    }
    stream.send(last_event(whole)?, &Json::Null, [("response", whole.clone())]);
    Some(stream.events)
}

/// The event that ends the stream of this reply. `None` if the reply failed, or is still being made.
fn last_event(whole: &Json) -> Option<&str> {
    let status = text(whole, &["status"]).unwrap_or("completed");
    (matches!(status, "completed" | "incomplete") && at(whole, &["error"]).is_none()).then_some(status)
}

#[derive(Default)]
struct Stream {
    events: Vec<Piece>,
}

impl Stream {
    /// Adds the event `response.KIND`. `place` has the members that say what it belongs to.
    fn send<'a>(&mut self, kind: &str, place: &'a Json, members: impl IntoIterator<Item = (&'a str, Json)>) {
        let data = with(place, members.into_iter().chain([("sequence_number", number(self.events.len()))]));
        self.events.push(named(&format!("response.{kind}"), &data));
    }

    fn send_item(&mut self, index: usize, item: &Json) {
        let kind = text(item, &["type"]).unwrap_or_default();
        let input = INPUTS.iter().find(|(name, key, _)| *name == kind && text(item, &[key]).is_some());
        let lists: &[&str] = if matches!(kind, "message" | "reasoning") { &["summary", "content"] } else { &[] };
        let emptied = lists.iter().map(|key| (*key, EMPTY)).chain(input.map(|(_, key, _)| (*key, "".into())));
        let begun = with_existing(item, emptied.chain([("status", "in_progress".into())]));

        let outer = Json::object([("output_index", number(index))]);
        let place = with(&outer, item.get("id").map(|id| ("item_id", id.clone())));
        self.send("output_item.added", &outer, [("item", begun)]);
        for key in lists {
            for (index, part) in items(item, &[key]).iter().enumerate() {
                self.send_part(&with(&place, [(format!("{key}_index").as_str(), number(index))]), part);
            }
        }
        if let Some((_, key, name)) = input {
            self.send_text(name, &with(&place, item.get("name").map(|tool| ("name", tool.clone()))), item, key);
        }
        self.send("output_item.done", &outer, [("item", item.clone())]);
    }

    fn send_part(&mut self, place: &Json, part: &Json) {
        let holder = if place.get("summary_index").is_some() { "reasoning_summary_part" } else { "content_part" };
        let emptied = [("text", "".into()), ("refusal", "".into()), ("annotations", EMPTY), ("logprobs", EMPTY)];
        let kind = text(part, &["type"]).unwrap_or_default();
        let is_known = matches!(kind, "output_text" | "refusal" | "reasoning_text" | "summary_text");
        let begun = if is_known { with_existing(part, emptied) } else { part.clone() };
        self.send(&format!("{holder}.added"), place, [("part", begun)]);
        match kind {
            "output_text" => {
                for (index, annotation) in items(part, &["annotations"]).iter().enumerate() {
                    let members = [("annotation_index", number(index)), ("annotation", annotation.clone())];
                    self.send("output_text.annotation.added", place, members);
                }
                let logprobs = at(part, &["logprobs"]).cloned().unwrap_or(EMPTY);
                self.send_text(kind, &with(place, [("logprobs", logprobs)]), part, "text");
            }
            "refusal" => self.send_text(kind, place, part, "refusal"),
            "reasoning_text" => self.send_text(kind, place, part, "text"),
            "summary_text" => self.send_text("reasoning_summary_text", place, part, "text"),
            _ => {}
        }
        self.send(&format!("{holder}.done"), place, [("part", part.clone())]);
    }

    /// Sends the member `key` of `holder` as one delta, and then as done.
    fn send_text(&mut self, name: &str, place: &Json, holder: &Json, key: &str) {
        let all = Json::from(text(holder, &[key]).unwrap_or_default());
        self.send(&format!("{name}.delta"), place, [("delta", all.clone())]);
        self.send(&format!("{name}.done"), place, [(key, all)]);
    }
}
