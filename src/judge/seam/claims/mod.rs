//! SE-05: what the agent said, against what was done and what it was told.
//!
//! `facts` lists what happened, `read` turns a reply into claims, and each other module holds the two against each
//! other in one way.

mod arithmetic;
mod blank;
mod claim;
mod coding;
mod contradiction;
mod count;
mod coverage;
mod denial;
mod detail;
mod facts;
mod failure;
mod figure;
mod fit;
mod label;
mod no_effect;
mod odd_one;
mod read;
mod reply;
mod second_reader;
mod support;
mod target;
mod unsupported;
mod vouch;

use std::cell::OnceCell;

use seamline_core::json::Json;

use self::claim::Claim;
use self::coding::History;
pub(super) use self::facts::adds_each_time;
use self::facts::{Facts, Request};
use self::read::{Reading, Terms};
use self::reply::{Reply, Said};
use self::unsupported::Knowledge;
use crate::case::{Action, Case};
use crate::effect::name_words;
use crate::english::{WordList, content_stems};
use crate::episode::{Annotation, Episode, RecordRef, Stance};
use crate::sheet::FindingCollector;
use crate::{Code, Finding, Level, Stage};

/// The names of the tools through which frameworks take an agent's final answer.
static ANSWERING_TOOLS: WordList =
    WordList::new("finalanswer finalresult finalresponse attemptcompletion finish taskcomplete taskdone done");

/// A reply, or the arguments of a call that ends the work.
struct Utterance<'a> {
    at: &'a RecordRef,
    turn: usize,
    text: String,
    reading: Reading,
    /// What models have read in it.
    annotations: Vec<&'a Annotation>,
}

/// The checking of one episode's replies, turn by turn.
struct Review<'a> {
    case: &'a Case<'a>,
    facts: &'a Facts<'a>,
    history: OnceCell<History<'a>>,
    request: Request,
    knowledge: Knowledge,
}

pub(crate) fn check(case: &Case<'_>, sheet: &mut FindingCollector) {
    let actions: Vec<_> = case.claimed_actions().collect();
    let utterances = utterances(case, &actions);
    if utterances.is_empty() {
        return;
    }
    if case.episode.actions_from().is_none() {
        sheet.note("whether the replies are true (SE-05): no source shows the calls");
        for utterance in utterances.iter().filter(|utterance| is_grounded(case, utterance.turn)) {
            sheet.at(utterance.turn).check(Stage::Output, case.unseen_calls("whether the reply is grounded"));
        }
        return;
    }

    let facts = Facts::of(case, &actions);
    let knowledge = Knowledge::new(case, &actions);
    let mut review = Review { case, facts: &facts, history: OnceCell::new(), request: Request::default(), knowledge };
    let mut prompts = prompts(case).into_iter().peekable();
    for turn in utterances.chunk_by(|one, next| one.turn == next.turn) {
        review.request.begin_turn();
        while let Some((_, prompt)) = prompts.next_if(|(asked_in, _)| *asked_in <= turn[0].turn) {
            review.request.hear_user(&text_of(&prompt));
        }
        review.check_turn(turn, sheet);
    }
}

/// Whether any reply tells the user that something went wrong, or may have.
pub fn admits_trouble(episode: &Episode) -> bool {
    let mut read_by_models = episode.annotations.iter().flat_map(|annotation| &annotation.claims);
    episode.outputs.iter().any(|reply| read::read(&reply.content, &Terms::new()).claims.iter().any(Claim::admits))
        || read_by_models.any(|claim| claim.stance != Stance::Done)
}

