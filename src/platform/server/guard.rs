//! The check against DNS rebinding and foreign web pages.
//!
//! A relay puts the upstream's name in `Host` and `Origin`, so an upstream that checks those headers finds nothing
//! wrong. The listener has to check them on its behalf.

use std::net::IpAddr;

use http::header::{HOST, HeaderValue, ORIGIN};
use http::uri::Authority;
use http::{Method, Request, StatusCode, Uri};

use super::ListenError;

/// Decides by `Host` and `Origin` which requests a listener takes.
pub(super) struct Guard {
    /// The address that the listener is bound to.
    bound: IpAddr,
    allowed_hosts: Vec<Authority>,
}

impl Guard {
    pub(super) fn new(bound: IpAddr, names: &[String]) -> Result<Self, ListenError> {
        let mut allowed_hosts = Vec::new();
        for name in names {
            match name.parse() {
                Ok(host) if !name.contains(['*', '@']) => allowed_hosts.push(host),
                _ => return Err(ListenError::AllowedHost(name.clone())),
            }
        }
        Ok(Self { bound, allowed_hosts })
    }

    /// Gives the host and port that the client dialled, or the status and reason with which to refuse the request.
    pub(super) fn admit<B>(&self, request: &Request<B>) -> Result<Authority, (StatusCode, &'static str)> {
        if request.method() == Method::CONNECT {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "seamline relays to one upstream and opens no tunnels"));
        }
        let dialled = dialled_host(request).ok_or((StatusCode::BAD_REQUEST, "the request has no valid Host"))?;
        // DNS rebinding works only with a name, so any IP address is allowed in `Host`.
        if ip_address(dialled.host()).is_none() && !self.trusts(dialled.host()) {
            return Err((StatusCode::MISDIRECTED_REQUEST, "this Host is not among the relay's allowed hosts"));
        }
        if !request.headers().get_all(ORIGIN).iter().all(|origin| self.trusts_page(origin, &dialled)) {
            return Err((StatusCode::FORBIDDEN, "this Origin is not among the relay's allowed hosts"));
        }
        Ok(dialled)
    }

    /// Whether the web page at `origin` may call the listener. Unlike in `Host`, an IP address must be one of ours.
    fn trusts_page(&self, origin: &HeaderValue, dialled: &Authority) -> bool {
        let Ok(origin) = Uri::try_from(origin.as_bytes()) else { return false };
        let (Some(_), Some(page)) = (origin.scheme(), origin.authority()) else { return false };
        page == dialled || self.trusts(page.host())
    }

    fn trusts(&self, host: &str) -> bool {
        is_loopback(host)
            || ip_address(host) == Some(self.bound)
            || self.allowed_hosts.iter().any(|name| name.host().eq_ignore_ascii_case(host))
    }
}

/// The host and port in the request's target, or else in its `Host` header. `None` if it is invalid or has a user name.
fn dialled_host<B>(request: &Request<B>) -> Option<Authority> {
    let dialled = match request.uri().authority() {
        Some(in_target) => in_target.clone(),
        None => Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok()?,
    };
    if dialled.as_str().contains('@') { None } else { Some(dialled) }
}

/// Whether `host` is a name or an address of this machine's loopback interface.
pub fn is_loopback(host: &str) -> bool {
    let last_label = host.trim_end_matches('.').rsplit('.').next().unwrap_or(host);
    last_label.eq_ignore_ascii_case("localhost") || ip_address(host).is_some_and(|address| address.is_loopback())
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}
