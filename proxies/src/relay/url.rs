//! Parses and compares the URLs in a relay's settings.

use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderValue, Uri};
use seamline_platform::server::is_loopback;

/// The upstream's URL, or the one that the relay advertises.
pub(super) struct BaseUrl {
    pub(super) scheme: Scheme,
    pub(super) authority: Authority,
    pub(super) host_header: HeaderValue,
    pub(super) origin: HeaderValue,
    target: PathAndQuery,
}

impl BaseUrl {
    /// The error completes a sentence about the URL, such as "has an invalid port". It never quotes the URL.
    pub(super) fn parse(url: &str) -> Result<Self, &'static str> {
        const INVALID: &str = "is not a valid URL";
        let parts = url.parse::<Uri>().map_err(|_| INVALID)?.into_parts();
        let scheme = parts.scheme.filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme));
        let scheme = scheme.ok_or("must start with http:// or https://")?;
        let authority = parts.authority.filter(|authority| !authority.host().is_empty()).ok_or(INVALID)?;
        if authority.as_str().contains('@') {
            return Err("holds a user name, which the client should send as a header instead");
        }
        if authority.port().is_none() && authority.as_str() != authority.host() {
            return Err("has an invalid port");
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

    /// The path with no slash at its end, and so empty for the root.
    pub(super) fn prefix(&self) -> &str {
        self.path().trim_end_matches('/')
    }

    /// Whether a URL with `scheme` and the authority `other` means this server.
    ///
    /// The comparison is loose. A server behind a TLS terminator often gets its own scheme wrong, and a local server
    /// may call itself `localhost`, `127.0.0.1` or `0.0.0.0`.
    pub(super) fn is_at(&self, scheme: &str, other: &Authority) -> bool {
        let (ours, theirs) = (self.authority.host(), other.host());
        let port = other.port_u16().unwrap_or(if scheme.eq_ignore_ascii_case("https:") { 443 } else { 80 });
        let is_same_host =
            ours.eq_ignore_ascii_case(theirs) || (is_loopback(ours) && is_loopback(theirs)) || is_unspecified(theirs);
        let neither_names_a_port = other.port().is_none() && self.authority.port().is_none();
        is_same_host && (port == self.port() || neither_names_a_port)
    }

    /// Adds to `target` each parameter of this URL's query that `target` does not have.
    pub(super) fn with_own_query(&self, target: PathAndQuery) -> PathAndQuery {
        let Some(own) = self.target.query() else { return target };
        let sent = || pairs(target.query().unwrap_or_default());
        let added = pairs(own).filter(|own| !sent().any(|sent| sent.split('=').next() == own.split('=').next()));
        let query = sent().chain(added).collect::<Vec<_>>().join("&");
        format!("{}?{query}", target.path()).try_into().unwrap_or(target)
    }

    /// The values in this URL's query, which may be keys.
    pub(super) fn own_query_values(&self) -> impl Iterator<Item = String> {
        form_urlencoded::parse(self.target.query().unwrap_or_default().as_bytes())
            .filter(|(name, _)| !name.contains("version"))
            .map(|(_, value)| value.into_owned())
    }

    /// Takes this URL's query parameters out of `url`. They may hold a key, which a redirect must not show the client.
    pub(super) fn without_own_query(&self, url: &str) -> String {
        let (Some(own), Some((path, rest))) = (self.target.query(), url.split_once('?')) else { return url.to_owned() };
        let (query, fragment) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
        let kept = pairs(query).filter(|pair| !pairs(own).any(|own| own == *pair)).collect::<Vec<_>>().join("&");
        [path, if kept.is_empty() { "" } else { "?" }, &kept, fragment].concat()
    }
}

fn pairs(query: &str) -> impl Iterator<Item = &str> {
    query.split('&').filter(|pair| !pair.is_empty())
}

/// Whether `host` is the address that stands for every interface of a machine.
fn is_unspecified(host: &str) -> bool {
    matches!(host, "0.0.0.0" | "[::]")
}
