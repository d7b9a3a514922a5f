//! Whether a page is the last, and how to ask for the next, by the conventions that APIs follow.

mod names;
mod parameters;
mod signs;

use http::header::{CONTENT_RANGE, LINK};
use http::{HeaderMap, Uri};
use seamline_core::json::Json;

use self::names::Role;
use self::signs::{Sign, count, distinct_items, flag, main_list};
pub(crate) use self::signs::{cut_columns, remove_pointers};
use super::link;

/// One answer of the server.
pub(super) struct Page {
    pub url: Uri,
    pub headers: HeaderMap,
    pub body: Json,
}

/// What follows a page.
pub(super) enum Next {
    End,
    Link(String),
    Guess(Guess),
}

/// There may be another page, and the server does not say which parameter asks for it.
pub(super) struct Guess {
    /// The name of the member, header or parameter that suggests another page.
    pub sign: String,
    /// The names and values to try, the likeliest first.
    pub parameters: Vec<(String, String)>,
    /// Whether an empty page is acceptable, because the server promised no further item.
    pub may_be_empty: bool,
}

/// What follows `page`. `document` holds the `pages_read` pages so far, this one included.
///
/// The best evidence is used first: a link or a cursor, then a flag or a total that promises more, and last a page
/// that is exactly full.
pub(super) fn next(page: &Page, document: &Json, pages_read: usize) -> Next {
    if let Some(target) = link::next_in(&page.headers) {
        return Next::Link(target);
    }
    let headers = paging_headers(&page.headers);
    let mut signs = signs::find(&page.body);
    signs.extend(signs_among(&headers, &page.body));
    let with_role = |role| signs.iter().filter(move |sign| sign.role == role);

    let flags = with_role(Role::More).chain(with_role(Role::Last));
    let says_more = flags.clone().find(|sign| flag(sign.value) == Some(sign.role == Role::More));
    // `incomplete_results: false` and `truncated: false` do not speak of pages.
    let speaks_of_pages =
        |sign: &&Sign<'_>| !names::is_among(&names::folded(sign.name()), "incompleteresults truncated");
    let says_last = says_more.is_none() && flags.clone().any(|sign| speaks_of_pages(&sign));
    // Some servers give a link or a cursor on the last page too.
    if !says_last && let Some(next) = follow_pointer(page, &signs, says_more.is_some()) {
        return next;
    }

    let by_position = |sign: &str, may_be_empty| {
        let items_read = main_list(document).map_or(0, <[_]>::len);
        let parameters = parameters::by_position(page, &signs, items_read);
        Next::Guess(Guess { sign: sign.to_owned(), parameters, may_be_empty })
    };
    // A total is compared with the items of all pages so far.
    let mut figures = signs::find(document);
    figures.extend(signs_among(&headers, document));
    let pages_left = with_role(Role::PageCount).find(|sign| count(sign.value) > Some(pages_read) && page.has_items());
    if let Some(sign) = says_more.or(figures.iter().find(|sign| is_unmet_total(sign))).or(pages_left) {
        return by_position(sign.name(), false);
    }

    // Had there been another page, one of these signs would have said so above.
    let marks_the_end = |sign: &Sign<'_>| match sign.role {
        Role::Link | Role::Next | Role::Cursor | Role::Bookmark | Role::PageCount => true,
        // A bare `count` may be that of this page alone.
        Role::Total => names::folded(sign.name()) != "count",
        _ => false,
    };
    let is_known_to_end =
        says_last || page.headers.get(LINK).is_some_and(|links| !links.is_empty()) || signs.iter().any(marks_the_end);
    match page.filled_limit(&signs) {
        Some(limit) if !is_known_to_end => by_position(&limit, true),
        _ => Next::End,
    }
}

