//! Keys by which to look up the values that a matcher may match. Two values that can be equal have one key.

use seamline_core::json::Json;
use seamline_core::text;

use super::compare::number_in;
use super::{Matcher, Rule};

impl Matcher {
    /// The path of each scalar that this demands outright, with its key.
    pub fn fixed_values(&self) -> Vec<(Vec<&str>, String)> {
        let mut fixed = Vec::new();
        let mut stack = vec![(Vec::new(), self)];
        while let Some((path, matcher)) = stack.pop() {
            match &matcher.rule {
                Rule::Equal(value) => fixed.push((path, key(value))),
                Rule::Members { members, .. } => {
                    // Other names may be stored in another normal form.
                    let plain = members.iter().filter(|(name, _)| name.is_ascii());
                    stack.extend(plain.map(|(name, member)| ([&path[..], &[name.as_str()]].concat(), member)));
                }
                _ => {}
            }
        }
        fixed
    }

    /// The key of what `value` has at `path`. `None` if a pseudonym may stand in the way, so that it may be anything.
    pub fn key_at(value: &Json, path: &[&str]) -> Option<String> {
        let may_be_masked = |text: &str| text.contains('[');
        if value.as_str().is_some_and(may_be_masked) {
            return None;
        }
        let [name, rest @ ..] = path else { return Some(key(value)) };
        match value.get(name) {
            Some(member) => Self::key_at(member, rest),
            None if value.members().any(|(name, _)| may_be_masked(name)) => None,
            // An absent member has the empty key.
            None => Some(String::new()),
        }
    }
}

fn key(value: &Json) -> String {
    number_in(value).map_or_else(|| text::composed(&value.to_text()).into_owned(), |number| number.canonical())
}
