//! Finds an entry that was added more than once to a file, or to a list in a column.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use seamline_core::json::Json;

use crate::english::{Pattern, pattern};
use crate::episode::Change;

/// What a program puts on each entry by itself: a time, a UUID, or a running number in front or under an `id`.
static MADE_UP: LazyLock<Pattern> = LazyLock::new(|| {
    let time = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*|\b\d\d:\d\d:\d\d[\d.]*|\b1\d{9}(?:\d{3})?(?:\.\d+)?\b";
    pattern(&format!(r#"{time}|\b[0-9a-f]{{8}}-[0-9a-f-]{{27}}\b|^\d+\b|"id": ?"?[\w-]+"#))
});

/// How many more times `change` has one and the same entry with `value` in it than it had before.
pub(super) fn times(change: &Change, value: &str) -> usize {
    let mut counts = BTreeMap::new();
    for (row, step) in [(&change.before, -1), (&change.after, 1)] {
        for (column, content) in row.iter().flat_map(Json::members) {
            count_entries(content, column, value, &mut |list, entry| {
                *counts.entry((list.to_owned(), MADE_UP.replace_all(entry, "").into_owned())).or_insert(0_isize) +=
                    step;
            });
        }
    }
    counts.into_values().max().unwrap_or(0).try_into().unwrap_or(0)
}

/// Gives `count` each line and each item in `content` that holds `value`, with the path of its list.
fn count_entries(content: &Json, path: &str, value: &str, count: &mut dyn FnMut(&str, &str)) {
    match content {
        Json::String(text) => match Json::parse(text) {
            Some(inner @ (Json::Array(_) | Json::Object(_))) => count_entries(&inner, path, value, count),
            _ => text.lines().filter(|line| line.contains(value)).for_each(|line| count(path, line)),
        },
        Json::Array(items) => {
            for (place, item) in items.iter().enumerate() {
                if item.leaves().filter_map(Json::as_str).any(|text| text.contains(value)) {
                    count(path, &item.to_string());
                    count_entries(item, &format!("{path}[{place}]"), value, count);
                }
            }
        }
        Json::Object(members) => {
            for (name, member) in members {
                count_entries(member, &format!("{path}.{name}"), value, count);
            }
        }
        _ => {}
    }
}
