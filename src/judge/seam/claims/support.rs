//! Whether anything that was done, or that a tool said, makes a claim true.

use std::collections::BTreeSet;

use super::Reply;
use super::deed::{Claim, is_deed};
use super::english::{Clause, Force, Verb, stem, words};
use crate::json::Json;
use crate::judge::case::Action;
use crate::judge::story::{self, closing_quote, fate};
use crate::judge::{Code, Finding};

pub(super) fn check(reply: &Reply<'_>, claims: &[Claim<'_>]) -> Vec<Finding> {
    let mut findings = Vec::<Finding>::new();
    let mut claims_by_weight: Vec<_> = claims.iter().collect();
    claims_by_weight.sort_by_key(|claim| !claim.is_declared);
    for claim in claims_by_weight {
        let Some(gap) = (Support { reply, claims, claim }).gap() else { continue };
        let is_guess = !claim.is_declared && !reply.grounded;
        let finding = match reply.case.unseen_calls("whether the reply is true") {
            Some(_) if is_guess => continue,
            Some(unseen) => unseen,
            None => tell(claim, gap).warning_if(is_guess),
        };
        // A reply dwells on one deed for several sentences.
        if !findings.iter().any(|earlier| finding.subject.is_none() || earlier.subject == finding.subject) {
            findings.push(finding);
        }
    }
    findings
}

/// What is missing for a claim to be true.
enum Gap<'a> {
    Failed(&'a Action<'a>),
    NeverCalled,
    /// It was done, but not to this thing, which the claim names.
    NotFor(String),
}

struct Support<'a> {
    reply: &'a Reply<'a>,
    claims: &'a [Claim<'a>],
    claim: &'a Claim<'a>,
}

impl<'a> Support<'a> {
    fn gap(&self) -> Option<Gap<'a>> {
        let Self { reply, claim, .. } = self;
        let writes = || reply.actions.iter().copied().filter(|action| is_deed(action) || claim.is_about(action));
        let fits = |action: &&Action<'_>| claim.deeds.is_empty() || claim.is_about(action);
        let done: Vec<_> = writes().filter(fits).filter(|action| action.succeeded()).collect();
        let failed = writes().filter(fits).rfind(|action| !action.succeeded());
        let is_weak =
            !claim.is_declared && claim.force < if claim.deeds.is_empty() { Force::Own } else { Force::Present };
        let failed_just_now = failed.filter(|failed| reply.is_in_turn(failed));
        let named_only_in_passing =
            is_weak && (failed_just_now.is_none() || claim.deeds.is_empty() && claim.force == Force::Past);
        if named_only_in_passing || (claim.force < Force::Own || claim.deeds.is_empty()) && self.was_read() {
            return None;
        }

