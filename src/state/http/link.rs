//! Finds the next page in a `Link` header.

use std::sync::LazyLock;

use http::header::LINK;
use http::{HeaderMap, Uri};
use regex::Regex;

static NEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)<([^>]*)>[^<]*?;\s*rel\s*=\s*(?:next\b|"(?:[^"]*\s)?next[\s"])"#).expect("the pattern is valid")
});

/// The page after `current`. One on another origin is an error: our headers must not go there, and to stop early
/// would observe less than was asked.
pub fn next(headers: &HeaderMap, current: &Uri) -> Result<Option<Uri>, &'static str> {
    let mut values = headers.get_all(LINK).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    let Some(target) = values.find_map(|value| Some(NEXT.captures(&value)?[1].to_owned())) else { return Ok(None) };

    let scheme = current.scheme_str().unwrap_or_default();
    let base = format!("{scheme}://{}", current.authority().map_or("", |authority| authority.as_str()));
    let path = current.path();
    let absolute = match target.as_bytes() {
        [b'/', b'/', ..] => format!("{scheme}:{target}"),
        [b'/', ..] => format!("{base}{target}"),
        [b'?', ..] => format!("{base}{path}{target}"),
        _ if target.split(['/', '?']).next().is_some_and(|first| first.ends_with(':')) => target,
        _ => format!("{base}{}/{target}", path.rsplit_once('/').map_or("", |(folder, _)| folder)),
    };
    match absolute.parse() {
        Ok(next) if origin(&next) == origin(current) => Ok(Some(next)),
        Ok(_) => Err("its next page is on another origin"),
        Err(_) => Err("the link to its next page is no URL"),
    }
}

fn origin(url: &Uri) -> impl Eq {
    let usual_port = if url.scheme_str() == Some("https") { 443 } else { 80 };
    (url.scheme().cloned(), url.host().map(str::to_ascii_lowercase), url.port_u16().unwrap_or(usual_port))
}
