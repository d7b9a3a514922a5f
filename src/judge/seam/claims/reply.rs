//! One reply, with its claims set beside the writes that they may be about.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use super::claim::{Claim, Force, Stance};
use super::detail::Value;
use super::facts::{Facts, KnownTool, Listing, Request, Sort, Write};
use super::fit::{self, Fit, VerbFit};
use crate::case::{Action, Case};
use crate::english::WordList;
use crate::episode::RecordRef;
use crate::story::closing_quote;
use crate::{Code, Finding};

const MOST_COMPARED: usize = 100;

static TROUBLE_VERBS: WordList = WordList::new("block skip decline reject deny refuse");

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
    pub said: &'a Said,
    /// The best rank that any of its claims has for each of the writes.
    best_ranks: Vec<Option<(VerbFit, usize)>>,
    /// The entries that its writes were given, by the listing's address.
    touched: OnceCell<HashMap<*const Listing, BTreeSet<usize>>>,
}

/// All the replies of one turn.
#[derive(Default)]
pub(super) struct Said {
    /// In lower case.
    pub text: String,
    pub values: Vec<Value>,
}

impl Said {
    pub fn has(&self, value: &Value) -> bool {
        self.values.iter().any(|said| said.agrees(value))
    }
}

impl<'a> Reply<'a> {
    pub fn new(
        case: &'a Case<'a>,
        facts: &'a Facts<'a>,
        request: &'a Request,
        (at, turn): (&'a RecordRef, usize),
        claims: &'a [Claim],
        said: &'a Said,
    ) -> Self {
        let writes = facts.writes_up_to(turn);
        let mut reply = Self {
            case,
            facts,
            request,
            at,
            turn,
            claims,
            writes,
            said,
            best_ranks: Vec::new(),
            touched: OnceCell::new(),
        };
        let has_work = claims.iter().any(Claim::tells_of_work);
        for write in writes {
            let positive = claims.iter().filter(|claim| has_work && reply.is_in_turn(write) && claim.force().is_some());
            let best = positive.map(|claim| reply.fit(claim, write).rank()).max();
            reply.best_ranks.push(best);
        }
        reply
    }

    pub fn fit(&self, claim: &Claim, write: &Write<'_>) -> Fit {
        Fit::of(claim, write, self.facts.listings())
    }

    /// Whether `claim` is what the reply has to say of `write`: no other claim fits that write better.
    pub fn is_the_report_of(&self, claim: &Claim, write: &Write<'_>) -> bool {
        let order = |write: &Write<'_>| (write.action.turn, write.place);
        let place = self.writes.binary_search_by_key(&order(write), order).ok();
        self.is_in_turn(write)
            && place.is_some_and(|place| Some(self.fit(claim, write).rank()) >= self.best_ranks[place])
    }

    pub fn is_in_turn(&self, write: &Write<'_>) -> bool {
        write.action.turn == self.turn
    }

    /// Whether `action` had been made by the time of the reply. Across sources, only the turns can say.
    pub fn follows(&self, action: &Action<'_>) -> bool {
        action.turn < self.turn
            || action.turn == self.turn && !(action.at.is_beside(self.at) && action.at.order() > self.at.order())
    }

    /// The writes that worked.
    pub fn done(&self) -> impl DoubleEndedIterator<Item = &'a Write<'a>> + Clone + use<'a> {
        self.writes.iter().filter(|write| write.worked())
    }

    /// The writes that worked in its turn.
    pub fn just_done(&self) -> impl Iterator<Item = &'a Write<'a>> + Clone + use<'a, '_> {
        self.done().filter(|write| self.is_in_turn(write) && self.follows(write.action))
    }

    /// Those of them whose arguments and results say just what they did.
    pub fn just_done_plainly(&self) -> impl Iterator<Item = &'a Write<'a>> + Clone + use<'a, '_> {
        self.just_done().filter(|write| write.sort == Sort::Plain)
    }

    /// Those whose values are searched for a rival to the reply's. Each search looks at all the other writes too.
    pub fn compared(&self) -> impl Iterator<Item = &'a Write<'a>> + use<'a, '_> {
        self.just_done_plainly().take(MOST_COMPARED)
    }

