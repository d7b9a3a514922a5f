//! Matches paths against templates such as `/orders/{id}.json`.
//!
//! A parameter with no name, `{}`, fits any value and is left out of the result.

use std::borrow::Cow;

use crate::path::segments;

/// The names and decoded values of a path's parameters.
pub(super) type Parameters<'a> = Vec<(&'a str, String)>;

/// A path template, as its segments.
#[derive(Debug)]
pub(super) struct Template(Vec<Segment>);

/// One segment of a template. `v{major}.{minor}` has the prefix `v`, and the parameters `major` and `minor`.
#[derive(Debug)]
struct Segment {
    prefix: String,
    /// Each parameter's name, and the literal text that follows it, which may be empty.
    parameters: Vec<(String, String)>,
}

impl Template {
    pub(super) fn new(path: &str) -> Self {
        Self(segments(path).iter().map(|segment| Segment::new(segment)).collect())
    }

    /// A key that sorts the more literal of two templates first, from the left: `/orders/new` before `/orders/{id}`.
    pub(super) fn vagueness(&self) -> Vec<impl Ord + use<>> {
        let rank = |segment: &Segment| {
            let literal = segment.prefix.len() + segment.parameters.iter().map(|(_, after)| after.len()).sum::<usize>();
            (!segment.parameters.is_empty(), std::cmp::Reverse(literal))
        };
        self.0.iter().map(rank).collect()
    }

    /// The parameters in `path`, which is given as its decoded segments. `None` if it does not fit.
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

    /// Adds the parameters in `text` to `found`. `None` if it does not fit.
    fn capture<'a>(&'a self, text: &str, found: &mut Parameters<'a>) -> Option<()> {
        let mut rest = text.strip_prefix(&self.prefix)?;
        for (index, (name, after)) in self.parameters.iter().enumerate() {
            let is_last = index + 1 == self.parameters.len();
            let (value, remaining) = if is_last { (rest.strip_suffix(after)?, "") } else { rest.split_once(after)? };
            rest = remaining;
            if value.is_empty() {
                return None;
            }
            if !name.is_empty() {
                found.push((name, value.to_owned()));
            }
        }
        if rest.is_empty() { Some(()) } else { None }
    }
}
