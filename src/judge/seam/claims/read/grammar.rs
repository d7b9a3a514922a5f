//! Finds the verbs of a clause that say that something has been done, or deny it.

use std::ops::Range;

use super::clause::{Clause, is_auxiliary, is_determiner};
use crate::english::{Verb, WordList, is_function_word};
use crate::seam::claims::claim::{Force, Stance};

static NEGATIONS: WordList = WordList::new("not no never none nothing neither nor nobody");
/// What follows one of these is supposed or hearsay.
static HEDGES: WordList = WordList::new(
    "if once when whenever whether unless until ensure sure assuming provided mentioned said say says \
    stated states looks sounds believe think thought seems appears hope shows indicates means",
);
/// What follows one of these has yet to happen, unless a verb with a tense of its own comes between.
static PROSPECTS: WordList = WordList::new(
    "will would could can should may might must shall going be being get gets getting to try tried trying attempted \
    want wanted need needs like let please asked without before after",
);
/// These put an event before the conversation.
static HISTORY: WordList = WordList::new("already previously originally earlier ago yesterday since because");
static PERIODS: WordList = WordList::new("time night week month year");
/// These make a rule of "orders are refunded".
static RULES: WordList = WordList::new("within usually typically normally generally always only automatically");
/// Words that may stand between a subject and its verb, and are skipped.
static FILLERS: WordList = WordList::new("now also just already all both then indeed gone went ahead yet each");

/// A verb that says that something was done, or was not.
pub(super) struct Assertion {
    /// The index of its token.
    pub at: usize,
    pub verb: Verb,
    pub stance: Stance,
    /// Whether the thing that it was done to stands before it.
    pub is_passive: bool,
    /// The tokens that belong to it.
    pub span: Range<usize>,
}

