//! Names of REST calls, such as `DELETE /users/{id}`, compared as a server's router compares them.

use percent_encoding::percent_decode_str;
use wildmatch::WildMatch;

use super::matcher::Truth;

/// A `*` is tried over every run of segments, so a longer path is left undecided.
const MOST_SEGMENTS: usize = 100;

/// A method and a path. In a catalog, each may hold `*`, and the path may hold parameters.
pub(super) struct Route<'a> {
    method: &'a str,
    path: &'a str,
}

impl<'a> Route<'a> {
    /// Reads `METHOD /path`. A path alone stands for every method.
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        let (method, path) = if name.starts_with('/') { ("*", name) } else { name.split_once(' ')? };
        let path = path.trim_start();
        let is_method = method == "*" || method.chars().all(|c| c.is_ascii_alphabetic());
        if is_method && path.starts_with(['/', '*']) { Some(Self { method, path }) } else { None }
    }

    /// Whether the request `called` is of this route.
    ///
    /// Where a segment of this route differs from the part of the path in its place, `hides` is asked whether that
    /// part is the same segment, masked.
    pub(crate) fn covers(&self, called: &Route<'_>, hides: impl Fn(&str, &str) -> Truth) -> Truth {
        if self.method != "*" && !self.method.eq_ignore_ascii_case(called.method) {
            return Truth::No;
        }
        // Some servers take `%2F` for a part of a segment, and others for its end.
        let (wanted, given) = (self.segments(), called.segments());
        let truth = covers(&wanted, &given, &hides);
        if truth == Truth::Yes || !wanted.iter().chain(&given).any(|segment| segment.contains('/')) {
            return truth;
        }
        truth.max(covers(&segments(&wanted.join("/")), &segments(&given.join("/")), &hides))
    }

    /// The value in `called` of each parameter that is a whole segment, up to the first `*`.
    pub(crate) fn parameters(&self, called: &Route<'_>) -> Vec<(String, String)> {
        let pairs = self.segments().into_iter().take_while(|wanted| !wanted.contains('*')).zip(called.segments());
        pairs.filter_map(|(wanted, given)| Some((parameter(&wanted)?.to_owned(), given))).collect()
    }

    /// The same text for any two routes without patterns that cover each other.
    pub(crate) fn key(&self) -> String {
        format!("{} /{}", self.method, segments(&self.segments().join("/")).join("/")).to_lowercase()
    }

    /// Whether the route stands for more than one request.
    pub(crate) fn is_pattern(&self) -> bool {
        self.method == "*" || self.segments().iter().any(|segment| is_pattern(segment))
    }

    fn segments(&self) -> Vec<String> {
        let decode = |segment: String| {
            seamline_core::text::composed(&percent_decode_str(&segment).decode_utf8_lossy()).into_owned()
        };
        segments(self.path).into_iter().map(decode).collect()
    }
}

/// The segments of `path` as a server sees them. It overlooks empty ones, as after a trailing slash, and resolves
/// `.` and `..`.
fn segments(path: &str) -> Vec<String> {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment.to_owned()),
        }
    }
    segments
}

/// Whether the segments `wanted` match all of `given`. A segment with a `*` may match several in a row.
fn covers(wanted: &[String], given: &[String], hides: &impl Fn(&str, &str) -> Truth) -> Truth {
    if given.len() > MOST_SEGMENTS {
        let has_star = wanted.iter().any(|segment| segment.contains('*'));
        return if has_star { Truth::Unknown } else { Truth::No };
    }
    // `covered[n]` is how surely the wanted segments so far match the first n of `given`.
    let mut covered = vec![Truth::No; given.len() + 1];
    covered[0] = Truth::Yes;
    for segment in wanted {
        let pattern = WildMatch::new_case_insensitive(&wildcards(segment));
        let longest_run = if segment.contains('*') { given.len() } else { 1 };
        let mut next = vec![Truth::No; given.len() + 1];
        for start in (0..given.len()).filter(|&start| covered[start] != Truth::No) {
            for end in start + 1..=given.len().min(start + longest_run) {
                let run = given[start..end].join("/");
                let fits = if pattern.matches(&run) { Truth::Yes } else { hides(segment, &run) };
                next[end] = next[end].max(fits.min(covered[start]));
            }
        }
        covered = next;
    }
    covered[given.len()]
}

/// Whether a segment holds a `*` or a parameter.
pub(super) fn is_pattern(segment: &str) -> bool {
    segment.contains(['*', '{']) || parameter(segment).is_some()
}

/// The name in `{id}`, `:id` or `<id>`.
fn parameter(segment: &str) -> Option<&str> {
    let between = |open, close| segment.strip_prefix(open)?.strip_suffix(close);
    let name = between('{', '}').or_else(|| between('<', '>')).or_else(|| segment.strip_prefix(':'))?;
    if name.contains(['{', '}']) { None } else { Some(name) }
}

/// `segment` with each parameter as the wildcards for one character or more.
fn wildcards(segment: &str) -> String {
    if parameter(segment).is_some() {
        return "?*".to_owned();
    }
    let mut parts = segment.split('{');
    let mut pattern = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('}') {
            Some((_, after)) => pattern.extend(["?*", after]),
            None => pattern.extend(["{", part]),
        }
    }
    pattern
}
