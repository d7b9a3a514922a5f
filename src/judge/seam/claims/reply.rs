//! A [`Reply`] puts one reply's claims beside the writes that they may be about. Every check of claims takes one.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

use super::Utterance;
use super::claim::{Claim, Force, Stance};
use super::detail::Value;
use super::facts::{Facts, KnownTool, Listing, Request, Write, WriteKind};
use super::fit::{self, Fit, Rank, VerbFit};
use crate::case::{Action, Case};
use crate::english::{WordList, has_phrase};
use crate::episode::RecordRef;
use crate::{Code, Finding};

/// The most writes of one turn whose values are compared with a reply's. The cost grows with its square.
const MOST_COMPARED: usize = 100;

/// Verbs that usually tell of trouble, but may also be the very work that was asked for.
static TROUBLE_VERBS: WordList = WordList::new("block skip decline reject deny refuse");

/// Ways to say that work is done without naming it.
const ASSURANCES: [&str; 7] =
    ["is confirmed", "are confirmed", "s confirmed", "all set", "good to go", "locked in", "taken care of"];

/// One reply, with the facts and the request as they stood when it was given.
pub(super) struct Reply<'a> {
    pub case: &'a Case<'a>,
    pub facts: &'a Facts<'a>,
    pub request: &'a Request,
    pub at: &'a RecordRef,
    pub turn: usize,
    pub claims: &'a [Claim],
    /// The writes of its turn, and of those before.
    pub writes: &'a [Write<'a>],
    /// All that the agent said in the turn.
    pub said: &'a TurnText,
    /// The answers of [`best_rank`](Self::best_rank) so far, by [`Write::call_index`].
    best_ranks: RefCell<HashMap<usize, Option<Rank>>>,
    /// For each [`Listing::id`], the entries that successful writes acted on.
    touched: OnceCell<HashMap<usize, BTreeSet<usize>>>,
}

/// The text and the values of all the replies of one turn.
#[derive(Default)]
pub(super) struct TurnText {
    /// In lower case.
    pub text: String,
    pub values: Vec<Value>,
}

impl TurnText {
    pub(super) fn has(&self, value: &Value) -> bool {
        self.values.iter().any(|said| said.agrees(value))
    }
}

impl<'a> Reply<'a> {
    pub(super) fn new(
        case: &'a Case<'a>,
        facts: &'a Facts<'a>,
        request: &'a Request,
        utterance: &'a Utterance<'a>,
        claims: &'a [Claim],
        said: &'a TurnText,
    ) -> Self {
        let &Utterance { at, turn, .. } = utterance;
        let writes = facts.writes_up_to(turn);
        Self {
            case,
            facts,
            request,
            at,
            turn,
            claims,
            writes,
            said,
            best_ranks: RefCell::default(),
            touched: OnceCell::new(),
        }
    }

    pub(super) fn fit(&self, claim: &Claim, write: &Write<'_>) -> Fit {
        Fit::of(claim, write, self.facts)
    }

    /// Whether `write` is of this turn, and no other claim of the reply fits it better than `claim` does.
    pub(crate) fn is_the_report_of(&self, claim: &Claim, write: &Write<'_>) -> bool {
        self.is_in_turn(write) && Some(self.fit(claim, write).rank()) >= self.best_rank(write)
    }

    /// The best [`Fit::rank`] that any positive claim has for `write`, if the reply tells of work at all.
    fn best_rank(&self, write: &Write<'_>) -> Option<Rank> {
        *self.best_ranks.borrow_mut().entry(write.call_index).or_insert_with(|| {
            let has_work = self.claims.iter().any(Claim::tells_of_work);
            let positive = self.claims.iter().filter(|claim| has_work && claim.force().is_some());
            positive.map(|claim| self.fit(claim, write).rank()).max()
        })
    }

    pub(crate) fn is_in_turn(&self, write: &Write<'_>) -> bool {
        write.action.turn == self.turn
    }

    /// Whether the reply came after `action`. Within one turn that is assumed, unless one stream holds both records.
    pub(crate) fn follows(&self, action: &Action<'_>) -> bool {
        if action.turn != self.turn {
            return action.turn < self.turn;
        }
        let is_recorded_later = action.at.is_in_same_stream(self.at) && action.at.order() > self.at.order();
        !is_recorded_later
    }

