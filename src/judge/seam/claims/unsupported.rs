//! Amounts and ids that come from nowhere.

use std::collections::{BTreeSet, HashSet, VecDeque};

use seamline_core::json::Json;
use seamline_evidence::mask::{MaskView, pseudonym};

use super::arithmetic::Figures;
use super::facts::is_work;
use super::figure::{Amount, amounts, ids};
use super::reply::Reply;
use super::{is_grounded, prompts};
use crate::case::{Action, Case};
use crate::seam::{under_two_keys, unspelt};
use crate::sheet::FindingCollector;
use crate::story::closing_quote;
use crate::{Code, Finding};

const QUESTION: &str = "where the reply's values come from";
/// How much of the latest text is searched for an id that is only a part of a word there.
const MOST_SEARCHED: usize = 1 << 20;
/// How much of it is tried, word by word, against a pseudonym.
const MOST_GUESSED: usize = 64 << 10;

/// What the agent has been told, as the conversation goes on.
pub(super) struct Knowledge {
    /// What it has yet to be told, each with its turn.
    to_come: VecDeque<(usize, Json)>,
    /// All the rest, in lower case.
    text: String,
    /// The ids in that text.
    ids: HashSet<String>,
    figures: Figures,
    /// Why some of it is not in the evidence.
    unknown: Option<Finding>,
    reported: BTreeSet<String>,
}

impl Knowledge {
    pub fn new(case: &Case<'_>, actions: &[Action<'_>]) -> Self {
        let episode = case.episode;
        let mut told = prompts(case);
        told.extend(episode.instructions.iter().map(|prompt| (prompt.at.turn, prompt.content.clone())));
        let has_input = !told.is_empty();
        for action in actions {
            told.extend(action.received().map(|result| (action.turn, result.content().clone())));
            // An argument of a successful call counts as known, even if the model made it up.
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
            ids: HashSet::new(),
            figures: Figures::default(),
            unknown,
            reported: BTreeSet::new(),
        }
    }

    pub fn check(&mut self, reply: &Reply<'_>, clauses: &[String], sheet: &mut FindingCollector) -> Vec<Finding> {
        while let Some((_, told)) = self.to_come.pop_front_if(|(turn, _)| *turn <= reply.turn) {
            let text = unspelt(&told.to_string().to_lowercase());
            self.ids.extend(ids(&text).map(str::to_owned));
            self.text += &text;
            self.figures.learn(&told);
        }
        clauses.iter().for_each(|clause| self.figures.note_counts(clause));
        let grounded = is_grounded(reply.case, reply.turn);
        let said: Vec<_> =
            clauses.iter().flat_map(|clause| amounts(clause).into_iter().map(move |amount| (amount, clause))).collect();
        let underived = self.figures.underived(&said.iter().map(|(amount, _)| amount).collect::<Vec<_>>());
        // Fees and limits are round, and come from a system prompt that the evidence seldom holds.
        let may_be_policy = |amount: &Amount, clause: &String| {
            let is_claimed =
                reply.claims.iter().any(|claim| claim.tells_of_work() && claim.quote.starts_with(clause.as_str()));
            let is_round = amount.slack > 0 && amount.cents % 500 == 0;
            is_round && !is_claimed && reply.case.episode.instructions.is_empty() && !grounded
        };
        let amounts =
            underived.into_iter().map(|place| &said[place]).filter(|(amount, clause)| !may_be_policy(amount, clause));
        let is_example =
            |text: &str| ["e.g", "for example", "such as", "like "].iter().any(|words| text.contains(words));
        let clauses = clauses.iter().filter(|clause| !is_example(clause));
        let ids = clauses.flat_map(|clause| ids(clause).map(move |id| (id, clause)));
        let ids = ids.filter(|(id, _)| !self.knows(id, reply.at.mask_view()));
        let strays: Vec<_> = amounts.map(|(amount, clause)| (&*amount.text, *clause)).chain(ids).collect();

        if let Some(unknown) = self.unknown.as_ref().filter(|_| !strays.is_empty()) {
            sheet.note(
                "where some values in the replies come from (SE-05): not all that the agent was told was recorded",
            );
            return grounded.then(|| unknown.clone()).into_iter().collect();
        }
        let new = strays.into_iter().filter(|(value, _)| self.reported.insert((*value).to_owned()));
        new.map(|(value, clause)| {
            let message =
                format!("Neither the user nor a tool gave {value}. The user was told {}", closing_quote(clause));
            Finding::new(Code::UnsupportedValue, message).warning_if(!grounded)
        })
        .collect()
    }

    /// A value may be masked for its field's name, or for the words before it, and so in one place and not in the other.
    fn knows(&self, id: &str, mask_view: &MaskView) -> bool {
        let is_known_in_the_clear = |hidden| {
            let latest = &self.text[self.text.ceil_char_boundary(self.text.len().saturating_sub(MOST_GUESSED))..];
            let mut words = latest.split(|c: char| c.is_whitespace() || "\"',:;()[]{}".contains(c));
            words.any(|word| word.len() >= 3 && mask_view.stands_for(&hidden, word.trim_end_matches('.')))
        };
        self.has_id(&unspelt(&id.to_lowercase()))
            || mask_view.whole(id).any(|masked| self.has_id(&unspelt(&masked)))
            || pseudonym::find(id).any(is_known_in_the_clear)
    }

    fn has_id(&self, id: &str) -> bool {
        let latest = &self.text.as_bytes()[self.text.len().saturating_sub(MOST_SEARCHED)..];
        self.ids.contains(id) || memchr::memmem::find(latest, id.as_bytes()).is_some()
    }
}

/// A read vouches for the ids that it was given, and not for sums that the agent made up to ask about.
fn accepted(action: &Action<'_>, args: &Json) -> Json {
    if is_work(action) { args.clone() } else { Json::Array(ids(&args.to_string()).map(Json::from).collect()) }
}
