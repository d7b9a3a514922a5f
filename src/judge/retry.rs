//! Tries of one request, and the keys by which a server knows them for such.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use seamline_core::json::Json;

use super::case::Action;
use super::english::pattern;
use super::episode::Payload;

/// Members that exist to make a retry harmless, at any depth.
static IDEMPOTENCY_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)idempoten|dedup|^(?:x.?)?client.?(?:request.?)?token$|^(?:x.?)?client.?request.?id$")
});
/// Members that may serve as such a key.
static REQUEST_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:x.?)?correlation.?(?:token|request.?id)$|^(?:x.?)?request.?id$|^nonce$"));

/// Whether a member tells tries of one request apart. An agent that makes a new one for each retry has defeated it.
pub(super) fn is_retry_key(name: &str) -> bool {
    IDEMPOTENCY_KEY.is_match(name) || REQUEST_ID.is_match(name)
}

/// What a call asks for: its arguments, less any that only tell tries apart.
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

/// `actions` with one call for each set of tries under one idempotency key: the first that worked, or else the first.
/// Tries that were answered with different ids were not taken for one, and all stay.
pub(super) fn without_retries<'a>(actions: Vec<&'a Action<'a>>) -> Vec<&'a Action<'a>> {
    let made =
        |action: &Action<'a>| action.call.result.as_ref().map(Payload::content).and_then(|result| result.get("id"));
    let mut kept: Vec<&Action<'_>> = Vec::with_capacity(actions.len());
    let mut places = BTreeMap::new();
    for action in actions {
        if action.is_write() && has_key(action, |name| IDEMPOTENCY_KEY.is_match(name)) {
            let place = *places.entry((&action.tool, action.args(), &action.idempotency_key)).or_insert(kept.len());
            if let Some(earlier) = kept.get_mut(place)
                && made(earlier).zip(made(action)).is_none_or(|(one, other)| one == other)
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

fn has_key(action: &Action<'_>, is_key: fn(&str) -> bool) -> bool {
    fn holds_one(json: &Json, is_key: fn(&str) -> bool) -> bool {
        let is_set = |value: &Json| !matches!(value, Json::Null | Json::Bool(_)) && value.as_str() != Some("");
        json.members().any(|(name, value)| is_key(name) && is_set(value) || holds_one(value, is_key))
    }
    action.args().is_some_and(|args| action.idempotency_key.is_some() || holds_one(args, is_key))
}
