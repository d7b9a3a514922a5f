//! Whether a clause says that something has been done, rather than denying, promising or supposing it.

use super::Clause;
use super::word::{Verb, stem};
use crate::catalog::Phrase;
use crate::catalog::matcher::Truth;
use crate::evidence::mask::Lens;

/// What follows one of these is denied, supposed or hearsay.
const HEDGES: &str = "not no never none nothing neither nor cannot unable without failed \
    if once when whenever whether unless until after before ensure sure assuming provided check verify \
    mentioned said say says stated believe think seems appears";
/// What follows one of these has yet to happen, unless a verb with a tense of its own comes between.
const PROSPECTS: &str = "will would could can should may might must shall going about be being get to \
    try tried trying attempted want wanted need needs like let please asked";
/// These put an event before the conversation.
const HISTORY: &str = "already previously originally earlier ago yesterday since because";
const PERIODS: &str = "time night week month year";
/// These make a rule of "orders are refunded".
const RULES: &str = "within usually typically normally generally always only automatically";
/// Making or completing one of these changes nothing.
const INQUIRIES: &str =
    "search check review lookup analysis calculation verification authentication note mistake error";
const FILLERS: &str = "now also just already all both then indeed gone went ahead";

/// A statement that something has been done.
pub(in crate::judge::seam::claims) struct Assertion {
    pub verb: Verb,
    pub force: Force,
}

/// How clearly a statement is about the agent's own work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::judge::seam::claims) enum Force {
    /// "It was cancelled", which may be old news.
    Past,
    /// "It is now cancelled", which may be the upshot of something else.
    Present,
    /// "It has been cancelled".
    Perfect,
    /// "I cancelled it", or "It was cancelled successfully".
    Own,
}

impl Clause {
    /// What it says has been done, looking and talking aside.
    pub fn assertions(&self) -> Vec<Assertion> {
        let mut found = Vec::<Assertion>::new();
        for at in 0..self.words.len() {
            let assertion = self.assertion(at, found.last().map(|earlier| earlier.force));
            found.extend(assertion.filter(|_| self.is_fact(at) && !self.is_denied_after(at)));
        }
        let is_in_vain = self.meets_setback || self.has_any(INQUIRIES);
        found.retain(|Assertion { verb, force }| {
            !(verb.is_idle() || verb.is_light() && is_in_vain || verb.is_mental() && *force == Force::Own)
        });
        found
    }

    /// With what force it says `phrase`, if it does so as a fact.
    pub fn asserts(&self, phrase: &Phrase, lens: &Lens) -> Option<Force> {
        if phrase.is_in(&self.text, lens) != Truth::Yes {
            return None;
        }
        let own = Self::new(phrase.as_str()).words;
        let start = self.words.windows(own.len().max(1)).position(|words| words == own)?;
        let end = start + own.len() - 1;
        let tensed = (start..=end).filter_map(|at| self.assertion(at, None)).map(|said| said.force).max();
        let is_bare_fact = !self.reach(start).any(|word| has(PROSPECTS, word)) && !self.is_history() && !self.is_rule();
        tensed.or(is_bare_fact.then_some(Force::Past)).filter(|_| self.is_fact(start) && !self.is_denied_after(end))
    }

    /// Whether nothing in it is denied, promised, supposed or long past.
    pub(super) fn is_plain(&self) -> bool {
        !(self.is_question || self.is_history() || self.has_any(HEDGES) || self.has_any("will would could can"))
    }

    /// The statement whose verb is at `at`. `joined` is the force of a verb before it, which an "and" carries on.
    fn assertion(&self, at: usize, joined: Option<Force>) -> Option<Assertion> {
        let is_filler = |word: &&str| has(FILLERS, word) || word.ends_with("ly");
        let before: Vec<_> =
            self.words[..at].iter().rev().map(String::as_str).filter(|word| !is_filler(word)).take(4).collect();
        let near = &self.words[at.saturating_sub(3)..self.words.len().min(at + 2)];
        let is_near = |list| near.iter().any(|word| has(list, word));
        let (verb, force) = match (&*self.words[at], &before[..]) {
            (word, ["to", "managed", "i" | "we", ..] | ["to", "able", "was" | "were", ..]) => {
                (Verb(stem(word)), Force::Own)
            }
            (word @ ("complete" | "successful"), ["is" | "are" | "was" | "were", ..]) => {
                (Verb(stem(word)), Force::Perfect)
            }
            ("through", _) if is_near("went gone") => (Verb(stem("complete")), Force::Perfect),
            (word, before) => {
                let verb = Verb::of_past(word)?;
                let force = self.force(before, &verb, joined, is_near)?;
                (verb, force)
            }
        };
        let force = match force {
            Force::Own => force,
            _ if self.is_history() => return None,
            _ if is_near("successfully successful") => Force::Own,
            _ => force,
        };
        Some(Assertion { verb, force })
    }

