//! Tells of writes that did not clearly work, in traffic that has no runner, scenario or reply to judge them by.

use std::collections::BTreeSet;

use seamline_catalog::matcher::Truth;

use crate::case::Case;
use crate::findings::FindingCollector;
use crate::retry::request;
use crate::{Code, Finding, story};

pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    let has_runner = !case.episode.begin.sources.is_empty();
    let has_missed = case.episode.first_miss().is_some();
    if has_runner || has_missed || case.scenario.is_some() || !case.episode.outputs.is_empty() {
        return;
    }
    // Only the last try of a request counts, as it may have made good those before it.
    let mut later_requests = BTreeSet::new();
    let mut unsettled = Vec::new();
    for action in case.actions.iter().rev().filter(|action| action.is_write()) {
        if later_requests.insert((&action.call.tool, request(action))) && action.worked != Truth::Yes {
            unsettled.push(action);
        }
    }
    for action in unsettled.into_iter().rev() {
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
