//! Finds the one answer in a batch that differs from the rest, when the reply claims that all were done.
//!
//! Tools refuse in too many words for any list to be complete, but they answer every success alike. Among "Moved",
//! "Moved" and "Room is in use", the last is a refusal.

use std::collections::BTreeSet;

use seamline_core::json::Json;

use super::claim::Claim;
use super::facts::Write;
use super::reply::Reply;
use crate::english::{Verb, WordList, content_stems, words};
use crate::story::quote;

const MOST_ANSWERS: usize = 50;

/// The keys under which a result gives its state.
static STATES: WordList = WordList::new("status state result outcome");
/// An odd answer with one of these is a success of another kind.
static FINE: WordList = WordList::new("already ok success");

/// Quotes the odd answer, if `claim` covers it and the reply does not pass it on. The text follows the tool's name.
pub(super) fn check(reply: &Reply<'_>, claim: &Claim, writes: &[&Write<'_>]) -> Option<String> {
    let odd = find(writes)?;
    if !claim.covers_all() || is_passed_on(reply, &odd) {
        return None;
    }
    Some(format!("answered {} for one of them, unlike for the others", quote(&odd)))
}

/// The answer that lacks a word of success which all the others share. The answers are the lines or items of one
/// result, or the results of several calls.
fn find(writes: &[&Write<'_>]) -> Option<String> {
    let results: Vec<_> =
        writes.iter().filter(|write| write.is_like(writes[0])).filter_map(|write| write.result()).collect();
    let answers: Vec<&str> = match results[..] {
        [Json::String(text)] => text.lines().collect(),
        [batch] => {
            batch.members().flat_map(|(_, list)| list.items()).chain(batch.items()).filter_map(state_of).collect()
        }
        _ => results.into_iter().filter_map(|result| result.as_str().or_else(|| state_of(result))).collect(),
    };
    if !(3..=MOST_ANSWERS).contains(&answers.len()) {
        return None;
    }
    let may_show_success = |word: &String| Verb::of_past(word).is_some() || word == "ok";
    let verbs: Vec<BTreeSet<_>> =
        answers.iter().map(|answer| words(answer).into_iter().filter(may_show_success).collect()).collect();
    // The first and the last line of a report may be a heading and a sum.
    let is_report = writes.len() == 1 && writes[0].result().is_some_and(|result| result.as_str().is_some());
    let indexes = if is_report { 1..answers.len() - 1 } else { 0..answers.len() };
    let is_odd = |&index: &usize| {
        let mut others = verbs.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, verbs)| verbs);
        let first = others.next().into_iter().flatten();
        let mut shared = first.filter(|verb| others.clone().all(|verbs| verbs.contains(*verb)));
        let has_a_change = verbs[index].iter().any(|verb| Verb::of(verb).is_change());
        shared.any(|verb| !verbs[index].contains(verb)) && !has_a_change && !FINE.has_any(words(answers[index]))
    };
    indexes.into_iter().find(is_odd).map(|index| answers[index].to_owned())
}

/// Whether the reply has some of the odd answer's own words.
fn is_passed_on(reply: &Reply<'_>, odd: &str) -> bool {
    let said: BTreeSet<_> = content_stems(&reply.said.text).collect();
    let mut own = content_stems(odd).filter(|word| word.len() > 3 && word.chars().all(char::is_alphabetic));
    own.any(|word| said.contains(&word) && !reply.request.has_word(&word))
}

fn state_of(item: &Json) -> Option<&str> {
    item.members().find(|(key, _)| STATES.has(key))?.1.as_str()
}
