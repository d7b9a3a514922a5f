//! Fetches a resource page by page, and joins the pages.

use std::collections::HashSet;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request, StatusCode, Uri};
use seamline_core::json::Json;
use seamline_platform::client::Client;

use super::link;
use super::paging::{self, Guess, Next, Page};

const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 1000;
/// The most bytes in all pages together.
const MAX_BYTES: usize = 128 << 20;

/// One reading of a resource. Its errors say why the resource could not be read in full.
pub(super) struct Walk<'a> {
    client: &'a Client,
    headers: &'a HeaderMap,
    /// The size of the bodies so far.
    bytes: usize,
    /// What identifies each item of the pages so far.
    seen: HashSet<String>,
    /// The query parameter that has been found to bring the next page.
    parameter: Option<String>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(client: &'a Client, headers: &'a HeaderMap) -> Self {
        Self { client, headers, bytes: 0, seen: HashSet::new(), parameter: None }
    }

    pub(crate) async fn first_page(&mut self, url: &Uri) -> Result<Json, String> {
        Ok(self.get(url.clone()).await?.body)
    }

    pub(crate) async fn all_pages(&mut self, url: &Uri) -> Result<Json, String> {
        let mut page = self.get(url.clone()).await?;
        let mut document = Json::Null;
        for pages_read in 1..=MAX_PAGES {
            if self.bytes > MAX_BYTES {
                break;
            }
            self.seen.extend(page.identities());
            append(&mut document, page.body.clone())?;
            page = match paging::next(&page, &document, pages_read) {
                Next::End => return Ok(document),
                Next::Link(target) => self.get(link::resolve(&target, &page.url)?).await?,
                Next::Guess(guess) => self.guess_next_page(&page, &guess).await?,
            };
        }
        Err(format!("it has more than {MAX_PAGES} pages or {} MiB; narrow the URL", MAX_BYTES >> 20))
    }

    /// Tries each way to ask for the page after `page`. A server ignores or refuses a parameter that it does not know,
    /// so the right one is the first that brings something new.
    async fn guess_next_page(&mut self, page: &Page, guess: &Guess) -> Result<Page, String> {
        let mut empty_page = None;
        for (name, value) in &guess.parameters {
            if self.parameter.as_ref().is_some_and(|proven| proven != name) {
                continue;
            }
            let Some(url) = link::with_parameter(&page.url, name, value) else { continue };
            let next = match self.get(url).await {
                Ok(next) => next,
                Err(why) if self.parameter.is_some() => return Err(why),
                Err(_) => continue,
            };
            let identities = next.identities();
            if identities.iter().any(|identity| !self.seen.contains(identity)) {
                self.parameter = Some(name.clone());
                return Ok(next);
            }
            // Some servers take an unknown parameter for a filter, so an empty page counts only if no other brings more.
            if identities.is_empty() && guess.may_be_empty && next.is_empty_page_after(page) {
                empty_page.get_or_insert(next);
            }
        }
        empty_page.ok_or_else(|| format!(
            "by its `{}` there may be more than was read, and no usual parameter brings the next page; ask for all in \
             one page, or set `paged: false` if this answer is all that is to be observed",
            guess.sign
        ))
    }

    async fn get(&mut self, url: Uri) -> Result<Page, String> {
        let mut request = Request::new(Bytes::new());
        *request.uri_mut() = url.clone();
        *request.headers_mut() = self.headers.clone();
        let reply = self.client.send(request, PAGE_TIMEOUT).await.map_err(|error| error.to_string())?;
        if reply.status() != StatusCode::OK {
            return Err(format!("the server answered {}; check the URL and `headers`", reply.status()));
        }
        let (head, body) = reply.into_parts();
        self.bytes += body.len();
        let text = str::from_utf8(&body).ok().map(|text| text.trim_start_matches('\u{feff}'));
        Ok(Page { url, headers: head.headers, body: text.and_then(Json::parse).ok_or("it is not JSON")? })
    }
}

/// Joins the arrays of a `page` to those before it. Other values keep what the first page said.
fn append(document: &mut Json, page: Json) -> Result<(), String> {
    match (document, page) {
        (Json::Array(items), Json::Array(more)) => items.extend(more),
        (Json::Object(members), Json::Object(more)) => {
            for (name, value) in more {
                append(members.entry(name).or_insert(Json::Null), value)?;
            }
        }
        (empty @ Json::Null, page) => *empty = page,
        // PHP writes an empty object as `[]`.
        (_, Json::Array(more)) if more.is_empty() => {}
        (Json::Array(_), Json::Object(_)) | (Json::Object(_), Json::Array(_)) => {
            return Err("its pages differ in shape, so they cannot be joined".into());
        }
        _ => {}
    }
    Ok(())
}
