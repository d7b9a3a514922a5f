//! Holds a model's whole reply, and makes the damaged copy that a fault gives the agent.

use serde_json::{Value, json};

use super::api::Api;
use super::cut;
use super::fault::Damage;
use super::reply::{Reply, Step};
use crate::relay::sse::{self, Framing};

/// The start of an object that never ends.
const MALFORMED: &str = "{\"";

/// A whole body, or the data of one event of a stream.
pub(super) struct Piece {
    /// The event's name. It is empty if there is none.
    pub name: String,
    pub data: String,
}

/// A reply that is kept from the agent until it has ended.
pub(super) struct HeldReply {
    pub damage: Damage,
    pub pieces: Vec<Piece>,
}

impl HeldReply {
    /// Damages the pieces, and says whether that changed them.
    pub(super) fn damage(&mut self, api: &dyn Api, is_stream: bool) -> bool {
        match (self.damage, &mut self.pieces[..]) {
            (_, []) => false,
            (Damage::BadArguments, pieces) => {
                let mut is_changed = false;
                for piece in pieces {
                    is_changed |= piece.edit(spoil_arguments);
                }
                is_changed
            }
            (Damage::CutShort, [whole]) if !is_stream => cut_short(api, whole),
            (Damage::Disconnect, [whole]) if !is_stream => {
                whole.data.truncate(whole.data.floor_char_boundary(whole.data.len() / 2));
                true
            }
            (Damage::CutShort | Damage::Disconnect, pieces) => {
                let most = events_before_the_end(api, pieces).min(pieces.len() / 2);
                let kept = cut::events_to_keep(pieces.iter().map(|piece| piece.data.as_str()), most);
                self.pieces.truncate(kept);
                true
            }
        }
    }

    /// The body that the agent gets.
    pub(super) fn to_body(&self, framing: Option<Framing>) -> String {
        body_of(&self.pieces, framing)
    }
}

/// The body that has these `pieces`.
pub(super) fn body_of(pieces: &[Piece], framing: Option<Framing>) -> String {
    let write = |piece: &Piece| match framing {
        None => piece.data.clone(),
        Some(Framing::Lines) => format!("{}\n", piece.data),
        Some(Framing::Events) => sse::named(&piece.name, &piece.data),
    };
    pieces.iter().map(write).collect()
}

impl Piece {
    /// Has `change` edit the data. If it returns false, or the data is no JSON, the data stays as it was written.
    fn edit(&mut self, change: impl FnOnce(&mut Value) -> bool) -> bool {
        let Ok(mut value) = serde_json::from_str(&self.data) else { return false };
        let is_changed = change(&mut value);
        if is_changed {
            self.data = value.to_string();
        }
        is_changed
    }
}

/// How many events come before the one that says that the reply is finished.
fn events_before_the_end(api: &dyn Api, events: &[Piece]) -> usize {
    let mut reply = Reply::new(api);
    let finishes = |event: &Piece| {
        reply.read_event(&event.data);
        reply.is_finished()
    };
    events.iter().position(finishes).unwrap_or(events.len())
}

/// Makes a whole reply into one that ran out of tokens half way through its text, and so made no call.
fn cut_short(api: &dyn Api, whole: &mut Piece) -> bool {
    let mut reply = Reply::new(api);
    reply.read_body(&whole.data);
    reply.end(false);
    let mut text = String::new();
    for step in reply.take_steps() {
        if let Step::Said { all, .. } = step {
            text.push_str(&all);
        }
    }
    whole.edit(|body| api.cut_short(body, cut::first_half(&text)).is_some())
}

/// Makes the arguments of each of the agent's calls in `value` malformed, and says whether there were any.
fn spoil_arguments(value: &mut Value) -> bool {
    let mut is_changed = false;
    match value {
        Value::Array(items) => {
            for item in items {
                is_changed |= spoil_arguments(item);
            }
        }
        Value::Object(members) => {
            let kind = members.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
            if kind.contains("mcp_") || kind.starts_with("server_") {
                return false;
            }
            for (key, member) in members {
                is_changed |= match (key.as_str(), member) {
                    ("arguments" | "partial_json", Value::String(fragment)) => spoil_fragment(fragment),
                    ("delta", Value::String(fragment)) if kind.contains("arguments") => spoil_fragment(fragment),
                    // Where arguments are an object they cannot be invalid JSON, so they get a name that no tool has.
                    ("arguments" | "args" | "input", Value::Object(args)) if !args.is_empty() => {
                        args.clear();
                        args.insert("malformed".to_owned(), json!(MALFORMED));
                        true
                    }
                    // A reply may repeat the tools' definitions, whose parameters can have any name.
                    ("tools", _) => false,
                    (_, member) => spoil_arguments(member),
                };
            }
        }
        _ => {}
    }
    is_changed
}

fn spoil_fragment(fragment: &mut String) -> bool {
    let had_text = !fragment.is_empty();
    *fragment = if fragment.trim_start().starts_with('{') { MALFORMED.to_owned() } else { String::new() };
    had_text
}
