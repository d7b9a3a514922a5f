//! Paths into a value: the part of JSONPath that names places, without filters.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Json;

/// A path such as `$.order.items[0].sku`, `$.steps[*].tool` or `$.messages[-1]['content-type']`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Path {
    written: String,
    steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Step {
    Key(String),
    /// From the end, if negative.
    Index(isize),
    Each,
}

impl Path {
    /// The values that the path leads to.
    pub fn select<'a>(&self, root: &'a Json) -> Vec<&'a Json> {
        self.steps.iter().fold(vec![root], |values, step| values.into_iter().flat_map(|v| step.take(v)).collect())
    }

    /// The value that it leads to, or the list of them if it has a `*`.
    pub fn pick(&self, root: &Json) -> Option<Json> {
        let mut values = self.select(root).into_iter().cloned();
        if self.steps.contains(&Step::Each) { Some(Json::Array(values.collect())) } else { values.next() }
    }
}

impl Step {
    fn take<'a>(&self, value: &'a Json) -> Vec<&'a Json> {
        let items = value.items();
        match (self, value) {
            (Self::Key(key), _) => value.get(key).into_iter().collect(),
            (Self::Index(index), _) => {
                let from = if *index < 0 { items.len() } else { 0 };
                from.checked_add_signed(*index).and_then(|index| items.get(index)).into_iter().collect()
            }
            (Self::Each, Json::Object(members)) => members.values().collect(),
            (Self::Each, _) => items.iter().collect(),
        }
    }
}

impl FromStr for Path {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write a path such as $.reply, $.items[0].sku or $.steps[*].tool";
        static STEP: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"^(?:\.\*|\[\*\]|\[(?<index>-?[0-9]{1,9})\]|\.(?<key>[^.\[]+)|\[['"](?<quoted>[^'"]*)['"]\])"#)
                .expect("it is valid")
        });
        let (mut rest, mut steps) = (text.strip_prefix('$').ok_or(FORM)?, Vec::new());
        while !rest.is_empty() {
            let step = STEP.captures(rest).ok_or(FORM)?;
            let index = step.name("index").and_then(|index| index.as_str().parse().ok()).map(Step::Index);
            let key = step.name("key").or(step.name("quoted")).map(|key| Step::Key(key.as_str().to_owned()));
            steps.push(index.or(key).unwrap_or(Step::Each));
            rest = &rest[step[0].len()..];
        }
        Ok(Self { written: text.to_owned(), steps })
    }
}

impl TryFrom<String> for Path {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lead_to_members_items_and_lists() {
        let json = Json::parse(r#"{"a": [{"b": 1}, {"b": 2, "c.d": 3}]}"#).unwrap();
        let pick = |path: &str| path.parse::<Path>().unwrap().pick(&json).map(|json| json.to_string());
        assert_eq!(pick("$.a[0].b").as_deref(), Some("1"));
        assert_eq!(pick("$.a[-1]['c.d']").as_deref(), Some("3"));
        assert_eq!(pick("$.a[*].b").as_deref(), Some("[1,2]"));
        assert_eq!(pick("$.a[-3]"), None);
        assert!(["a.b", "$a", "$.a[", "$..a"].iter().all(|path| path.parse::<Path>().is_err()));
    }
}
