//! Cuts any HTTP request into the parts that its reply could depend on, and keeps its credentials out of them.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{self, SHA256};
use http::header::COOKIE;
use http::{HeaderMap, Method};
use memchr::memmem;
use seamline_core::json::Json;

use super::{Adapter, Kind, Part, Request, Shape};
use crate::caller::EPISODE_PARAMETER;
use crate::content::{Content, Extent};
use crate::json;
use crate::relay::media_type;

/// A header or a parameter whose name has one of these holds a credential.
const CREDENTIAL_WORDS: [&str; 9] =
    ["auth", "key", "token", "secret", "cookie", "signature", "session", "password", "credential"];
/// In a query, most names with those words are no credential: `author`, `keyword`, `page_token`.
const CREDENTIAL_PARAMETERS: [&str; 11] = [
    "key",
    "apikey",
    "appid",
    "token",
    "accesstoken",
    "authtoken",
    "auth",
    "sig",
    "signature",
    "clientsecret",
    "subscriptionkey",
];
/// A header whose name has one of these describes the client, the connection or this one attempt.
const INCIDENTAL_WORDS: [&str; 22] = [
    "user-agent",
    "accept-encoding",
    "content-",
    "sec-fetch",
    "cache-control",
    "forwarded",
    "seamline",
    "trace",
    "span",
    "baggage",
    "x-b3",
    "datadog",
    "request-id",
    "requestid",
    "correlation",
    "idempotency",
    "nonce",
    "timestamp",
    "x-amz-date",
    "sdk",
    "stainless",
    "telemetry",
];
const INCIDENTAL_HEADERS: [&str; 7] = ["host", "date", "te", "origin", "referer", "via", "last-event-id"];

/// An HTTP request as it would go to the upstream.
pub struct Sent<'a> {
    pub(crate) method: &'a Method,
    /// The path below the upstream URL's, which may differ from one run to the next.
    pub(crate) path: &'a str,
    /// The path with the upstream URL's, which may hold a part of what tells the API.
    pub(crate) full_path: &'a str,
    pub(crate) query: &'a str,
    pub(crate) headers: &'a HeaderMap,
    pub(crate) body: Content<'a>,
    /// Whom the request's token stands for.
    pub(crate) subject: Option<String>,
}

/// The adapter of a protocol whose replies are served as they came.
pub(crate) struct Verbatim;

impl Adapter for Verbatim {}

impl<'a> Sent<'a> {
    /// The request with all its parts.
    pub(crate) fn request(&self) -> Request<'a> {
        let mut request = self.head_for_tool();
        request.parts.extend(self.body_part());
        request
    }

    /// The request without its body. A tool's reply may depend on any header, and on whom the token stands for.
    pub(crate) fn head_for_tool(&self) -> Request<'a> {
        let mut request = self.head(self.path, |name| !is_incidental(name));
        if let Some(subject) = self.subject.as_deref() {
            request.parts.push(Part::new("the token's subject", Shape::Setting, Json::from(subject).to_string()));
        }
        request
    }

    /// The request to `path` without its body, and with those headers that `matter`.
    pub(crate) fn head(&self, path: &str, matter: impl Fn(&str) -> bool) -> Request<'a> {
        let title = format!("{} {}", self.method, if path.is_empty() { "/" } else { path });
        let mut request = Request {
            kind: Kind::Call,
            parts: vec![Part::new("the path", Shape::Arguments, Json::from(&*title).to_string())],
            title,
            credentials: Vec::new(),
            flaw: match self.body.extent {
                Extent::Truncated { .. } => Some("it is larger than `max_record_bytes`"),
                Extent::Whole | Extent::Undecodable => None,
            },
        };
        let mut query = Vec::new();
        for (name, value) in form_urlencoded::parse(self.query.as_bytes()) {
            if CREDENTIAL_PARAMETERS.contains(&&*name.to_lowercase().replace(['-', '_'], "")) {
                request.credentials.push(value.into_owned());
            } else if name != EPISODE_PARAMETER {
                query.push((name.into_owned(), value.into_owned()));
            }
        }
        if !query.is_empty() {
            request.parts.push(Part::new("the query", Shape::Arguments, object_of(query)));
        }
        for name in self.headers.keys() {
            let values = self.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            let value = values.collect::<Vec<_>>().join(", ");
            if is_incidental(name.as_str()) || name.as_str().ends_with("session-id") {
                continue;
            }
            if name == COOKIE {
                let values = value.split([';', ',']).filter_map(|cookie| Some(cookie.split_once('=')?.1.to_owned()));
                request.credentials.extend(values);
            } else if CREDENTIAL_WORDS.iter().any(|word| name.as_str().contains(word)) {
                // The scheme, such as `Bearer`, is no part of the secret.
                request.credentials.extend(value.split_whitespace().last().map(str::to_owned));
            } else if matter(name.as_str()) {
                let value = Json::String(value).to_string();
                request.parts.push(Part::new(format!("the header {name}"), Shape::Private, value));
            }
        }
        request
    }

    /// The body, unless it is empty. One that is neither JSON, a form nor text is known by its digest.
    pub(crate) fn body_part(&self) -> Option<Part<'a>> {
        let bytes = self.body.bytes;
        if bytes.is_empty() {
            return None;
        }
        let media_type = media_type(self.headers).to_ascii_lowercase();
        if let Some(json) = json::parse(bytes) {
            return Some(Part::new("the body", Shape::Arguments, json.get()));
        }
        let json = match json::text(bytes) {
            Some(_) if media_type.ends_with("x-www-form-urlencoded") => {
                object_of(form_urlencoded::parse(bytes).into_owned().collect())
            }
            Some(text) if !media_type.starts_with("multipart/") => Json::from(text).to_string(),
            _ => return Some(Part::new("the body", Shape::Private, format!("\"{}\"", self.digest_of_body()))),
        };
        Some(Part::new("the body", Shape::Arguments, json))
    }

    /// The boundary of a multipart body is left out, since clients choose it at random.
    fn digest_of_body(&self) -> String {
        let content_type = self.headers.get("content-type").and_then(|value| value.to_str().ok()).unwrap_or_default();
        let boundary = content_type.split_once("boundary=").and_then(|(_, rest)| rest.split(';').next());
        let mut digest = digest::Context::new(&SHA256);
        let mut rest = self.body.bytes;
        if let Some(boundary) = boundary.map(|boundary| boundary.trim_matches('"')).filter(|text| !text.is_empty()) {
            while let Some(start) = memmem::find(rest, boundary.as_bytes()) {
                digest.update(&rest[..start]);
                rest = &rest[start + boundary.len()..];
            }
        }
        digest.update(rest);
        hex::encode(digest.finish())
    }
}

fn is_incidental(header: &str) -> bool {
    INCIDENTAL_HEADERS.contains(&header) || INCIDENTAL_WORDS.iter().any(|word| header.contains(word))
}

/// The JSON of named values. A name that is given more than once gets a list.
fn object_of(pairs: Vec<(String, String)>) -> String {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in pairs {
        lists.entry(name).or_default().push(Json::String(value));
    }
    let unwrapped = |mut list: Vec<Json>| if list.len() == 1 { list.remove(0) } else { Json::Array(list) };
    Json::Object(lists.into_iter().map(|(name, list)| (name, unwrapped(list))).collect()).to_string()
}