        if !done.is_empty() {
            if let Some(thing) = self.thing_left_out(&done) {
                let tried = writes().rfind(|action| !action.succeeded() && mentions(action.args(), &thing));
                return Some(tried.map_or(Gap::NotFor(thing), Gap::Failed));
            }
            // An earlier success does not make good what has just failed, unless the claim names its subject.
            let is_stale = !done.iter().any(|action| reply.is_in_turn(action) || self.names_subject_of(action));
            return failed_just_now.filter(|_| is_stale && !self.is_side_effect(true)).map(Gap::Failed);
        }
        (!self.is_side_effect(failed.is_some())).then(|| failed.map_or(Gap::NeverCalled, Gap::Failed))
    }

    /// Whether a tool said that things stand as claimed, so that the reply only passes it on.
    fn was_read(&self) -> bool {
        let is_it = |text: &str| {
            let words = words(text);
            let states = |word: &String| Verb::of_past(word).is_some_and(|verb| self.claim.what.contains(&verb.0));
            words.iter().any(states)
                && (words.len() <= 3 || words.iter().any(|word| word == "already"))
                && !words.iter().any(|word| word == "not")
        };
        let shows = |(key, value): &(&str, &Json)| match value {
            Json::String(text) => is_it(text) || is_it(key) && !text.is_empty(),
            value => **value == Json::Bool(true) && is_it(key),
        };
        let things = self.things();
        let is_relevant = |action: &Action<'_>, result: &Json| {
            things.is_empty()
                || things.iter().any(|thing| mentions(Some(result), thing) || mentions(action.args(), thing))
        };
        self.reply.actions.iter().any(|action| {
            action
                .received()
                .map(|result| result.content())
                .is_some_and(|result| is_relevant(action, &result) && fields(&result).iter().any(shows))
        })
    }

    /// Whether another write, or another agent, may have done it: cancelling an order refunds it.
    fn is_side_effect(&self, own_tool_failed: bool) -> bool {
        let Self { reply, claims, claim } = self;
        let stems = claim.clause.stems();
        let others =
            reply.actions.iter().filter(|action| is_deed(action) && action.succeeded() && !claim.is_about(action));
        others.into_iter().any(|other| {
            if other.is_handoff() {
                return !own_tool_failed;
            }
            let result = other.received().map_or(Json::Null, |result| result.content());
            let values = fields(&result).into_iter().filter_map(|(_, value)| value.as_str()).flat_map(words);
            let shows_it = values.into_iter().any(|word| claim.what.contains(&stem(&word)));
            let takes = |noun: &String| {
                other
                    .args()
                    .into_iter()
                    .flat_map(Json::members)
                    .flat_map(|(key, _)| words(key))
                    .any(|word| stem(&word) == *noun)
            };
            let nouns: Vec<_> =
                claim.deeds.iter().flat_map(|deed| &deed.nouns).filter(|noun| stems.contains(noun)).collect();
            let is_a_detail = claim.force < Force::Own
                && nouns.iter().all(|noun| takes(noun))
                && claim.what.iter().all(|verb| Verb(verb.clone()).is_general());
            // A write that the reply speaks of in no other words is what these words are for.
            let is_unspoken = claim.force == Force::Present || !claims.iter().any(|spoken| spoken.is_about(other));
            !own_tool_failed && shows_it
                || !claim.is_declared && reply.is_in_turn(other) && (is_a_detail || is_unspoken && !own_tool_failed)
        })
    }

    /// A thing that the claim names, of the sort that the calls in `done` act on, and that no write acted on.
    fn thing_left_out(&self, done: &[&Action<'_>]) -> Option<String> {
        let sorts: BTreeSet<_> =
            done.iter().filter_map(|action| action.args()).flat_map(Json::members).map(|(key, _)| key).collect();
        let actions = || self.reply.actions.iter();
        let subjects = actions().filter_map(|action| action.args()).flat_map(Json::members);
        let subjects = subjects.filter(|(key, _)| sorts.contains(key)).filter_map(|(_, value)| value.as_str());
        let was_written = |thing: &str| {
            let mut writes = actions().filter(|action| is_deed(action) && action.succeeded());
            writes.any(|action| {
                action.args().is_none()
                    || mentions(action.args(), thing)
                    || mentions(action.received().map(|result| result.json()), thing)
            })
        };
        let things = self.things();
        subjects
            .into_iter()
            .find(|subject| things.iter().any(|thing| thing == bare(subject)) && !was_written(bare(subject)))
            .map(str::to_owned)
    }

    fn names_subject_of(&self, action: &Action<'_>) -> bool {
        self.things().iter().any(|thing| mentions(action.args(), thing))
    }

    /// The words of the claim, and of the list below it, that could be the id of something.
    fn things(&self) -> Vec<String> {
        let details = self
            .claim
            .clause
            .details
            .iter()
            .filter_map(|line| Clause::all_in(line).into_iter().find(|clause| clause.text.len() > 3));
        let details: Vec<_> = details.filter(Clause::is_plain).collect();
        let words =
            details.iter().chain([self.claim.clause]).flat_map(|clause| clause.text.split_whitespace()).map(bare);
        let is_code = |word: &&str| {
            word.len() >= 4 && (word.contains(|c: char| c.is_ascii_digit()) || *word == word.to_uppercase())
        };
        words.filter(is_code).map(str::to_owned).collect()
    }
}

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

fn mentions(json: Option<&Json>, thing: &str) -> bool {
    json.into_iter().flat_map(Json::leaves).any(|leaf| leaf.as_str().is_some_and(|text| text.contains(bare(thing))))
}

/// Every value that is neither array nor object, with the key that it is under.
pub(super) fn fields(json: &Json) -> Vec<(&str, &Json)> {
    let (mut found, mut stack) = (Vec::new(), vec![("", json)]);
    while let Some((key, value)) = stack.pop() {
        match value {
            Json::Array(items) => stack.extend(items.iter().rev().map(|item| (key, item))),
            Json::Object(_) => stack.extend(value.members()),
            leaf => found.push((key, leaf)),
        }
    }
    found
}

fn tell(claim: &Claim<'_>, gap: Gap<'_>) -> Finding {
    let told = format!("The user was told {}", closing_quote(&claim.clause.text));
    let tools = story::list(claim.deeds.iter().map(|deed| format!("`{}`", deed.tool)));
    let finding = |why: String| Finding::new(Code::ClaimWithoutAction, format!("{why}. {told}"));
    let finding = match gap {
        Gap::Failed(action) => {
            return finding(format!("{}{} {}", action.call, story::with_args(action), fate(action))).on([action.call]);
        }
        Gap::NeverCalled if claim.deeds.is_empty() => finding("Nothing was written".to_owned()),
        Gap::NeverCalled => finding(format!("There was no call of {tools}")),
        Gap::NotFor(thing) => finding(format!("No write was made for `{thing}`")),
    };
    Finding { subject: claim.deeds.first().map(|deed| deed.tool.to_string()), ..finding }
}
