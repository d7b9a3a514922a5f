//! Private keys, in any framing: as a file has them, in a diff, with line numbers, as quoted lines, or cut short.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Hit, after, before, regex, trailing};

/// In lower case: the end of a PEM, OpenSSH or PGP marker, and the heading of a PuTTY key.
pub(super) const KEYWORDS: [&str; 3] = ["private key--", "private key block--", "private-lines:"];

/// A shorter run of base64 is a word of the framing, unless it is the key's last line.
const SHORTEST_LINE: usize = 24;
/// How much framing may stand between two lines of a key, and how many headers before the first.
const LONGEST_GAP: usize = 160;
const LONGEST_HEADERS: usize = 320;

static RUN: LazyLock<Regex> = LazyLock::new(|| regex(r"[A-Za-z0-9+/]+=*"));
static END: LazyLock<Regex> = LazyLock::new(|| regex(r"-{4,5} ?END [A-Z0-9 ]*-{4,5}|Private-MAC"));

/// Adds the key whose marker has a keyword at `at`, and returns where it ends.
pub(super) fn find(text: &str, at: usize, hits: &mut Vec<Hit<'_>>) -> usize {
    let words = trailing(before(text, at, 40), |c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ');
    let marker_start = at - words.len() - trailing(before(text, at - words.len(), 5), |c| c == '-').len();
    let rest = after(text, at, 24);
    let marker_end = match rest.find("--") {
        Some(dashes) => at + dashes + rest[dashes..].bytes().take(5).take_while(|&byte| byte == b'-').count(),
        None => at,
    };
    if words.trim_start().starts_with("END") {
        hits.extend(lines_before(text, marker_start).into_iter().map(Hit::secret));
        return marker_end;
    }

    let (lines, end_marker) = lines_after(text, marker_end);
    let end = end_marker.as_ref().or(lines.last()).map_or(marker_end, |last| last.end);
    if !lines.is_empty() && is_unframed(text, marker_end, &lines, end_marker.as_ref()) {
        // Masked as one value, the key has the same pseudonym in a file and in a field.
        hits.push(Hit::secret(marker_start..end));
    } else {
        hits.extend(lines.into_iter().map(Hit::secret));
    }
    end
}

/// Whether there is only white space between `from`, each of the key's `lines`, and its end marker.
fn is_unframed(text: &str, mut from: usize, lines: &[Range<usize>], end_marker: Option<&Range<usize>>) -> bool {
    for part in lines.iter().chain(end_marker) {
        if !text[from..part.start].trim().is_empty() {
            return false;
        }
        from = part.end;
    }
    true
}

/// Follows a key whose lines are strings of their own, as in a list of lines or of log records.
#[derive(Default)]
pub(in crate::mask) struct KeyLines {
    is_in_key: bool,
}

impl KeyLines {
    /// Whether a key has begun in an earlier string, and not ended.
    pub(crate) fn is_in_key(&self) -> bool {
        self.is_in_key
    }

    /// Whether `text`, which is the next string, is a line of a key.
    #[inline]
    pub(crate) fn is_next(&mut self, text: &str) -> bool {
        if (SHORTEST_LINE..LONGEST_GAP).contains(&text.len()) && text.contains("PRIVATE KEY") {
            self.is_in_key = text.contains("-BEGIN ") && !text.contains("-END ");
            return false;
        }
        self.is_in_key
            && text.len() < LONGEST_GAP
            && (RUN.find_iter(text).any(|run| is_line(run.as_str())) || is_short_last_line(text))
    }
}

/// Whether all of `text` could be the last line of a key, which is shorter than the others.
fn is_short_last_line(text: &str) -> bool {
    (4..SHORTEST_LINE).contains(&text.len())
        && RUN.find(text).is_some_and(|run| run.len() + 1 >= text.trim().len())
        && (has_inner_capital(text) || text.ends_with('='))
}

/// The lines of a key that follow `from`, and the marker that ends them.
pub(super) fn lines_after(text: &str, mut from: usize) -> (Vec<Range<usize>>, Option<Range<usize>>) {
    let mut lines: Vec<Range<usize>> = Vec::new();
    loop {
        let gap = after(text, from, if lines.is_empty() { LONGEST_HEADERS } else { LONGEST_GAP });
        let marker = END.find(gap).map(|marker| from + marker.start()..from + marker.end());
        let gap = &text[from..marker.as_ref().map_or(from + gap.len(), |marker| marker.start)];
        let runs = || RUN.find_iter(gap).map(|run| from + run.start()..from + run.end());
        // The last run may go on past the gap.
        let whole = |run: Range<usize>| RUN.find_at(text, run.start).map_or(run, |run| run.range());
        if let Some(line) = runs().map(whole).find(|run| is_line(&text[run.clone()])) {
            from = line.end;
            lines.push(line);
            continue;
        }
        if !lines.is_empty() {
            // Only a marker or padding shows a short run to be the last line.
            let is_last = |run: &Range<usize>| {
                let run = &text[run.clone()];
                let is_padded = run.ends_with('=') && run.trim_start_matches('+').len().is_multiple_of(4);
                run.len() >= 4 && (is_padded || (marker.is_some() && has_inner_capital(run)))
            };
            lines.extend(runs().filter(is_last).take(2));
        }
        return (lines, marker);
    }
}

/// The lines of a key whose start was cut off, and whose last marker is at `end`.
fn lines_before(text: &str, end: usize) -> Vec<Range<usize>> {
    let is_in_run = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=');
    let mut lines = Vec::new();
    // The start of the earliest full line found so far. The text is read backwards.
    let mut reached = end;
    let mut at = end;
    while at > 0 && reached - at <= LONGEST_GAP {
        let gap = trailing(before(text, at, LONGEST_GAP + 4), |c| !is_in_run(c));
        let run = trailing(&text[..at - gap.len()], is_in_run);
        if run.is_empty() || gap.contains("----") {
            break;
        }
        at -= gap.len() + run.len();
        if is_line(run) {
            reached = at;
            lines.push(at..at + run.len());
        } else if reached == end && run.len() >= 4 && (run.ends_with('=') || has_inner_capital(run)) {
            // The key's last line may be short.
            lines.push(at..at + run.len());
        }
    }
    if reached == end { Vec::new() } else { lines }
}

/// Whether `run` is a full line of a key. A path has base64's characters too, but far fewer capitals.
fn is_line(run: &str) -> bool {
    run.len() >= SHORTEST_LINE && run.bytes().filter(u8::is_ascii_uppercase).count() * 6 >= run.len()
}

/// Whether `run` has a capital after its first letter, as base64 has and an ordinary word has not.
fn has_inner_capital(run: &str) -> bool {
    run.chars().skip(1).any(|c| c.is_ascii_uppercase()) && !run.contains(':')
}
