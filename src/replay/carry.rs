//! Puts the values that have changed into a recorded reply.

use std::sync::Arc;

use seamline_core::json::Json;
use seamline_proxies::replay::{Kind, Reply};

use crate::compare::{Change, ChangeKind, container, lead_of};
use crate::dependence;
use crate::entry::Entry;

/// The members of a model's reply that hold what it said. The others hold counts, ids and the provider's own clock.
const SPOKEN: [&str; 5] = ["choices", "output", "content", "candidates", "message"];

/// The reply of `entry` for a request in which `changes` have been made. `seen` has the texts of the episode so far.
///
/// The error completes a sentence about the reply, and says why it cannot be served.
pub(crate) fn reply(entry: &Entry, changes: &[Change], seen: &[&Arc<str>]) -> Result<Reply, String> {
    let mut reply = entry.reply.clone();
    let Some(text) = reply.whole.as_deref().or(str::from_utf8(&reply.body).ok()).filter(|_| !changes.is_empty()) else {
        return Ok(reply);
    };
    // A date that the task still names is meant as it stands, though it was also the day of the recording.
    let is_still_there = |change: &Change| {
        matches!(change.kind, ChangeKind::Time { .. } | ChangeKind::Duration)
            && text.contains(&change.old)
            && seen.iter().any(|seen| seen.contains(&change.old))
    };
    let carried = changes.iter().filter(|change| change.can_be_carried() && !is_still_there(change));
    let carried = carried.flat_map(|change| std::iter::once(change.clone()).chain(change.spellings()));
    let mut carrier = Carrier { changes: carried.collect(), unclear: None };

    let is_of_model = entry.asked.heading.kind == Kind::Completion;
    let old = container(text).filter(|_| is_of_model);
    let new = match old.clone() {
        Some(Json::Object(mut members)) => {
            let mut spoken: Vec<_> = members.iter_mut().filter(|(key, _)| SPOKEN.contains(&key.as_str())).collect();
            for (_, value) in &mut spoken {
                carrier.json(value, "", false);
            }
            let said: Vec<_> = spoken.iter().flat_map(|(_, value)| value.leaves()).filter_map(Json::as_str).collect();
            dependence::check(&said, changes, seen)?;
            Some(Json::Object(members)).filter(|new| old.as_ref() != Some(new)).map(|new| new.to_string())
        }
        _ => Some(carrier.text(text, "", true)).filter(|new| new != text),
    };
    if let Some(change) = carrier.unclear {
        return Err(format!("has a number that may or may not be {}, which has changed", change.describe()));
    }
    match new {
        Some(new) if old.is_some() => (reply.whole, reply.body) = (Some(new), Vec::new()),
        Some(new) => reply.body = new.into(),
        None => {}
    }
    Ok(reply)
}

struct Carrier {
    changes: Vec<Change>,
    /// A serial number that stands in the reply with nothing to say what it is.
    unclear: Option<Change>,
}

impl Carrier {
    /// `is_payload` says that `value` is in the arguments of a call, where its `key` says what it is.
    fn json(&mut self, value: &mut Json, key: &str, is_payload: bool) {
        match value {
            Json::Object(members) => {
                for (key, member) in members {
                    if is_payload || !key.to_lowercase().ends_with("id") {
                        self.json(member, key, is_payload || ["arguments", "args", "input"].contains(&key.as_str()));
                    }
                }
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.json(item, key, is_payload)),
            Json::String(text) => {
                let is_labelled = container(text).is_some() || is_payload && !text.contains(' ');
                *text = self.text(text, if is_payload { key } else { "" }, is_labelled);
            }
            Json::Number(_) if is_payload => {
                let carried = self.text(&value.to_string(), key, true);
                *value = Json::parse(&carried).unwrap_or(Json::String(carried));
            }
            _ => {}
        }
    }

    /// `is_labelled` says that each number in `text` has a key, so that one with another key is no id.
    fn text(&mut self, text: &str, key: &str, is_labelled: bool) -> String {
        let mut found = Vec::new();
        for change in &self.changes {
            for (start, _) in
                text.match_indices(&change.old).filter(|(start, _)| change.stands_at(&change.old, text, *start))
            {
                if change.is_meant_after(&lead_of(key, &text[..start])) {
                    found.push((start, change));
                } else if !is_labelled && !text[..start].ends_with(['$', '€', '£']) {
                    self.unclear = Some(change.clone());
                }
            }
        }
        found.sort_by_key(|(start, change)| (*start, std::cmp::Reverse(change.old.len())));
        let (mut carried, mut copied) = (String::new(), 0);
        for (start, change) in found {
            if start >= copied {
                carried.extend([&text[copied..start], &change.new]);
                copied = start + change.old.len();
            }
        }
        carried + &text[copied..]
    }
}
