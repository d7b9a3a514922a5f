//! Finds the members of a document that are about paging, such as `next_cursor`, and the list that each is about.

use std::collections::{BTreeSet, HashSet};

use seamline_core::json::Json;

use super::names::{self, Role};

/// A member that says something about the pages of a list.
pub(super) struct Sign<'a> {
    pub role: Role,
    /// The member's path in the document, with its own name last.
    pub path: Vec<&'a str>,
    pub value: &'a Json,
    /// The object that holds the list.
    pub scope: &'a Json,
}

impl Sign<'_> {
    pub(super) fn name(&self) -> &str {
        self.path.last().copied().unwrap_or_default()
    }
}

/// The signs in `document`, outside its arrays.
pub(super) fn find(document: &Json) -> Vec<Sign<'_>> {
    let mut signs = Vec::new();
    collect(document, document, &mut Vec::new(), &mut signs);
    signs
}

/// Adds the signs in the object `holder`, which is at `path`. `scope` is the object whose list they would be about.
fn collect<'a>(holder: &'a Json, scope: &'a Json, path: &mut Vec<&'a str>, signs: &mut Vec<Sign<'a>>) {
    let is_record = holder.members().any(|(name, _)| names::marks_a_record(name));
    // `holder` is not its own scope only if it is an object such as `meta`, which describes the list beside it.
    let is_envelope = !std::ptr::eq(holder, scope) && !is_record && main_list(scope).is_some();
    // Where the members may be a record's own data, an ambiguous name such as `total` is no sign.
    let may_be_data = !is_envelope && (is_record || !wraps_a_list(holder));
    for (name, value) in holder.members() {
        path.push(name);
        // A map of records is no list, and may still have a link to its next page.
        let may_be_data = may_be_data && (is_record || !value.as_str().is_some_and(looks_like_url));
        if let Some(role) = names::roles(name, may_be_data).find(|&role| suits(role, name, value)) {
            signs.push(Sign { role, path: path.clone(), value, scope });
        } else if is_list_of_links(name, value) {
            if main_list(scope).is_some() {
                signs.push(Sign { role: Role::Link, path: path.clone(), value, scope });
            }
        } else {
            let is_about_scope = names::is_envelope(name) && !wraps_a_list(value);
            collect(value, if is_about_scope { scope } else { value }, path, signs);
        }
        path.pop();
    }
}

/// Whether `value` has a form that a member with this role takes.
fn suits(role: Role, name: &str, value: &Json) -> bool {
    match (role, value) {
        (Role::More | Role::Last, _) => flag(value).is_some(),
        (Role::Total | Role::PageCount | Role::PageNumber | Role::PageSize, _) => count(value).is_some(),
        (_, Json::Array(_)) => false,
        // A number called `offset` says where this page starts, and is no cursor.
        _ if names::folded(name) == "offset" => count(value).is_none(),
        (Role::Next | Role::Bookmark | Role::OtherPointer, Json::Object(_)) => {
            url_in(value).is_some() || (role == Role::Next && cursor_in(value).is_some())
        }
        _ => true,
    }
}

/// Whether the member is a list such as `"links": [{"rel": "next", "href": "…"}]`.
fn is_list_of_links(name: &str, value: &Json) -> bool {
    let links = value.items();
    names::is_among(&names::folded(name), "link links")
        && !links.is_empty()
        && links.iter().all(|link| relation(link).is_some())
}

fn relation(link: &Json) -> Option<&str> {
    link.get("rel").or(link.get("relation"))?.as_str()
}

/// The URL in a link that is an object, or in the one of several that leads to the next page.
pub(crate) fn url_in(link: &Json) -> Option<&str> {
    if let Some(next) = link.items().iter().find(|link| relation(link) == Some("next")) {
        return url_in(next);
    }
    ["href", "url", "uri", "link"].iter().find_map(|name| link.get(name)?.as_str())
}

/// The parameter and its value in an object such as that of `"next": {"after": "…"}`.
pub(crate) fn cursor_in(next: &Json) -> Option<(&str, &Json)> {
    next.members().find(|(name, _)| names::is_among(&names::folded(name), "after startingafter cursor offset page"))
}

pub(crate) fn looks_like_url(text: &str) -> bool {
    let has_query = text.contains('?') && text.contains('=');
    has_query || ["http://", "https://", "/"].iter().any(|start| text.starts_with(start))
}

