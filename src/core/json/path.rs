//! The one dialect of `$.` paths that users write, in catalogs, configuration and flags. docs/paths.md describes it.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Json;

/// The most digits that an index may have, so that it fits an `isize` on any system.
const MAX_INDEX_DIGITS: usize = 9;
const QUOTES: [char; 2] = ['\'', '"'];

/// A path such as `$.order.items[0].sku`, `$.steps[*].tool` or `$.messages[-1]['content-type']`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Path {
    written: String,
    segments: Vec<Segment>,
}

/// One step of a [`Path`], from a value to values in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    /// `.name` or `['name']`: that member of an object.
    Key(String),
    /// `[0]`: that item of a list. A negative index counts from the end.
    Index(isize),
    /// `.*`: every member of an object, or every item of a list.
    DotStar,
    /// `[*]`: selects the same as `.*`. Only `mask.keep`, which passes through lists, tells the two apart.
    BracketStar,
}

/// A text that is not a path. The message is the remedy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("write a path such as $.reply, $.args['order id'] or $.steps[*].tool")]
pub struct PathError;

impl Path {
    /// The path of `segments`. A key is put in quotes only where it cannot follow a dot.
    pub fn from_segments(segments: Vec<Segment>) -> Self {
        let mut written = String::from("$");
        for segment in &segments {
            written.push_str(&segment.to_string());
        }
        Self { written, segments }
    }

    /// The steps after the `$`.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The values that the path leads to, in the order of lists and of sorted keys.
    pub fn select<'a>(&self, root: &'a Json) -> Vec<&'a Json> {
        let mut values = vec![root];
        for segment in &self.segments {
            let mut next = Vec::new();
            for value in values {
                segment.select_into(value, &mut next);
            }
            values = next;
        }
        values
    }

    /// The one value that the path leads to, or a list of all its values if it has a `*`.
    pub fn pick(&self, root: &Json) -> Option<Json> {
        let mut values = self.select(root).into_iter().cloned();
        let has_star = self.segments.iter().any(|segment| matches!(segment, Segment::DotStar | Segment::BracketStar));
        if has_star { Some(Json::Array(values.collect())) } else { values.next() }
    }
}

impl Segment {
    fn select_into<'a>(&self, value: &'a Json, selected: &mut Vec<&'a Json>) {
        let one = match self {
            Self::Key(key) => value.get(key),
            Self::Index(index) => {
                let items = value.items();
                let start = if *index < 0 { items.len() } else { 0 };
                start.checked_add_signed(*index).and_then(|index| items.get(index))
            }
            Self::DotStar | Self::BracketStar => {
                selected.extend(value.members().map(|(_, member)| member));
                selected.extend(value.items());
                return;
            }
        };
        if let Some(one) = one {
            selected.push(one);
        }
    }

    /// The segment that `text` begins with, and the text after it.
    fn parse(text: &str) -> Option<(Self, &str)> {
        if let Some(after_dot) = text.strip_prefix('.') {
            let (name, rest) = after_dot.split_at(after_dot.find(['.', '[']).unwrap_or(after_dot.len()));
            return match name {
                "" => None,
                "*" => Some((Self::DotStar, rest)),
                _ => Some((Self::Key(name.to_owned()), rest)),
            };
        }
        let inside = text.strip_prefix('[')?;
        if let Some(quoted) = inside.strip_prefix(QUOTES) {
            let (name, rest) = quoted.split_once(QUOTES)?;
            return Some((Self::Key(name.to_owned()), rest.strip_prefix(']')?));
        }
        let (index, rest) = inside.split_once(']')?;
        if index == "*" {
            return Some((Self::BracketStar, rest));
        }
        let digits = index.strip_prefix('-').unwrap_or(index);
        if digits.len() > MAX_INDEX_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        Some((Self::Index(index.parse().ok()?), rest))
    }
}

impl FromStr for Path {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let mut rest = text.strip_prefix('$').ok_or(PathError)?;
        let mut segments = Vec::new();
        while !rest.is_empty() {
            let (segment, after) = Segment::parse(rest).ok_or(PathError)?;
            segments.push(segment);
            rest = after;
        }
        Ok(Self { written: text.to_owned(), segments })
    }
}

impl TryFrom<String> for Path {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        text.parse()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) if key.is_empty() || key == "*" || key.contains(['.', '[']) => write!(f, "['{key}']"),
            Self::Key(key) => write!(f, ".{key}"),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::DotStar => f.write_str(".*"),
            Self::BracketStar => f.write_str("[*]"),
        }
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
        assert_eq!(pick("$.a.*.b").as_deref(), Some("[1,2]"));
        assert_eq!(pick("$.a[-3]"), None);
    }

    #[test]
    fn other_texts_are_refused() {
        for text in
            ["a.b", "$a", "$.a[", "$..a", "$.a.", "$[]", "$[-]", "$[+1]", "$[1234567890]", "$['a'", "$['a','b']"]
        {
            assert_eq!(text.parse::<Path>(), Err(PathError), "{text}");
        }
    }

    #[test]
    fn a_path_that_is_written_from_its_segments_reads_the_same() {
        let path: Path = r#"$['a']["b c"]['d.e']['*'][''].*[*][-1]"#.parse().unwrap();
        let written = Path::from_segments(path.segments().to_vec()).to_string();
        assert_eq!(written, "$.a.b c['d.e']['*'][''].*[*][-1]");
        assert_eq!(written.parse::<Path>().unwrap().segments(), path.segments());
    }
}
