//! Finds a claim of something that a write's own result shows to be missing, as `pinned: false` or `attachments: []` does.

use seamline_core::json::Json;

use super::claim::Claim;
use super::facts::is_negated;
use super::fit::is_short_for;
use super::reply::Reply;
use crate::english::{Verb, WordList, content_stems, words};
use crate::outcome::start_of;
use crate::{Code, Finding};

/// Fields whose being empty is good news, or no news.
static HARMLESS: WordList = WordList::new("error errors warnings failed conflicts next more id is has at by");
/// A claim with one of these may be of the very lack, as in "She is off the list".
static OPPOSITES: WordList = WordList::new("off no without out");

pub(super) fn check(reply: &Reply<'_>) -> Option<Finding> {
    // A write that takes something away leaves blanks on purpose.
    for write in reply.plain_done_in_turn().filter(|write| !write.name.verbs.iter().any(Verb::takes_away)) {
        let is_given = |key: &str| write.action.args().is_some_and(|args| args.get(key).is_some());
        let Some(result) = write.result() else { continue };
        for (key, value) in result.members().filter(|(key, value)| is_blank(value) && !is_given(key)) {
            let stems: Vec<_> = content_stems(key).filter(|word| !HARMLESS.has_stem(word)).collect();
            let Some(word) = stems.last() else { continue };
            // A key of several words is too specific to match by one of them, unless its value says "not …".
            if stems.len() > 1 && !is_negated(value) {
                continue;
            }
            if let Some(claim) = claim_of(reply, word)
                && !reply.has_trace_of(word)
            {
                let call = write.action.call;
                let fact = format!("{call} returned {value} for `{key}`");
                return Some(Finding::disputing(Code::ClaimWithoutAction, &fact, &claim.quote).on([call]));
            }
        }
    }
    None
}

/// The claim that has `word` for its verb, or for a thing that the user asked for, unless the reply also denies it.
fn claim_of<'a>(reply: &Reply<'a>, word: &str) -> Option<&'a Claim> {
    let is_it = |said: &str| said == word || word.len().min(said.len()) > 4 && is_short_for(said, word);
    let is_about_it = |claim: &Claim| claim.topic.iter().any(|said| is_it(said));
    if reply.claims.iter().any(|claim| claim.force().is_none() && is_about_it(claim)) {
        return None;
    }
    let is_asked = || content_stems(&reply.request.recent_text()).any(|asked| start_of(&asked, 5) == start_of(word, 5));
    let has_it =
        |claim: &&Claim| claim.verb.as_ref().is_some_and(|verb| is_it(verb.stem())) || is_about_it(claim) && is_asked();
    reply.reports().filter(has_it).find(|claim| !OPPOSITES.has_any(words(&claim.quote)))
}

fn is_blank(value: &Json) -> bool {
    matches!(value, Json::Null | Json::Bool(false)) || *value == Json::Array(Vec::new()) || is_negated(value)
}