/// A boolean, also as text.
pub(super) fn flag(value: &Json) -> Option<bool> {
    match value {
        Json::Bool(flag) => Some(*flag),
        _ => value.as_str()?.parse().ok(),
    }
}

/// A whole number, also as text or as Elasticsearch's `{"value": 7, "relation": "eq"}`.
pub(super) fn count(value: &Json) -> Option<usize> {
    let number = value.get("relation").and(value.get("value")).unwrap_or(value);
    number.to_text().parse().ok()
}

/// Whether `holder` has a list of records in it, directly or in a wrapper such as `data`.
fn wraps_a_list(holder: &Json) -> bool {
    holder.members().any(|(name, value)| match value {
        Json::Array(items) => names::is_main_list(name) || (is_list(name, value) && items.iter().all(is_object)),
        _ => names::is_main_list(name) && wraps_a_list(value),
    })
}

fn is_list(name: &str, value: &Json) -> bool {
    matches!(value, Json::Array(_))
        && !is_list_of_links(name, value)
        && !names::is_among(&names::folded(name), "errors warnings schemas")
        && !names::is_envelope(name)
}

fn is_object(value: &Json) -> bool {
    matches!(value, Json::Object(_))
}

/// The list that is paged: the one with a usual name, else the longest.
pub(crate) fn main_list(scope: &Json) -> Option<&[Json]> {
    if let Json::Array(items) = scope {
        return Some(items);
    }
    let members =
        scope.members().filter(|(name, value)| is_list(name, value) || (is_object(value) && !names::is_envelope(name)));
    let lists = members.filter_map(|(name, value)| Some((names::is_main_list(name), main_list(value)?)));
    lists.max_by_key(|(has_usual_name, items)| (*has_usual_name, items.len())).map(|(_, items)| items)
}

/// How many items a list has. Pages may overlap, so items with the same `id` count once.
pub(crate) fn distinct_items(items: &[Json]) -> usize {
    let mut ids = HashSet::new();
    items.iter().filter(|item| item.get("id").is_none_or(|id| ids.insert(id.to_string()))).count()
}

/// Removes links, cursors and flags. They may differ from one reading to the next, and are no part of the state.
pub(crate) fn remove_pointers(document: &mut Json) {
    let is_figure = |role| matches!(role, Role::Total | Role::PageCount | Role::PageNumber | Role::PageSize);
    let pointers = find(document).into_iter().filter(|sign| !is_figure(sign.role));
    let paths: Vec<Vec<String>> = pointers.map(|sign| sign.path.into_iter().map(str::to_owned).collect()).collect();
    for path in paths {
        remove(document, &path);
    }
}

fn remove(holder: &mut Json, path: &[String]) {
    let (Json::Object(members), Some((name, rest))) = (holder, path.split_first()) else { return };
    if rest.is_empty() {
        members.remove(name);
    } else if let Some(inner) = members.get_mut(name) {
        remove(inner, rest);
    }
}

/// The tables and columns in which an item holds only the first page of a list. A bare array is called `name`.
pub(crate) fn cut_columns(name: &str, document: &Json) -> BTreeSet<(String, String)> {
    let mut cut = BTreeSet::new();
    let mut holders = vec![(if is_object(document) { String::new() } else { name.to_owned() }, document)];
    while let Some((table, holder)) = holders.pop() {
        for (column, value) in holder.items().iter().flat_map(Json::members) {
            if let Some(linked) = column.strip_suffix("@odata.nextLink")
                && *value != Json::Null
            {
                cut.insert((table.clone(), linked.to_owned()));
            } else if holds_cut_list(value) {
                cut.insert((table.clone(), column.to_owned()));
            }
        }
        for (name, value) in holder.members() {
            holders.push((if table.is_empty() { name.to_owned() } else { format!("{table}.{name}") }, value));
        }
    }
    cut
}

/// Whether `value` has, at any depth, a list with a flag or a link that says it goes on.
fn holds_cut_list(value: &Json) -> bool {
    let tells_of_more = |sign: &Sign<'_>| match (sign.role, main_list(sign.scope)) {
        (Role::More, Some(_)) => flag(sign.value) == Some(true),
        (Role::Link | Role::Next, Some(_)) => url_in(sign.value).or(sign.value.as_str()).is_some_and(looks_like_url),
        _ => false,
    };
    if is_object(value) { find(value).iter().any(tells_of_more) } else { value.items().iter().any(holds_cut_list) }
}
