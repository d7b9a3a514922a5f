//! What the call behind a result did, as far as the name of its tool tells.

use seamline_core::json::Json;

/// A tool whose name has one of these words returns what was there before.
const FINDING: [&str; 13] =
    ["get", "list", "find", "search", "read", "look", "lookup", "fetch", "query", "show", "check", "view", "select"];
const CHANGING: [&str; 5] = ["update", "edit", "set", "delete", "cancel"];
const MAKING: [&str; 10] = ["create", "add", "new", "insert", "open", "book", "place", "submit", "send", "post"];

/// A call that a result answers.
pub(super) struct ToolCall {
    /// The words of its tool's name, in lower case.
    words: Vec<String>,
    /// Its arguments as text, in lower case and without underscores.
    arguments: String,
}

impl ToolCall {
    /// `call` is a call of any API, or a result that names its tool.
    pub(super) fn of(call: &Json) -> Option<Self> {
        let member = |keys: [&str; 2]| keys.into_iter().find_map(|key| call.get("function").unwrap_or(call).get(key));
        let mut spaced = String::new();
        for letter in member(["name", "tool_name"])?.as_str()?.chars() {
            spaced.extend(letter.is_uppercase().then_some(' ').into_iter().chain(letter.to_lowercase()));
        }
        let words = spaced.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
        let arguments = member(["arguments", "input"]).map(Json::to_text).unwrap_or_default();
        Some(Self { words: words.map(str::to_owned).collect(), arguments: arguments.to_lowercase().replace('_', "") })
    }

    pub(super) fn only_finds(&self) -> bool {
        self.has_any(&FINDING)
    }

    /// What the call has made, if the id of `owner` in its result is of that.
    pub(super) fn has_made(&self, owner: &str) -> Option<String> {
        if self.only_finds() || self.has_any(&CHANGING) || self.arguments.contains(&format!("\"{owner}id\"")) {
            return None;
        }
        if !owner.is_empty() && self.words.iter().any(|word| owner.starts_with(word) || word.starts_with(owner)) {
            return Some(owner.to_owned());
        }
        let is_unowned = ["", "confirmation", "row", "new"].contains(&owner);
        self.words.last().filter(|_| is_unowned && self.has_any(&MAKING)).cloned()
    }

    fn has_any(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }
}
