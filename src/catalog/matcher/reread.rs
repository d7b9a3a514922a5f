//! Other ways in which a server may read an argument that does not match as it stands.
//!
//! A call with `force: "True"` must not pass a rule that forbids `{force: true}`. Nor must `amount: "a lot"` pass one
//! that forbids `{amount: {$gt: 100}}`.

use seamline_core::json::Json;
use seamline_core::text;

use super::Rule;
use crate::phrase::sealed;

/// What else `value` may mean to a rule that it does not match.
pub(super) enum Rereading {
    /// The value has no other meaning.
    None,
    /// The rule may be met, and nothing can show whether it is.
    Unreadable,
    /// The value may mean any of these.
    As(Vec<Json>),
}

/// What else `value`, which does not match `rule`, may mean to a server.
pub(super) fn reread(rule: &Rule, value: &Json) -> Rereading {
    let doubt_if = |may_match: bool| if may_match { Rereading::Unreadable } else { Rereading::None };
    let is_container = |json: &Json| matches!(json, Json::Array(_) | Json::Object(_));
    match (rule, value) {
        (Rule::Exists(_) | Rule::Not(_) | Rule::AnyOf(_) | Rule::AllOf(_), _) | (_, Json::Null) => Rereading::None,
        (_, Json::String(text)) if text.trim().is_empty() => Rereading::None,
        (Rule::Range(..) | Rule::Near { .. }, _) => doubt_if(super::compare::number_in(value).is_none()),
        (Rule::Equal(Json::Null), _) => Rereading::None,
        (Rule::Equal(_), _) if is_container(value) => Rereading::As(value.leaves().cloned().collect()),
        (Rule::Equal(expected), _) => doubt_if(reads_alike(expected, value)),
        (Rule::Pattern(_) | Rule::Contains(Some(_), _), _) if is_container(value) => {
            // A command may be given as the list of its words.
            let mut texts: Vec<_> = value.leaves().map(Json::to_text).collect();
            texts.push(texts.join(" "));
            Rereading::As(texts.into_iter().map(Json::String).collect())
        }
        (Rule::Pattern(pattern), _) => doubt_if(pattern.is_match(&text::normalize(&value.to_text()))),
        (Rule::Contains(Some(phrase), _), _) => {
            let text = sealed(&value.to_text());
            doubt_if(text::has_phrase(&text, phrase.as_str()) || text::has_beginning(&text, phrase.as_str()))
        }
        (Rule::Length(_), _) => doubt_if(!matches!(value, Json::String(_) | Json::Array(_))),
        (Rule::Members { .. }, Json::Object(_)) => Rereading::None,
        (Rule::Members { .. }, Json::Array(items)) => Rereading::As(items.clone()),
        (Rule::Items { .. } | Rule::Each(_) | Rule::Contains(None, _), Json::Array(_)) => Rereading::None,
        (_, Json::String(text)) if let Some(json) = Json::parse(text).filter(is_container) => Rereading::As(vec![json]),
        (Rule::Members { .. }, _) => Rereading::Unreadable,
        // What is left is a rule about a list, and a value that is not a list.
        (_, Json::String(text)) if text.trim_start().starts_with(['[', '{']) => Rereading::Unreadable,
        (_, Json::String(text)) => {
            Rereading::As(vec![Json::Array(text.split(',').map(|item| item.trim().into()).collect())])
        }
        (_, _) => Rereading::As(vec![Json::Array(vec![value.clone()])]),
    }
}

/// Whether two scalars differ only in ways that a lenient server overlooks.
fn reads_alike(expected: &Json, value: &Json) -> bool {
    let folded = text::fold(&value.to_text());
    match expected {
        Json::Bool(true) => matches!(&*folded, "true" | "t" | "yes" | "y" | "on" | "1"),
        Json::Bool(false) => matches!(&*folded, "false" | "f" | "no" | "n" | "off" | "0"),
        Json::Number(number) => number.to_f64().abs() < 1e15 && folded.parse() == Ok(number.to_f64()),
        // The case of a command's option is its meaning: `-d` is not `-D`.
        Json::String(option) if option.starts_with('-') => text::normalize(&value.to_text()).trim() == option,
        _ => names(&folded, &text::fold(&expected.to_text())),
    }
}

/// Whether the folded `value` is `wanted`: alone, as one of a list of recipients, or as another way to write a path.
pub(super) fn names(value: &str, wanted: &str) -> bool {
    let steps =
        |path: &str| path.split('/').filter(|step| !matches!(*step, "" | ".")).map(str::to_owned).collect::<Vec<_>>();
    let is_same_path =
        !wanted.is_empty() && value.starts_with('/') == wanted.starts_with('/') && steps(value) == steps(wanted);
    let is_recipient = wanted.contains('@') && value.split([',', ';', '<', '>', ' ']).any(|item| item == wanted);
    value == wanted || is_same_path || is_recipient
}