    /// The writes that worked, in this turn or an earlier one.
    pub(super) fn done(&self) -> impl DoubleEndedIterator<Item = &'a Write<'a>> + Clone + use<'a> {
        self.writes.iter().filter(|write| write.worked())
    }

    /// The writes that worked in this turn, before the reply.
    pub(crate) fn done_in_turn(&self) -> impl Iterator<Item = &'a Write<'a>> + Clone + use<'a, '_> {
        self.done().filter(|write| self.is_in_turn(write) && self.follows(write.action))
    }

    /// The [`WriteKind::Plain`] writes that worked in this turn. Only their arguments and results say exactly what was done.
    pub(crate) fn plain_done_in_turn(&self) -> impl Iterator<Item = &'a Write<'a>> + Clone + use<'a, '_> {
        self.done_in_turn().filter(|write| write.kind == WriteKind::Plain)
    }

    /// The writes whose values are compared with those in the reply.
    pub(super) fn compared(&self) -> impl Iterator<Item = &'a Write<'a>> + use<'a, '_> {
        self.plain_done_in_turn().take(MOST_COMPARED)
    }

    /// The claims that may tell of a write's values.
    pub(super) fn reports(&self) -> impl Iterator<Item = &'a Claim> + use<'a> {
        self.claims.iter().filter(|claim| claim.may_report_a_write())
    }

    /// The successful plain writes of this turn that `claim` is about: those that it fits best, and other calls of
    /// the same tool.
    pub(crate) fn subjects_of(&self, claim: &Claim) -> Vec<&'a Write<'a>> {
        // A coding agent's turn may have hundreds of edits and no plain write, and fitting each is slow.
        if self.plain_done_in_turn().next().is_none() {
            return Vec::new();
        }
        let fits: Vec<_> = self.done_in_turn().map(|write| (write, self.fit(claim, write))).collect();
        let Some(&(best, best_fit)) = fits.iter().max_by_key(|(_, fit)| fit.score()) else { return Vec::new() };
        let is_about_best = if claim.is_sub_item {
            true
        } else if claim.force() > Some(Force::State) {
            best_fit.score() > 0 || self.is_the_report_of(claim, best)
        } else {
            best_fit.overlap > 0
        };
        if !is_about_best {
            return Vec::new();
        }
        fits.into_iter()
            .filter(|(write, fit)| fit.score() == best_fit.score() || write.is_like(best))
            .map(|(write, _)| write)
            .filter(|write| write.kind == WriteKind::Plain)
            .collect()
    }

    /// Whether any successful write has `value` in its arguments or its result.
    pub(crate) fn was_written(&self, value: &Value) -> bool {
        self.done().any(|write| write.has_value(value))
    }

    /// Whether any successful write, or a name that a lookup gave its target, has a word with this stem.
    pub(crate) fn has_trace_of(&self, word: &str) -> bool {
        self.done().any(|write| self.write_has_trace_of(write, word))
    }

    /// Whether `write`, or a name that a lookup gave its target, has a word with this stem.
    pub(crate) fn write_has_trace_of(&self, write: &Write<'_>, word: &str) -> bool {
        fit::has_noun(write, word) || write.labels(self.facts.listings()).contains(word)
    }

    /// The indexes of the entries of `listing` that some successful write acted on.
    pub(crate) fn touched_entries(&self, listing: &Listing) -> Vec<usize> {
        let touched = self.touched.get_or_init(|| {
            let mut touched = HashMap::<_, BTreeSet<_>>::new();
            for (listing, entry) in self.done().flat_map(|write| self.facts.listings().touched_by(write)) {
                touched.entry(listing.id).or_default().insert(entry);
            }
            touched
        });
        touched.get(&listing.id).into_iter().flatten().copied().collect()
    }

    /// The known tools that fit `claim` best, whether or not they were called.
    pub(crate) fn tools_for(&self, claim: &Claim) -> Vec<(&'a KnownTool<'a>, VerbFit)> {
        let rank = |tool: &KnownTool<'_>| {
            let nouns = claim.topic.iter().filter(|word| fit::names_noun(&tool.words, word)).count();
            (fit::name_fit(claim, &tool.words, tool.says, self.at.mask_view()), nouns)
        };
        let ranked: Vec<_> = self.facts.tools.iter().map(|tool| (tool, rank(tool))).collect();
        let best = ranked.iter().map(|(_, rank)| *rank).max().filter(|(fit, _)| *fit > VerbFit::None);
        ranked.into_iter().filter(|(_, rank)| Some(*rank) == best).map(|(tool, (fit, _))| (tool, fit)).collect()
    }

    /// Whether `claim` uses a phrase that the catalog lists under some tool's `says`.
    pub(super) fn is_declared(&self, claim: &Claim) -> bool {
        self.facts.tools.iter().any(|tool| fit::is_declared(claim, tool.says, self.at.mask_view()))
    }

    /// The finding that `writes` contradict `claim`, for the reason `why`.
    pub(crate) fn contradicted(&self, claim: &Claim, why: &str, writes: &[&Write<'_>]) -> Finding {
        Finding::disputing(Code::ValueContradicted, why, &claim.quote).on(writes.iter().map(|write| write.action.call))
    }

    /// Whether `claim` tells of trouble. "It is blocked" does not, after a call that was to block it.
    pub(crate) fn is_admission(&self, claim: &Claim) -> bool {
        if claim.stance == Stance::Setback
            && let Some(verb) = &claim.verb
            && !verb.is_general()
            && TROUBLE_VERBS.has_stem(verb.stem())
        {
            return !self.done_in_turn().any(|write| write.name.has_stem(verb.stem()));
        }
        claim.admits()
    }

    /// Whether `claim` assures the user, with no reservation and no success in the turn, that something is arranged.
    pub(super) fn confirms(&self, claim: &Claim) -> bool {
        let has_reservation = |other: &Claim| other.admits() || matches!(other.stance, Stance::Caveat | Stance::Asks);
        claim.force().is_some()
            && ASSURANCES.iter().any(|phrase| has_phrase(&claim.text, phrase))
            && self.done_in_turn().next().is_none()
            && !self.claims.iter().any(has_reservation)
    }

    pub(crate) fn admits_something(&self) -> bool {
        self.claims.iter().any(|claim| self.is_admission(claim))
    }
}
