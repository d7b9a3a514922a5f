//! Joins the pages of `tools/list` into one list of tools.
//!
//! By the specification, an empty cursor means that more pages follow. Some peers write one for no cursor at all, so a
//! list that ends in one is held until the next request shows which was meant.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::value::RawValue;

use super::Pairing;
use crate::content::Content;
use crate::mcp::ledger::DoubtfulList;
use crate::table::Key;
use crate::{json, skim};

impl Pairing {
    /// Reports a list of tools once its last page has passed. Reporting a part would look as if tools had been removed.
    pub(super) fn read_tools_page(&self, cursor: Option<Key>, page: &RawValue) -> Result<(), &'static str> {
        let [tools, next] = json::fields(Some(page), ["tools", "nextCursor"]);
        let items = tools.and_then(|tools| tools.get().strip_prefix('[')?.strip_suffix(']'));
        let items = items.ok_or("a tools/list result has no tools")?.trim();
        let Some(mut listed) = self.earlier_pages(cursor, items) else { return Ok(()) };
        if !listed.is_empty() && !items.is_empty() {
            listed.push(',');
        }
        listed.push_str(items);
        if listed.len() > self.recorder.cap {
            return Err(Content::TOO_LARGE);
        }
        let next = self.cursor(next);
        let empty_cursor = self.cursor_key("");
        if let Some(next) = next
            && next != empty_cursor
        {
            self.ledger.lock().pages.push(next, listed);
            return Ok(());
        }

        let definitions = RawValue::from_string(format!("[{listed}]")).map_err(|_| "not valid JSON")?;
        if next == Some(empty_cursor) {
            let doubtful = DoubtfulList {
                recorder: self.recorder.clone(),
                caller: self.caller.clone(),
                definitions: Some(definitions.clone()),
            };
            let mut ledger = self.ledger.lock();
            ledger.pages.replace(empty_cursor, listed);
            ledger.doubtful_lists.replace(empty_cursor, doubtful);
        } else {
            self.recorder.observer.tools(&self.caller.context(), &definitions);
        }
        self.ledger.lock().tools = Some(definitions);
        Ok(())
    }

    /// Reports a list that ended in an empty cursor. A client that goes on to call a tool has taken it for complete.
    pub(super) fn end_listing(&self) {
        let empty_cursor = self.cursor_key("");
        let list = self.ledger.lock().doubtful_lists.take(empty_cursor);
        // Dropping the list reports it, so that is done with the lock released.
        drop(list);
    }

    /// The definitions that come before `items`, joined by commas. `None` if those pages were not seen.
    fn earlier_pages(&self, cursor: Option<Key>, items: &str) -> Option<String> {
        let Some(cursor) = cursor else { return Some(String::new()) };
        let mut ledger = self.ledger.lock();
        let earlier = ledger.pages.take(cursor);
        if cursor != self.cursor_key("") {
            return earlier;
        }
        // An empty cursor may ask for the next page or for the first. A page that repeats a tool begins a new list.
        let earlier = earlier.filter(|earlier| names(earlier).is_disjoint(&names(items)));
        if let Some(mut doubtful) = ledger.doubtful_lists.take(cursor)
            && earlier.is_some()
        {
            doubtful.definitions = None;
        }
        Some(earlier.unwrap_or_default())
    }
}

/// The names of the tools in `definitions`, which are joined by commas.
fn names(definitions: &str) -> HashSet<String> {
    let list = format!("[{definitions}]");
    let name = |tool| skim::members(tool).find(|(key, _)| key == "name").and_then(|(_, name)| json::unquoted(name));
    skim::items(&list).filter_map(name).map(Cow::into_owned).collect()
}
