//! A JSON resource over HTTP, for systems whose database is out of reach.

mod link;
mod tables;

use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONNECTION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode, Uri};
use seamline_proxies::client::Client;
use serde_json_path::{JsonPath, PathElement};

use super::hash::Hasher;
use super::probe::Answer;
use super::scan::Scan;
use super::{Error, SNAPSHOT_TIMEOUT, Source, Spec, block_on};
use crate::json::Json;

const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 1000;
/// The most bytes in all pages together.
const MAX_BYTES: usize = 128 << 20;

struct Http {
    url: Uri,
    headers: HeaderMap,
    client: Client,
}

pub fn open(url: &str, spec: &Spec, _: &Path) -> Result<Box<dyn Source>, Error> {
    let url = url.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let url = url.ok_or_else(|| Error::spec("http", "write a URL that starts with http:// or https://"))?;
    if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
        return Err(Error::spec("http", "the URL holds credentials; send them in `headers` instead"));
    }
    // A connection cannot outlive the runtime of one snapshot, so none is kept.
    let defaults = [(ACCEPT, "application/json"), (USER_AGENT, "seamline"), (CONNECTION, "close")];
    let mut headers = HeaderMap::from_iter(defaults.map(|(name, value)| (name, HeaderValue::from_static(value))));
    for (name, value) in &spec.headers {
        let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
            return Err(Error::spec("headers", "a header cannot be sent; write each as `Name: value`, on one line"));
        };
        headers.insert(name, value);
    }
    let client = Client::new(None).map_err(|error| Error::spec("http", error.to_string()))?;
    Ok(Box::new(Http { url, headers, client }))
}

impl Source for Http {
    fn read(&mut self, scan: &mut Scan<'_>) -> Result<(), Error> {
        let segment = self.url.path().rsplit('/').find(|segment| !segment.is_empty()).unwrap_or("items");
        tables::add(scan, segment.trim_end_matches(".json"), self.fetch()?)
    }

    fn probe(&mut self, query: &str, _: &Hasher) -> Result<Json, Error> {
        let path = JsonPath::parse(query).map_err(|error| Error::Probe(format!("this is no JSONPath: {error}")))?;
        let document = self.fetch()?;
        // The library's values round long numbers, so it only finds the places, and they are read from ours.
        let rounded = serde_json::from_str(&document.to_string()).map_err(|error| Error::Probe(error.to_string()))?;
        let mut answer = Answer::default();
        for place in path.query_located(&rounded).locations() {
            let found = place.iter().try_fold(&document, |value, step| match step {
                PathElement::Name(name) => value.get(name),
                PathElement::Index(at) => value.items().get(*at),
            });
            answer.push(found.cloned().unwrap_or(Json::Null))?;
        }
        Ok(answer.finish())
    }
}

impl Http {
    /// All the pages, as one document.
    fn fetch(&self) -> Result<Json, Error> {
        let failed = |why: String| Error::Unreadable(format!("the resource cannot be read: {why}"));
        block_on(SNAPSHOT_TIMEOUT, async {
            let (mut url, mut document, mut bytes) = (self.url.clone(), Json::Null, 0);
            for _ in 0..MAX_PAGES {
                let mut request = Request::new(Bytes::new());
                (*request.uri_mut(), *request.headers_mut()) = (url.clone(), self.headers.clone());
                let reply = self.client.send(request, PAGE_TIMEOUT).await.map_err(|error| failed(error.to_string()))?;
                if reply.status() != StatusCode::OK {
                    return Err(failed(format!("the server answered {}; check the URL and `headers`", reply.status())));
                }
                bytes += reply.body().len();
                if bytes > MAX_BYTES {
                    break;
                }
                let text = str::from_utf8(reply.body()).ok().map(|text| text.trim_start_matches('\u{feff}'));
                append(&mut document, text.and_then(Json::parse).ok_or_else(|| failed("it is not JSON".into()))?);
                match link::next(reply.headers(), &url).map_err(|why| failed(why.into()))? {
                    Some(next) => url = next,
                    None => return Ok(document),
                }
            }
            Err(failed(format!("it has more than {MAX_PAGES} pages or {} MiB; narrow the URL", MAX_BYTES >> 20)))
        })
    }
}

/// Joins the arrays of a `page` to those before it. Other values keep what the first page said.
fn append(document: &mut Json, page: Json) {
    match (document, page) {
        (Json::Array(items), Json::Array(more)) => items.extend(more),
        (Json::Object(members), Json::Object(more)) => {
            more.into_iter().for_each(|(name, value)| append(members.entry(name).or_insert(Json::Null), value));
        }
        (empty @ Json::Null, page) => *empty = page,
        _ => {}
    }
}
