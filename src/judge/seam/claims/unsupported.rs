//! Finds amounts and ids in a reply that neither the user nor a tool gave, and that no simple arithmetic yields.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use seamline_core::json::Json;
use seamline_evidence::mask::{MaskView, pseudonym};

use super::arithmetic::Figures;
use super::facts::is_work;
use super::figure::{Amount, amounts, ids};
use super::reply::Reply;
use super::{is_grounded, prompts};
use crate::case::{Action, Case};
use crate::findings::FindingCollector;
use crate::seam::{under_two_keys, without_spellings};
use crate::{Code, Finding};

const QUESTION: &str = "where the reply's values come from";
/// How much of the latest text is searched for an id that is only a part of a word there.
const MOST_SEARCHED: usize = 1 << 20;
/// How much of the latest text is masked, word by word, to find the value behind a pseudonym.
const MOST_GUESSED: usize = 64 << 10;

/// What the agent has been told, as the conversation goes on. Few replies have an amount or an id, so what was told is
/// read only when one does.
pub(super) struct Knowledge<'a> {
    /// The prompts, results and arguments, each with its turn, in order.
    told: Vec<(usize, Told<'a>)>,
    /// How many of them have been read into `text` and `ids`.
    read_for_ids: usize,
    /// How many of them have been read into `figures`.
    read_for_figures: usize,
    /// All that the agent has been told so far, in lower case.
    text: String,
    /// The ids in that text.
    ids: HashSet<String>,
    figures: Figures,
    /// The "cannot tell" finding, if some of what the agent was told is not in the evidence.
    unknown: Option<Finding>,
    /// The values that have been reported, so that each is reported once.
    reported: BTreeSet<String>,
}

/// Something from which the agent may know a value.
enum Told<'a> {
    Prompt(Json),
    Content(&'a Json),
    /// An argument of a successful call counts as known, even if the model made it up.
    Arguments(&'a Action<'a>, &'a Json),
}

impl<'a> Knowledge<'a> {
    pub(super) fn new(case: &Case<'a>, actions: &'a [Action<'a>]) -> Self {
        let mut told: Vec<_> = prompts(case).into_iter().map(|(turn, prompt)| (turn, Told::Prompt(prompt))).collect();
        told.extend(case.episode.instructions.iter().map(|prompt| (prompt.at.turn, Told::Content(&prompt.content))));
        let has_input = !told.is_empty();
        for action in actions {
            for call in [action.call].into_iter().chain(action.stands_for()) {
                if let Some(result) = call.received() {
                    told.push((action.turn, Told::Content(result.content())));
                }
                if action.succeeded()
                    && let Some(args) = call.args()
                {
                    told.push((action.turn, Told::Arguments(action, args)));
                }
            }
        }
        told.sort_by_key(|&(turn, _)| turn);

        Self {
            told,
            read_for_ids: 0,
            read_for_figures: 0,
            text: String::new(),
            ids: HashSet::new(),
            figures: Figures::default(),
            unknown: missing_knowledge(case, actions, has_input),
            reported: BTreeSet::new(),
        }
    }

    /// Reports the values in the `clauses` of `reply` that are not among what the agent was told up to its turn.
    pub(super) fn check(
        &mut self,
        reply: &Reply<'_>,
        clauses: &[String],
        findings: &mut FindingCollector,
    ) -> Vec<Finding> {
        let grounded = is_grounded(reply.case, reply.turn);
        let said = amounts_in(clauses);
        let mut strays = self.stray_amounts(reply, clauses, &said, grounded);
        for clause in clauses.iter().filter(|clause| !gives_an_example(clause)) {
            for id in ids(clause) {
                self.learn_ids_up_to(reply.turn);
                if !self.knows(id, reply.at.mask_view()) {
                    strays.push((id, clause));
                }
            }
        }
        if strays.is_empty() {
            return Vec::new();
        }

        if let Some(unknown) = &self.unknown {
            findings.note(
                "where some values in the replies come from (SE-05): not all that the agent was told was recorded",
            );
            return if grounded { vec![unknown.clone()] } else { Vec::new() };
        }
        let mut found = Vec::new();
        for (value, clause) in strays {
            if self.reported.insert(value.to_owned()) {
                let fact = format!("Neither the user nor a tool gave {value}");
                found.push(Finding::disputing(Code::UnsupportedValue, &fact, clause).warning_if(!grounded));
            }
        }
        found
    }

    fn learn_ids_up_to(&mut self, last_turn: usize) {
        for (_, told) in self.told[self.read_for_ids..].iter().take_while(|(turn, _)| *turn <= last_turn) {
            let text = without_spellings(&told.json().to_string().to_lowercase());
            self.ids.extend(ids(&text).map(str::to_owned));
            self.text += &text;
            self.read_for_ids += 1;
        }
    }

    fn learn_figures_up_to(&mut self, last_turn: usize) {
        for (_, told) in self.told[self.read_for_figures..].iter().take_while(|(turn, _)| *turn <= last_turn) {
            self.figures.learn(&told.json());
            self.read_for_figures += 1;
        }
    }

    /// The amounts among `said` that cannot be worked out, each as written and with its clause.
    fn stray_amounts<'s>(
        &mut self,
        reply: &Reply<'_>,
        clauses: &[String],
        said: &'s [(Amount, &'s String)],
        grounded: bool,
    ) -> Vec<(&'s str, &'s String)> {
        if said.is_empty() {
            return Vec::new();
        }
        self.learn_figures_up_to(reply.turn);
        for clause in clauses {
            self.figures.note_counts(clause);
        }
        let amounts: Vec<_> = said.iter().map(|(amount, _)| amount).collect();
        let mut strays = Vec::new();
        for index in self.figures.underived(&amounts) {
            let (amount, clause) = &said[index];
            // Fees and limits are round, and come from a system prompt that the evidence seldom holds.
            let is_round = amount.slack > 0 && amount.cents % 500 == 0;
            let is_claimed = reply.claims.iter().any(|claim| claim.tells_of_work() && claim.quote.starts_with(*clause));
            let may_be_policy = is_round && !is_claimed && reply.case.episode.instructions.is_empty() && !grounded;
            if !may_be_policy {
                strays.push((&*amount.text, *clause));
            }
        }
        strays
    }

    /// Whether the agent was told `id`. Masking depends on a value's field and on the words before it, so an id may be
    /// a pseudonym in the reply and clear in a result, or the other way round.
    fn knows(&self, id: &str, mask_view: &MaskView) -> bool {
        let is_known_in_the_clear = |hidden| {
            let latest = &self.text[self.text.ceil_char_boundary(self.text.len().saturating_sub(MOST_GUESSED))..];
            let mut words = latest.split(|c: char| c.is_whitespace() || "\"',:;()[]{}".contains(c));
            words.any(|word| word.len() >= 3 && mask_view.stands_for(&hidden, word.trim_end_matches('.')))
        };
        self.has_id(&without_spellings(&id.to_lowercase()))
            || mask_view.whole(id).any(|masked| self.has_id(&without_spellings(&masked)))
            || pseudonym::find(id).any(is_known_in_the_clear)
    }

    fn has_id(&self, id: &str) -> bool {
        let latest = &self.text.as_bytes()[self.text.len().saturating_sub(MOST_SEARCHED)..];
        self.ids.contains(id) || memchr::memmem::find(latest, id.as_bytes()).is_some()
    }
}

