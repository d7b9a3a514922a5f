//! Where a quoted value ends.

use std::ops::Range;

use super::{after, before, last_line, trailing};
use crate::mask::decode::Decoded;

/// How far a quoted value is followed.
pub(super) const LONGEST_QUOTED: usize = 16 << 10;

/// The text between the quote at `open` and the one that closes it. `None` if that quote itself closes a string, as
/// it does in `grep "password=" .`.
pub(super) fn quoted(decoded: &Decoded<'_>, open: usize) -> Option<Range<usize>> {
    let text = decoded.text();
    let start = open + 1;
    let quote = text.as_bytes()[open];
    let quote_width = decoded.width(open);
    let rest = after(text, start, LONGEST_QUOTED);
    // A quote or line end that is escaped more deeply than the opening quote is part of the value.
    let stop = memchr::memchr2_iter(quote, b'\n', rest.as_bytes()).find(|&at| {
        let widest = if rest.as_bytes()[at] == b'\n' { quote_width.max(1) } else { quote_width };
        decoded.width(start + at) <= widest
    });
    let value = &rest[..stop.unwrap_or(rest.len())];
    let is_closed = rest[value.len()..].starts_with(char::from(quote));
    let starts_with_word = value.starts_with(char::is_alphanumeric);
    if !is_closed && !starts_with_word {
        return None;
    }
    // One word between two quotes is a value, whatever came before.
    let is_quoted_word = is_closed && starts_with_word && !value.contains(char::is_whitespace);
    if !is_quoted_word && closes_earlier_string(decoded, open) {
        return None;
    }
    Some(start..start + value.trim_end_matches('\r').len())
}

/// Whether the quote at `at` closes a string that the previous such quote on its line opened.
fn closes_earlier_string(decoded: &Decoded<'_>, at: usize) -> bool {
    let text = decoded.text();
    let line = last_line(before(text, at, 200));
    let Some(offset) = line.rfind(char::from(text.as_bytes()[at])) else { return false };
    let earlier = at - line.len() + offset;
    decoded.width(earlier) == decoded.width(at) && can_open_string(before(text, earlier, 8))
}

/// Whether a quote after `lead` can open a string. One that follows a word, as in `it's`, cannot.
fn can_open_string(lead: &str) -> bool {
    let prefix = trailing(lead, char::is_alphanumeric);
    let before_prefix = lead[..lead.len() - prefix.len()].chars().next_back();
    matches!(prefix, "" | "f" | "r" | "b" | "u") && before_prefix.is_none_or(|c| " \t\n([{,=:+".contains(c))
}
