//! Where a quoted value ends.

use std::ops::Range;

use super::{after, before, last_line, trailing};
use crate::mask::decode::Decoded;

/// How far a quoted value is followed.
pub(super) const LONGEST_QUOTED: usize = 16 << 10;

/// The text between the quote at `open` and the one that closes it. `None` if that quote itself closes a string, as
/// it does in `grep "password=" .`.
pub(super) fn quoted(decoded: &Decoded<'_>, open: usize) -> Option<Range<usize>> {
    let (text, start, depth) = (decoded.text(), open + 1, decoded.width(open));
    let quote = char::from(text.as_bytes()[open]);
    let rest = after(text, start, LONGEST_QUOTED);
    let mut stops = memchr::memchr2_iter(text.as_bytes()[open], b'\n', rest.as_bytes());
    let stop = stops.find(|&at| decoded.width(start + at) <= depth.max(usize::from(rest.as_bytes()[at] == b'\n')));
    let value = &rest[..stop.unwrap_or(rest.len())];
    let is_closed = rest[value.len()..].starts_with(quote);
    let is_word = value.starts_with(char::is_alphanumeric) && !value.contains(char::is_whitespace);

    let opens_string = |at: usize| {
        let is_prefix = |word: &str| matches!(word, "" | "f" | "r" | "b" | "u");
        let lead = before(text, at, 8);
        let word = trailing(lead, char::is_alphanumeric);
        is_prefix(word)
            && lead[..lead.len() - word.len()].chars().next_back().is_none_or(|c| " \t\n([{,=:+".contains(c))
    };
    let line = last_line(before(text, open, 200));
    let earlier = line.rfind(quote).map(|at| open - line.len() + at).filter(|&at| decoded.width(at) == depth);
    let closes_string = earlier.is_some_and(opens_string) && !(is_word && is_closed);
    (!closes_string && (is_closed || value.starts_with(char::is_alphanumeric)))
        .then(|| start..start + value.trim_end_matches('\r').len())
}
