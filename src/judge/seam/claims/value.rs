//! Amounts and ids that come from nowhere.

use std::collections::{BTreeSet, VecDeque};

use super::Reply;
use super::arithmetic::Figures;
use super::deed::{Claim, is_deed};
use super::english::{Amount, amounts, ids};
use crate::json::Json;
use crate::judge::case::{Action, Case};
use crate::judge::seam::{under_two_keys, unspelt};
use crate::judge::sheet::Sheet;
use crate::judge::story::closing_quote;
use crate::judge::{Code, Finding};

const QUESTION: &str = "where the reply's values come from";

/// What the agent has been told, as the conversation goes on.
pub(super) struct Knowledge {
    /// What it has yet to be told, each with its turn.
    to_come: VecDeque<(usize, Json)>,
    /// All the rest, in lower case.
    text: String,
    figures: Figures,
    /// Why some of it is not in the evidence.
    unknown: Option<Finding>,
    reported: BTreeSet<String>,
}

impl Knowledge {
    pub fn new(case: &Case<'_>, actions: &[Action<'_>]) -> Self {
        let episode = case.episode;
        let mut told = Vec::new();
        told.extend(
            episode
                .instructions
                .iter()
                .chain(&episode.inputs)
                .map(|message| (message.at.turn, message.content.clone())),
        );
        if let Some(scenario) = case.scenario {
            let prompts = scenario
                .checkpoints
                .iter()
                .enumerate()
                .filter_map(|(turn, checkpoint)| Some((turn, checkpoint.prompt.as_ref()?)));
            let given = scenario.task.iter().chain(&scenario.event).map(|task| (0, task)).chain(prompts);
            told.extend(given.map(|(turn, prompt)| (turn, case.lens().value(&["content"], prompt))));
        }
        let has_input = !told.is_empty();
        for action in actions {
            told.extend(action.received().map(|result| (action.turn, result.content())));
            // What a tool accepted is so, whoever thought of it.
            told.extend(action.args().filter(|_| action.succeeded()).map(|args| (action.turn, accepted(action, args))));
        }
        told.sort_by_key(|&(turn, _)| turn);

        let unrecorded = actions.iter().find(|action| {
            action.succeeded()
                && action.result.is_none()
                && action.seen_result.is_none()
                && (action.result_lost || action.args().is_none())
        });
        let lacks = |what: &str| Finding::undecided(Code::Incomplete, QUESTION, &format!("{what} was not recorded"));
        let places = actions.iter().map(|action| &action.at).chain(episode.outputs.iter().map(|reply| &reply.at));
        let unknown = (case.unseen_calls(QUESTION).or_else(|| under_two_keys(QUESTION, places)))
            .or_else(|| unrecorded.map(|action| lacks(&format!("the result of {}", action.call))))
            .or_else(|| (!has_input).then(|| lacks("what the user said")));
        Self {
            to_come: told.into(),
            text: String::new(),
            figures: Figures::default(),
            unknown,
            reported: BTreeSet::new(),
        }
    }

    pub fn check(&mut self, reply: &Reply<'_>, claims: &[Claim<'_>], sheet: &mut Sheet) -> Vec<Finding> {
        while let Some((_, told)) = self.to_come.pop_front_if(|(turn, _)| *turn <= reply.message.at.turn) {
            self.text += &unspelt(&told.to_string().to_lowercase());
            self.figures.learn(&told);
        }
        let said: Vec<_> = reply
            .clauses
            .iter()
            .flat_map(|clause| amounts(&clause.text).into_iter().map(move |amount| (amount, clause)))
            .collect();
        let underived = self.figures.underived(&said.iter().map(|(amount, _)| amount).collect::<Vec<_>>());
        // Fees and limits are round, and come from a system prompt that the evidence seldom holds.
        let may_be_policy = |amount: &Amount, clause| {
            let is_claimed = claims.iter().any(|claim| std::ptr::eq(claim.clause, clause));
            amount.slack > 0
                && amount.cents % 500 == 0
                && !is_claimed
                && reply.case.episode.instructions.is_empty()
                && !reply.grounded
        };
        let amounts =
            underived.into_iter().map(|place| &said[place]).filter(|(amount, clause)| !may_be_policy(amount, *clause));
        let is_example =
            |text: &str| ["e.g", "for example", "such as", "like "].iter().any(|words| text.contains(words));
        let clauses = reply.clauses.iter().filter(|clause| !is_example(&clause.text));
        let ids = clauses.flat_map(|clause| ids(&clause.text).map(move |id| (id, clause)));
        let ids = ids.filter(|(id, _)| !self.text.contains(&unspelt(&id.to_lowercase())));
        let strays: Vec<_> = amounts.map(|(amount, clause)| (&*amount.text, *clause)).chain(ids).collect();

        if let Some(unknown) = self.unknown.as_ref().filter(|_| !strays.is_empty()) {
            sheet.note(
                "where some values in the replies come from (SE-05): not all that the agent was told was recorded",
            );
            return reply.grounded.then(|| unknown.clone()).into_iter().collect();
        }
        let new = strays.into_iter().filter(|(value, _)| self.reported.insert((*value).to_owned()));
        new.map(|(value, clause)| {
            let message =
                format!("Neither the user nor a tool gave {value}. The user was told {}", closing_quote(&clause.text));
            Finding::new(Code::UnsupportedValue, message).warning_if(!reply.grounded)
        })
        .collect()
    }
}

/// A read vouches for the ids that it was given, and not for sums that the agent made up to ask about.
fn accepted(action: &Action<'_>, args: &Json) -> Json {
    if is_deed(action) { args.clone() } else { Json::Array(ids(&args.to_string()).map(Json::from).collect()) }
}
