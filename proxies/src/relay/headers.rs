//! Reads and adjusts headers. Those that belong to one connection (hop-by-hop headers) are not passed on.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::Version;
use http::header::{
    ACCEPT, ACCEPT_ENCODING, CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, ETAG, EXPECT, Entry,
    HeaderMap, HeaderName, HeaderValue, TE, TRANSFER_ENCODING, UPGRADE,
};

use super::coding::Decoder;

pub(super) fn strip_request(headers: &mut HeaderMap) {
    let takes_trailers = lists(headers, TE, "trailers");
    strip_hop_by_hop(headers);
    // The relay reads the body before it forwards anything, so the upstream has no `100 Continue` to give.
    headers.remove(EXPECT);
    if takes_trailers {
        headers.insert(TE, HeaderValue::from_static("trailers"));
    }
}

pub(super) fn strip_reply(head: &mut http::response::Parts) {
    strip_hop_by_hop(&mut head.headers);
    head.version = Version::default();
}

fn strip_hop_by_hop(headers: &mut HeaderMap) {
    if let Entry::Occupied(connection) = headers.entry(CONNECTION) {
        let values: Vec<HeaderValue> = connection.remove_entry_mult().1.filter(|value| value != "keep-alive").collect();
        for name in values.iter().flat_map(items) {
            headers.remove(name);
        }
    }
    while let Some(name) = headers.keys().find(|name| is_hop_by_hop(name)).cloned() {
        if name == TRANSFER_ENCODING {
            // `Transfer-Encoding` overrides `Content-Length`, which must not come back into force on the next hop.
            headers.remove(CONTENT_LENGTH);
        }
        headers.remove(name);
    }
}

fn is_hop_by_hop(name: &HeaderName) -> bool {
    let name = name.as_str();
    matches!(name, "keep-alive" | "te" | "transfer-encoding" | "upgrade")
        || matches!(name, "proxy-authenticate" | "proxy-authorization" | "proxy-connection")
}

/// Lets the upstream choose only among codings that the relay can read, or none if the reply will be rewritten.
pub(super) fn offer_codings(headers: &mut HeaderMap, rewriting: bool) {
    let offered = || headers.get_all(ACCEPT_ENCODING).iter().flat_map(items);
    let usable = |offer: &&str| !rewriting && Decoder::knows(offer.split(';').next().unwrap_or(offer).trim());
    if offered().all(|offer| usable(&offer)) {
        return;
    }
    let kept = offered().filter(usable).collect::<Vec<_>>().join(", ");
    let kept = HeaderValue::try_from(kept).ok().filter(|kept| !kept.is_empty());
    headers.insert(ACCEPT_ENCODING, kept.unwrap_or(HeaderValue::from_static("identity")));
}

/// HTTP/2 lets a client split its cookies over several fields; HTTP/1 servers expect one.
pub(super) fn join_cookies(headers: &mut HeaderMap) {
    let cookies: Vec<&[u8]> = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes).collect();
    if cookies.len() > 1
        && let Ok(joined) = HeaderValue::try_from(cookies.join(&b"; "[..]))
    {
        headers.insert(COOKIE, joined);
    }
}

pub(super) fn asks_for_websocket(headers: &HeaderMap) -> bool {
    lists(headers, UPGRADE, "websocket")
}

pub(super) fn upgrade_to_websocket(headers: &mut HeaderMap) {
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
}

/// The `Content-Type` without its parameters, in the sender's case. Empty if there is none.
pub(crate) fn media_type(headers: &HeaderMap) -> &str {
    let value = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    value.and_then(|value| value.split(';').next()).unwrap_or_default().trim()
}

pub(crate) fn is_stream(headers: &HeaderMap) -> bool {
    media_type(headers).eq_ignore_ascii_case("text/event-stream")
}

pub(super) fn accepts_stream(headers: &HeaderMap) -> bool {
    lists(headers, ACCEPT, "text/event-stream")
}

/// Whether a reply is a stream of events that is not compressed.
pub(crate) fn is_plain_stream(headers: &HeaderMap) -> bool {
    is_stream(headers) && Decoder::new(headers).is_identity()
}

/// Changes the length, coding, digests and `ETag` of a message to fit its new `body`, and gives `body` back.
pub(super) fn describe_new_body(headers: &mut HeaderMap, body: Bytes) -> Bytes {
    headers.insert(CONTENT_LENGTH, body.len().into());
    for stale in [CONTENT_ENCODING.as_str(), "content-digest", "repr-digest", "digest", "content-md5"] {
        headers.remove(stale);
    }
    if headers.remove(ETAG).is_some()
        && let Ok(tag) = format!("\"{}\"", URL_SAFE_NO_PAD.encode(digest(&SHA256, &body))).try_into()
    {
        headers.insert(ETAG, tag);
    }
    body
}

/// Whether the comma-separated header `name` has `item`, in any case.
fn lists(headers: &HeaderMap, name: HeaderName, item: &str) -> bool {
    headers.get_all(name).iter().flat_map(items).any(|listed| listed.eq_ignore_ascii_case(item))
}

fn items(value: &HeaderValue) -> impl Iterator<Item = &str> {
    value.to_str().unwrap_or_default().split(',').map(str::trim)
}
