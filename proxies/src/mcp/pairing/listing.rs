//! Joins the pages of `tools/list`.
//!
//! By the specification an empty cursor is a cursor. Some peers write one for none, so what follows has to tell.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::value::RawValue;

use super::Pairing;
use crate::content::Content;
use crate::mcp::ledger::DoubtfulList;
use crate::table::Key;
use crate::{json, skim};

impl Pairing {
    /// Reports a list of tools once its last page has passed. A part of one would look like tools were removed.
    pub(super) fn tools(&self, cursor: Option<Key>, page: &RawValue) -> Result<(), &'static str> {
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
        let (next, empty) = (self.cursor(next), self.cursor_key(""));
        if let Some(next) = next.filter(|&next| next != empty) {
            self.ledger.lock().pages.push(next, listed);
            return Ok(());
        }

        let definitions = RawValue::from_string(format!("[{listed}]")).map_err(|_| "not valid JSON")?;
        if next.is_some() {
            let (recorder, caller) = (self.recorder.clone(), self.caller.clone());
            let mut ledger = self.ledger.lock();
            ledger.pages.replace(empty, listed);
            ledger
                .doubtful_lists
                .replace(empty, DoubtfulList { recorder, caller, definitions: Some(definitions.clone()) });
        } else {
            self.recorder.observer.tools(&self.caller.context(), &definitions);
        }
        self.ledger.lock().tools = Some(definitions);
        Ok(())
    }

    /// A client that calls a tool has taken the list for whole.
    pub(super) fn end_listing(&self) {
        let empty = self.cursor_key("");
        let whole = self.ledger.lock().doubtful_lists.take(empty);
        drop(whole);
    }

    /// The definitions that come before `items`. `None` if those pages were not seen.
    fn earlier_pages(&self, cursor: Option<Key>, items: &str) -> Option<String> {
        let Some(cursor) = cursor else { return Some(String::new()) };
        let mut ledger = self.ledger.lock();
        let earlier = ledger.pages.take(cursor);
        if cursor != self.cursor_key("") {
            return earlier;
        }
        // A page that names a tool again is the first of a new list.
        let earlier = earlier.filter(|earlier| names(earlier).is_disjoint(&names(items)));
        if let Some(mut doubtful) = ledger.doubtful_lists.take(cursor)
            && earlier.is_some()
        {
            doubtful.definitions = None;
        }
        Some(earlier.unwrap_or_default())
    }
}

/// The names in definitions that are joined by commas.
fn names(definitions: &str) -> HashSet<String> {
    let list = format!("[{definitions}]");
    let name = |tool| skim::members(tool).find(|(key, _)| key == "name").and_then(|(_, name)| json::unquoted(name));
    skim::items(&list).filter_map(name).map(Cow::into_owned).collect()
}
