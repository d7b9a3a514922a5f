//! Compiles what a catalog says into a matcher. Every mistake is found here, so that matching cannot fail.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use regex::RegexBuilder;
use seamline_core::json::Json;

use super::{Matcher, Rule};
use crate::document::suggest;

/// Bytes that a compiled pattern may take.
const MAX_PATTERN_SIZE: usize = 32 << 20;

pub(super) const OPERATORS: [&str; 17] = [
    "$exact",
    "$unordered",
    "$between",
    "$gt",
    "$gte",
    "$lt",
    "$lte",
    "$near",
    "$matches",
    "$contains",
    "$each",
    "$length",
    "$exists",
    "$in",
    "$all",
    "$not",
    "$eq",
];

impl TryFrom<Json> for Matcher {
    type Error = String;

    fn try_from(written: Json) -> Result<Self, String> {
        compile(&written, false)
    }
}

/// `exact` is set under `$exact`, where objects may have no other members, at any depth.
fn compile(written: &Json, exact: bool) -> Result<Matcher, String> {
    let rule = match written {
        Json::Object(members) if members.keys().any(|key| is_operator(key)) => operators(members, exact)?,
        Json::Object(members) => {
            let mut compiled = Vec::new();
            for (key, value) in members {
                compiled.push((key.strip_prefix('$').unwrap_or(key).to_owned(), compile(value, exact)?));
            }
            Rule::Members { members: compiled, only: exact }
        }
        Json::Array(items) => Rule::Items { items: each(items, exact)?, ordered: true },
        scalar => Rule::Equal(scalar.clone()),
    };
    Ok(Matcher { written: written.clone(), rule })
}

/// Whether `key` starts with a single `$`. A doubled one is an escape: `$$ref` is the plain key `$ref`.
fn is_operator(key: &str) -> bool {
    key.starts_with('$') && !key.starts_with("$$")
}

/// The rule of an object of operators, all of which must hold.
fn operators(members: &BTreeMap<String, Json>, exact: bool) -> Result<Rule, String> {
    let mut all = Vec::new();
    for (name, operand) in members {
        if !is_operator(name) {
            return Err(format!(
                "`{name}` stands beside an operator; use `$all` to combine them, or `$$` for a key that starts with `$`"
            ));
        }
        all.push(Matcher { written: operand.clone(), rule: operator(&name.to_ascii_lowercase(), operand, exact)? });
    }
    Ok(match <[_; 1]>::try_from(all) {
        Ok([only]) => only.rule,
        Err(all) => Rule::AllOf(all),
    })
}

fn operator(name: &str, operand: &Json, exact: bool) -> Result<Rule, String> {
    let takes = |what: &str| format!("`{name}` takes {what}");
    let inner = || compile(operand, exact).map(Box::new);
    let number = || operand.to_number().ok_or_else(|| takes("a number"));
    let pair = |what| match operand.items() {
        [first, second] => first.to_number().zip(second.to_number()).ok_or_else(|| takes(what)),
        _ => Err(takes(what)),
    };
    let list = || match operand {
        Json::Array(items) => each(items, exact),
        _ => Err(takes("a list")),
    };
    Ok(match name {
        "$eq" => compile(operand, exact)?.rule,
        "$exact" => compile(operand, true)?.rule,
        "$unordered" => Rule::Items { items: list()?, ordered: false },
        "$between" => match pair("[lowest, highest]")? {
            (low, high) if low <= high => Rule::Range(Included(low), Included(high)),
            _ => return Err(takes("the lower number first")),
        },
        "$gt" => Rule::Range(Excluded(number()?), Unbounded),
        "$gte" => Rule::Range(Included(number()?), Unbounded),
        "$lt" => Rule::Range(Unbounded, Excluded(number()?)),
        "$lte" => Rule::Range(Unbounded, Included(number()?)),
        "$near" => {
            let (value, within) = pair("[value, tolerance]")?;
            Rule::Near { value: value.to_f64(), within: within.to_f64().abs() }
        }
        "$matches" => {
            let pattern = operand.as_str().ok_or_else(|| takes("a regular expression in quotes"))?;
            let regex = RegexBuilder::new(pattern).size_limit(MAX_PATTERN_SIZE).build();
            Rule::Pattern(regex.map_err(|error| format!("`$matches` has a bad pattern: {error}"))?.into())
        }
        "$contains" => {
            let is_text = matches!(operand, Json::String(_) | Json::Number(_));
            let phrase = if is_text { Some(operand.to_text().try_into()?) } else { None };
            Rule::Contains(phrase, inner()?)
        }
        "$each" => Rule::Each(inner()?),
        "$length" => Rule::Length(inner()?),
        "$exists" => match operand {
            Json::Bool(exists) => Rule::Exists(*exists),
            _ => return Err(takes("true or false")),
        },
        "$in" => Rule::AnyOf(list()?),
        "$all" => Rule::AllOf(list()?),
        "$not" => Rule::Not(inner()?),
        _ => return Err(format!("unknown operator `{name}`; {}", suggest(name, OPERATORS))),
    })
}

fn each(items: &[Json], exact: bool) -> Result<Vec<Matcher>, String> {
    items.iter().map(|item| compile(item, exact)).collect()
}
