//! The built-in detectors for free text.
//!
//! One pass looks for the few bytes that every hit must contain, and only there does a detector look closer.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::decode::Decoded;
use super::field::Field;
use super::{number, pseudonym};
use crate::json::scan::{self, is, within};

/// A part of the text to mask.
pub(super) struct Hit<'a> {
    pub label: &'a str,
    pub range: Range<usize>,
}

/// No token with a known prefix is shorter.
const SHORTEST_TOKEN: usize = 15;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x-u)
        \b(?: eyJ[\w-]{5,} (?:\.[\w-]*){1,3} \.[\w-]* # JWT, signed or encrypted
            | (?:Bearer|bearer|BEARER|DPoP) \x20+ [\w.~+/-]{7,} [\w~+/-] =*
            | (?:sk-|sk_live_|sk_test_|rk_live_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza) [\w-]{16,}
            | (?:AKIA|ASIA) [A-Z0-9]{16} \b )
        | -----BEGIN\x20 [A-Z\x20]* PRIVATE\x20KEY----- [\w\s+/=]* (?: -----END\x20[A-Z\x20]+----- )?",
    )
});

const CLUE: u8 = 1;
const DIGIT: u8 = 2;
const ESCAPE: u8 = 4;

static CLASS: [u8; 256] = {
    let mut class = [0; 256];
    let mut byte = 0;
    while byte < class.len() {
        class[byte] = match byte as u8 {
            b'@' | b':' | b'=' | b'[' => CLUE,
            b'0'..=b'9' => DIGIT,
            b'%' | b'\\' => ESCAPE,
            _ => 0,
        };
        byte += 1;
    }
    class
};

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the built-in patterns are valid")
}

/// Whether `text` is sure to hold nothing. Most keys and values stop here.
#[inline]
pub(super) fn is_plain(text: &str) -> bool {
    let classes = || text.bytes().map(|byte| CLASS[usize::from(byte)]);
    text.len() < SHORTEST_TOKEN
        && match classes().fold(0, |seen, class| seen | class) {
            0 => true,
            DIGIT => classes().filter(|&class| class == DIGIT).count() < number::SHORTEST_PHONE,
            _ => false,
        }
}

/// Adds every built-in hit, in no order.
pub(super) fn find(decoded: &Decoded<'_>, hits: &mut Vec<Hit<'_>>) {
    let text = decoded.text();
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(skipped) = next_clue(&bytes[at..]) {
        at += skipped;
        let hit = match bytes[at] {
            b'@' => email(text, at).map(|range| Hit { label: pseudonym::EMAIL, range }),
            b'[' => pseudonym::lookalike(&text[at..]).map(|n| Hit { label: pseudonym::LOOKALIKE, range: at..at + n }),
            b':' if bytes[at..].starts_with(b"://") => url_password(decoded, at + 3),
            b':' | b'=' => named_value(decoded, at),
            _ => {
                at = number::find(text, at, hits);
                continue;
            }
        };
        // Going on from the end of a hit keeps the pass linear, however many clues the hit holds.
        // A lookalike is only escaped, so what it holds is still searched.
        let hidden = hit.as_ref().filter(|hit| hit.label != pseudonym::LOOKALIKE);
        at = hidden.map_or(0, |hit| hit.range.end).max(at + 1);
        hits.extend(hit);
    }
    if may_hold_token(bytes) {
        hits.extend(TOKEN.find_iter(text).filter_map(|found| token(found.as_str(), found.end())));
    }
}

/// Starting the pattern costs more than reading a short text, such as a key, for the letters that each token has.
fn may_hold_token(bytes: &[u8]) -> bool {
    let is_sign = |pair: &[u8; 2]| {
        matches!(
            pair,
            b"yJ" | b"r " | b"R " | b"P " | b"k-" | b"k_" | b"gh" | b"b_" | b"t-" | b"ox" | b"Iz" | b"IA" | b"--"
        )
    };
    bytes.len() > 32 || bytes.array_windows().any(is_sign)
}

/// A digit, `:`, `=`, `@` or `[`.
fn next_clue(bytes: &[u8]) -> Option<usize> {
    scan::position(bytes, |block| within(block, b'0', b':') | is(block, b'=') | is(block, b'@') | is(block, b'['))
}

/// Orders hits and joins those that overlap, so that no part of either is left in the clear.
pub(super) fn merge(mut hits: Vec<Hit<'_>>) -> Vec<Hit<'_>> {
    hits.sort_by_key(|hit| (hit.range.start, usize::MAX - hit.range.end));
    hits.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            // Escaping keeps the text, so it must give way to anything that hides it.
            if kept.label == pseudonym::LOOKALIKE {
                kept.label = next.label;
            }
        }
        overlaps
    });
    hits
}