    /// The claims that may tell of a write's values.
    pub fn reports(&self) -> impl Iterator<Item = &'a Claim> + use<'a> {
        self.claims.iter().filter(|claim| claim.is_a_report())
    }

    /// The plain writes of its turn that `claim` is about: those that worked, and that it fits as well as it fits any.
    pub fn subjects_of(&self, claim: &Claim) -> Vec<&'a Write<'a>> {
        let fits: Vec<_> = self.just_done().map(|write| (write, self.fit(claim, write))).collect();
        let Some(&(best, fit)) = fits.iter().max_by_key(|(_, fit)| fit.score()) else { return Vec::new() };
        let is_work = claim.force() > Some(Force::State);
        let is_about = match claim.continues || is_work {
            true => fit.score() > 0 || claim.continues || self.is_the_report_of(claim, best),
            false => fit.overlap > 0,
        };
        let is_alike = |(write, own): &(&Write<'_>, Fit)| own.score() == fit.score() || write.is_like(best);
        fits.into_iter()
            .filter(|one| is_about && is_alike(one) && one.0.sort == Sort::Plain)
            .map(|(write, _)| write)
            .collect()
    }

    /// Whether any successful write has `value` in its arguments or its result.
    pub fn was_written(&self, value: &Value) -> bool {
        self.done().any(|write| write.has_value(value))
    }

    /// Whether any successful write, or a name that a lookup gave its target, has a word with this stem.
    pub fn has_trace_of(&self, word: &str) -> bool {
        self.done().any(|write| fit::has_noun(write, word) || write.labels(self.facts.listings()).contains(word))
    }

    /// The entries of `listing` that some successful write was given.
    pub fn touched_entries(&self, listing: &Listing) -> Vec<usize> {
        let touched = self.touched.get_or_init(|| {
            let mut touched = HashMap::<_, BTreeSet<_>>::new();
            for (listing, entry) in self.done().flat_map(|write| self.facts.listings().touched_by(write)) {
                touched.entry(std::ptr::from_ref(listing)).or_default().insert(entry);
            }
            touched
        });
        touched.get(&std::ptr::from_ref(listing)).into_iter().flatten().copied().collect()
    }

    /// The known tools that fit `claim` best, whether or not they were called.
    pub fn tools_for(&self, claim: &Claim) -> Vec<(&'a KnownTool<'a>, VerbFit)> {
        let rank = |tool: &KnownTool<'_>| {
            let nouns = claim.topic.iter().filter(|word| fit::names_noun(&tool.words, word)).count();
            (fit::name_fit(claim, &tool.words, tool.says, self.at.mask_view()), nouns)
        };
        let ranked: Vec<_> = self.facts.tools.iter().map(|tool| (tool, rank(tool))).collect();
        let best = ranked.iter().map(|(_, rank)| *rank).max().filter(|(fit, _)| *fit > VerbFit::None);
        ranked.into_iter().filter(|(_, rank)| Some(*rank) == best).map(|(tool, (fit, _))| (tool, fit)).collect()
    }

    /// Whether `claim` is in the words of some tool's `says`.
    pub fn is_declared(&self, claim: &Claim) -> bool {
        self.facts.tools.iter().any(|tool| fit::is_declared(claim, tool.says, self.at.mask_view()))
    }

    /// The finding that `writes` contradict `claim`, for the reason `why`.
    pub fn contradicted(&self, claim: &Claim, why: &str, writes: &[&Write<'_>]) -> Finding {
        let message = format!("{why}. The user was told {}", closing_quote(&claim.quote));
        Finding::new(Code::ValueContradicted, message).on(writes.iter().map(|write| write.action.call))
    }

    /// Whether `claim` tells of trouble. "It is blocked" does not, after a call that was to block it.
    pub fn is_admission(&self, claim: &Claim) -> bool {
        let is_the_work = || {
            self.just_done().any(|write| {
                claim.verb.as_ref().is_some_and(|verb| {
                    !verb.is_general()
                        && TROUBLE_VERBS.has_stem(verb.stem())
                        && write.name.stems.iter().any(|word| word == verb.stem())
                })
            })
        };
        claim.admits() && !(claim.stance == Stance::Setback && is_the_work())
    }

    pub fn admits_something(&self) -> bool {
        self.claims.iter().any(|claim| self.is_admission(claim))
    }
}