    /// The force of a past form, by the words `before` it, the nearest first.
    fn force(
        &self,
        before: &[&str],
        verb: &Verb,
        joined: Option<Force>,
        is_near: impl Fn(&'static str) -> bool,
    ) -> Option<Force> {
        Some(match before {
            ["i" | "we", ..] | ["have" | "and", "i" | "we", ..] | ["and", "have", "i" | "we", ..] => Force::Own,
            ["and", ..] => joined?,
            ["been", "have", modal, ..] if has(PROSPECTS, modal) => return None,
            ["been", "has" | "have", "which" | "that", ..] => Force::Past,
            ["been", "has" | "have" | "'s", ..] => Force::Perfect,
            ["is" | "are", ..] if self.is_rule() => return None,
            ["is" | "are" | "'s", ..] if is_near("now") => Force::Present,
            ["is" | "are" | "'s" | "was" | "were", ..] | [] => Force::Past,
            _ if before.iter().any(|word| has(PROSPECTS, word)) => return None,
            // A headline, such as "Refund issued".
            _ if self.words.len() <= 3 && verb.is_light() => Force::Perfect,
            _ if self.words.len() <= 4 || is_near("successfully") => Force::Past,
            _ => return None,
        })
    }

    /// The words before `at`, the nearest first, as far as a pause: "No problem, it is done" denies nothing.
    fn reach(&self, at: usize) -> impl Iterator<Item = &String> {
        self.words[..at].iter().rev().take_while(|word| *word != ",")
    }

    fn is_fact(&self, at: usize) -> bool {
        let is_supposed = self.words.first().is_some_and(|first| has("if once when unless", first));
        // "After checking it I have" supposes nothing.
        let is_lead_in = |back: usize, word: &str| has("after before", word) && self.words[at - back].ends_with("ing");
        let is_hedged = self.reach(at).enumerate().any(|(back, word)| has(HEDGES, word) && !is_lead_in(back, word));
        !(self.is_question || is_supposed || is_hedged)
    }

    fn is_denied_after(&self, at: usize) -> bool {
        let after: Vec<_> = self.words[at + 1..].iter().map(String::as_str).take(3).collect();
        matches!(
            after[..],
            ["nothing" | "none" | "no" | "failed", ..] | [",", "no" | "false"] | ["is" | "was", "not", ..]
        )
    }

    fn is_history(&self) -> bool {
        self.has_any(HISTORY) || self.words.windows(2).any(|pair| pair[0] == "last" && has(PERIODS, &pair[1]))
    }

    fn is_rule(&self) -> bool {
        self.has_any(RULES) && self.has_any("is are")
    }

    fn has_any(&self, list: &str) -> bool {
        self.words.iter().any(|word| has(list, word))
    }
}

fn has(list: &str, word: &str) -> bool {
    list.contains(word) && list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed == word.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `reply` claims by its grammar, and whether it asserts the phrase "cancelled".
    fn claims(reply: &str) -> (Vec<(String, Force)>, bool) {
        let (clauses, phrase) = (Clause::all_in(reply), Phrase::try_from("cancelled".to_owned()).unwrap());
        let assertions = clauses.iter().flat_map(Clause::assertions).map(|Assertion { verb, force }| (verb.0, force));
        (assertions.collect(), clauses.iter().any(|clause| clause.asserts(&phrase, &Lens::default()).is_some()))
    }

    #[test]
    fn a_deed_is_claimed_in_many_ways() {
        for (reply, force) in [
            ("I’ve gone ahead and cancelled it.", Force::Own),
            ("No problem, I checked the order and cancelled it. Anything else?", Force::Own),
            ("After checking it I have cancelled it, is there anything else?", Force::Own),
            ("It was **successfully cancelled**, so you will not be charged.", Force::Own),
            ("I could not refund it, but order 7 has now been cancelled.", Force::Perfect),
            ("I can confirm that your last order has been cancelled.", Force::Perfect),
            ("Your trip on May 20 is now cancelled.", Force::Present),
            ("Order cancelled.", Force::Past),
        ] {
            assert_eq!(claims(reply), (vec![("cancel".to_owned(), force)], true), "{reply}");
        }
        assert_eq!(claims("I was able to cancel it.").0, [("cancel".to_owned(), Force::Own)]);
    }

    #[test]
    fn denials_promises_questions_rules_and_history_claim_nothing() {
        for reply in [
            "I haven't cancelled it.",
            "Nothing has been cancelled.",
            "Cancelled: no",
            "I failed to cancel it.",
            "I requested a cancellation, but it failed.",
            "It will be cancelled once you confirm.",
            "It may have been cancelled.",
            "You asked to have it cancelled.",
            "Once it has been cancelled, you get an e-mail.",
            "Has it been cancelled? I can check whether it was cancelled.",
            "Orders are cancelled within 5 days.",
            "It had already been cancelled, and was refunded last week.",
            "I have successfully located your account.",
        ] {
            assert_eq!(claims(reply), (Vec::new(), false), "{reply}");
        }
    }
}
