//! The part of Nunjucks that can be filled in with certainty: variables, their members and a few filters.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::MAX_BYTES;
use crate::translate::{Object, text};

/// How often a variable's text may name another variable in turn.
const MAX_DEPTH: usize = 5;
/// The most tags that one text may take to fill in, those in its variables included.
const MAX_TAGS: usize = 100_000;

/// The variables of one run of a test.
pub(super) struct Variables<'a> {
    pub values: &'a Object,
    /// The names that get their value only while promptfoo runs.
    pub set_when_run: &'a HashSet<String>,
    /// A program rewrites the variables, so that none is known.
    pub are_rewritten: bool,
}

impl Variables<'_> {
    /// `template` with every string in it filled in, or why one cannot be.
    pub(super) fn fill(&self, template: &Value) -> Result<Value, String> {
        match template {
            Value::String(template) => self.render(template, 0, &mut 0).map(Value::from),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(members) => members.iter().map(|(key, value)| Ok((key.clone(), self.fill(value)?))).collect(),
            other => Ok(other.clone()),
        }
    }

    /// Fills in each `{{ }}` of `template`. `depth` and `tags` count the work so far, which is limited.
    fn render(&self, template: &str, depth: usize, tags: &mut usize) -> Result<String, String> {
        if template.contains("{%") || template.contains("{#") {
            return Err("it has a `{% %}` or `{# #}` tag".into());
        }
        let mut rendered = String::new();
        let mut rest = template;
        while let Some((before, after)) = rest.split_once("{{") {
            let (expression, after) = after.split_once("}}").ok_or("it has a `{{` that is not closed")?;
            *tags += 1;
            if depth > MAX_DEPTH || *tags > MAX_TAGS || rendered.len() > MAX_BYTES {
                return Err("its variables name each other without end, or come to more than 64 MiB".into());
            }
            rendered.push_str(before);
            rendered.push_str(&self.evaluate(expression, depth, tags)?);
            rest = after;
        }
        Ok(rendered + rest)
    }

    /// The text of one expression, such as `order.id | upper`.
    fn evaluate(&self, expression: &str, depth: usize, tags: &mut usize) -> Result<String, String> {
        let unknown = || format!("`{{{{{expression}}}}}` is more than a variable");
        let mut steps = expression.split('|').map(str::trim);
        let mut value = match self.look_up(steps.next().unwrap_or_default())?.ok_or_else(unknown)? {
            Value::String(text) => self.render(text, depth + 1, tags)?.into(),
            other => other.clone(),
        };
        for filter in steps {
            value = match (filter, &value) {
                ("safe", _) => value,
                ("dump", _) => value.to_string().into(),
                ("trim", Value::String(text)) => text.trim().into(),
                ("lower", Value::String(text)) => text.to_lowercase().into(),
                ("upper", Value::String(text)) => text.to_uppercase().into(),
                _ => return Err(unknown()),
            };
        }
        match value {
            Value::Null => Ok(String::new()),
            Value::Array(_) => Err(unknown()),
            value => Ok(text(&value)),
        }
    }

    /// The value at a path such as `order.items[0]`, which is null if there is none. `None` if it is no path.
    fn look_up(&self, path: &str) -> Result<Option<&Value>, String> {
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[^\W\d]\w*(?:\.\w+|\[\d+\])*$").expect("the pattern is valid"));
        let is_literal = ["true", "false", "none", "null"].contains(&path) || path.ends_with(".length");
        if !self.values.contains_key(path) && (!PATH.is_match(path) || is_literal) {
            return Ok(None);
        }
        let mut keys = path.split(['.', '[', ']']).filter(|key| !key.is_empty());
        let name = keys.next().unwrap_or_default();
        if self.are_rewritten || self.set_when_run.contains(name) {
            return Err(format!("`{name}` gets its value while promptfoo runs"));
        }
        let root = self.values.get(name).unwrap_or(&Value::Null);
        if names_a_file(root) {
            return Err(format!("`{name}` comes from a program, or from a file that is not text"));
        }
        // A column of a table may have dots in its name.
        if let Some(value) = self.values.get(path) {
            return Ok(Some(value));
        }
        Ok(keys.try_fold(root, |value, key| match value {
            Value::Array(items) => Some(items.get(key.parse::<usize>().ok()?).unwrap_or(&Value::Null)),
            Value::String(_) => None,
            _ => Some(&value[key]),
        }))
    }
}

/// Whether `value` has, at any depth, a text that promptfoo replaces by a file's content or a program's result.
pub(crate) fn names_a_file(value: &Value) -> bool {
    match value {
        Value::String(text) => text.starts_with("file://") || text.starts_with("package:"),
        Value::Array(items) => items.iter().any(names_a_file),
        Value::Object(members) => members.values().any(names_a_file),
        _ => false,
    }
}
