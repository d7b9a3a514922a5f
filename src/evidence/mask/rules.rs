//! The user's own rules: more to mask, and fields to leave alone.

mod keep;

use std::borrow::Cow;
use std::str::FromStr;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};
use seamline_core::record::{StoredRule, StoredRules};

use self::keep::KeptPath;
use super::detect::Hit;
use crate::keys::MaskKey;

/// Bytes that a compiled pattern may take.
const MAX_PATTERN_SIZE: usize = 32 << 20;

/// What a user adds to the built-in detectors, and exempts from all of them.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub(super) patterns: Vec<Rule>,
    keep: Vec<KeptPath>,
}

/// A pattern to mask, and the label of its pseudonyms.
#[derive(Debug, Clone)]
pub struct Rule {
    label: String,
    regex: Regex,
}

/// Why a rule cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    /// The flag's value has no `=`.
    #[error(r"write a mask rule as LABEL=REGEX, such as 'policy=POL-\d{{8}}'")]
    Form,
    /// The label would not fit in a pseudonym.
    #[error("the label `{0}` must be a letter and up to 31 more letters, digits, `_` or `-`")]
    Label(String),
    /// The pattern does not compile.
    #[error("{0}")]
    Pattern(#[from] regex::Error),
    /// The text is no path, or is a path that masking cannot follow.
    #[error("`{path}` is not a path to keep; {remedy}")]
    Path {
        /// The path as the user wrote it.
        path: String,
        /// What to write instead.
        remedy: String,
    },
}

impl Rules {
    /// `keep` holds paths from the root of a record. They pass through lists, and cannot have an index.
    pub fn new(patterns: Vec<Rule>, keep: &[String]) -> Result<Self, RuleError> {
        Ok(Self { patterns, keep: keep.iter().map(|path| KeptPath::parse(path)).collect::<Result<_, _>>()? })
    }

    /// The same rules, which also exempt the fields at `paths`.
    pub fn keeping(mut self, paths: &[&[&str]]) -> Self {
        for path in paths {
            self.keep.push(KeptPath::of_keys(path));
        }
        self
    }

    pub(super) fn keeps(&self, path: &[Cow<'_, str>]) -> bool {
        self.keep.iter().any(|kept| kept.matches(path))
    }

    /// Whether `fragment` has only characters that the rule called `label` can match. `None` if there is no such rule.
    pub(super) fn admits(&self, label: &str, fragment: &str) -> Option<bool> {
        let rule = self.patterns.iter().find(|rule| rule.label == label)?;
        let pattern = regex_syntax::ParserBuilder::new().case_insensitive(true).build().parse(rule.regex.as_str());
        let Ok(pattern) = pattern else { return Some(true) };
        Some(fragment.chars().all(|c| can_match(&pattern, c)))
    }

    /// Whether every match of the rule called `label` has the same length, as with `POL-\d{8}`.
    pub(super) fn has_one_length(&self, label: &str) -> bool {
        let Some(rule) = self.patterns.iter().find(|rule| rule.label == label) else { return false };
        // The pattern is parsed as ASCII, where a length in bytes is one in characters.
        let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
        let Ok(pattern) = parser.parse(rule.regex.as_str()) else { return false };
        pattern.properties().minimum_len() == pattern.properties().maximum_len()
    }

    /// Adds what the user's patterns match in `text`.
    pub(super) fn find<'a>(&'a self, text: &str, hits: &mut Vec<Hit<'a>>) {
        for Rule { label, regex } in &self.patterns {
            let found = regex.find_iter(text).filter(|found| !found.is_empty());
            hits.extend(found.map(|found| Hit { label, range: found.range() }));
        }
    }
}

/// Whether the character `c` can occur anywhere in a match of `pattern`.
fn can_match(pattern: &Hir, c: char) -> bool {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).contains(c),
        HirKind::Class(Class::Unicode(class)) => class.iter().any(|range| (range.start()..=range.end()).contains(&c)),
        HirKind::Class(Class::Bytes(_)) => c.is_ascii(),
        kind => kind.subs().iter().any(|part| can_match(part, c)),
    }
}

impl Rule {
    /// Checks the label and compiles the pattern. The label is stored in lower case.
    pub fn new(label: &str, pattern: &str) -> Result<Self, RuleError> {
        let fits = label.len() <= 32
            && label.starts_with(|c: char| c.is_ascii_alphabetic())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
        if !fits {
            return Err(RuleError::Label(label.to_owned()));
        }
        let regex = RegexBuilder::new(pattern).size_limit(MAX_PATTERN_SIZE).build()?;
        Ok(Self { label: label.to_ascii_lowercase(), regex })
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(flag: &str) -> Result<Self, RuleError> {
        let (label, pattern) = flag.split_once('=').ok_or(RuleError::Form)?;
        Self::new(label, pattern)
    }
}

impl Rules {
    /// These rules as an `open` record holds them.
    pub(super) fn to_stored(&self, key: &MaskKey) -> StoredRules {
        let store = |rule: &Rule| StoredRule { label: rule.label.clone(), pattern: key.encrypt(rule.regex.as_str()) };
        StoredRules {
            key: key.fingerprint(),
            rules: self.patterns.iter().map(store).collect(),
            keep: self.keep.iter().map(KeptPath::to_stored).collect(),
        }
    }

    /// The rules in an `open` record, if it was written with `key`.
    pub(super) fn from_stored(stored: &StoredRules, key: &MaskKey) -> Option<Self> {
        if stored.key != key.fingerprint() {
            return None;
        }
        let mut patterns = Vec::new();
        for rule in &stored.rules {
            patterns.push(Rule::new(&rule.label, &key.decrypt(&rule.pattern)?).ok()?);
        }
        Self::new(patterns, &stored.keep).ok()
    }
}
