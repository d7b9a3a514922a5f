//! The URLs of pages.

use std::sync::LazyLock;

use http::header::LINK;
use http::{HeaderMap, Uri};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

static NEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)<([^>]*)>[^<]*?;\s*rel\s*=\s*(?:next\b|"(?:[^"]*\s)?next[\s"])"#).expect("the pattern is valid")
});

/// What servers leave unescaped in a link, as in OData's `$filter=open eq true`.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// The target of `rel="next"` in a `Link` header.
pub(crate) fn next_in(headers: &HeaderMap) -> Option<String> {
    let mut values = headers.get_all(LINK).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    values.find_map(|value| Some(NEXT.captures(&value)?[1].to_owned()))
}

/// Where a link on the page at `current` leads.
///
/// A link to another origin is an error. The user's headers must not go there, and stopping early would observe less
/// than was asked.
pub(super) fn resolve(target: &str, current: &Uri) -> Result<Uri, &'static str> {
    let target = utf8_percent_encode(target, UNSAFE).to_string();
    let scheme = current.scheme_str().unwrap_or_default();
    let base = format!("{scheme}://{}", current.authority().map_or("", |authority| authority.as_str()));
    let path = current.path();
    let absolute = match target.as_bytes() {
        [b'/', b'/', ..] => format!("{scheme}:{target}"),
        [b'/', ..] => format!("{base}{target}"),
        [b'?', ..] => format!("{base}{path}{target}"),
        // A server behind a TLS terminator often gets its own scheme wrong.
        _ if scheme == "https" && target.starts_with("http://") => target.replacen("http", "https", 1),
        _ if target.split(['/', '?']).next().is_some_and(|first| first.ends_with(':')) => target,
        _ => format!("{base}{}/{target}", path.rsplit_once('/').map_or("", |(folder, _)| folder)),
    };
    match absolute.parse() {
        Ok(next) if origin(&next) == origin(current) => Ok(next),
        Ok(_) => Err("its next page is on another origin"),
        Err(_) => Err("the link to its next page is no URL"),
    }
}

fn origin(url: &Uri) -> impl Eq {
    let usual_port = if url.scheme_str() == Some("https") { 443 } else { 80 };
    (url.scheme().cloned(), url.host().map(str::to_ascii_lowercase), url.port_u16().unwrap_or(usual_port))
}

/// The names and decoded values in the query of `url`.
pub(super) fn parameters(url: &Uri) -> impl Iterator<Item = (String, String)> {
    let pairs = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decoded(name), decoded(value)))
}

/// `url` with the parameter `name` set to `value`.
pub(crate) fn with_parameter(url: &Uri, name: &str, value: &str) -> Option<Uri> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    let is_other = |pair: &&str| !pair.is_empty() && decoded(pair.split('=').next().unwrap_or(pair)) != name;
    let others = url.query().unwrap_or_default().split('&').filter(is_other);
    let others: String = others.map(|pair| format!("{pair}&")).collect();
    let name = utf8_percent_encode(name, RESERVED);
    let value = utf8_percent_encode(value, RESERVED);
    resolve(&format!("?{others}{name}={value}"), url).ok()
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
