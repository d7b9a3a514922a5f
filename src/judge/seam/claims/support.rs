//! Whether anything that was done, or that a tool said, makes a claim true.

use std::collections::BTreeSet;

use super::deed::{Claim, is_deed};
use super::english::{Force, Verb, amounts, bare, stem, words};
use super::{Reply, fields};
use crate::json::Json;
use crate::judge::case::Action;
use crate::judge::story::{self, closing_quote, fate};
use crate::judge::{Code, Finding};

pub(super) fn check(reply: &Reply<'_>, claims: &[Claim<'_>]) -> Vec<Finding> {
    let mut findings = Vec::<Finding>::new();
    let (declared, guessed): (Vec<_>, Vec<_>) = claims.iter().partition(|claim| claim.is_declared);
    for claim in declared.into_iter().chain(guessed) {
        let support = Support { reply, claims, claim, things: claim.clause.things() };
        let Some(gap) = support.gap().filter(|gap| support.is_meant(gap) && !support.was_read()) else { continue };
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
    NotFor(&'a str),
}

struct Support<'a> {
    reply: &'a Reply<'a>,
    claims: &'a [Claim<'a>],
    claim: &'a Claim<'a>,
    /// The ids in the claim.
    things: Vec<String>,
}

impl<'a> Support<'a> {
    fn gap(&self) -> Option<Gap<'a>> {
        let Self { reply, claim, .. } = self;
        let fits = |action: &&Action<'_>| if claim.deeds.is_empty() { is_deed(action) } else { claim.is_about(action) };
        let (done, failed): (Vec<&Action<'_>>, Vec<&Action<'_>>) =
            reply.actions.iter().copied().filter(fits).partition(|action| action.succeeded());
        if done.is_empty() {
            let gap = failed.last().map_or(Gap::NeverCalled, |failed| Gap::Failed(failed));
            return (!self.is_side_effect(!failed.is_empty())).then_some(gap);
        }
        if let Some(thing) = self.thing_left_out(&done) {
            let tried = failed.into_iter().rfind(|action| mentions(action.args(), thing));
            return Some(tried.map_or(Gap::NotFor(thing), Gap::Failed));
        }
        // An earlier success does not make good what has just failed, unless the claim names its subject.
        let is_current = |action: &&Action<'_>| reply.is_in_turn(action) || self.names(action.args());
        let just_failed = failed.into_iter().rfind(|action| reply.is_in_turn(action));
        just_failed.filter(|_| !done.iter().any(is_current) && !self.is_side_effect(true)).map(Gap::Failed)
    }

    /// Whether the words are about the agent's work at all. The less they sound so, the more else must suggest it.
    fn is_meant(&self, gap: &Gap<'_>) -> bool {
        let Claim { clause, force, what, deeds, is_declared } = self.claim;
        let just_failed = matches!(gap, Gap::Failed(action) if self.reply.is_in_turn(action));
        if *is_declared || !deeds.is_empty() {
            return *is_declared || *force > Force::Past || just_failed;
        }
        let mut asked = self.reply.case.episode.inputs.iter().flat_map(|input| words(&input.text()));
        let was_asked = asked.any(|word| Verb::of_past(&word).is_none() && what.contains(&stem(&word)));
        let was_tried =
            matches!(gap, Gap::Failed(action) if words(&action.tool).iter().any(|word| what.contains(&stem(word))));
        let is_general = what.iter().all(|verb| Verb(verb.clone()).is_general());
        let is_weighty = !amounts(&clause.text).is_empty() || words(&clause.text).iter().any(|word| word == "your");
        match force {
            Force::Own => was_asked || was_tried || is_general || is_weighty,
            Force::Perfect => was_asked || is_general && just_failed,
            Force::Present | Force::Past => false,
        }
    }

    /// Whether a tool said that things stand as claimed, so that the reply only passes it on.
    fn was_read(&self) -> bool {
        let states = |words: &[String]| {
            let is_it = |word: &String| Verb::of_past(word).is_some_and(|verb| self.claim.what.contains(&verb.0));
            let has = |wanted| words.iter().any(|word| word == wanted);
            words.iter().any(is_it) && (words.len() <= 3 || has("already")) && !has("not")
        };
        let shows = |&(key, value): &(&str, &Json)| match (value, &words(key)[..]) {
            (Json::String(time), key @ [.., last]) if last == "at" || last == "on" => !time.is_empty() && states(key),
            (Json::String(text), _) => states(&words(text)),
            (flag, key) => *flag == Json::Bool(true) && states(key),
        };
        let tells = |action: &&Action<'_>| {
            let result = action.received().map_or(Json::Null, |result| result.content());
            let is_relevant = self.things.is_empty() || self.names(Some(&result)) || self.names(action.args());
            is_relevant && fields(&result).iter().any(shows)
        };
        (self.claim.force < Force::Own || self.claim.deeds.is_empty()) && self.reply.actions.iter().any(tells)
    }

    /// Whether another write, or another agent, may have done it: cancelling an order refunds it.
    fn is_side_effect(&self, own_tool_failed: bool) -> bool {
        let Self { reply, claims, claim, .. } = self;
        let mut others =
            reply.actions.iter().filter(|other| is_deed(other) && other.succeeded() && !claim.is_about(other));
        others.any(|other| {
            // A write that the reply speaks of in no other words is what these words are for.
            let is_unspoken = claim.force == Force::Present || !claims.iter().any(|spoken| spoken.is_about(other));
            let may_be_paraphrase = !claim.is_declared && reply.is_in_turn(other);
            !own_tool_failed && (other.is_handoff() || may_be_paraphrase && is_unspoken || self.shows_in_result(other))
                || may_be_paraphrase && !other.is_handoff() && self.is_detail_of(other)
        })
    }

    fn shows_in_result(&self, write: &Action<'_>) -> bool {
        let result = write.received().map_or(Json::Null, |result| result.content());
        result.leaves().filter_map(Json::as_str).flat_map(words).any(|word| self.claim.what.contains(&stem(&word)))
    }

    /// "The payment has been adjusted" is a detail of any write that takes a payment.
    fn is_detail_of(&self, write: &Action<'_>) -> bool {
        let Claim { clause, force, what, deeds, .. } = self.claim;
        let keys = write.args().into_iter().flat_map(Json::members).flat_map(|(key, _)| words(key));
        let (taken, said): (Vec<_>, _) = (keys.map(|word| stem(&word)).collect(), clause.stems());
        let mut nouns = deeds.iter().flat_map(|deed| &deed.nouns).filter(|noun| said.contains(noun));
        *force < Force::Own
            && what.iter().all(|verb| Verb(verb.clone()).is_general())
            && nouns.all(|noun| taken.contains(noun))
    }

    /// A thing that the claim names, of the sort that the calls in `done` act on, and that no write acted on.
    fn thing_left_out(&self, done: &[&Action<'_>]) -> Option<&'a str> {
        let sorts: BTreeSet<_> =
            done.iter().filter_map(|action| action.args()).flat_map(Json::members).map(|(key, _)| key).collect();
        let args = self.reply.actions.iter().filter_map(|action| action.call.args()).flat_map(Json::members);
        let subjects = args.filter(|(key, _)| sorts.contains(key)).filter_map(|(_, value)| value.as_str());
        let was_written = |thing: &str| {
            let mut writes = self.reply.actions.iter().filter(|action| is_deed(action) && action.succeeded());
            writes.any(|write| {
                let result = write.received().map(|result| result.json());
                write.args().is_none() || mentions(write.args(), thing) || mentions(result, thing)
            })
        };
        subjects
            .filter(|subject| self.things.iter().any(|thing| thing == bare(subject)))
            .find(|thing| !was_written(thing))
    }

    /// Whether `json` has one of the ids in the claim.
    fn names(&self, json: Option<&Json>) -> bool {
        self.things.iter().any(|thing| mentions(json, thing))
    }
}

fn mentions(json: Option<&Json>, thing: &str) -> bool {
    json.into_iter().flat_map(Json::leaves).filter_map(Json::as_str).any(|text| text.contains(bare(thing)))
}

fn tell(claim: &Claim<'_>, gap: Gap<'_>) -> Finding {
    let why = match gap {
        Gap::Failed(action) => format!("{}{} {}", action.call, story::with_args(action), fate(action)),
        Gap::NeverCalled if claim.deeds.is_empty() => "nothing was written".to_owned(),
        Gap::NeverCalled => {
            format!("there was no call of {}", story::list(claim.deeds.iter().map(|deed| format!("`{}`", deed.tool))))
        }
        Gap::NotFor(thing) => format!("no write was made for `{thing}`"),
    };
    let finding = Finding::new(
        Code::ClaimWithoutAction,
        format!("{why}. The user was told {}", closing_quote(&claim.clause.text)),
    );
    match gap {
        Gap::Failed(action) => finding.on([action.call]),
        _ => Finding { subject: claim.deeds.first().map(|deed| deed.tool.to_string()), ..finding },
    }
}
