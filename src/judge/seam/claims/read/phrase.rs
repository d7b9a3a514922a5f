//! What a claim is about: the things that it names, how many they are, and its values.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::clause::{Clause, is_auxiliary, is_determiner, is_quoted};
use super::grammar::Assertion;
use crate::english::{Verb, WordList, content_stems, is_function_word, pattern, stem};
use crate::seam::claims::claim::{Claim, Quantity, Stance};
use crate::seam::claims::detail::{details, number_word};

/// What follows one of these is how things were, or something that they are compared with.
static BACKGROUND: WordList = WordList::new(
    "from instead rather replacing previously formerly originally than like without not except old original previous \
    former before after since leaving keeping same when if once",
);
/// These end the words that name a thing.
static PREPOSITIONS: WordList = WordList::new(
    "to for with in on at from by of as about into under named called titled that which regarding between per via",
);
static NAME_LIST: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"\p{Lu}[\w-]+(?: \p{Lu}[\w-]+)?";
    pattern(&format!(r"{name}(?:, {name})+,? and {name}"))
});
static ATTEMPTS: WordList = WordList::new("request submit initiate start attempt try ask run");
static NOT_NAMES: WordList = WordList::new("i id am pm ok mr. mrs. ms. dr. utc");
/// A number before one of these is a measure, and counts no things.
static UNITS: WordList = WordList::new(
    "seconds minutes hours days nights weeks months years dollars euros percent times degrees people guests points",
);

