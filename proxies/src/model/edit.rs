//! Makes a request's history into the one that the model knows, where that differs from the agent's.
//!
//! A provider may bind a reply's reasoning to the messages before it, so each change is made alike in every request.

use std::ops::Range;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::api::Api;
use super::call::Shown;
use super::request::Place;
use super::smolagents;

/// The changes to one request.
#[derive(Default)]
pub(super) struct Edits<'a> {
    /// In the order of the request.
    pub hidden: Vec<Hidden<'a>>,
    /// What passed between a guard and the model, each with the message that it goes before.
    pub asides: Vec<(&'a str, Arc<str>)>,
}

/// A result in a request that the model is not to see.
pub(super) struct Hidden<'a> {
    pub message: &'a RawValue,
    pub place: Place,
    /// The true result.
    pub real: String,
    pub shown: Arc<Shown>,
}

impl Edits<'_> {
    /// `body` with the changes, if there are any. All other messages keep their bytes.
    pub(super) fn apply(&self, api: &dyn Api, body: &str) -> Option<String> {
        // Each message is a slice of the body, so its address says where it is.
        let start_of = |message: &str| message.as_ptr().addr() - body.as_ptr().addr();
        let mut changes: Vec<(Range<usize>, String)> = Vec::new();
        for (message, aside) in &self.asides {
            changes.push((start_of(message)..start_of(message), aside.to_string()));
        }
        for results in self.hidden.chunk_by(|one, next| std::ptr::eq(one.message, next.message)) {
            let written = results[0].message.get();
            changes.push((start_of(written)..start_of(written) + written.len(), with_shown(api, results)));
        }
        if changes.is_empty() {
            return None;
        }
        changes.sort_by_key(|(range, _)| (range.start, range.end));
        let mut edited = String::with_capacity(body.len());
        let mut copied = 0;
        for (range, text) in changes {
            edited.extend([&body[copied..range.start], &text]);
            copied = range.end;
        }
        Some(edited + &body[copied..])
    }
}

/// The message that holds `results`, with what faults show in their place.
fn with_shown(api: &dyn Api, results: &[Hidden<'_>]) -> String {
    let mut message: Box<RawValue> = results[0].message.to_owned();
    // The last comes first, so that a change moves no result that is still to be changed.
    for Hidden { place, real, shown, .. } in results.iter().rev() {
        message = match *place {
            Place::Nth(nth) => api.show(&message, nth, shown),
            Place::InText(start) => smolagents::show(&message, start, real, shown),
        };
    }
    message.get().to_owned()
}
