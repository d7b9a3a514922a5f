//! Parses a dict or a list as Python prints it, which is how many frameworks hand a tool's result to the model.

use std::sync::LazyLock;

use regex::Captures;
use seamline_core::json::Json;

use crate::english::{Pattern, pattern};

/// The parts that JSON spells otherwise. A string in double quotes is matched only to be passed over.
static TOKEN: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(r#"(?s)"(?:[^"\\]|\\.)*"|'(?<text>(?:[^'\\]|\\.)*)'|\b(?:True|False|None)\b|[A-Za-z][\w.]*\([^()]*\)|[()]"#)
});

/// The value that `text` prints, if it is such a literal.
pub(super) fn parse(text: &str) -> Option<Json> {
    if !text.starts_with(['{', '[']) {
        return None;
    }
    let respell = |found: &Captures<'_>| match (found.name("text"), &found[0]) {
        (Some(text), _) => Json::from(&*text.as_str().replace("\\'", "'").replace("\\n", "\n")).to_string(),
        (_, "True") => "true".to_owned(),
        (_, "False") => "false".to_owned(),
        (_, "None") => "null".to_owned(),
        (_, "(") => "[".to_owned(),
        (_, ")") => "]".to_owned(),
        (_, quoted) if quoted.starts_with('"') => quoted.to_owned(),
        (_, constructor) => Json::from(constructor).to_string(),
    };
    Json::parse(&TOKEN.replace_all(text, respell))
}
