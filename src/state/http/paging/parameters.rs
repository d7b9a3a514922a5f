//! The query parameters that may ask for the next page, each with its value, the likeliest first.

use std::collections::HashSet;

use seamline_core::json::Json;

use super::Page;
use super::names::{self, Role};
use super::signs::{self, Sign, count, main_list};
use crate::http::link;

const CURSOR_PARAMETERS: [&str; 7] =
    ["cursor", "after", "page_token", "pageToken", "pagination_token", "start_cursor", "starting_after"];
/// The names of parameters that say how many items to skip.
const OFFSETS: &str = "offset skip start startat pageoffset";

/// The parameters that may take the cursor in `sign`.
pub(crate) fn by_cursor(sign: &Sign<'_>, signs: &[Sign<'_>]) -> Vec<(String, String)> {
    if let Some((name, value)) = signs::cursor_in(sign.value) {
        return vec![(name.to_owned(), value.to_text())];
    }
    if !matches!(sign.value, Json::String(_) | Json::Number(_)) {
        return Vec::new();
    }
    let mut names = Vec::new();
    if let Some(name) = without_next(sign.name()) {
        names.push(name);
    }
    names.push(sign.name().to_owned());
    // A bare number could be a page, an offset or an id. Sending it as the wrong one would skip items.
    let number = count(sign.value);
    let is_page_before = |other: &Sign<'_>| {
        other.role == Role::PageNumber && count(other.value) == number.and_then(|number| number.checked_sub(1))
    };
    if sign.role != Role::Next || number.is_none() {
        names.extend(CURSOR_PARAMETERS.map(str::to_owned));
    }
    if number.is_none() || signs.iter().any(is_page_before) {
        names.push("page".to_owned());
    }
    let mut tried = HashSet::new();
    names.retain(|name| tried.insert(name.clone()));
    names.into_iter().map(|name| (name, sign.value.to_text())).collect()
}

/// `pageToken` for `nextPageToken`, and `cursor` for `next_cursor`.
fn without_next(name: &str) -> Option<String> {
    let rest = name.strip_prefix("next").or(name.strip_prefix("Next"))?.trim_start_matches(['_', '-']);
    let (first, others) = rest.split_at_checked(1)?;
    Some(if name.starts_with('n') { first.to_lowercase() + others } else { rest.to_owned() })
}

/// The parameters that go on from an offset, a page's number or the last item. `items_read` counts all pages so far.
pub(crate) fn by_position(page: &Page, signs: &[Sign<'_>], items_read: usize) -> Vec<(String, String)> {
    let is_offset = |name: &str| names::is_among(&names::folded(name), OFFSETS);
    let is_page_number = |name: &str| names::roles(name, false).any(|role| role == Role::PageNumber);
    let items = main_list(&page.body).unwrap_or_default();
    let mut parameters = Vec::new();

    // First come the names that the URL or the answer uses itself.
    for (name, value) in link::parameters(&page.url) {
        match value.parse::<usize>() {
            Ok(offset) if is_offset(&name) => parameters.push((name, offset.saturating_add(items.len()))),
            Ok(number) if is_page_number(&name) => parameters.push((name, number.saturating_add(1))),
            _ => {}
        }
    }
    let envelopes = page.body.members().filter(|(name, _)| names::is_envelope(name)).map(|(_, envelope)| envelope);
    for (name, value) in envelopes.chain([&page.body]).flat_map(Json::members) {
        // SCIM's `startIndex` counts from 1.
        if (is_offset(name) || name == "startIndex")
            && let Some(start) = count(value)
        {
            parameters.push((name.to_owned(), start.saturating_add(items.len())));
        }
    }
    for sign in signs.iter().filter(|sign| sign.role == Role::PageNumber) {
        let Some(number) = count(sign.value) else { continue };
        parameters.extend([sign.name(), "page"].map(|name| (name.to_owned(), number.saturating_add(1))));
    }
    // Pages may count from 0, so 1 is tried before 2.
    let usual = [("offset", items_read), ("skip", items_read), ("page", 1), ("page", 2)];
    parameters.extend(usual.map(|(name, number)| (name.to_owned(), number)));

    let mut parameters: Vec<_> = parameters.into_iter().map(|(name, number)| (name, number.to_string())).collect();
    if let Some(id) = items.last().and_then(|last| last.get("id")) {
        parameters.extend(["starting_after", "after", "after_id"].map(|name| (name.to_owned(), id.to_text())));
    }
    parameters
}