/// Follows a link or a cursor, if the page has one that is set.
fn follow_pointer(page: &Page, signs: &[Sign<'_>], is_more_promised: bool) -> Option<Next> {
    let is_set = |sign: &&Sign<'_>| !matches!(&*sign.value.to_text(), "null" | "" | "0" | "false" | "{}");
    let with_role = |role| signs.iter().filter(move |sign| sign.role == role);
    let pointers = with_role(Role::Link).chain(with_role(Role::Next)).chain(with_role(Role::Cursor));
    for sign in pointers.clone().filter(is_set) {
        let is_link = |text: &&str| match sign.role {
            Role::Link => true,
            Role::Next => signs::looks_like_url(text),
            // A cursor in base64 may start with a slash.
            _ => text.starts_with("http://") || text.starts_with("https://"),
        };
        if let Some(target) = signs::url_in(sign.value).or(sign.value.as_str().filter(is_link)) {
            return Some(Next::Link(target.to_owned()));
        }
    }
    let mut cursors = pointers.clone().filter(|sign| sign.role != Role::Link);
    let sign = match cursors.find(is_set) {
        Some(cursor) => cursor,
        // Beside a `next_cursor`, even a null one, a `cursor` is only the one that was sent.
        None if is_more_promised || (pointers.count() == 0 && page.has_items()) => {
            with_role(Role::Bookmark).find(is_set)?
        }
        None => return None,
    };
    let parameters = parameters::by_cursor(sign, signs);
    Some(Next::Guess(Guess { sign: sign.name().to_owned(), parameters, may_be_empty: true }))
}

/// Whether `sign` gives a total that is greater than the number of items in its list.
fn is_unmet_total(sign: &Sign<'_>) -> bool {
    sign.role == Role::Total
        && main_list(sign.scope).is_some_and(|items| count(sign.value) > Some(distinct_items(items)))
}

/// The headers as an object, under the names that a body would use: `total-count` for `X-Total-Count`.
fn paging_headers(headers: &HeaderMap) -> Json {
    Json::object(headers.iter().filter_map(|(name, value)| {
        let value = value.to_str().ok()?;
        if name == CONTENT_RANGE {
            return Some(("total", value.rsplit_once('/')?.1.into()));
        }
        let prefixes = ["x-pagination-", "pagination-", "x-wp-", "x-", ""];
        Some((prefixes.iter().find_map(|prefix| name.as_str().strip_prefix(prefix))?, value.into()))
    }))
}

/// The signs in the output of [`paging_headers`]. They are about the list in `scope`.
fn signs_among<'a>(headers: &'a Json, scope: &'a Json) -> impl Iterator<Item = Sign<'a>> {
    headers.members().filter_map(move |(name, value)| {
        Some(Sign { role: names::roles(name, false).next()?, path: vec![name], value, scope })
    })
}

impl Page {
    /// What tells each item from the others: its `id`, or else all of it.
    pub(super) fn identities(&self) -> Vec<String> {
        let items = main_list(&self.body).unwrap_or_default();
        items.iter().map(|item| item.get("id").unwrap_or(item).to_string()).collect()
    }

    /// Whether this page, which has no items, really follows `earlier`, and is no repeat of it or error message.
    pub(crate) fn is_empty_page_after(&self, earlier: &Self) -> bool {
        let cursors = |page: &Self| {
            let signs = signs::find(&page.body).into_iter();
            let cursors = signs.filter(|sign| matches!(sign.role, Role::Next | Role::Cursor | Role::Bookmark));
            cursors.map(|sign| sign.value.clone()).collect::<Vec<_>>()
        };
        let has_same_form = self.body.members().all(|(name, _)| earlier.body.get(name).is_some());
        (has_same_form || main_list(&self.body).is_some()) && (earlier.has_items() || cursors(self) != cursors(earlier))
    }

    fn has_items(&self) -> bool {
        main_list(&self.body).is_some_and(|items| !items.is_empty())
    }

    /// The name of the member or URL parameter that limits the page's size, if the page has exactly that many items.
    fn filled_limit(&self, signs: &[Sign<'_>]) -> Option<String> {
        let items = main_list(&self.body).map(<[_]>::len).filter(|&items| items > 0)?;
        let told = signs.iter().find(|sign| sign.role == Role::PageSize && count(sign.value) == Some(items));
        let is_size = |name: &str| names::roles(name, false).any(|role| role == Role::PageSize);
        let asked = link::parameters(&self.url).find(|(name, value)| is_size(name) && value.parse() == Ok(items));
        told.map(|sign| sign.name().to_owned()).or(asked.map(|(name, _)| name))
    }
}
