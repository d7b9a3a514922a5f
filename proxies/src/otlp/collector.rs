//! Passes exports on, unmasked, to the collector that the user already has.

use std::time::Duration;

use http::header::{CONNECTION, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use http::{Method, Request, Uri};
use seamline_platform::client::Client;

use super::Error;
use super::export::{Encoding, Export, Payload, Signal};
use super::response::{Acceptance, Failure};
use crate::relay::{self, media_type};

/// How long the collector may take. Exporters wait ten seconds, so they still get the reason for a timeout.
const TIMEOUT: Duration = Duration::from_secs(8);

/// A client for the OTLP/HTTP port of a collector.
pub(super) struct Collector {
    client: Client,
    /// The URL for each signal, in the order of [`Signal::ALL`].
    urls: Vec<Uri>,
}

impl Collector {
    /// `url` may end in a signal's path, as it does when copied from an exporter's settings.
    pub(super) fn new(url: &str, extra_roots: Option<&[u8]>) -> Result<Self, Error> {
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let base = base.trim_end_matches('/');
        let base = Signal::ALL.iter().find_map(|signal| base.strip_suffix(signal.path())).unwrap_or(base);
        let mut urls = Vec::new();
        for signal in Signal::ALL {
            match format!("{base}{}{query}", signal.path()).parse() {
                Ok(url) if is_usable(&url) => urls.push(url),
                _ => return Err(Error::CollectorUrl),
            }
        }
        let client = Client::new(extra_roots).map_err(|error| relay::Error::UpstreamTls(error.to_string()))?;
        Ok(Self { client, urls })
    }

    /// Posts the export as it was received. A gRPC message is the same protobuf, so it goes to the HTTP path too.
    pub(super) async fn forward(&self, export: &Export, payload: &Payload) -> Result<Acceptance, Failure> {
        let mut request = Request::new(payload.bytes.clone());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.urls[export.signal as usize].clone();
        let headers = request.headers_mut();
        let passed = export.headers.iter().filter(|(name, _)| !is_hop_by_hop(name, &export.headers));
        headers.extend(passed.map(|(name, value)| (name.clone(), value.clone())));
        if payload.encoding == Encoding::Grpc {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(payload.encoding.message_type()));
            if let Some(coding) = &payload.coding {
                headers.insert(CONTENT_ENCODING, coding.clone());
            }
        }

        let reply = self.client.send(request, TIMEOUT).await;
        let reply = reply.map_err(|error| Failure::unavailable(format!("cannot reach the collector: {error}")))?;
        if !reply.status().is_success() {
            let failure = Failure::new(reply.status(), format!("the collector answered {}", reply.status()));
            return Err(Failure { retry_after: reply.headers().get(RETRY_AFTER).cloned(), ..failure });
        }
        let readable = media_type(reply.headers()) == payload.encoding.message_type() && !reply.body().is_empty();
        Ok(if readable { Acceptance::Relayed(reply.into_body()) } else { Acceptance::Accepted })
    }
}

fn is_usable(url: &Uri) -> bool {
    let is_web = matches!(url.scheme_str(), Some("http" | "https"));
    is_web && url.authority().is_some_and(|host| !host.as_str().contains('@'))
}

/// Whether a header is about the exporter's connection to us, and not about the export.
fn is_hop_by_hop(name: &HeaderName, headers: &HeaderMap) -> bool {
    let name = name.as_str();
    let mut listed = headers.get_all(CONNECTION).iter().flat_map(|list| list.to_str().unwrap_or_default().split(','));
    matches!(name, "host" | "content-length" | "accept-encoding" | "expect" | "http2-settings")
        || matches!(name, "connection" | "keep-alive" | "te" | "trailer" | "transfer-encoding" | "upgrade")
        || name.starts_with("grpc-")
        || name.starts_with("proxy-")
        || listed.any(|listed| listed.trim().eq_ignore_ascii_case(name))
}
