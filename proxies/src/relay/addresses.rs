//! Translates between the address that a client dialled and the upstream's, in paths, headers and bodies.
//!
//! A client that learnt the upstream's address would go round the relay, and its calls would not be recorded.

use std::borrow::Cow;
use std::sync::Arc;

use http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_LOCATION, HeaderMap, HeaderValue, LINK, LOCATION, ORIGIN, WWW_AUTHENTICATE,
};
use http::request;
use http::uri::{Authority, PathAndQuery, Scheme};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::url::BaseUrl;

/// Starts an episode label in a path, as in `/seamline-episode/ID/orders`. A query would not survive a client that
/// appends to its base URL.
const EPISODE_SEGMENT: &str = "/seamline-episode/";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// The upstream's address and the relay's, as they apply to one exchange.
#[derive(Clone)]
pub struct Addresses {
    upstream: Arc<BaseUrl>,
    advertised: Option<Arc<BaseUrl>>,
    scheme: Scheme,
    dialled: Authority,
    /// The label that goes into the URLs which the client is given.
    pub(crate) episode: Option<String>,
    /// The `Origin` that the client sent.
    page: Option<HeaderValue>,
}

/// Adds an episode label to `base`, a relay's URL with no query. It applies to all traffic to that URL or below it.
pub fn labelled_url(base: &str, episode: &str) -> String {
    let path = Addresses::local_part(base);
    let final_slash = if path.len() > 1 && path.ends_with('/') { "/" } else { "" };
    [base.trim_end_matches('/'), &segment(episode), final_slash].concat()
}

impl Addresses {
    pub(super) fn new(
        upstream: Arc<BaseUrl>,
        advertised: Option<Arc<BaseUrl>>,
        scheme: Scheme,
        dialled: Authority,
    ) -> Self {
        Self { upstream, advertised, scheme, dialled, episode: None, page: None }
    }

    /// Gives a request the path that the upstream knows. The episode label is taken out, and the advertised
    /// prefix is replaced by the upstream's.
    pub(super) fn map_path(&mut self, head: &mut request::Parts) {
        let (mut path, episode) = unlabelled(head.uri.path());
        self.episode = episode;
        if let Some((public, own)) = self.prefixes()
            && let Some(rest) = below(&path, public)
        {
            path = Cow::Owned(if rest.is_empty() { self.upstream.path().to_owned() } else { [own, rest].concat() });
        }
        if let Cow::Owned(path) = path {
            let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
            if let Ok(target) = format!("{}{query}", if path.is_empty() { "/" } else { &path }).try_into() {
                head.uri = target;
            }
        }
    }

    /// Addresses a request to the upstream. Only the target's path and query are kept, whatever host it named.
    pub(super) fn map_request(&mut self, head: &mut request::Parts) {
        let target = std::mem::take(&mut head.uri).into_parts().path_and_query;
        head.uri = self.upstream.with_own_query(target.unwrap_or(PathAndQuery::from_static("/"))).into();
        if head.headers.contains_key(ORIGIN) {
            self.page = head.headers.insert(ORIGIN, self.upstream.origin.clone());
        }
    }

    /// Replaces the upstream's address by the relay's in the headers of a reply.
    pub(super) fn map_reply(&self, headers: &mut HeaderMap) {
        for (name, value) in headers {
            let mapped = match *name {
                LOCATION | CONTENT_LOCATION => value.to_str().ok().and_then(|url| self.public(url)),
                LINK => str::from_utf8(value.as_bytes()).ok().map(|links| self.public_links(links)),
                WWW_AUTHENTICATE => value.to_str().ok().and_then(|challenge| self.public_challenge(challenge)),
                ACCESS_CONTROL_ALLOW_ORIGIN if *value == self.upstream.origin => {
                    self.page.as_ref().and_then(|page| page.to_str().ok()).map(str::to_owned)
                }
                _ => None,
            };
            if let Some(mapped) = mapped.and_then(|mapped| HeaderValue::from_bytes(mapped.as_bytes()).ok()) {
                *value = mapped;
            }
        }
    }

    /// `url` as the client should see it. `None` if it leads elsewhere.
    pub(crate) fn public(&self, url: &str) -> Option<String> {
        let (origin, rest) = match split_origin(url) {
            None if !url.starts_with('/') => return Some(self.upstream.without_own_query(url)),
            None => (String::new(), url),
            Some(parts) if self.is_upstream(url) => (self.origin(), parts.rest),
            Some(_) => return None,
        };
        let rest = self.upstream.without_own_query(rest);
        Some(origin + &self.public_path(&rest).unwrap_or(rest))
    }

    /// The URL that reaches the path of `url` through the relay, whichever host `url` names.
    ///
    /// `None` if that path is not below the one that the relay advertises.
    pub(crate) fn adopt(&self, url: &str) -> Option<String> {
        let rest = self.upstream.without_own_query(&unlabelled(Self::local_part(url)).0);
        // An agent may have been told its public path already. That path then needs only the label.
        if let Some((public, _)) = self.prefixes()
            && !self.is_upstream(url)
            && let Some(below_public) = below(&rest, public)
        {
            return Some(self.origin() + &self.labelled(public, below_public));
        }
        Some(self.origin() + &self.public_path(&rest)?)
    }

