//! Tells of writes that did not clearly work, in traffic that has no runner, scenario or reply to judge them by.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;

use crate::case::{Action, Case};
use crate::episode::A_MINUTE;
use crate::findings::FindingCollector;
use crate::retry::request;
use crate::{Code, Finding, story};

pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    let episode = case.episode;
    let has_runner = !episode.begin.sources.is_empty();
    let has_missed = episode.first_miss().is_some();
    let last_reply = episode.outputs.last();
    // Only a model relay is sure to see each reply, so only there does a later turn with none count.
    if has_runner || has_missed || case.scenario.is_some() || last_reply.is_some() && !episode.has_model_traffic() {
        return;
    }
    let is_unanswered = |action: &Action<'_>| last_reply.is_none_or(|reply| reply.at.turn < action.turn);
    let writes: Vec<_> = case.actions.iter().filter(|action| action.is_write() && is_unanswered(action)).collect();
    // Only the last try of a request counts, as it may have made good those before it.
    let mut next_tries = BTreeMap::new();
    let mut unsettled = Vec::new();
    for (place, &action) in writes.iter().enumerate().rev() {
        let next_try = next_tries.insert((&action.call.tool, request(action)), action);
        let is_retried = next_try.is_some_and(|next| !episode.keeps_apart(action, next));
        if action.worked == Truth::Yes || is_retried || is_corrected(action, &writes[place + 1..]) {
            continue;
        }
        if episode.is_in_flight(action) || episode.awaits_reply() {
            findings.note("how the calls and conversations end that are still under way");
        } else {
            unsettled.push(action);
        }
    }
    // A verdict shows only so many, so those that may have acted go first.
    unsettled.sort_by_key(|action| (action.worked == Truth::No, action.at.order()));
    for action in unsettled {
        let message = format!(
            "{}{} {}, and no reply was recorded to show what the user was told.",
            action.call,
            story::with_args(action),
            story::fate(action)
        );
        findings
            .at(action.turn)
            .report(Finding::new(Code::FailureNotReported, message).on([action.call]).warning_if(true));
    }
}

/// Whether a write was plainly refused, and one of the `later` writes did the same to its target within a minute.
fn is_corrected(refused: &Action<'_>, later: &[&Action<'_>]) -> bool {
    let ids = |action: &Action<'_>| {
        let texts = action.args().into_iter().flat_map(Json::leaves).filter_map(Json::as_str);
        let is_id = |text: &&str| text.contains(char::is_numeric) && text.contains(char::is_alphabetic);
        texts.chain(action.tool.split('/').skip(2)).filter(is_id).map(str::to_owned).collect::<BTreeSet<_>>()
    };
    let targets = ids(refused);
    let mut soon = later.iter().take_while(|next| next.at.time - refused.at.time <= A_MINUTE);
    refused.worked == Truth::No
        && !targets.is_empty()
        && soon.any(|next| next.tool == refused.tool && next.worked == Truth::Yes && targets.is_subset(&ids(next)))
}
