//! Resources that come in pages, each from a server that knows only its own convention.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::{Request, Response};
use seamline_state::StateReader;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::state::rig::{assert_fails, changes, heads, observer, probe};

/// What a server knows when it writes a page of at most two tickets.
struct Page {
    items: Value,
    /// How many tickets come before this page, and before the next if there is one.
    start: usize,
    next: Option<usize>,
    total: usize,
    /// An opaque form of `next`, which is never the same twice.
    cursor: Option<String>,
}

/// The parameter that a server heeds, and how many tickets its value passes over.
type Parameter = (&'static str, fn(&str) -> usize);
type Body = fn(&Page) -> Value;

const OFFSET: fn(&str) -> usize = |value| value.parse().unwrap();
const FROM_ONE: fn(&str) -> usize = |value| (OFFSET(value) - 1) * 2;
const FROM_ZERO: fn(&str) -> usize = |value| OFFSET(value) * 2;
const CURSOR: fn(&str) -> usize = |value| OFFSET(value.rsplit('+').next().unwrap());
const NONE: Parameter = ("none", OFFSET);

struct Server {
    url: String,
    /// The tickets have the ids from 1 to this.
    total: Arc<AtomicUsize>,
}

impl Server {
    /// A body's member `headers` is sent as headers, and then its `body` as the body.
    async fn new((parameter, start_of): Parameter, body: Body) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), total: Arc::new(4.into()) };
        let (total, requests) = (server.total.clone(), AtomicUsize::new(0));
        tokio::spawn(async move {
            let reply = |request: Request<Incoming>| {
                let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
                let pairs =
                    request.uri().query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
                let query: HashMap<_, _> = pairs.map(|(name, value)| (decoded(name), decoded(value))).collect();
                let (start, total) =
                    (query.get(parameter).map_or(0, |value| start_of(value)), total.load(Ordering::SeqCst));
                let items = (start + 1..=total).take(2).map(|id| json!({ "id": id })).collect();
                let next = Some(start + 2).filter(|&next| next < total);
                let cursor = next.map(|next| format!("c{}/&+{next}", requests.fetch_add(1, Ordering::SeqCst)));
                let written = body(&Page { items, start, next, total, cursor });
                let mut response = Response::builder();
                for (name, value) in written["headers"].as_object().into_iter().flatten() {
                    response = response.header(name, value.to_string().trim_matches(['"']).replace("null", ""));
                }
                std::future::ready(response.body(written.get("body").unwrap_or(&written).to_string()))
            };
            while let Ok((socket, _)) = listener.accept().await {
                let socket = hyper_util::rt::TokioIo::new(socket);
                http1::Builder::new().serve_connection(socket, hyper::service::service_fn(reply)).await.ok();
            }
        });
        server
    }

    fn observer(&self, query: &str, settings: &str) -> StateReader {
        observer(&format!("http: {}/tickets{query}\n{settings}", self.url), ".")
    }
}

fn link(page: &Page) -> Option<String> {
    page.next.map(|next| format!("/tickets?at={next}&filter=open eq true"))
}

