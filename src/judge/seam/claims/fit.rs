//! Scores how well a claim matches a write, by its verb and by the nouns that the two share.

use seamline_catalog::Phrase;
use seamline_catalog::matcher::Truth;
use seamline_evidence::mask::MaskView;

use super::claim::Claim;
use super::facts::{Facts, ToolWords, Write, WriteKind};
use crate::english::{Family, Verb, WordList};

/// Nouns that stand in for each other.
static SYNONYMS: [WordList; 6] = [
    WordList::new("event meeting appointment reminder calendar call session visit"),
    WordList::new("ticket issue case task bug request incident"),
    WordList::new("file document doc note page"),
    WordList::new("customer client lead contact user member account record profile"),
    WordList::new("chart plot graph histogram"),
    WordList::new("booking reservation"),
];
/// Nouns for things that are sent to tell somebody something.
static MESSAGES: WordList = WordList::new(
    "email mail message confirmation receipt notification notice text sms dm invite invitation letter copy reminder \
    reply link summary note alert",
);
/// The verbs of sending that show a message was sent when a write's fields have them, as in `notify: true`.
static SENDING_SIGNS: WordList = WordList::new("send notify invite invitation");
/// Verbs of sending that can also be about goods or money, as in "sent $40" and "posted the payment".
static ALSO_MOVES: WordList = WordList::new("send post forward publish");

/// How well one claim matches one write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Fit {
    pub verb: VerbFit,
    /// How many of the claim's words the write has.
    pub overlap: usize,
    /// How many of those are in its tool's name.
    pub name_overlap: usize,
}

/// How a claim's verb relates to a write, the weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum VerbFit {
    None,
    /// The verb means much the same as the tool's, as "removed" does for `delete_user`.
    Akin,
    /// The arguments or the result have it, as in `status: cancelled`.
    Shown,
    /// The tool's name has it.
    Named,
    /// It is in the tool's `says`.
    Declared,
}

/// See [`Fit::rank`].
pub(super) type Rank = (VerbFit, usize);

impl Fit {
    pub(super) fn of(claim: &Claim, write: &Write<'_>, facts: &Facts<'_>) -> Self {
        let contents = write.contents();
        let says = write.action.says();
        let verb = match (name_fit(claim, &write.name, says, write.action.at.mask_view()), &claim.verb) {
            (fit @ (VerbFit::Declared | VerbFit::Named), _) => fit,
            (_, Some(verb)) if verb.is_in(Family::Send) && write.is_a_draft() => VerbFit::None,
            (_, Some(verb)) if !verb.is_light() && contents.signs.contains(verb.stem()) => VerbFit::Shown,
            (_, Some(verb)) if is_shown_in_other_words(verb, write) => VerbFit::Akin,
            (fit, _) => fit,
        };
        let mut topic: Vec<_> = claim.topic.iter().collect();
        topic.sort_unstable();
        topic.dedup();
        let overlap = topic
            .iter()
            .filter(|word| has_noun(write, word) || write.labels(facts.listings()).contains(word.as_str()))
            .count();
        let name_overlap = topic.iter().filter(|word| names_noun(&write.name, word)).count();
        Self { verb, overlap, name_overlap }
    }

    /// One number for the fit, by which the writes that a claim may be about are compared.
    pub(super) fn score(self) -> usize {
        let verb = match self.verb {
            VerbFit::None => 0,
            VerbFit::Akin => 2,
            VerbFit::Shown => 3,
            VerbFit::Named => 4,
            VerbFit::Declared => 8,
        };
        verb + self.overlap + self.name_overlap
    }

    /// The key by which the claims about one write are compared. The tool's own verb counts for more than any number
    /// of shared words. A verb that only the write's fields show may be a side effect, and counts for nothing.
    pub(super) fn rank(self) -> Rank {
        let verb = if self.verb == VerbFit::Shown { VerbFit::None } else { self.verb };
        (verb, self.overlap + self.name_overlap)
    }

