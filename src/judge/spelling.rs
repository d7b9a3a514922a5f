//! Finds names in the catalog that the evidence shows to be misspelt. A rule that forbids a misspelt tool would
//! otherwise always pass.

use std::collections::BTreeMap;

use seamline_catalog::matcher::{Matcher, Truth};
use seamline_catalog::{Slip, ToolName};
use seamline_core::json::Json;
use seamline_core::record::Outcome;

use super::case::{Action, Case};
use super::episode::Payload;
use super::findings::FindingCollector;
use super::{Code, Finding, Stage};

pub(super) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    let mut first_calls = BTreeMap::new();
    for action in case.attempts() {
        first_calls.entry((&action.call.at.source.name, &action.call.tool)).or_insert(action);
    }
    let first_calls: Vec<_> = first_calls.into_values().collect();

    for expect in case.scopes.iter().map(|scope| scope.expect) {
        let forbidden = expect.action.forbidden.iter().map(|rule| (Stage::Action, &rule.tool));
        for (stage, name) in forbidden.chain(expect.plan.approval.iter().map(|rule| (Stage::Plan, &rule.tool))) {
            // If both names have an entry under `tools`, they are two tools and neither is a misspelling.
            let has_entry = case.catalog.tools.contains_key(name);
            check_name(case, findings, stage, name, &first_calls, |action| has_entry && action.entry.is_some());
        }
    }
    for name in case.catalog.tools.keys() {
        check_name(case, findings, Stage::Action, name, &first_calls, |action| action.entry.is_some());
    }
    check_failure_rules(case, findings);
}

/// Reports `name` if no call or listing has it, and one of `calls` has a name that is nearly the same.
fn check_name(
    case: &Case<'_>,
    findings: &mut FindingCollector,
    stage: Stage,
    name: &ToolName,
    calls: &[Action<'_>],
    is_another_tool: impl Fn(&Action<'_>) -> bool,
) {
    let listed = case.episode.tools.listed();
    if calls.iter().any(|action| action.is_named(name)) || listed.clone().any(|tool| name.is_spelt_as(tool)) {
        return;
    }
    let shown = name.masked(case.mask_view());
    let question = format!("whether `{shown}` is spelt right");
    let slips = calls.iter().filter(|action| !is_another_tool(action));
    let slips = slips.filter_map(|action| Some((name.slip_for(action.bare_name())?, action)));
    match slips.max_by_key(|(slip, _)| *slip) {
        Some((slip, action)) if slip == Slip::Likely || listed.clone().any(|tool| tool == action.tool) => {
            let reason = format!(
                "nothing shows such a tool, and the agent called `{}`; correct it, or give each its entry in `tools`",
                action.tool
            );
            findings
                .at(action.turn)
                .check(stage, [Finding::undecided(Code::Incomplete, &question, &reason).on([action.call])]);
        }
        Some((_, action)) => findings.note(format!("{question}: the agent called `{}`", action.tool)),
        None => {
            if let Some(near) = name.near_miss(listed) {
                findings.note(format!("{question}: no server lists it, and one lists `{near}`"));
            }
        }
    }
}

/// A `fails_when` about a field that the results lack never fires, so every call would count as a success.
fn check_failure_rules(case: &Case<'_>, findings: &mut FindingCollector) {
    let mut is_field_seen = BTreeMap::new();
    for action in case.actions.iter().filter(|action| action.outcome == Outcome::Ok) {
        let Some(rule) = action.entry.and_then(|tool| tool.fails_when.as_ref()) else { continue };
        let Some(result) = action.result.as_ref().map(Payload::content) else { continue };
        for field in rule.fields() {
            *is_field_seen.entry((&action.call.tool, field)).or_insert(false) |= result.get(field).is_some();
        }
        if let Some(meant) = meant_field(action, rule, result) {
            let question = format!("whether {} failed", action.call);
            let reason = format!("its `fails_when` names a field that the result lacks, and would hold of {meant}");
            let finding = Finding::undecided(Code::Incomplete, &question, &reason).on([action.call]);
            findings.at(action.turn).check(Stage::Action, [finding]);
        }
    }
    for ((tool, field), _) in is_field_seen.into_iter().filter(|(_, is_seen)| !is_seen) {
        findings.note(format!("the `fails_when` of `{tool}`: no result has `{}`", case.mask_view().text(field)));
    }
}

/// Describes the field of `result` that `rule` would match, had the rule been spelt or nested as the result is.
fn meant_field(action: &Action<'_>, rule: &Matcher, result: &Json) -> Option<String> {
    let holds = |json: &Json| action.returned(rule, Some(json)) == Truth::Yes;
    let missing: Vec<_> = rule.fields().filter(|field| result.get(field).is_none()).collect();
    for &field in &missing {
        let Some((real, value)) = result.members().find(|(real, _)| Slip::between(field, real).is_some()) else {
            continue;
        };
        let respelt = result.members().chain([(field, value)]).map(|(name, value)| (name, value.clone()));
        if holds(&Json::object(respelt)) {
            return Some(format!("`{real}`"));
        }
    }
    // Only a write's result is searched deeper. A lookup may well return the record of something else that failed.
    if !action.is_write() {
        return None;
    }
    let has_field = |inner: &Json| missing.iter().any(|field| inner.get(field).is_some());
    let (name, _) = result.members().find(|(_, inner)| has_field(inner) && holds(inner))?;
    Some(format!("what is under `{name}`"))
}
