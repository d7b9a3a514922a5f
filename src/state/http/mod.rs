//! Reads a JSON resource over HTTP, for systems whose database is out of reach.

mod link;
mod paging;
mod query;
mod tables;
mod walk;

use std::path::Path;

use http::header::{ACCEPT, CONNECTION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use seamline_core::json::Json;
use seamline_platform::client::Client;

use self::query::Query;
use self::walk::Walk;
use super::hash::Hasher;
use super::probe::ProbeResult;
use super::scan::Scan;
use super::{Backend, Error, SNAPSHOT_TIMEOUT, Spec, block_on};

struct Http {
    url: Uri,
    headers: HeaderMap,
    client: Client,
    is_paged: bool,
}

pub(crate) fn open(url: &str, spec: &Spec, _: &Path) -> Result<Box<dyn Backend>, Error> {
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
    Ok(Box::new(Http { url, headers, client, is_paged: spec.paged.unwrap_or(true) }))
}

impl Backend for Http {
    fn read(&mut self, scan: &mut Scan<'_>) -> Result<(), Error> {
        let mut document = self.fetch()?;
        let filter = scan.filter;
        self.check_inner_lists(&document, |table, column| {
            filter.wants_table(table) && filter.wants_column(table, column)
        })?;
        if self.is_paged {
            paging::remove_pointers(&mut document);
        }
        tables::add(scan, self.name(), document)
    }

    fn probe(&mut self, query: &str, _: &Hasher) -> Result<Json, Error> {
        let parsed = Query::parse(query)?;
        let document = self.fetch()?;
        self.check_inner_lists(&document, |_, column| [column, "..", ".*"].iter().any(|step| query.contains(step)))?;
        let mut answer = ProbeResult::default();
        for value in parsed.select(&document)? {
            answer.push(value.clone())?;
        }
        Ok(answer.finish())
    }
}

impl Http {
    /// All the pages, as one document.
    fn fetch(&self) -> Result<Json, Error> {
        let mut walk = Walk::new(&self.client, &self.headers);
        block_on(SNAPSHOT_TIMEOUT, async {
            let document =
                if self.is_paged { walk.all_pages(&self.url).await } else { walk.first_page(&self.url).await };
            document.map_err(unreadable)
        })
    }

    /// Fails if an item holds only the first page of an inner list, in a table and column that `matters`.
    fn check_inner_lists(&self, document: &Json, matters: impl Fn(&str, &str) -> bool) -> Result<(), Error> {
        if !self.is_paged {
            return Ok(());
        }
        for (table, column) in paging::cut_columns(self.name(), document) {
            if matters(&table, &column) {
                return Err(unreadable(format!(
                    "`{column}` in an item of `{table}` has more pages; observe it at its own URL, and list it under \
                     `ignore_columns` here"
                )));
            }
        }
        Ok(())
    }

    /// The table name for a document that is not an object: the last segment of the URL's path.
    fn name(&self) -> &str {
        let segment = self.url.path().rsplit('/').find(|segment| !segment.is_empty()).unwrap_or("items");
        segment.trim_end_matches(".json")
    }
}

fn unreadable(why: String) -> Error {
    Error::Unreadable(format!("the resource cannot be read: {why}"))
}
