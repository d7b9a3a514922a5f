//! The names by which APIs tell of other pages. They are compared in lower case, by their letters alone.

/// What a member or a header says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The URL of the next page.
    Link,
    /// A link, a cursor or a page's number, by its form.
    Next,
    /// A value to send back for the next page.
    Cursor,
    /// A cursor that is given on the last page too, so that only an empty page is the end.
    Bookmark,
    /// True if there is another page.
    More,
    /// True if there is no other page.
    Last,
    /// How many items all pages hold.
    Total,
    PageCount,
    PageNumber,
    /// The most items in one page.
    PageSize,
    /// Where this page, or any but the next, is found.
    OtherPointer,
}

/// For each role, the names that can only mean it, and then those that a record may also use for its own data.
const NAMES: [(Role, &str, &str); 11] = [
    (
        Role::Link,
        "nextlink odatanextlink nexturl nexturi nexthref nextpagelink nextpageurl nextpageuri nextrecordsurl \
         hydranext",
        "",
    ),
    (Role::Next, "nextpage", "next"),
    (
        Role::Cursor,
        "nextcursor nextpagecursor nexttoken nextpagetoken nextmarker nextkey nextoffset nextpageoffset nextstart \
         nextpagestart nextpagekey nextpageid nextcontinuationtoken continuationtoken continuation mscontinuation \
         paginationtoken lastevaluatedkey",
        "continue offset",
    ),
    (Role::Bookmark, "endcursor aftercursor pagetoken scrollid", "cursor after bookmark marker"),
    (
        Role::More,
        "hasmore hasmoreitems hasmorepages hasmoreresults hasnext hasnextpage moreresults morerecords moreavailable \
         moreitemsincollection istruncated incompleteresults",
        "more truncated",
    ),
    (Role::Last, "islast islastpage endofstream", "last lastpage done"),
    (
        Role::Total,
        "totalcount totalitems totalresults totalrecords totalentries totalelements totalrows totalhits totalsize \
         totaldocs odatacount hydratotalitems",
        "total count",
    ),
    (Role::PageCount, "totalpages pagecount numpages", "pages lastpage"),
    (Role::PageNumber, "currentpage pagenumber pageno pagenum", "page"),
    (Role::PageSize, "perpage pagesize pagelen maxresults itemsperpage", "limit top"),
    (
        Role::OtherPointer,
        "prevcursor previouscursor startcursor beforecursor prevpage previouspage prevpagetoken previouspagetoken \
         prevpageurl previouspageuri lastpageurl hasprevious hasprev hasprevpage haspreviouspage firstid lastid",
        "prev previous before last",
    ),
];

/// Objects that describe the list beside them.
const ENVELOPES: &str = "meta metadata responsemetadata pagination paging pager page pages pageinfo info resultinfo \
    links cursor cursors additionaldata hydraview";
/// What the main list is called, or the object that wraps it.
const LISTS: &str = "data items results result value values records entries hits content rows edges nodes list \
    resources docs embedded hydramember";
/// An object with one of these is a thing in its own right, such as an order, whose `total` is no count.
const RECORD_MEMBERS: &str = "id uuid currency subtotal";

/// The roles that `name` can have. Ambiguous names have none if the member `may_be_data`.
pub(super) fn roles(name: &str, may_be_data: bool) -> impl Iterator<Item = Role> {
    let name = folded(name);
    let fits = move |(_, certain, ambiguous): &(Role, &str, &str)| {
        is_among(&name, certain) || (!may_be_data && is_among(&name, ambiguous))
    };
    NAMES.into_iter().filter(fits).map(|(role, ..)| role)
}

pub(super) fn is_envelope(name: &str) -> bool {
    is_among(&folded(name), ENVELOPES)
}

pub(crate) fn is_main_list(name: &str) -> bool {
    is_among(&folded(name), LISTS)
}

pub(crate) fn marks_a_record(name: &str) -> bool {
    is_among(&name.to_ascii_lowercase(), RECORD_MEMBERS)
}

/// The letters of `name`, in lower case.
pub(super) fn folded(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// Whether `name` is one of the words in `names`.
pub(super) fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}
