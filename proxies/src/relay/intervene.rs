//! The way of a request whose reply is not to pass as it is.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, ETAG};
use http::{HeaderMap, Request, Response, StatusCode, request};
use http_body_util::{BodyExt, Either, Full, Limited};

use super::Addresses;
use super::phases::{Flight, Reply, forward, text};
use super::request::Buffered;

/// The largest reply that is held back whole, in bytes.
const MOST_HELD: usize = 64 << 20;

pub(super) async fn relay(mut head: request::Parts, body: Buffered, mut flight: Flight, addresses: Addresses) -> Reply {
    let engine = flight.engine.clone();
    flight.exchange.plan(&mut head, &addresses);
    let (mut head, mut tee) = match forward(Request::from_parts(head, body), flight, addresses, None, &engine).await {
        Ok(reply) => reply.into_parts(),
        Err(reason) => return text(StatusCode::BAD_GATEWAY, &reason),
    };
    let Ok(real) = Limited::new(&mut tee, MOST_HELD).collect().await else {
        return text(StatusCode::BAD_GATEWAY, "the reply broke off or was too large to hold");
    };
    let body = match tee.flight.exchange.forgery() {
        Some(forged) => replace(&mut head.headers, forged.into()),
        None => real.to_bytes(),
    };
    Response::from_parts(head, Either::Right(Full::new(body)))
}

/// Makes the headers of a reply describe `body` instead.
fn replace(headers: &mut HeaderMap, body: Bytes) -> Bytes {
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