impl Clause<'_> {
    /// The claim that the tokens in `span` make.
    pub fn claim(&self, span: Range<usize>, stance: Stance, assertion: Option<&Assertion>) -> Claim {
        let mut claim = Claim::bare(self.text(), stance);
        let own = self.foreground(span.clone(), stance);
        let mut end = 0;
        for &place in &own {
            let is_next = place > 0 && end == place;
            let gap = if is_next { self.between(place) } else { " " };
            if !(is_next && self.tokens[place].range == self.tokens[place - 1].range) {
                claim.text.extend([gap, self.written(place..place + 1)]);
            }
            end = place + 1;
            if assertion.is_some_and(|assertion| assertion.at == place) {
                continue;
            }
            claim.topic.extend(content_stems(self.written(place..place + 1)));
            if self.is_name(place) {
                claim.names.extend(content_stems(self.written(place..place + 1)));
            }
        }
        claim.details = details(&claim.text);
        claim.listed = NAME_LIST
            .find(&claim.text)
            .map_or(0, |list| list.as_str().replace(", and", " and").matches(',').count() + 2);
        if let Some((quantity, place)) = self.quantity(&own) {
            claim.quantity = Some(quantity);
            (claim.scope, claim.counted) = self.counted(place + 1..span.end);
        }
        if let Some(assertion) = assertion {
            let things = if assertion.is_passive { span.start..assertion.at } else { assertion.at + 1..span.end };
            claim.heads = self.heads(things, assertion.is_passive);
            claim.verb = Some(assertion.verb.clone());
            claim.is_of_an_attempt =
                ATTEMPTS.has_stem(assertion.verb.stem()) || claim.heads.iter().any(|head| ATTEMPTS.has_stem(head));
        }
        // "✅ Refund $42.50" names its verb, and "✅ `refund` is fast again" does not.
        let is_sentence = assertion.is_none()
            && claim.force().is_some()
            && (is_quoted(self.word(0)) || self.words().any(is_auxiliary));
        if !is_sentence {
            claim.name_verb();
        }
        claim
    }

    /// The tokens of `span`, less each "from Monday" or "instead of $40" that says how things were.
    fn foreground(&self, span: Range<usize>, stance: Stance) -> Vec<usize> {
        let mut kept = Vec::new();
        let mut is_background = false;
        for place in span.clone() {
            let word = self.word(place);
            // "Removed from the list" names the target, and "from 9 to 10" may be either a change or a stretch of time.
            let is_source =
                word == "from" && self.tokens[span.start..place].iter().any(|token| is_removal(&token.word));
            let is_aside = word == "was" && place > 0 && matches!(self.word(place - 1), "(" | ",");
            if matches!(stance, Stance::Done(_)) && (BACKGROUND.has(word) && !is_source || is_aside) {
                is_background = true;
            } else if matches!(word, "to" | ")" | "→" | ":")
                || word == "and" && self.word(place + 1) == "i"
                || is_auxiliary(word) && word != "'s"
            {
                is_background = false;
            }
            let is_replaced = self.word(place + 1) == "→" && word.contains(|letter: char| letter.is_ascii_digit());
            if !is_background && !is_replaced {
                kept.push(place);
            }
        }
        kept
    }

    /// Whether the token at `place` is a proper name or a quoted one.
    fn is_name(&self, place: usize) -> bool {
        let (word, written) = (self.word(place), self.written(place..place + 1));
        let is_capital = written.starts_with(char::is_uppercase)
            && (place > 0
                || matches!(self.word(1), "'s" | "has" | "is" | "now")
                || self.written(1..2.min(self.tokens.len())).starts_with(char::is_uppercase));
        let is_date = || !details(&format!("{written} 1")).iter().all(|detail| detail.text == "1");
        is_quoted(word)
            || word.starts_with(['#', '@'])
            || is_capital && !NOT_NAMES.has(word) && !is_function_word(word) && !is_date()
    }

    /// The last noun of each of the things in `tokens`: "a task and a meeting" has two.
    fn heads(&self, tokens: Range<usize>, is_subject: bool) -> Vec<String> {
        let mut start = tokens.start;
        if is_subject && let Some(pause) = tokens.clone().rev().find(|&place| self.word(place) == ",") {
            start = pause + 1;
        }
        let mut heads = Vec::new();
        let mut head = None;
        for place in start..tokens.end {
            let word = self.word(place);
            let is_second_thing = word == "and" && matches!(self.word(place + 1), "a" | "an");
            let is_measure = word == "of" && (place > start && self.word(place - 1).len() <= 4);
            let is_new_thing = is_determiner(word)
                && word != "that"
                && place > start
                && head.is_some()
                && !matches!(self.word(place - 1), "and" | "had" | "has");
            if is_second_thing || is_measure || is_new_thing && !is_subject {
                heads.extend(head.take().filter(|_| is_second_thing));
            } else if head.is_some() && self.ends_a_noun_phrase(place) {
                break;
            } else if word.starts_with(char::is_alphabetic) && !is_function_word(word) && !self.is_name(place) {
                let is_adverb = word.ends_with("ly") && word != "reply";
                if !is_adverb && !word.contains(|letter: char| letter.is_ascii_digit()) {
                    head = Some(stem(word.rsplit('-').next().unwrap_or(word)));
                }
            }
        }
        heads.extend(head);
        heads
    }

    fn ends_a_noun_phrase(&self, place: usize) -> bool {
        match self.word(place) {
            "," | ":" | "(" => true,
            "and" => is_function_word(self.word(place + 1)),
            "'s" => false,
            word => PREPOSITIONS.has(word) || is_auxiliary(word) || Verb::of_past(word).is_some(),
        }
    }

    /// How many things the tokens at `places` speak of, and the token that says so.
    fn quantity(&self, places: &[usize]) -> Option<(Quantity, usize)> {
        let mut counted = None;
        for &place in places {
            let (before, next) = (self.word(place.wrapping_sub(1)), self.word(place + 1));
            match self.word(place) {
                "(" => break,
                "full"
                    if before == "the"
                        && self.word(place + 1) != "amount"
                        && details(self.text()).iter().all(|detail| !detail.value.is_money()) =>
                {
                    return Some((Quantity::All, place));
                }
                "both" => return Some((Quantity::AllOf(2), place)),
                "all" if matches!(next, "set" | "done" | "day" | "good" | "right" | "clear") => {}
                "all" if matches!(before, "'s" | "at" | "is") => {}
                "every" | "each"
                    if matches!(next, "" | "other")
                        || UNITS.has(&format!("{next}s"))
                        || next != "one" && !details(next).is_empty() => {}
                "all" | "each" => {
                    let mut rest = (place + 1..place + 4).map(|place| self.word(place));
                    let number = rest.find(|word| *word != "of" && !is_determiner(word)).and_then(count);
                    return Some((number.map_or(Quantity::All, Quantity::AllOf), place));
                }
                "every" | "everyone" | "everybody" | "everything" | "entire" | "whole" | "everywhere" => {
                    return Some((Quantity::All, place));
                }
                word if counted.is_none() && !self.is_attached(place) && self.counts_things(place) => {
                    counted = count(word).map(|number| (Quantity::Count(number), place));
                }
                _ => {}
            }
        }
        counted
    }

    /// Whether a number at `place` belongs to what stands before it, as in "at 3", "Room 3" or "two 3 mm bolts".
    fn is_attached(&self, place: usize) -> bool {
        let Some(last) = place.checked_sub(1) else { return false };
        let before = self.word(last);
        PREPOSITIONS.has(before)
            || self.word(last.wrapping_sub(1)) == "of"
            || self.is_name(last)
            || number_word(before).is_some()
    }

    /// Whether a plural follows the token at `place`, and is no unit of measure.
    fn counts_things(&self, place: usize) -> bool {
        let mut ahead = (place + 1..place + 4)
            .map(|place| self.word(place))
            .take_while(|word| word.starts_with(char::is_alphabetic) && !is_function_word(word));
        ahead.find(|word| word.ends_with('s')).is_some_and(|noun| !UNITS.has(noun))
    }

    /// The noun that `tokens` begin with, after the words that describe it.
    fn counted(&self, tokens: Range<usize>) -> (Vec<String>, Option<String>) {
        let words = tokens
            .map(|place| self.word(place))
            .skip_while(|word| *word == "of" || is_determiner(word) || count(word).is_some());
        let phrase = words
            .filter(|word| *word != "'s" && !NOT_NAMES.has(word))
            .take_while(|word| word.starts_with(char::is_alphanumeric) && !is_function_word(word));
        let mut scope: Vec<_> = phrase.take(5).collect();
        let noun = scope.iter().rposition(|word| word.ends_with('s')).unwrap_or(scope.len().saturating_sub(1));
        let counted = scope.get(noun).map(|noun| stem(noun));
        scope.truncate(noun);
        (scope.into_iter().flat_map(content_stems).collect(), counted)
    }
}

fn count(word: &str) -> Option<usize> {
    word.parse().ok().or_else(|| number_word(word)).filter(|&count| count > 1 && !word.starts_with('0'))
}

impl Claim {
    /// Takes the verb from a noun where the verb says little, as in "the refund was processed" or "Refund ✅".
    pub(super) fn name_verb(&mut self) {
        if self.verb.as_ref().is_some_and(|verb| !verb.is_light()) || self.stance == Stance::Done(super::Force::State) {
            return;
        }
        let nouns = self.heads.iter().chain(
            self.topic
                .iter()
                .filter(|word| !self.names.contains(word) || self.verb.is_none())
                .take(if self.verb.is_some() { 3 } else { 1 }),
        );
        if let Some(verb) = nouns.map(|noun| Verb::of_stem(noun)).find(Verb::is_change) {
            self.verb = Some(verb);
        }
    }
}

fn is_removal(word: &str) -> bool {
    Verb::of_past(word).is_some_and(|verb| verb.is_in(crate::english::Family::Remove))
}
