//! Finds the cookies in a header that could stand for a session. Masks `sid=abc`, keeps `theme=dark`.

use super::{Hit, leading, place};
use crate::mask::looks;
use crate::mask::name::Name;

/// What `Set-Cookie` says about a cookie.
const COOKIE_ATTRIBUTES: [&str; 6] = ["path", "domain", "expires", "max-age", "samesite", "priority"];

/// The start of `text` that lists cookies: words that are joined by semicolons.
pub(super) fn list_at(text: &str) -> &str {
    let ends = |&(at, c): &(usize, char)| match c {
        ' ' => !text[..at].ends_with(';'),
        _ => c.is_control() || matches!(c, '"' | '\'' | '`'),
    };
    &text[..text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)]
}

/// Adds the values in `list`, a slice of `text` such as `sid=abc; theme=dark`, that could stand for a session.
pub(super) fn find(text: &str, list: &str, hits: &mut Vec<Hit<'_>>) {
    for cookie in list.split(';').map(str::trim_start) {
        let cookie = leading(cookie, |c| !c.is_whitespace());
        let (name, value) = cookie.split_once('=').unwrap_or(("", cookie));
        let is_secret = match name {
            "" => looks::is_random(value),
            _ if COOKIE_ATTRIBUTES.iter().any(|attribute| attribute.eq_ignore_ascii_case(name)) => false,
            _ => {
                Name::of(name).is_some()
                    || name.to_ascii_lowercase().contains("sess")
                    || looks::is_like_password(value)
                    || value.len() >= 16
            }
        };
        if is_secret && !looks::is_placeholder(value) {
            hits.push(Hit::secret(place(text, value)));
        }
    }
}
