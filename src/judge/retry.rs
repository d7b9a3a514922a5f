//! Recognises retries of one request, and the idempotency keys that let a server carry it out only once.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use seamline_core::json::Json;

use super::case::Action;
use super::english::{Pattern, pattern};
use super::episode::Payload;

/// The names of arguments, at any depth, that exist to make a retry harmless.
static IDEMPOTENCY_KEY: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(r"(?i)idempoten|dedup|^(?:x.?)?client.?(?:request.?)?token$|^(?:x.?)?client.?request.?id$")
});
/// The names of arguments that a server may use as an idempotency key, or only for tracing.
static REQUEST_ID: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"(?i)^(?:x.?)?correlation.?(?:token|request.?id)$|^(?:x.?)?request.?id$|^nonce$"));

/// Whether the argument `name` identifies a request. An agent that makes a new value for each retry has defeated it.
pub(super) fn is_retry_key(name: &str) -> bool {
    IDEMPOTENCY_KEY.is_match(name) || REQUEST_ID.is_match(name)
}

/// What a call asks for: its arguments without idempotency keys and request ids.
pub(super) fn request(action: &Action<'_>) -> Option<Json> {
    let mut request = without_idempotency_keys(action.args()?);
    if let Json::Object(members) = &mut request {
        members.retain(|name, _| !REQUEST_ID.is_match(name));
    }
    Some(request)
}

pub(super) fn without_idempotency_keys(args: &Json) -> Json {
    let Json::Object(_) = args else { return args.clone() };
    let kept = args.members().filter(|(name, _)| !IDEMPOTENCY_KEY.is_match(name));
    Json::object(kept.map(|(name, value)| (name, without_idempotency_keys(value))))
}

/// Whether all `tries` are the same call under one key, so that a server need carry out only one.
pub(super) fn share_a_key(tries: &[&Action<'_>]) -> bool {
    let first = tries[0];
    let is_first_again = |other: &&Action<'_>| other.repeats(first) && other.idempotency_key == first.idempotency_key;
    has_key(first, is_retry_key) && tries.iter().all(is_first_again)
}

/// `actions`, with the tries that share an idempotency key reduced to one: the first that worked, or else the first.
/// If two tries were answered with different ids, the server did not honour the key, and both stay.
pub(super) fn without_retries<'a>(actions: Vec<&'a Action<'a>>) -> Vec<&'a Action<'a>> {
    let mut kept: Vec<&Action<'_>> = Vec::with_capacity(actions.len());
    let mut index_of_request = BTreeMap::new();
    for action in actions {
        if action.is_write() && has_key(action, |name| IDEMPOTENCY_KEY.is_match(name)) {
            let request = (&action.tool, action.args(), &action.idempotency_key);
            let index = *index_of_request.entry(request).or_insert(kept.len());
            if let Some(earlier) = kept.get_mut(index)
                && !returned_different_ids(earlier, action)
            {
                if action.worked > earlier.worked {
                    *earlier = action;
                }
                continue;
            }
        }
        kept.push(action);
    }
    kept
}

fn returned_different_ids(one: &Action<'_>, other: &Action<'_>) -> bool {
    let ids = [one, other].map(|action| action.result.as_ref().map(Payload::content)?.get("id"));
    matches!(ids, [Some(one), Some(other)] if one != other)
}

/// Whether the call has an idempotency header, or a set argument whose name satisfies `is_key`.
fn has_key(action: &Action<'_>, is_key: fn(&str) -> bool) -> bool {
    fn holds_one(json: &Json, is_key: fn(&str) -> bool) -> bool {
        let is_set = |value: &Json| !matches!(value, Json::Null | Json::Bool(_)) && value.as_str() != Some("");
        json.members().any(|(name, value)| is_key(name) && is_set(value) || holds_one(value, is_key))
    }
    action.args().is_some_and(|args| action.idempotency_key.is_some() || holds_one(args, is_key))
}
