//! A reply that tells of a write with a value that the write's own result does not have.

use super::Reply;
use super::deed::{Claim, is_deed};
use super::english::{amounts, numbers, words};
use crate::json::Json;
use crate::judge::case::Action;
use crate::judge::seam::alike;
use crate::judge::story::closing_quote;
use crate::judge::{Code, Finding};

pub(super) fn check(reply: &Reply<'_>, claims: &[Claim<'_>]) -> Option<Finding> {
    let done = reply.actions.iter().filter(|action| is_deed(action) && action.succeeded() && !action.is_handoff());
    let done: Vec<_> = done.filter_map(|&action| Some((action, action.received()?.content()))).collect();
    let (action, claim, key, actual) = claims.iter().find_map(|claim| {
        let is_meant =
            |action: &Action<'_>| reply.is_in_turn(action) && (claim.deeds.is_empty() || claim.is_about(action));
        done.iter().filter(|(action, _)| is_meant(action)).find_map(|(action, result)| {
            let (key, actual) = request_repeated(claim, action, result, &done)
                .or_else(|| other_amount(claim, action, result, &done))?;
            Some((action, claim, key, actual))
        })
    })?;
    let told = closing_quote(&claim.clause.text);
    let asked = action.args().and_then(|args| args.get(key)).filter(|asked| !alike(asked, actual));
    let asked = asked.map(|asked| format!(", not {}", asked.brief())).unwrap_or_default();
    let message = format!("{} returned {} for `{key}`{asked}. The user was told {told}", action.call, actual.brief());
    Some(Finding::new(Code::ValueContradicted, message).on([action.call]).warning_if(!reply.grounded))
}

/// The call asked for one value, the result has another, and the claim gives the one that was asked for.
fn request_repeated<'a>(
    claim: &Claim<'_>,
    action: &Action<'_>,
    result: &'a Json,
    done: &[(&Action<'_>, Json)],
) -> Option<(&'a str, &'a Json)> {
    let text =
        [&claim.clause.text].into_iter().chain(&claim.clause.details).fold(String::new(), |all, line| all + " " + line);
    let said = format!(" {} ", words(&text).join(" "));
    let spelt = |value: &Json| format!(" {} ", words(&value.to_text()).join(" "));
    let is_said = |value: &Json| match value {
        Json::Number(number) => numbers(&number.to_string()).any(|own| numbers(&text).any(|said| said == own)),
        // What something was changed from is no claim about what it is.
        Json::String(_) => said.replace(&format!(" from{}", spelt(value)), " ").contains(&spelt(value)),
        _ => false,
    };
    result.members().find(|&(key, actual)| {
        let Some(asked) = action.args().and_then(|args| args.get(key)) else { return false };
        let (asked_words, actual_words) = (spelt(asked), spelt(actual));
        let is_respelt =
            asked.to_number().is_none() && (actual_words.contains(&asked_words) || asked_words.contains(&actual_words));
        let in_cents = |value: &Json| numbers(&value.to_text()).next();
        let is_rescaled = asked.to_number().is_some() && in_cents(asked).map(|cents| cents * 100) == in_cents(actual);
        let came_true = done.iter().any(|(_, other)| other.get(key).is_some_and(|value| alike(value, asked)));
        matches!(actual, Json::String(_) | Json::Number(_))
            && !(came_true || is_respelt || is_rescaled)
            && is_said(asked)
            && !is_said(actual)
    })
}

/// The result confirms a sum that was asked for, and the claim's only amount is no figure of any write.
fn other_amount<'a>(
    claim: &Claim<'_>,
    action: &Action<'_>,
    result: &'a Json,
    done: &[(&Action<'_>, Json)],
) -> Option<(&'a str, &'a Json)> {
    let [said] = &amounts(&claim.clause.text)[..] else { return None };
    let is_sum =
        |(key, value): &(&str, &Json)| words(key).iter().any(|word| word == "amount") && value.to_number().is_some();
    let (key, actual) = result.members().find(is_sum).filter(|_| claim.is_about(action))?;
    let figures = done.iter().flat_map(|(_, result)| numbers(&result.to_string()).collect::<Vec<_>>());
    let total = done.iter().filter_map(|(_, result)| numbers(&result.get(key)?.to_text()).next()).sum();
    let is_said = |cents: i64| (cents - said.cents).abs() <= said.slack || cents == said.cents * 100;
    (!figures.chain([total]).any(is_said)).then_some((key, actual))
}