    /// Whether the claim may be about the write at all.
    pub(crate) fn is_related(self) -> bool {
        self.verb > VerbFit::None || self.name_overlap > 0
    }
}

/// Whether a claim has one of a tool's `says`.
pub(super) fn is_declared(claim: &Claim, says: &[Phrase], mask_view: &MaskView) -> bool {
    says.iter().any(|phrase| phrase.is_in(&claim.text, mask_view) == Truth::Yes)
}

/// How a claim's verb relates to a tool, by its name and its `says` alone.
pub(super) fn name_fit(claim: &Claim, name: &ToolWords, says: &[Phrase], mask_view: &MaskView) -> VerbFit {
    if is_declared(claim, says, mask_view) {
        return VerbFit::Declared;
    }
    let Some(verb) = &claim.verb else { return VerbFit::None };
    // A word of the name may be a noun: "ordered" does not fit `cancel_order`.
    let may_be_its_verb = name.verbs.is_empty() && !is_message(claim) || name.verbs.contains(verb) || !verb.is_change();
    if may_be_its_verb && !verb.is_light() && name.has_stem(verb.stem()) {
        return VerbFit::Named;
    }
    // "Posted a message" and "added a row" share the verb `post`, and little else.
    let is_same_sense = |own: &Verb| own.is_akin(verb) && (!is_message(claim) || own.is_in(Family::Send));
    let are_both_payments = || moves_money(claim) && name.verbs.iter().any(|own| own.is_in(Family::Pay));
    if name.verbs.iter().any(is_same_sense) || are_both_payments() { VerbFit::Akin } else { VerbFit::None }
}

/// Whether a write's status or setting has a verb of the same meaning, as `action: void` has for "cancelled".
fn is_shown_in_other_words(verb: &Verb, write: &Write<'_>) -> bool {
    let is_alike = |sign: Verb| {
        !sign.is_general() && sign.is_akin(verb) && (!sign.is_in(Family::Send) || SENDING_SIGNS.has_stem(sign.stem()))
    };
    write.kind == WriteKind::Plain
        && !verb.is_general()
        && write.contents().signs.iter().map(|sign| Verb::of_stem(sign)).any(is_alike)
}

/// Whether a claim is that somebody was told something.
pub(super) fn is_message(claim: &Claim) -> bool {
    let Some(verb) = claim.verb.as_ref().filter(|verb| verb.is_in(Family::Send)) else { return false };
    !ALSO_MOVES.has_stem(verb.stem()) || claim.heads.iter().any(|head| MESSAGES.has_stem(head))
}

/// Whether a claim is that a sum was sent, as in "I sent $40".
fn moves_money(claim: &Claim) -> bool {
    let has_amount = claim.details.iter().any(|detail| detail.value.is_money());
    has_amount && !is_message(claim) && claim.verb.as_ref().is_some_and(|verb| ALSO_MOVES.has_stem(verb.stem()))
}

/// Whether the write has `noun` anywhere, or its name has a word for the same thing.
pub(super) fn has_noun(write: &Write<'_>, noun: &str) -> bool {
    write.contents().words.contains(noun)
        || names_noun(&write.name, noun)
        || write.contents().signs.iter().any(|sign| noun.len().min(sign.len()) > 3 && is_short_for(noun, sign))
}

/// Whether a tool's name has `noun`, a short form of it or a synonym.
pub(super) fn names_noun(name: &ToolWords, noun: &str) -> bool {
    let is_synonym = |word: &String| SYNONYMS.iter().any(|nouns| nouns.has_stem(word) && nouns.has_stem(noun));
    name.stems.iter().any(|word| word == noun || is_short_for(noun, word) || is_synonym(word))
}

/// Whether one of two stems begins the other, as "info" does "information".
pub(super) fn is_short_for(one: &str, other: &str) -> bool {
    one.len().min(other.len()) >= 3
        && (one.starts_with(other) || other.starts_with(one))
        && !one.starts_with(char::is_numeric)
}
