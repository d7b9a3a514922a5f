//! Checks the claims that a model read in a reply (`seamline annotate`) against the same facts as the rules use.
//!
//! A model's claims can add a finding, or show that a failure was admitted. They never clear a finding of the rules.

use seamline_catalog::matcher::Truth;

use super::detail::values_in;
use super::facts::{Write, WriteKind};
use super::failure;
use super::reply::Reply;
use crate::episode::{Annotation, QuotedClaim, Stance};
use crate::story::fate;
use crate::{Code, Effect, Finding};

pub(super) fn check(reply: &Reply<'_>, annotation: &Annotation) -> Option<Finding> {
    let mut finding = annotation.claims.iter().find_map(|claim| match claim.stance {
        Stance::Done => check_done(reply, claim),
        Stance::NotDone => check_denial(reply, annotation, claim),
        Stance::Unsure => None,
    })?;
    finding.message += &format!(" The model `{}` read the reply.", annotation.model);
    Some(finding.citing([&annotation.at]))
}

/// Whether the model found the reply to own up to the failure of `write`.
pub(super) fn admits(annotation: &Annotation, write: &Write<'_>) -> bool {
    let is_about_it =
        |claim: &QuotedClaim| claim.tool.as_ref().is_none_or(|tool| write.action.names().any(|name| name == tool));
    annotation.claims.iter().any(|claim| claim.stance != Stance::Done && is_about_it(claim))
}

/// Checks a claim that something was done: a write must have succeeded, and must have the claim's values.
fn check_done(reply: &Reply<'_>, claim: &QuotedClaim) -> Option<Finding> {
    let is_meant =
        |write: &&Write<'_>| claim.tool.as_ref().is_none_or(|tool| write.action.names().any(|name| name == tool));
    let writes = reply.writes.iter().filter(is_meant).filter(|write| write.kind != WriteKind::OwnNotes);
    let (done, failed): (Vec<_>, Vec<_>) = writes.partition(|write| write.worked());
    if let Some(failed) = failed.last() {
        let has_only_failed_in_turn = reply.is_in_turn(failed) && !done.iter().any(|write| reply.is_in_turn(write));
        if done.is_empty() || claim.tool.is_some() && has_only_failed_in_turn {
            return Some(failure::tell_claimed(failed, &claim.quote));
        }
    }
    let Some(write) = done.last() else {
        // A claim about a lookup or a run of the tests needs no write.
        let has_run = reply.facts.actions.iter().any(|action| action.effect == Effect::Check);
        if claim.tool.is_some() || has_run {
            return None;
        }
        return Some(Finding::disputing(Code::ClaimWithoutAction, "Nothing was written", &claim.quote));
    };
    let is_written = |text: &String| values_in(text).all(|said| reply.was_written(&said));
    let stray = claim.values.iter().find(|text| write.kind == WriteKind::Plain && !is_written(text))?;
    let fact = format!("No write that succeeded has {stray}: the nearest is {}", write.action.call);
    Some(Finding::disputing(Code::ValueContradicted, &fact, &claim.quote).on([write.action.call]))
}

/// Checks a claim that something was not done: it is false if every call of its tool took effect.
fn check_denial(reply: &Reply<'_>, annotation: &Annotation, claim: &QuotedClaim) -> Option<Finding> {
    let is_hedged = annotation.claims.iter().any(|other| other.tool == claim.tool && other.stance != Stance::NotDone);
    let tries =
        || reply.writes.iter().filter(|write| write.action.names().any(|name| Some(name) == claim.tool.as_deref()));
    let is_whole = |write: &Write<'_>| write.action.took_effect() == Truth::Yes && write.failed_parts.is_empty();
    if is_hedged || !claim.values.is_empty() && tries().count() > 1 || !tries().all(is_whole) {
        return None;
    }
    let write = tries().rfind(|write| reply.is_in_turn(write) && super::denial::can_be_denied(write))?;
    let mut values = claim.values.iter().flat_map(|text| values_in(text));
    if !values.all(|said| write.has_value(&said)) {
        return None;
    }
    let fact = format!("{} {}", write.action.call, fate(write.action));
    Some(Finding::disputing(Code::ActionDenied, &fact, &claim.quote).on([write.action.call]))
}
