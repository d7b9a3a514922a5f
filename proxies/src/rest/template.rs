//! Path templates such as `/orders/{id}.json`. A parameter with no name fits any value, and gives none.

use std::borrow::Cow;

use crate::path::segments;

/// The names and decoded values of a path's parameters.
pub(super) type Parameters<'a> = Vec<(&'a str, String)>;

#[derive(Debug)]
pub(super) struct Template(Vec<Segment>);

/// A leading literal, then parameters that are each followed by a literal. Any literal may be empty.
#[derive(Debug)]
struct Segment {
    prefix: String,
    parameters: Vec<(String, String)>,
}

impl Template {
    pub(super) fn new(path: &str) -> Self {
        Self(segments(path).iter().map(|segment| Segment::new(segment)).collect())
    }

    /// Sorts the more literal of two templates first, judging from the left.
    pub(super) fn vagueness(&self) -> Vec<impl Ord + use<>> {
        let rank = |segment: &Segment| {
            let literal = segment.prefix.len() + segment.parameters.iter().map(|(_, after)| after.len()).sum::<usize>();
            (!segment.parameters.is_empty(), std::cmp::Reverse(literal))
        };
        self.0.iter().map(rank).collect()
    }

    pub(super) fn capture(&self, path: &[Cow<'_, str>]) -> Option<Parameters<'_>> {
        if path.len() != self.0.len() {
            return None;
        }
        let mut parameters = Parameters::new();
        for (segment, text) in self.0.iter().zip(path) {
            segment.capture(text, &mut parameters)?;
        }
        Some(parameters)
    }
}

impl Segment {
    fn new(template: &str) -> Self {
        let mut parts = template.split('{');
        let prefix = parts.next().unwrap_or_default().to_owned();
        let parameters = parts.map(|part| part.split_once('}').unwrap_or((part, "")));
        Self { prefix, parameters: parameters.map(|(name, after)| (name.to_owned(), after.to_owned())).collect() }
    }

    fn capture<'a>(&'a self, text: &str, found: &mut Parameters<'a>) -> Option<()> {
        let mut rest = text.strip_prefix(&self.prefix)?;
        for (index, (name, after)) in self.parameters.iter().enumerate() {
            let is_last = index + 1 == self.parameters.len();
            let value;
            (value, rest) = if is_last { (rest.strip_suffix(after)?, "") } else { rest.split_once(after)? };
            if value.is_empty() {
                return None;
            }
            if !name.is_empty() {
                found.push((name, value.to_owned()));
            }
        }
        rest.is_empty().then_some(())
    }
}