#[tokio::test]
async fn a_ticket_on_a_later_page_is_seen_and_no_cursor_is_a_change() {
    let conventions: [(Parameter, Body); _] = [
        (("at", OFFSET), |page| json!({ "results": page.items, "next": link(page), "previous": null })),
        (("at", OFFSET), |page| json!({ "value": page.items, "@odata.nextLink": link(page) })),
        (("at", OFFSET), |page| json!({ "data": page.items, "links": { "next": link(page) } })),
        (
            ("at", OFFSET),
            |page| json!({ "_embedded": { "tickets": page.items }, "_links": { "next": link(page).map(|to| json!({ "href": to })) } }),
        ),
        (("at", OFFSET), |page| {
            let next = link(page).map_or(json!({ "relation": "self" }), |to| json!({ "relation": "next", "url": to }));
            json!({ "id": "bundle", "entry": page.items, "link": [next] })
        }),
        (
            ("at", OFFSET),
            |page| json!({ "tickets": page.items, "meta": { "has_more": page.next.is_some() }, "links": { "next": format!("?at={}", page.start + 2) } }),
        ),
        (("pageToken", CURSOR), |page| json!({ "files": page.items, "nextPageToken": page.cursor })),
        (("NextToken", CURSOR), |page| json!({ "Tickets": page.items, "NextToken": page.cursor })),
        (
            ("cursor", CURSOR),
            |page| json!({ "members": page.items, "response_metadata": { "next_cursor": page.cursor.as_deref().unwrap_or("") } }),
        ),
        (
            ("start_cursor", CURSOR),
            |page| json!({ "results": page.items, "next_cursor": page.cursor, "has_more": page.next.is_some() }),
        ),
        (
            ("after", CURSOR),
            |page| json!({ "results": page.items, "paging": { "next": page.cursor.as_ref().map(|to| json!({ "after": to })) } }),
        ),
        (
            ("after", CURSOR),
            |page| json!({ "nodes": page.items, "pageInfo": { "hasNextPage": page.next.is_some(), "endCursor": format!("+{}", page.start + 2) } }),
        ),
        (("bookmark", CURSOR), |page| json!({ "docs": page.items, "bookmark": format!("+{}", page.start + 2) })),
        (("offset", CURSOR), |page| json!({ "records": page.items, "offset": page.cursor })),
        (("starting_after", OFFSET), |page| json!({ "data": page.items, "has_more": page.next.is_some() })),
        (("startAt", OFFSET), |page| json!({ "issues": page.items, "startAt": page.start, "total": page.total })),
        (("offset", OFFSET), |page| json!({ "data": page.items, "meta": { "total_count": page.total } })),
        (("offset", OFFSET), |page| json!({ "items": page.items, "limit": 2 })),
        (("page", FROM_ONE), |page| json!({ "items": page.items, "count": page.total })),
        (("page", FROM_ZERO), |page| json!({ "content": page.items, "totalPages": page.total.div_ceil(2) })),
        (("page", FROM_ONE), |page| json!({ "items": page.items, "next_page": page.next.map(|next| next / 2 + 1) })),
        (("page", FROM_ONE), |page| json!({ "body": page.items, "headers": { "x-total-count": page.total } })),
        (
            ("page", FROM_ONE),
            |page| json!({ "body": page.items, "headers": { "x-next-page": page.next.map(|next| next / 2 + 1) } }),
        ),
    ];
    for (nth, (parameter, body)) in conventions.into_iter().enumerate() {
        let server = Server::new(parameter, body).await;
        let observer = server.observer("", "ignore: [total, count, totalPages, meta]");
        assert_eq!(probe(&observer, "$..[?@.id > 0].id").await, "[1,2,3,4]", "convention {nth}");
        assert_eq!(changes(&observer, async || {}).await, [""; 0], "convention {nth}");
        let added = changes(&observer, async || server.total.store(5, Ordering::SeqCst)).await;
        let [added] = &heads(&added)[..] else { panic!("convention {nth}: {added:?}") };
        assert!(added.starts_with("Insert Row") && added.ends_with(r#"{"id":5}"#), "convention {nth}: {added}");
    }
}

#[tokio::test]
async fn a_page_that_cannot_be_turned_is_an_error_unless_it_is_all_that_is_wanted() {
    let unturnable: [(&str, &str, Body); _] = [
        ("", "`has_more`", |page| json!({ "data": page.items, "has_more": true })),
        ("", "`nextCursor`", |page| json!({ "data": page.items, "nextCursor": page.cursor })),
        ("", "`nextPageToken`", |_| json!({ "nextPageToken": "a" })),
        ("", "`LastEvaluatedKey`", |page| json!({ "Items": page.items, "LastEvaluatedKey": { "id": { "N": "2" } } })),
        ("", "`total`", |page| json!({ "hits": { "hits": page.items, "total": { "value": 4, "relation": "eq" } } })),
        ("", "`total`", |page| json!({ "data": page.items, "included": [{}, {}, {}, {}], "meta": { "total": 4 } })),
        ("", "`total`", |page| json!({ "body": page.items, "headers": { "content-range": "0-1/4" } })),
        ("?per_page=2", "`per_page`", |page| page.items.clone()),
        ("", "another origin", |page| json!({ "data": page.items, "next": "http://127.0.0.1:1/tickets" })),
        ("", "`lines` in an item of `data`", |_| json!({ "data": [{ "lines": { "data": [], "has_more": true } }] })),
    ];
    for (query, expected, body) in unturnable {
        let server = Server::new(NONE, body).await;
        assert_fails(server.observer(query, "").snapshot().await, expected);
        assert_fails(server.observer(query, "").probe("$..id").await, expected);
        server.observer(query, "paged: false").snapshot().await.unwrap();
    }
}

#[tokio::test]
async fn a_whole_answer_is_not_taken_for_a_page() {
    let whole: [Body; _] = [
        |page| json!({ "results": page.items, "count": 2, "next": null, "has_more": false, "limit": 2 }),
        |page| json!({ "id": "A-1", "items": page.items, "total": 4200, "next": "call the customer" }),
        |page| json!({ "items": page.items, "total": 30, "currency": "EUR" }),
        |page| json!({ "tickets": page.items, "next_id": 3, "settings": { "limit": 2, "more": true } }),
        |_| json!({ "total_count": 120, "pages": 7 }),
        |_| json!([{ "id": 1, "has_more": true, "next": "/chapters/2", "total": 9 }]),
    ];
    for body in whole {
        Server::new(NONE, body).await.observer("", "").snapshot().await.unwrap();
    }
}
