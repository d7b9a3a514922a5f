//! One set of operators for every value that a catalog describes.
//!
//! A matcher is held against masked evidence, so it answers yes, no, or that the answer is hidden or unreadable.

mod assignment;
mod compare;
mod compile;
mod key;
mod pattern;
mod reread;

use std::borrow::Cow;
use std::fmt;
use std::ops::Bound;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use seamline_core::json::{Json, Number};
use seamline_evidence::mask::MaskView;
use serde::{Deserialize, Serialize, Serializer};

pub use self::assignment::Assignment;
use self::pattern::Pattern;
use super::Phrase;

/// A value to compare with, in which any part may be an operator such as `{$between: [1, 5]}`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Json")]
pub struct Matcher {
    written: Json,
    rule: Rule,
}

/// A compiled matcher.
#[derive(Debug, Clone)]
enum Rule {
    /// A scalar. Numbers compare by value, also with a string that spells one.
    Equal(Json),
    /// An object with these members, and with no others if `only`.
    Members {
        members: Vec<(String, Matcher)>,
        only: bool,
    },
    /// An array of exactly these items.
    Items {
        items: Vec<Matcher>,
        ordered: bool,
    },
    Range(Bound<Number>, Bound<Number>),
    Near {
        value: f64,
        within: f64,
    },
    Pattern(Pattern),
    /// A phrase in a string, or an item in an array.
    Contains(Option<Phrase>, Box<Matcher>),
    Each(Box<Matcher>),
    Length(Box<Matcher>),
    Exists(bool),
    Not(Box<Matcher>),
    AnyOf(Vec<Matcher>),
    AllOf(Vec<Matcher>),
}

/// An answer that masked or missing evidence may leave open. Ordered so that `min` is "and" and `max` is "or".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    /// The statement does not hold.
    No,
    /// The evidence cannot say.
    Unknown,
    /// The statement holds.
    Yes,
}

/// A place where a value is not, or may not be, what was expected.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// `No` or `Unknown`.
    pub truth: Truth,
    /// Says which field, what it holds and what was expected. The expected value is masked like the evidence.
    pub text: String,
    /// The value is in the clear, but not in a form that the matcher can read.
    pub is_unreadable: bool,
}

impl Matcher {
    /// Whether the masked `value` matches.
    ///
    /// `root` says where the value stands in its record, such as `args` or `result.total`, since masking goes by that.
    pub fn matches(&self, root: &str, value: &Json, mask_view: &MaskView) -> Truth {
        compare::Comparison::new(root, mask_view, None).run(self, Some(value))
    }

    /// Each place that keeps `value` from matching.
    pub fn differences(&self, root: &str, value: &Json, mask_view: &MaskView) -> Vec<Difference> {
        let mut differences = Vec::new();
        compare::Comparison::new(root, mask_view, Some(&mut differences)).run(self, Some(value));
        differences
    }

    /// Whether `args` are what a rule forbids or restricts.
    ///
    /// A no would let the call pass, so this is stricter than [`matches`](Self::matches): arguments that cannot be
    /// read, or that a server may read as a match, give `Unknown`.
    pub fn catches(&self, args: &Json, mask_view: &MaskView) -> Truth {
        compare::Comparison::new("args", mask_view, None).warily().run(self, Some(args))
    }

    /// The first place that leaves [`matches`](Self::matches) or [`catches`](Self::catches) open about `args`.
    pub fn doubt(&self, args: &Json, mask_view: &MaskView) -> Option<Difference> {
        let mut differences = self.differences("args", args, mask_view);
        compare::Comparison::new("args", mask_view, Some(&mut differences)).warily().run(self, Some(args));
        differences.into_iter().find(|difference| difference.truth == Truth::Unknown)
    }

    /// The members that this asks an object for, at its top level.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        let mut fields = Vec::new();
        let mut stack = vec![self];
        while let Some(matcher) = stack.pop() {
            match &matcher.rule {
                Rule::Members { members, .. } => fields.extend(members.iter().map(|(name, _)| name.as_str())),
                Rule::AnyOf(parts) | Rule::AllOf(parts) => stack.extend(parts),
                _ => {}
            }
        }
        fields.into_iter()
    }

    /// The matcher as it was written.
    pub fn written(&self) -> &Json {
        &self.written
    }

    /// The fields below `root` that are always masked, and that this needs to see in the clear.
    pub(super) fn blinded_by_masking(&self, root: &str) -> Vec<String> {
        let mut found = Vec::new();
        let mut stack = vec![(vec![root], self)];
        while let Some((path, matcher)) = stack.pop() {
            let names_address = |text: &str| text.contains('@') && MaskView::default().text(text) == text;
            let blinded = match &matcher.rule {
                Rule::Members { members, .. } => {
                    stack.extend(members.iter().map(|(key, member)| ([&path[..], &[key]].concat(), member)));
                    false
                }
                Rule::Items { items: parts, .. } | Rule::AnyOf(parts) | Rule::AllOf(parts) => {
                    stack.extend(parts.iter().map(|part| (path.clone(), part)));
                    false
                }
                Rule::Each(part) | Rule::Not(part) => {
                    stack.push((path.clone(), part));
                    false
                }
                Rule::Range(..) | Rule::Near { .. } => MaskView::always_masks(&path),
                Rule::Pattern(pattern) => MaskView::always_masks(&path) || pattern.as_str().contains('@'),
                Rule::Contains(phrase, _) => phrase.as_ref().is_some_and(|phrase| names_address(phrase.as_str())),
                Rule::Equal(_) | Rule::Length(_) | Rule::Exists(_) => false,
            };
            if blinded {
                found.push(path.join("."));
            }
        }
        found
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl std::ops::Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
            Self::Yes => Self::No,
        }
    }
}

impl Truth {
    /// Whether any of `truths` holds.
    pub fn any(truths: impl IntoIterator<Item = Self>) -> Self {
        truths.into_iter().max().unwrap_or(Self::No)
    }

    /// Whether all of `truths` hold.
    pub fn all(truths: impl IntoIterator<Item = Self>) -> Self {
        truths.into_iter().min().unwrap_or(Self::Yes)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Serialize for Matcher {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(serializer)
    }
}

impl JsonSchema for Matcher {
    fn schema_name() -> Cow<'static, str> {
        "Matcher".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let operators = compile::OPERATORS.join(", ");
        json_schema!({ "description": format!("A value, in which any part may be an operator: {operators}.") })
    }
}

#[cfg(test)]
mod tests;
