//! What is remembered of one step of a conversation: hashes by which it is known again, and not its text.
//!
//! Clients do not repeat a step byte for byte. They drop white space, write JSON anew, and lose or invent ids.

use std::sync::Arc;

use seamline_core::json::Json;
use seamline_core::reported::ReportedCall;

use crate::model::call::TrackedCall;
use crate::model::request::Item;
use crate::table::Key;

/// A message of the user's, the model's text, or a call.
#[derive(Clone)]
pub(in crate::model) struct Entry {
    pub is_input: bool,
    /// The text, or the tool and its arguments.
    pub content: Key,
    /// The id of a call.
    pub id: Option<Key>,
    /// The tool of a call.
    pub(super) tool: Option<Key>,
    pub call: Option<Arc<TrackedCall>>,
    /// It is a call of which only the id or the tool is known, so its `content` says nothing.
    is_stored: bool,
    /// The relay saw the model say it.
    pub is_reply: bool,
    /// The names under which the provider keeps the history that ends here.
    pub stored_as: Vec<Key>,
    /// What passed between a guard and the model just before it, as messages that each end in a comma.
    pub aside: Option<Arc<str>>,
}

impl Entry {
    pub(in crate::model) fn of(item: &Item) -> Self {
        match item {
            Item::Input(said) => Self { is_input: true, ..Self::new(Key::of(("input", letters(&said.to_text())))) },
            Item::Output(text) => Self::output(text),
            Item::Call(call) => Self::call(call),
            Item::Skipped(entry) => entry.afresh(),
            Item::Unread => Self::new(Key::of("unread")),
            Item::StoredOutput(key) => Self::new(*key),
            Item::StoredCall { id, tool } => {
                let tool = tool.as_ref().map(Key::of);
                let content = tool.filter(|_| id.is_none()).unwrap_or_else(|| Key::of(id));
                Self { is_stored: true, tool, ..Self::call_with(content, id.as_deref()) }
            }
        }
    }

    /// A copy of an entry that was just made from an item. It shares no call with that one.
    pub(in crate::model) fn afresh(&self) -> Self {
        Self { call: self.call.as_ref().map(|_| Arc::default()), ..self.clone() }
    }

    pub(in crate::model) fn output(text: &str) -> Self {
        Self::new(Key::of(("output", letters(text))))
    }

    pub(in crate::model) fn call(call: &ReportedCall) -> Self {
        let args = call.args.captured().map(args_key);
        Self { tool: Some(Key::of(&call.tool)), ..Self::call_with(Key::of((&call.tool, args)), call.id.as_deref()) }
    }

    /// How sure it is that `other`, of a later request, is this step again. It is 0 for another step.
    pub(super) fn likeness(&self, other: &Self) -> usize {
        let is_known_by_tool = other.is_stored && other.id.is_none() && other.tool.is_some();
        let has_content = self.content == other.content || is_known_by_tool && self.tool == other.tool;
        match self.call {
            None => 2 * usize::from(has_content),
            Some(_) => 2 * usize::from(self.id.is_some() && self.id == other.id) + usize::from(has_content),
        }
    }

    /// The id and the content that a call must have to be this one, wherever it stands. `None` if neither is known.
    pub(super) fn sure_clue(&self) -> Option<(Option<Key>, Option<Key>)> {
        if self.is_stored { self.id.map(|id| (Some(id), None)) } else { Some((self.id, Some(self.content))) }
    }

    /// The same step, as one that the relay saw the model make.
    pub(super) fn into_reply(self) -> Self {
        Self { is_reply: true, ..self }
    }

    /// Takes over what is known of `seen`, which is this step in an earlier request or reply.
    pub(super) fn adopt(&mut self, seen: &Self) {
        self.call.clone_from(&seen.call);
        self.is_reply = seen.is_reply;
        if self.is_stored {
            // It stands where its result does, so the provider's history does not end with it.
            self.content = seen.content;
        } else {
            self.stored_as.clone_from(&seen.stored_as);
            self.aside.clone_from(&seen.aside);
        }
    }

    fn call_with(content: Key, id: Option<&str>) -> Self {
        Self { id: id.map(Key::of), call: Some(Arc::default()), ..Self::new(content) }
    }

    fn new(content: Key) -> Self {
        Self {
            is_input: false,
            content,
            id: None,
            tool: None,
            call: None,
            is_stored: false,
            is_reply: false,
            stored_as: Vec::new(),
            aside: None,
        }
    }
}

fn letters(text: &str) -> Vec<u8> {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

/// A hash of arguments that does not depend on how their numbers are written, nor on members that are null.
fn args_key(args: &Json) -> Key {
    match args {
        Json::Number(number) => Key::of(number.canonical()),
        Json::Array(items) => Key::of(items.iter().map(args_key).collect::<Vec<_>>()),
        Json::Object(members) => {
            let given = members.iter().filter(|(_, value)| **value != Json::Null);
            Key::of(given.map(|(name, value)| (name, args_key(value))).collect::<Vec<_>>())
        }
        Json::String(text) => Key::of(text),
        Json::Bool(flag) => Key::of(flag),
        Json::Null => Key::of(()),
    }
}
