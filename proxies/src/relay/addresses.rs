//! Translation between the address that a client dialled and the upstream's.

use std::sync::Arc;

use http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_LOCATION, HeaderMap, HeaderValue, LOCATION, ORIGIN, WWW_AUTHENTICATE,
};
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{Uri, request};

use super::Error;
use crate::server::is_loopback;

/// Both ends of one exchange. A client that learnt the upstream's address would go round the relay.
pub struct Addresses {
    upstream: Arc<UpstreamUrl>,
    scheme: Scheme,
    dialled: Authority,
    /// The `Origin` that the client sent.
    page: Option<HeaderValue>,
}

impl Addresses {
    pub(super) fn new(upstream: Arc<UpstreamUrl>, scheme: Scheme, dialled: Authority) -> Self {
        Self { upstream, scheme, dialled, page: None }
    }

    /// Keeps only the path and query of the target, whatever host it named.
    pub(super) fn map_request(&mut self, head: &mut request::Parts) {
        let target = std::mem::take(&mut head.uri).into_parts().path_and_query;
        head.uri = self.upstream.with_own_query(target.unwrap_or(PathAndQuery::from_static("/"))).into();
        if head.headers.contains_key(ORIGIN) {
            self.page = head.headers.insert(ORIGIN, self.upstream.origin.clone());
        }
    }

    pub(super) fn map_reply(&self, headers: &mut HeaderMap) {
        for (name, value) in headers {
            let mapped = match *name {
                LOCATION | CONTENT_LOCATION => value.to_str().ok().and_then(|url| self.public(url)),
                WWW_AUTHENTICATE => value.to_str().ok().and_then(|challenge| self.public_challenge(challenge)),
                ACCESS_CONTROL_ALLOW_ORIGIN if *value == self.upstream.origin => {
                    self.page.as_ref().and_then(|page| page.to_str().ok()).map(str::to_owned)
                }
                _ => None,
            };
            if let Some(mapped) = mapped.and_then(|mapped| mapped.try_into().ok()) {
                *value = mapped;
            }
        }
    }

    /// `url` as the client should see it. `None` if it leads elsewhere.
    pub(crate) fn public(&self, url: &str) -> Option<String> {
        let Some((scheme, authority, rest)) = split_origin(url) else {
            return Some(self.upstream.without_own_query(url));
        };
        let is_upstream = self.upstream.is_at(scheme, &authority.parse().ok()?);
        is_upstream.then(|| format!("{}://{}{}", self.scheme, self.dialled, self.upstream.without_own_query(rest)))
    }

    fn public_challenge(&self, challenge: &str) -> Option<String> {
        const PARAMETER: &str = "resource_metadata=";
        let (_, value) = challenge.split_once(PARAMETER)?;
        let url = value.trim_start_matches('"').split(['"', ',', ' ']).next()?;
        let (before, _) = challenge.split_at(challenge.len() - value.len());
        Some(before.to_owned() + &value.replacen(url, &self.public(url)?, 1))
    }

    /// `url` less its scheme and authority, if it has them.
    pub(crate) fn local_part(url: &str) -> &str {
        split_origin(url).map_or(url, |(_, _, rest)| rest)
    }
}

/// The scheme (with its colon, or empty), the authority and the rest of a URL that names a host.
fn split_origin(url: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = url.split_once("//")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let is_web = ["", "http:", "https:"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
    is_web.then_some((scheme, authority, rest))
}

/// The configured upstream.
pub(super) struct UpstreamUrl {
    pub(super) scheme: Scheme,
    pub(super) authority: Authority,
    pub(super) host_header: HeaderValue,
    origin: HeaderValue,
    target: PathAndQuery,
}

impl UpstreamUrl {
    pub(super) fn parse(url: &str) -> Result<Self, Error> {
        const INVALID: Error = Error::UpstreamUrl("is not a valid URL");
        let parts = url.parse::<Uri>().map_err(|_| INVALID)?.into_parts();
        let scheme = parts.scheme.filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme));
        let scheme = scheme.ok_or(Error::UpstreamUrl("must start with http:// or https://"))?;
        let authority = parts.authority.filter(|authority| !authority.host().is_empty()).ok_or(INVALID)?;
        if authority.as_str().contains('@') {
            return Err(Error::UpstreamUrl("holds a user name, which the client should send as a header instead"));
        }
        if authority.port().is_none() && authority.as_str() != authority.host() {
            return Err(Error::UpstreamUrl("has an invalid port"));
        }
        Ok(Self {
            host_header: authority.as_str().try_into().map_err(|_| INVALID)?,
            origin: format!("{scheme}://{authority}").try_into().map_err(|_| INVALID)?,
            target: parts.path_and_query.unwrap_or(PathAndQuery::from_static("/")),
            scheme,
            authority,
        })
    }

    /// The host as a resolver takes it: an IPv6 address has no brackets.
    pub(super) fn host(&self) -> &str {
        self.authority.host().trim_matches(['[', ']'])
    }

    pub(super) fn port(&self) -> u16 {
        self.authority.port_u16().unwrap_or(if self.scheme == Scheme::HTTPS { 443 } else { 80 })
    }

    pub(super) fn path(&self) -> &str {
        self.target.path()
    }

    /// A server behind a TLS terminator often gets its own scheme wrong, and a local one its own name.
    fn is_at(&self, scheme: &str, other: &Authority) -> bool {
        let (ours, theirs) = (self.authority.host(), other.host());
        let port = other.port_u16().unwrap_or(if scheme.eq_ignore_ascii_case("https:") { 443 } else { 80 });
        (ours.eq_ignore_ascii_case(theirs) || is_loopback(ours) && is_loopback(theirs))
            && (port == self.port() || other.port().is_none() && self.authority.port().is_none())
    }

    fn with_own_query(&self, target: PathAndQuery) -> PathAndQuery {
        let Some(own) = self.target.query() else { return target };
        let sent = || pairs(target.query().unwrap_or_default());
        let added = pairs(own).filter(|own| !sent().any(|sent| sent.split('=').next() == own.split('=').next()));
        let query = sent().chain(added).collect::<Vec<_>>().join("&");
        format!("{}?{query}", target.path()).try_into().unwrap_or(target)
    }

    /// The configured query may be a key, which the client is not meant to learn from a redirect.
    fn without_own_query(&self, url: &str) -> String {
        let (Some(own), Some((path, rest))) = (self.target.query(), url.split_once('?')) else { return url.to_owned() };
        let (query, fragment) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
        let kept = pairs(query).filter(|pair| !pairs(own).any(|own| own == *pair)).collect::<Vec<_>>().join("&");
        [path, if kept.is_empty() { "" } else { "?" }, &kept, fragment].concat()
    }
}

fn pairs(query: &str) -> impl Iterator<Item = &str> {
    query.split('&').filter(|pair| !pair.is_empty())
}