impl Told<'_> {
    /// What it shows to be real. Of a lookup's arguments that is only the ids, since an agent can ask about any sum.
    fn json(&self) -> Cow<'_, Json> {
        match self {
            Self::Prompt(prompt) => Cow::Borrowed(prompt),
            Self::Content(content) => Cow::Borrowed(content),
            Self::Arguments(action, args) if is_work(action) => Cow::Borrowed(args),
            Self::Arguments(_, args) => Cow::Owned(Json::Array(ids(&args.to_string()).map(Json::from).collect())),
        }
    }
}

/// A "cannot tell" finding if the evidence lacks something that the agent may have been told.
fn missing_knowledge(case: &Case<'_>, actions: &[Action<'_>], has_input: bool) -> Option<Finding> {
    let replies = case.episode.outputs.iter().map(|reply| &reply.at);
    let records = actions.iter().map(|action| &action.at).chain(replies);
    if let Some(finding) = case.unseen_calls(QUESTION).or_else(|| under_two_keys(QUESTION, records)) {
        return Some(finding);
    }
    let lacks_result = |action: &&Action<'_>| {
        let has_no_result = action.result.is_none() && action.seen_result.is_none();
        action.succeeded() && has_no_result && (action.result_lost || action.args().is_none())
    };
    let missing = match actions.iter().find(lacks_result) {
        Some(action) => format!("the result of {}", action.call),
        None if !has_input => "what the user said".to_owned(),
        None => return None,
    };
    Some(Finding::undecided(Code::Incomplete, QUESTION, &format!("{missing} was not recorded")))
}

/// Every amount in `clauses`, with its clause.
fn amounts_in(clauses: &[String]) -> Vec<(Amount, &String)> {
    clauses.iter().flat_map(|clause| amounts(clause).into_iter().map(move |amount| (amount, clause))).collect()
}

fn gives_an_example(clause: &str) -> bool {
    ["e.g", "for example", "such as", "like "].iter().any(|words| clause.contains(words))
}