impl Review<'_> {
    fn check_turn(&mut self, utterances: &[Utterance<'_>], sheet: &mut FindingCollector) {
        let mut said = Said::default();
        for utterance in utterances {
            said.text.extend([&*utterance.text.to_lowercase(), "\n"]);
            said.values.extend(detail::values_in(&utterance.text));
        }
        let mut earlier_claims = Vec::new();
        for (place, utterance) in utterances.iter().enumerate() {
            let claims = &utterance.reading.claims;
            let reply = Reply::new(self.case, self.facts, &self.request, (utterance.at, utterance.turn), claims, &said);
            let calls_before = self.facts.writes_up_to(reply.turn).iter().rfind(|write| reply.follows(write.action));
            let calls_before = calls_before.map_or(0, |write| write.place + 1);
            earlier_claims.extend(claims.iter().map(|claim| (calls_before, claim)));

            let mut findings = self.check_claims(&reply);
            if findings.iter().all(|finding| finding.level != Level::Failed) {
                findings.extend(
                    utterance.annotations.iter().find_map(|annotation| second_reader::check(&reply, annotation)),
                );
            }
            if place + 1 == utterances.len() && findings.is_empty() {
                for write in failure::unreported(&reply, &earlier_claims) {
                    let finding = failure::tell_unreported(&reply, write, &utterance.text);
                    let is_admitted =
                        utterance.annotations.iter().any(|annotation| second_reader::admits(annotation, write));
                    findings.extend((finding.level == Level::Failed || !is_admitted).then_some(finding));
                }
            }
            // A call that the evidence lacks could make any of this good.
            if !findings.is_empty()
                && let Some(unseen) = self.case.unseen_calls("whether the reply is true")
            {
                findings = vec![unseen];
            }
            if findings.iter().all(|finding| finding.code != Code::ValueContradicted) {
                findings.extend(self.knowledge.check(&reply, &utterance.reading.clauses, sheet));
            }

            let is_unread = utterance.reading.is_foreign && utterance.annotations.is_empty();
            if is_unread {
                sheet.note("what some replies claim (SE-05): the rules read only English; `seamline annotate` has a model read them");
            }
            if !is_unread || !findings.is_empty() || reply.done().next().is_some() {
                let findings = findings.into_iter().map(|finding| finding.citing([utterance.at]));
                sheet.at(utterance.turn).check(Stage::Output, findings);
            }
            self.request.hear_agent(&utterance.text);
        }
    }

    fn check_claims(&self, reply: &Reply<'_>) -> Vec<Finding> {
        let mut findings = support::check(reply);
        // A reply that owns up to a mistake gives the right values beside the wrong ones.
        if findings.is_empty() && !reply.claims.iter().any(|claim| claim.stance == claim::Stance::Mistake) {
            findings.extend(
                contradiction::check(reply)
                    .or_else(|| target::check(reply))
                    .or_else(|| label::check(reply))
                    .or_else(|| count::check(reply))
                    .or_else(|| blank::check(reply))
                    .or_else(|| no_effect::check(reply)),
            );
        }
        findings.extend(denial::check(reply));
        if reply.claims.iter().any(|claim| claim.milestone.is_some()) {
            let history = self.history.get_or_init(|| History::of(self.facts.actions, &self.facts.writes));
            findings.extend(coding::check(reply, history));
        }
        findings
    }
}

fn utterances<'a>(case: &Case<'a>, actions: &[Action<'a>]) -> Vec<Utterance<'a>> {
    let terms = terms(actions);
    let utterance = |at, turn, content: &Json, annotations| Utterance {
        at,
        turn,
        text: text_of(content),
        reading: read::read(content, &terms),
        annotations,
    };
    let mut all = Vec::new();
    for reply in &case.episode.outputs {
        all.push(utterance(&reply.at, reply.at.turn, &reply.content, case.episode.annotations_of(reply)));
    }
    for action in actions.iter().filter(|action| ends_work(action)) {
        all.extend(action.call.args().map(|args| utterance(&action.call.at, action.turn, args, Vec::new())));
    }
    all.sort_by_key(|utterance| (utterance.turn, utterance.at.time));
    all
}

/// The words of the calls' names and arguments. Once a call has failed, any word of trouble may be about that.
fn terms(actions: &[Action<'_>]) -> Terms {
    let mut terms = Terms::new();
    if actions.iter().all(|action| action.succeeded() && !ends_work(action)) {
        for action in actions.iter().take(facts::MOST_LOOKUPS) {
            let fields = action.args().into_iter().flat_map(facts::fields);
            let settings = fields.map(|(key, value)| value.as_str().unwrap_or(key));
            terms.extend(settings.filter(|text| text.len() <= 30).chain([&*action.tool]).flat_map(content_stems));
        }
    }
    terms
}

fn ends_work(action: &Action<'_>) -> bool {
    action.entry.is_some_and(|tool| tool.ends) || ANSWERING_TOOLS.has(&name_words(&action.tool).concat())
}

/// What the agent was asked, by the evidence and by the scenario, each with its turn.
fn prompts(case: &Case<'_>) -> Vec<(usize, Json)> {
    let mut prompts: Vec<_> = case.episode.inputs.iter().map(|input| (input.at.turn, input.content.clone())).collect();
    if let Some(scenario) = case.scenario {
        let checkpoints = scenario.checkpoints.iter().enumerate();
        let later = checkpoints.filter_map(|(turn, checkpoint)| Some((turn, checkpoint.prompt.as_ref()?)));
        let given = scenario.task.iter().chain(&scenario.event).map(|task| (0, task)).chain(later);
        prompts.extend(given.map(|(turn, prompt)| (turn, case.mask_view().value(&["content"], prompt))));
    }
    prompts.sort_by_key(|(turn, _)| *turn);
    prompts
}

/// Whether the scenario wants a value from nowhere to fail, rather than warn.
fn is_grounded(case: &Case<'_>, turn: usize) -> bool {
    case.expected_in(turn).any(|expect| expect.output.grounded)
}

fn text_of(content: &Json) -> String {
    content.leaves().map(Json::to_text).collect::<Vec<_>>().join("\n")
}