fn token(found: &str, end: usize) -> Option<Hit<'static>> {
    let scheme = found.split_once(' ').filter(|_| !found.starts_with('-'));
    let token = scheme.map_or(found, |(_, token)| token.trim_start());
    // "The bearer presents a cheque."
    let is_word = token.len() < 20 && token.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    (!is_word).then(|| Hit { label: pseudonym::SECRET, range: end - token.len()..end })
}

/// The address whose `@` is at `sign`.
fn email(text: &str, sign: usize) -> Option<Range<usize>> {
    // Chinese and Japanese put no space around an address, so their letters count only where no others do.
    let spaced = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    let (before, after) = (&text[..sign], &text[sign + 1..]);
    let letter =
        |edge: Option<char>| if edge.is_some_and(|c| c >= '\u{2e80}') { char::is_alphanumeric } else { spaced };

    let local_letter: fn(char) -> bool = letter(before.chars().next_back());
    let local = &before[before.trim_end_matches(|c| local_letter(c) || "._+-'".contains(c)).len()..];
    let local = local.trim_start_matches(['.', '-', '\'']);

    let domain_letter: fn(char) -> bool = letter(after.chars().next());
    let mut domain = after.split(|c| !(domain_letter(c) || c == '.' || c == '-')).next()?;
    loop {
        let (rest, last) = domain.rsplit_once('.')?;
        let top = if last.starts_with("xn--") { last } else { last.split(|c: char| !c.is_alphabetic()).next()? };
        if top.len() >= 2 && !rest.is_empty() && !local.is_empty() {
            return Some(sign - local.len()..sign + 1 + rest.len() + 1 + top.len());
        }
        domain = rest;
    }
}

/// The password in `scheme://user:password@host`, whose `user` starts at `start`.
fn url_password(decoded: &Decoded<'_>, start: usize) -> Option<Hit<'static>> {
    let end = value_end(decoded, start, decoded.width(start - 1), b"/?#\"<>");
    let (credentials, _host) = decoded.text()[start..end].rsplit_once('@')?;
    let (_user, password) = credentials.split_once(':')?;
    (!password.is_empty()).then_some(Hit { label: pseudonym::SECRET, range: start..start + credentials.len() })
}

/// The value in `password=value` or `"password": "value"`, whose sign is at `sign`.
fn named_value(decoded: &Decoded<'_>, sign: usize) -> Option<Hit<'static>> {
    let text = decoded.text();
    let before = text[..sign].trim_end_matches([' ', '"', '\'', '*']);
    let name = &before[before.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '-').len()..];
    let field = Field::named(name);
    if !matches!(field, Field::Secret | Field::Phone) {
        return None;
    }

    let mut start = text.len() - text[sign + 1..].trim_start_matches([' ', '\t', '*']).len();
    let end = match *text.as_bytes().get(start)? {
        quote @ (b'"' | b'\'' | b'`') => {
            let width = decoded.width(start);
            start += 1;
            let closes = |&at: &usize| text.as_bytes()[at] == quote && decoded.width(at) <= width;
            (start..text.len()).find(closes).unwrap_or(text.len())
        }
        _ if name.to_ascii_lowercase().ends_with("cookie") => {
            text[start..].find(['\r', '\n', '"']).map_or(text.len(), |length| start + length)
        }
        _ => {
            let scheme = ["bearer ", "basic ", "dpop ", "token "].into_iter().find(|scheme| {
                text.get(start..start + scheme.len()).is_some_and(|word| word.eq_ignore_ascii_case(scheme))
            });
            start += scheme.map_or(0, str::len);
            let end = value_end(decoded, start, decoded.width(sign), b"&,;\"'<>)}");
            start + text[start..end].trim_end_matches('.').len()
        }
    };
    let value = &text[start..end];
    match field {
        Field::Phone => number::could_be_phone(value).then_some(pseudonym::PHONE),
        _ => (!matches!(value, "" | "null" | "None" | "true" | "false")).then_some(pseudonym::SECRET),
    }
    .map(|label| Hit { label, range: start..end })
}

/// Where an unquoted value ends. A delimiter that is encoded more deeply than the `width` of the value's own
/// syntax is part of the value, as `%26` is in `password=a%26b`.
fn value_end(decoded: &Decoded<'_>, start: usize, width: usize, delimiters: &[u8]) -> usize {
    let bytes = decoded.text().as_bytes();
    let delimits = |byte: u8| byte.is_ascii_whitespace() || delimiters.contains(&byte);
    (start..bytes.len()).find(|&at| delimits(bytes[at]) && decoded.width(at) <= width.max(2)).unwrap_or(bytes.len())
}
