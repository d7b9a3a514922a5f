//! Translation between the address that a client dialled and the upstream's.

use std::borrow::Cow;
use std::sync::Arc;

use http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_LOCATION, HeaderMap, HeaderValue, LINK, LOCATION, ORIGIN, WWW_AUTHENTICATE,
};
use http::request;
use http::uri::{Authority, PathAndQuery, Scheme};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::url::BaseUrl;

/// Labels traffic from within a path, which unlike a query survives clients that append to their base URL.
const EPISODE_SEGMENT: &str = "/seamline-episode/";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// Both ends of one exchange. A client that learnt the upstream's address would go round the relay.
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

/// `base`, a relay's URL with no query, with a label for all the traffic that is sent to it or below it.
pub fn labelled_url(base: &str, episode: &str) -> String {
    let rest = Addresses::local_part(base);
    [base.trim_end_matches('/'), &segment(episode), if rest.len() > 1 && rest.ends_with('/') { "/" } else { "" }]
        .concat()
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

    /// Gives a request the path that the upstream knows: with no label, and with its own prefix for the advertised.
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
            Some((.., rest)) if self.is_upstream(url) => (self.origin(), rest),
            Some(_) => return None,
        };
        let rest = self.upstream.without_own_query(rest);
        Some(origin + &self.public_path(&rest).unwrap_or(rest))
    }

    /// The way through the relay to `url`, whichever host that names. `None` if the advertised path does not lead there.
    pub(crate) fn adopt(&self, url: &str) -> Option<String> {
        let rest = self.upstream.without_own_query(&unlabelled(Self::local_part(url)).0);
        // An agent may have been told its public path already.
        let told = self
            .prefixes()
            .filter(|_| !self.is_upstream(url))
            .and_then(|(public, _)| Some((public, below(&rest, public)?)));
        let path = told.map(|(public, rest)| self.labelled(public, rest)).or_else(|| self.public_path(&rest))?;
        Some(self.origin() + &path)
    }

    /// Whether `url` names the upstream, the relay, or no host at all.
    pub(crate) fn is_ours(&self, url: &str) -> bool {
        Self::origin_of(url).is_none_or(|origin| origin.eq_ignore_ascii_case(&self.origin())) || self.is_upstream(url)
    }

    fn is_upstream(&self, url: &str) -> bool {
        split_origin(url)
            .is_some_and(|(scheme, host, _)| host.parse().is_ok_and(|host| self.upstream.is_at(scheme, &host)))
    }

    fn origin(&self) -> String {
        let advertised = self.advertised.as_ref().map(|url| (&url.scheme, &url.authority));
        let (scheme, authority) = advertised.unwrap_or((&self.scheme, &self.dialled));
        format!("{scheme}://{authority}")
    }

    /// The advertised path and the upstream's that it stands for, unless paths are kept.
    fn prefixes(&self) -> Option<(&str, &str)> {
        let public = self.advertised.as_ref()?.prefix();
        (!public.is_empty()).then(|| (public, self.upstream.prefix()))
    }

    fn public_path(&self, target: &str) -> Option<String> {
        let (public, own) = self.prefixes().unwrap_or_default();
        below(target, own).map(|rest| self.labelled(public, rest))
    }

    fn labelled(&self, prefix: &str, rest: &str) -> String {
        [prefix, &self.episode.as_deref().map(segment).unwrap_or_default(), rest].concat()
    }

    /// Maps each target in such as `<URL>; rel="next", <URL>; title="a <b>"`.
    fn public_links(&self, links: &str) -> String {
        let (mut mapped, mut rest) = (String::new(), links);
        while let Some(start) = find_unquoted(rest, '<')
            && let Some((url, after)) = rest[start + 1..].split_once('>')
        {
            mapped.extend([&rest[..start], "<", self.public(url).as_deref().unwrap_or(url), ">"]);
            rest = after;
        }
        mapped + rest
    }

    fn public_challenge(&self, challenge: &str) -> Option<String> {
        const PARAMETER: &str = "resource_metadata=";
        let (_, value) = challenge.split_once(PARAMETER)?;
        let url = value.trim_start_matches('"').split(['"', ',', ' ']).next()?;
        let (before, _) = challenge.split_at(challenge.len() - value.len());
        Some(before.to_owned() + &value.replacen(url, &self.public(url)?, 1))
    }

    /// The scheme and authority of `url`, if it has them.
    pub(crate) fn origin_of(url: &str) -> Option<&str> {
        split_origin(url).and_then(|(.., rest)| url.strip_suffix(rest))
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

/// The first `wanted` that is in no quoted string of a header.
fn find_unquoted(text: &str, wanted: char) -> Option<usize> {
    let (mut letters, mut is_quoted) = (text.char_indices(), false);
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

/// What follows `prefix` in `target`, if that is whole segments.
fn below<'a>(target: &'a str, prefix: &str) -> Option<&'a str> {
    target.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#']))
}

fn segment(episode: &str) -> String {
    format!("{EPISODE_SEGMENT}{}", utf8_percent_encode(episode, ESCAPED))
}

/// `path` less its label, and the label.
pub(crate) fn unlabelled(path: &str) -> (Cow<'_, str>, Option<String>) {
    let found = (path.len() > EPISODE_SEGMENT.len()).then(|| path.split_once(EPISODE_SEGMENT)).flatten();
    let Some((before, after)) = found else { return (Cow::Borrowed(path), None) };
    let (label, after) = after.split_at(after.find(['/', '?', '#']).unwrap_or(after.len()));
    (Cow::Owned([before, after].concat()), Some(percent_decode_str(label).decode_utf8_lossy().into_owned()))
}
