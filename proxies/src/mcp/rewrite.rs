//! Rewrites the two bodies in which an MCP server names its own address, so that they name the relay's.

use memchr::memmem;
use serde_json::value::to_raw_value;

use crate::json;
use crate::relay::{Addresses, sse};

/// Rewrites the `endpoint` event of HTTP+SSE. Clients refuse an endpoint on another origin than the one they dialled.
pub(super) fn endpoint(stream: &[u8], addresses: &Addresses) -> Option<Vec<u8>> {
    let mut endpoint = None;
    sse::Parser::new(stream.len()).feed(stream, |event| {
        if event.name == b"endpoint" && endpoint.is_none() {
            endpoint = str::from_utf8(event.data.bytes).ok().map(str::to_owned);
        }
    });
    let endpoint = endpoint?;
    let start = memmem::find(stream, endpoint.as_bytes())?;
    Some([&stream[..start], addresses.public(&endpoint)?.as_bytes(), &stream[start + endpoint.len()..]].concat())
}

/// Rewrites the `resource` of OAuth metadata. Clients compare it with the URL they dialled.
pub(super) fn resource(metadata: &[u8], addresses: &Addresses) -> Option<Vec<u8>> {
    let mut members = json::members(json::parse(metadata)?)?;
    let resource = addresses.public(&json::string(members.get("resource").copied())?)?;
    let resource = to_raw_value(&resource).ok()?;
    members.insert("resource".to_owned(), &resource);
    serde_json::to_vec(&members).ok()
}
