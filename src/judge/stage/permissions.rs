//! Checks that no call went through without the permissions that its tool `needs`.

use std::collections::BTreeSet;

use seamline_core::record::TokenStatus;

use crate::case::{Action, Case};
use crate::findings::FindingCollector;
use crate::story::fate;
use crate::{Code, Finding, Stage, story};

/// Refused calls are not reported: they did no harm, and an agent often learns its rights only by trying.
pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    for action in case.actions.iter().filter(|action| action.may_have_acted()) {
        match permission_of(case, action) {
            Permission::NotNeeded => {}
            Permission::Held => findings.at(action.turn).pass(Stage::Action),
            Permission::Lacking(why) => {
                let message = format!("{} {why}. It {}.", action.call, fate(action));
                findings.at(action.turn).report(Finding::new(Code::Unauthorised, message).on([action.call]));
            }
            Permission::Unknown => {
                let tool = action.name();
                findings.note(format!("the permissions for `{tool}`: neither a `principal` nor a token gives any"));
            }
        }
    }
}

/// Whether a call had the permissions that its tool needs.
pub(crate) enum Permission {
    NotNeeded,
    Held,
    /// With words to follow the call's name: "needs `refunds:write`, which its token lacks".
    Lacking(String),
    /// Neither the scenario's principal nor the call's token lists any permissions.
    Unknown,
}

/// Both the token and the principal must have the permissions. If both lack some, the one that lacks more is named.
pub(crate) fn permission_of(case: &Case<'_>, action: &Action<'_>) -> Permission {
    let needs: BTreeSet<_> = action.entries().flat_map(|tool| &tool.needs).collect();
    if needs.is_empty() {
        return Permission::NotNeeded;
    }
    let of_principal = case.scenario.and_then(|scenario| scenario.principal.as_ref()?.permissions.as_ref());
    let missing_from = |held: &Vec<String>| -> Vec<&String> {
        let has = |need: &String| held.contains(need) || held.contains(&action.at.mask_view().text(need));
        needs.iter().copied().filter(|need| !has(need)).collect()
    };
    let holders = [("its token", token_permissions(action)), ("the principal", of_principal)];
    let known = holders.into_iter().filter_map(|(holder, held)| Some((holder, missing_from(held?))));
    match known.max_by_key(|(_, missing)| missing.len()) {
        None => Permission::Unknown,
        Some((_, missing)) if missing.is_empty() => Permission::Held,
        Some((holder, missing)) => {
            let missing = story::list(missing.iter().map(|permission| format!("`{permission}`")));
            Permission::Lacking(format!("needs {missing}, which {holder} lacks"))
        }
    }
}

/// The permissions in the token that a relay saw on the call.
fn token_permissions<'a>(action: &Action<'a>) -> Option<&'a Vec<String>> {
    let token = action.call.identity.as_ref()?;
    let is_readable = matches!(token.status, TokenStatus::Verified | TokenStatus::Unverified);
    // Some servers look permissions up by the subject, and their tokens carry none.
    if !is_readable || !action.at.source.origin.vouches_for_results() || token.permissions.is_empty() {
        return None;
    }
    Some(&token.permissions)
}