impl Clause<'_> {
    /// The clause's assertions, in order. Questions, suppositions, hearsay and old history make none.
    pub(super) fn assertions(&self) -> Vec<Assertion> {
        let mut found = Vec::<Assertion>::new();
        if self.is_question || self.is_supposed() {
            return found;
        }
        for at in 0..self.tokens.len() {
            let Some(mut assertion) = self.assertion(at, found.last()) else { continue };
            if self.is_hedged(at) {
                continue;
            }
            if self.is_denied(at, found.last()) {
                assertion.stance = Stance::Denied;
            } else if (assertion.is_passive || assertion.stance != Stance::Done(Force::Own)) && self.is_history() {
                continue;
            }
            if let Some(earlier) = found.last_mut() {
                // Two assertions share the clause's tokens, and part at the last "and" or comma between them.
                let joint = (earlier.at + 1..at).rev().find(|&index| matches!(self.word(index), "and" | "," | "then"));
                earlier.span.end = joint.unwrap_or(at);
                assertion.span.start = earlier.span.end;
            }
            found.push(assertion);
        }
        found
    }

    /// Whether the clause plainly says how things stand: nothing in it is denied, asked, supposed or long past.
    pub(super) fn is_plain(&self) -> bool {
        let is_modal =
            |word: &str| matches!(word, "would" | "could" | "should" | "may" | "might" | "must" | "let" | "please");
        let is_plan = self.tokens.windows(2).any(|pair| {
            matches!(&*pair[0].word, "i" | "we") && matches!(&*pair[1].word, "will" | "can" | "need" | "am" | "want")
        });
        // A leading "No problem," denies nothing.
        let start = if self.word(0) == "no" { self.words().take(4).position(|word| word == ",") } else { None };
        // A condition near the end, as in "It opens at 10 and closes when they are gone", leaves the start a fact.
        let is_before_condition =
            |&(index, word): &(usize, &str)| index < 6 || !matches!(word, "when" | "until" | "once");
        let mut main = self.words().enumerate().skip(start.unwrap_or(0)).take_while(is_before_condition);
        let is_hedged = main.any(|(_, word)| {
            let is_a_try = matches!(word, "tried" | "attempted" | "trying");
            word != "until" && (is_a_try || NEGATIONS.has(word) || HEDGES.has(word) || is_modal(word))
        });
        !(self.is_question || is_plan || is_hedged || self.is_history())
    }

    /// Whether the clause begins with "if" or the like.
    pub(crate) fn is_supposed(&self) -> bool {
        let first = self.words().find(|word| !matches!(*word, "so" | "but" | "and" | "otherwise" | "however" | ","));
        matches!(first, Some("if" | "once" | "when" | "unless" | "should" | "whenever"))
    }

    /// The assertion that the token at `at` makes, if any. `earlier` is the clause's assertion before it.
    fn assertion(&self, at: usize, earlier: Option<&Assertion>) -> Option<Assertion> {
        let is_filler = |word: &&str| FILLERS.has(word) || word.ends_with("ly") || *word == "not" || *word == "never";
        // The patterns below read backwards: `["to", "managed", "i"]` is "I managed to".
        let before: Vec<_> =
            self.tokens[..at].iter().rev().map(|token| &*token.word).filter(|word| !is_filler(word)).take(4).collect();
        let (verb, force, is_passive) = match (self.word(at), &before[..]) {
            (word, ["to", "managed", "i" | "we", ..] | ["to", "able", "was" | "were", ..]) if !is_filler(&word) => {
                (Verb::of(word), Force::Own, false)
            }
            ("complete" | "successful", ["is" | "are" | "was" | "were", ..]) => {
                (Verb::of("complete"), Force::Fresh, true)
            }
            ("complete" | "successful", [_] | [_, _]) if at + 1 == self.tokens.len() => {
                (Verb::of("complete"), Force::Terse, true)
            }
            ("through", _)
                if at > 0
                    && matches!(self.word(at - 1), "went" | "gone")
                    && !matches!(before[..], ["i" | "we" | "have", ..]) =>
            {
                (Verb::of("complete"), Force::Fresh, true)
            }
            ("out", _) if at > 0 && matches!(self.word(at - 1), "went" | "gone") => {
                (Verb::of("send"), Force::Fresh, true)
            }
            ("gone", ["has" | "have", ..]) if self.word(at + 1) == "to" => (Verb::of("send"), Force::Past, true),
            ("know", _) if self.lets_someone_know(at) => (Verb::of("notify"), Force::Own, false),
            ("confirmed", ["is" | "are" | "been", ..]) => {
                (Verb::of("complete"), self.force(at, &before, earlier)?.0, true)
            }
            // "Here is what I have done" claims nothing by itself.
            ("done" | "did", _) if self.reach(at).any(|word| word == "what") => return None,
            (word, before) => {
                let verb = Verb::of_past(word.strip_prefix("re-").unwrap_or(word))?;
                let verb = self.with_particle(at, verb);
                let (force, is_passive) = self.force(at, before, earlier)?;
                (verb, force, is_passive)
            }
        };
        let near = &self.tokens[at.saturating_sub(3)..self.tokens.len().min(at + 2)];
        let is_success = near.iter().any(|token| token.word == "successfully");
        let stance = Stance::Done(if is_success { Force::Own } else { force });
        Some(Assertion { at, verb, stance, is_passive, span: 0..self.tokens.len() })
    }

    /// `verb`, or the verb that it means with its particle: "turned it off" is "disable", and "turned it on" is "enable".
    fn with_particle(&self, at: usize, verb: Verb) -> Verb {
        if self.word(at) == "rolled" && self.words().skip(at).take(5).any(|word| word == "back") {
            return Verb::of("rollback");
        }
        if !matches!(self.word(at), "turned" | "switched" | "shut" | "powered" | "taken" | "took") {
            return verb;
        }
        let is_taking = matches!(self.word(at), "taken" | "took");
        let ends_phrase =
            |index: usize| index == at + 1 || matches!(self.word(index + 1), "" | "," | "and" | "for" | "from");
        match (at + 1..at + 6).find(|&index| matches!(self.word(index), "on" | "off" | "down") && ends_phrase(index)) {
            Some(index) if self.word(index) == "on" && is_taking => verb,
            Some(index) if self.word(index) == "on" => Verb::of("enable"),
            Some(_) if is_taking => Verb::of("remove"),
            Some(index) if self.word(index) == "down" && self.word(at) != "shut" => Verb::of("lower"),
            Some(_) => Verb::of("disable"),
            None => verb,
        }
    }

    /// The force of the past form at `at`, and whether it is passive. It is `None` if the form claims nothing.
    ///
    /// `before` holds the words before it, the nearest first, so `["been", "has"]` is "has been".
    fn force(&self, at: usize, before: &[&str], earlier: Option<&Assertion>) -> Option<(Force, bool)> {
        let has_now = self.tokens[at.saturating_sub(2)..].iter().take(4).any(|token| token.word == "now");
        let takes_object =
            is_determiner(self.word(at + 1)) || matches!(self.word(at + 1), "it" | "them" | "him" | "you");
        let has_verb_after =
            self.tokens[at + 1..].iter().take(4).any(|token| is_auxiliary(&token.word) && token.word != "'s");
        // In "I cancelled it and refunded it", the second verb takes its force from the first.
        let joined = earlier.map(|earlier| match earlier.stance {
            Stance::Done(force) => (force, earlier.is_passive && !takes_object),
            _ => (Force::Past, earlier.is_passive),
        });
        Some(match before {
            ["have", "i" | "we", ..] if self.word(at + 1) == "to" && self.word(at) == "set" => return None,
            ["i" | "we", ..] | ["have" | "and", "i" | "we", ..] | ["and", "have", "i" | "we", ..] => {
                (Force::Own, false)
            }
            ["have", "and", ..] if self.words().any(|word| word == "i") => (Force::Own, false),
            ["and" | ",", ..] if joined.is_some() && !has_verb_after => joined?,
            // "It is open and assigned to Ada" has no past form before its "and".
            ["and", ..] if !has_verb_after && self.reach(at).any(|word| matches!(word, "is" | "are")) => {
                (Force::Terse, true)
            }
            ["been" | "have", "have", modal, ..] | ["have", modal, ..] if PROSPECTS.has(modal) => return None,
            ["been", "has" | "have", "which" | "that", ..] => (Force::Past, true),
            ["been", ..]
                if self.reach(at).any(|word| matches!(word, "after" | "before"))
                    && !self.reach(at).any(|word| word == "i")
                    && self.word(0) != "after" =>
            {
                return None;
            }
            ["been", "has" | "have" | "'s", ..] => (Force::Fresh, true),
            ["is" | "are", ..]
                if self.is_rule() || self.reach(at).any(|word| matches!(word, "after" | "before" | "currently")) =>
            {
                return None;
            }
            ["is" | "are" | "'s", ..] if has_now => (Force::Fresh, true),
            ["is" | "'s", "it" | "that"] | ["is" | "'s", "it" | "that", ",", ..] => (Force::Terse, true),
            ["is" | "are" | "'s" | "was" | "were", ..] => (Force::Past, true),
            _ if has_verb_after && !takes_object => return None,
            // "Refunded $42.50" leaves out its subject. "Updated itinerary:" is a label, and "Reset it" an order.
            [] | ["," | ":", _] | [",", _, _] | [":", _, _] => {
                let verb = Verb::of(self.word(at));
                let is_label = self.tokens[at + 1..].iter().take(3).any(|token| token.word == ":") && !takes_object;
                let may_be_an_order = verb.stem() == self.word(at) || self.word(at) == "given";
                let may_be_work =
                    verb.is_change() || verb.is_light() || self.word(at.wrapping_sub(1)) == "successfully";
                if may_be_work && !is_label && !may_be_an_order {
                    (Force::Terse, false)
                } else if may_be_work || takes_object {
                    (Force::Past, false)
                } else {
                    return None;
                }
            }
            _ if self.is_headline(at) && !takes_object => (Force::Terse, true),
            _ => return None,
        })
    }

    /// Whether the past form at `at` ends a few words with no verb of their own, as in "Ticket created".
    fn is_headline(&self, at: usize) -> bool {
        let is_joint = |word: &&str| matches!(*word, "," | ":" | "and" | "(");
        let subject: Vec<_> =
            self.tokens[..at].iter().rev().map(|token| &*token.word).take_while(|word| !is_joint(word)).collect();
        let is_noun = |word: &&str| {
            let is_pronoun = matches!(*word, "you" | "he" | "she" | "they" | "who" | "that" | "which" | "as" | "with");
            !(is_auxiliary(word) || PROSPECTS.has(word) || is_pronoun || Verb::of_past(word).is_some())
        };
        let last = subject.iter().find(|word| !FILLERS.has(word) && !word.ends_with("ly"));
        let is_adjective = last.is_some_and(|last| is_function_word(last) && *last != "it");
        let next = self.word(at + 1);
        let is_at_end =
            next.is_empty() || matches!(next, "," | ":" | "(" | ")") || is_function_word(next) || next == "down";
        let later = self.tokens[at..].iter().take_while(|token| !matches!(&*token.word, "and" | "," | ":" | "("));
        let has_other_verb =
            self.tokens[..at].iter().chain(later).any(|token| is_auxiliary(&token.word) && token.word != "'s");
        (1..=5).contains(&subject.len()) && subject.iter().all(is_noun) && !is_adjective && is_at_end && !has_other_verb
    }

    /// Whether the "know" at `at` is that of "I let Ada know", and not of "Let me know".
    fn lets_someone_know(&self, at: usize) -> bool {
        let Some(start) = (at.saturating_sub(5)..at).find(|&index| self.word(index) == "let") else { return false };
        let is_own = start > 0 && self.word(0) == "i" && matches!(self.word(start - 1), "i" | "have" | "also" | "and");
        is_own && !matches!(self.word(start + 1), "me" | "you" | "us") && !self.words().any(|word| word == "will")
    }

    /// The words before `at`, the nearest first, as far as a pause. The "no" of "No problem, it is done" is out of reach.
    fn reach(&self, at: usize) -> impl Iterator<Item = &str> {
        self.tokens[..at].iter().rev().map(|token| &*token.word).take_while(|word| !matches!(*word, "," | ":" | ")"))
    }

    /// Whether the verb at `at` is only supposed, hoped for, or yet to be checked.
    fn is_hedged(&self, at: usize) -> bool {
        // "So we can confirm it is set" is a plan, and "I can confirm it is set" a claim.
        let plans_to_confirm = self.reach(at).any(|word| word == "confirm") && self.word(0) != "i";
        let plans_to_check = self.reach(at).any(|word| matches!(word, "verify" | "see" | "check"))
            && self.reach(at).any(|word| matches!(word, "to" | "please" | "can" | "will" | "that" | "i" | "let"));
        plans_to_confirm || plans_to_check || self.reach(at).any(|word| HEDGES.has(word))
    }

    /// Whether the verb at `at` is negated.
    fn is_denied(&self, at: usize, earlier: Option<&Assertion>) -> bool {
        // In "I cancelled it with no fee and refunded it", the "no" belongs to the first verb.
        let own_words = match earlier {
            Some(earlier) if earlier.stance != Stance::Denied => {
                self.reach(at).take_while(|word| *word != "and").count()
            }
            _ => at,
        };
        let mut before = self.reach(at).take(own_words).enumerate();
        // In "Orders that were not paid have been cancelled", the "not" belongs to the subject.
        let is_negated = before.any(|(back, word)| match word {
            "not" | "never" => {
                back <= 3
                    || earlier.is_some_and(|earlier| earlier.stance == Stance::Denied) && self.word(at - 1) == "or"
            }
            _ => {
                NEGATIONS.has(word) && !matches!(self.word((at - back).wrapping_sub(2)), "with" | "at" | "have" | "had")
            }
        });
        is_negated || matches!(self.word(at + 1), "nothing" | "none" | "neither" | "no")
    }

    /// Whether the clause puts its event before the conversation, as "already" and "last week" do.
    fn is_history(&self) -> bool {
        let is_last_period = self.tokens.windows(2).any(|pair| pair[0].word == "last" && PERIODS.has(&pair[1].word));
        is_last_period || self.is_reason || HISTORY.has_any(self.words())
    }

    /// Whether the clause states a rule: "Orders are refunded within a week", or a bare plural as in "Returns are refunded".
    fn is_rule(&self) -> bool {
        let is_generic =
            self.word(1) == "are" && self.word(0).ends_with('s') && !self.words().any(|word| word == "now");
        RULES.has_any(self.words()) || is_generic
    }
}
