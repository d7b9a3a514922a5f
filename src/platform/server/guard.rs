//! The check against DNS rebinding and foreign web pages.
//!
//! The upstream sees its own name in `Host` and `Origin`, so its own check can no longer fire.

use std::net::IpAddr;

use http::header::{HOST, HeaderValue, ORIGIN};
use http::uri::Authority;
use http::{Method, Request, StatusCode, Uri};

use super::ListenError;

pub(super) struct Guard {
    bound: IpAddr,
    names: Vec<Authority>,
}

impl Guard {
    pub(super) fn new(bound: IpAddr, names: &[String]) -> Result<Self, ListenError> {
        let parse = |name: &String| {
            name.parse()
                .ok()
                .filter(|_| !name.contains(['*', '@']))
                .ok_or_else(|| ListenError::AllowedHost(name.clone()))
        };
        Ok(Self { bound, names: names.iter().map(parse).collect::<Result<_, _>>()? })
    }

    /// Gives the host and port that the client dialled, or the answer that turns it away.
    pub(super) fn admit<B>(&self, request: &Request<B>) -> Result<Authority, (StatusCode, &'static str)> {
        if request.method() == Method::CONNECT {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "seamline relays to one upstream and opens no tunnels"));
        }
        let in_header = || Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok();
        let dialled = request.uri().authority().cloned().or_else(in_header);
        let dialled = dialled.filter(|dialled| !dialled.as_str().contains('@'));
        let dialled = dialled.ok_or((StatusCode::BAD_REQUEST, "the request has no valid Host"))?;
        // Rebinding needs a name, so any address will do.
        if address(dialled.host()).is_none() && !self.trusts(dialled.host()) {
            return Err((StatusCode::MISDIRECTED_REQUEST, "this Host is not among the relay's allowed hosts"));
        }
        if !request.headers().get_all(ORIGIN).iter().all(|origin| self.trusts_page(origin, &dialled)) {
            return Err((StatusCode::FORBIDDEN, "this Origin is not among the relay's allowed hosts"));
        }
        Ok(dialled)
    }

    /// A page served from a bare address is as foreign as any other, unless the address is ours.
    fn trusts_page(&self, origin: &HeaderValue, dialled: &Authority) -> bool {
        let origin = Uri::try_from(origin.as_bytes()).ok().filter(|origin| origin.scheme().is_some());
        origin.as_ref().and_then(Uri::authority).is_some_and(|page| page == dialled || self.trusts(page.host()))
    }

    fn trusts(&self, host: &str) -> bool {
        is_loopback(host)
            || address(host) == Some(self.bound)
            || self.names.iter().any(|name| name.host().eq_ignore_ascii_case(host))
    }
}

/// Whether `host` is a name or an address of this machine's loopback interface.
pub fn is_loopback(host: &str) -> bool {
    let last_label = host.trim_end_matches('.').rsplit('.').next().unwrap_or(host);
    last_label.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|address| address.is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}