    /// Whether `url` names the upstream, the relay, or no host at all.
    pub(crate) fn is_ours(&self, url: &str) -> bool {
        Self::origin_of(url).is_none_or(|origin| origin.eq_ignore_ascii_case(&self.origin())) || self.is_upstream(url)
    }

    fn is_upstream(&self, url: &str) -> bool {
        let Some(parts) = split_origin(url) else { return false };
        parts.authority.parse().is_ok_and(|authority| self.upstream.is_at(parts.scheme, &authority))
    }

    /// The relay's origin as the client knows it.
    fn origin(&self) -> String {
        match &self.advertised {
            Some(url) => format!("{}://{}", url.scheme, url.authority),
            None => format!("{}://{}", self.scheme, self.dialled),
        }
    }

    /// The advertised path, and the upstream's path that it stands for. `None` if no path is advertised.
    fn prefixes(&self) -> Option<(&str, &str)> {
        let public = self.advertised.as_ref()?.prefix();
        if public.is_empty() { None } else { Some((public, self.upstream.prefix())) }
    }

    /// The path that a client uses for the upstream's `target`.
    fn public_path(&self, target: &str) -> Option<String> {
        let (public, own) = self.prefixes().unwrap_or_default();
        below(target, own).map(|rest| self.labelled(public, rest))
    }

    fn labelled(&self, prefix: &str, rest: &str) -> String {
        [prefix, &self.episode.as_deref().map(segment).unwrap_or_default(), rest].concat()
    }

    /// Maps each URL in a `Link` header, such as `<URL>; rel="next", <URL>; title="a <b>"`.
    fn public_links(&self, links: &str) -> String {
        let mut mapped = String::new();
        let mut rest = links;
        while let Some(start) = find_unquoted(rest, '<')
            && let Some((url, after)) = rest[start + 1..].split_once('>')
        {
            mapped.extend([&rest[..start], "<", self.public(url).as_deref().unwrap_or(url), ">"]);
            rest = after;
        }
        mapped + rest
    }

    /// Maps the `resource_metadata` URL in a `WWW-Authenticate` header, where a client goes to learn how to log in.
    fn public_challenge(&self, challenge: &str) -> Option<String> {
        const PARAMETER: &str = "resource_metadata=";
        let (_, value) = challenge.split_once(PARAMETER)?;
        let url = value.trim_start_matches('"').split(['"', ',', ' ']).next()?;
        let (before, _) = challenge.split_at(challenge.len() - value.len());
        Some(before.to_owned() + &value.replacen(url, &self.public(url)?, 1))
    }

    /// The scheme and authority of `url`, if it has them.
    pub(crate) fn origin_of(url: &str) -> Option<&str> {
        split_origin(url).and_then(|parts| url.strip_suffix(parts.rest))
    }

    /// `url` without its scheme and authority, if it has them.
    pub(crate) fn local_part(url: &str) -> &str {
        split_origin(url).map_or(url, |parts| parts.rest)
    }
}

struct UrlParts<'a> {
    /// The scheme with its colon. It is empty in a URL that starts with `//`.
    scheme: &'a str,
    authority: &'a str,
    /// The path, query and fragment.
    rest: &'a str,
}

/// Takes apart a web URL that names a host.
fn split_origin(url: &str) -> Option<UrlParts<'_>> {
    let (scheme, rest) = url.split_once("//")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let is_web = ["", "http:", "https:"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
    if is_web { Some(UrlParts { scheme, authority, rest }) } else { None }
}

/// The position of the first `wanted` in a header's value that is outside its quoted strings.
fn find_unquoted(text: &str, wanted: char) -> Option<usize> {
    let mut letters = text.char_indices();
    let mut is_quoted = false;
    while let Some((place, letter)) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => _ = letters.next(),
            _ if letter == wanted && !is_quoted => return Some(place),
            _ => {}
        }
    }
    None
}

/// What follows `prefix` in `target`, if `prefix` ends where a segment does. `/api` is no prefix of `/apis`.
fn below<'a>(target: &'a str, prefix: &str) -> Option<&'a str> {
    target.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#']))
}

fn segment(episode: &str) -> String {
    format!("{EPISODE_SEGMENT}{}", utf8_percent_encode(episode, ESCAPED))
}

/// Splits `path` into the path without its episode label, and the decoded label if there is one.
pub(crate) fn unlabelled(path: &str) -> (Cow<'_, str>, Option<String>) {
    // Most paths are too short to hold a label, and are spared the search.
    let found = if path.len() > EPISODE_SEGMENT.len() { path.split_once(EPISODE_SEGMENT) } else { None };
    let Some((before, after)) = found else { return (Cow::Borrowed(path), None) };
    let (label, after) = after.split_at(after.find(['/', '?', '#']).unwrap_or(after.len()));
    (Cow::Owned([before, after].concat()), Some(percent_decode_str(label).decode_utf8_lossy().into_owned()))
}
