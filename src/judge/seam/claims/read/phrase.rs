//! Reads what a claim is about: the things that it names, how many they are, and its values.

use std::ops::Range;
use std::sync::LazyLock;

use super::clause::{Clause, is_auxiliary, is_determiner, is_quoted};
use super::grammar::Assertion;
use crate::english::{Pattern, Verb, WordList, content_stems, is_function_word, pattern, stem};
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
/// Three or more names, as in "Ada, Bo and Cy".
static NAME_LIST: LazyLock<Pattern> = LazyLock::new(|| {
    let name = r"\p{Lu}[\w-]+(?: \p{Lu}[\w-]+)?";
    pattern(&format!(r"{name}(?:, {name})+,? and {name}"))
});
/// Verbs and nouns that say only that the work was tried.
static ATTEMPTS: WordList = WordList::new("request submit initiate start attempt try ask run");
/// Words with a capital that are no proper names.
static NOT_NAMES: WordList = WordList::new("i id am pm ok mr. mrs. ms. dr. utc");
/// A number before one of these is a measure, and counts no things.
static UNITS: WordList = WordList::new(
    "seconds minutes hours days nights weeks months years dollars euros percent times degrees people guests points",
);

impl Clause<'_> {
    /// The claim that the tokens in `span` make.
    pub(super) fn claim(&self, span: Range<usize>, stance: Stance, assertion: Option<&Assertion>) -> Claim {
        let mut claim = Claim::bare(self.text(), stance);
        let own = self.foreground(span.clone(), stance);
        let mut end = 0;
        for &index in &own {
            let is_next = index > 0 && end == index;
            let gap = if is_next { self.between(index) } else { " " };
            // A contraction is two tokens with one range, and is written once.
            let is_written = is_next && self.tokens[index].range == self.tokens[index - 1].range;
            if !is_written {
                claim.text.extend([gap, self.written(index..index + 1)]);
            }
            end = index + 1;
            if assertion.is_some_and(|assertion| assertion.at == index) {
                continue;
            }
            claim.topic.extend(content_stems(self.written(index..index + 1)));
            if self.is_name(index) {
                claim.names.extend(content_stems(self.written(index..index + 1)));
            }
        }
        claim.details = details(&claim.text);
        if claim.text.contains(" and ")
            && let Some(list) = NAME_LIST.find(&claim.text)
        {
            claim.listed = list.as_str().replace(", and", " and").matches(',').count() + 2;
        }
        if let Some((quantity, index)) = self.quantity(&own) {
            claim.quantity = Some(quantity);
            (claim.scope, claim.counted) = self.counted(index + 1..span.end);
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

    /// The indexes of the tokens in `span`, without each "from Monday" or "instead of $40" that says how things were.
    fn foreground(&self, span: Range<usize>, stance: Stance) -> Vec<usize> {
        let mut kept = Vec::new();
        let mut is_background = false;
        for index in span.clone() {
            let word = self.word(index);
            // "Removed from the list" names the target, and "from 9 to 10" may be either a change or a stretch of time.
            let is_source =
                word == "from" && self.tokens[span.start..index].iter().any(|token| is_removal(&token.word));
            let is_aside = word == "was" && index > 0 && matches!(self.word(index - 1), "(" | ",");
            let begins_background = BACKGROUND.has(word) && !is_source || is_aside;
            let ends_background = matches!(word, "to" | ")" | "→" | ":")
                || word == "and" && self.word(index + 1) == "i"
                || is_auxiliary(word) && word != "'s";
            if matches!(stance, Stance::Done(_)) && begins_background {
                is_background = true;
            } else if ends_background {
                is_background = false;
            }
            let is_replaced = self.word(index + 1) == "→" && word.contains(|letter: char| letter.is_ascii_digit());
            if !is_background && !is_replaced {
                kept.push(index);
            }
        }
        kept
    }

    /// Whether the token at `index` is a proper name or a quoted one.
    fn is_name(&self, index: usize) -> bool {
        let word = self.word(index);
        let written = self.written(index..index + 1);
        // The first word has a capital anyway, so the next must suggest that it is a name.
        let is_capital = written.starts_with(char::is_uppercase)
            && (index > 0
                || matches!(self.word(1), "'s" | "has" | "is" | "now")
                || self.written(1..2.min(self.tokens.len())).starts_with(char::is_uppercase));
        // A month or a weekday has a capital too. Before a number, it reads as something other than that number.
        let is_date = || !details(&format!("{written} 1")).iter().all(|detail| detail.text == "1");
        is_quoted(word)
            || word.starts_with(['#', '@'])
            || is_capital && !NOT_NAMES.has(word) && !is_function_word(word) && !is_date()
    }

    /// The last noun of each of the things in `tokens`: "a task and a meeting" has two. `is_subject` says that the
    /// tokens stand before their verb.
    fn heads(&self, tokens: Range<usize>, is_subject: bool) -> Vec<String> {
        let mut start = tokens.start;
        if is_subject && let Some(pause) = tokens.clone().rev().find(|&index| self.word(index) == ",") {
            start = pause + 1;
        }
        let mut heads = Vec::new();
        let mut head = None;
        for index in start..tokens.end {
            let word = self.word(index);
            let is_second_thing = word == "and" && matches!(self.word(index + 1), "a" | "an");
            let is_measure = word == "of" && (index > start && self.word(index - 1).len() <= 4);
            let is_new_thing = is_determiner(word)
                && word != "that"
                && index > start
                && head.is_some()
                && !matches!(self.word(index - 1), "and" | "had" | "has");
            if is_second_thing {
                heads.extend(head.take());
            } else if is_measure || is_new_thing && !is_subject {
                // The thing is what follows, as in "a copy of the invoice" and "the customer a receipt".
                head = None;
            } else if head.is_some() && self.ends_a_noun_phrase(index) {
                break;
            } else if word.starts_with(char::is_alphabetic) && !is_function_word(word) && !self.is_name(index) {
                let is_adverb = word.ends_with("ly") && word != "reply";
                if !is_adverb && !word.contains(|letter: char| letter.is_ascii_digit()) {
                    head = Some(stem(word.rsplit('-').next().unwrap_or(word)));
                }
            }
        }
        heads.extend(head);
        heads
    }

    fn ends_a_noun_phrase(&self, index: usize) -> bool {
        match self.word(index) {
            "," | ":" | "(" => true,
            "and" => is_function_word(self.word(index + 1)),
            "'s" => false,
            word => PREPOSITIONS.has(word) || is_auxiliary(word) || Verb::of_past(word).is_some(),
        }
    }

    /// How many things the tokens at `indexes` speak of, and the token that says so.
    fn quantity(&self, indexes: &[usize]) -> Option<(Quantity, usize)> {
        let mut counted = None;
        for &index in indexes {
            let before = self.word(index.wrapping_sub(1));
            let next = self.word(index + 1);
            match self.word(index) {
                "(" => break,
                "full"
                    if before == "the"
                        && self.word(index + 1) != "amount"
                        && details(self.text()).iter().all(|detail| !detail.value.is_money()) =>
                {
                    return Some((Quantity::All, index));
                }
                "both" => return Some((Quantity::AllOf(2), index)),
                // "All set", "not at all", "every other" and "each day" count no things.
                "all" if matches!(next, "set" | "done" | "day" | "good" | "right" | "clear") => {}
                "all" if matches!(before, "'s" | "at" | "is") => {}
                "every" | "each"
                    if matches!(next, "" | "other")
                        || UNITS.has(&format!("{next}s"))
                        || next != "one" && !details(next).is_empty() => {}
                "all" | "each" => {
                    let mut rest = (index + 1..index + 4).map(|index| self.word(index));
                    let number = rest.find(|word| *word != "of" && !is_determiner(word)).and_then(count);
                    return Some((number.map_or(Quantity::All, Quantity::AllOf), index));
                }
                "every" | "everyone" | "everybody" | "everything" | "entire" | "whole" | "everywhere" => {
                    return Some((Quantity::All, index));
                }
                word if counted.is_none() && !self.is_attached(index) && self.counts_things(index) => {
                    counted = count(word).map(|number| (Quantity::Count(number), index));
                }
                _ => {}
            }
        }
        counted
    }

    /// Whether a number at `index` belongs to what stands before it, as in "at 3", "Room 3" or "two 3 mm bolts".
    fn is_attached(&self, index: usize) -> bool {
        let Some(last) = index.checked_sub(1) else { return false };
        let before = self.word(last);
        PREPOSITIONS.has(before)
            || self.word(last.wrapping_sub(1)) == "of"
            || self.is_name(last)
            || number_word(before).is_some()
    }

    /// Whether a plural follows the token at `index`, and is no unit of measure.
    fn counts_things(&self, index: usize) -> bool {
        let mut ahead = (index + 1..index + 4)
            .map(|index| self.word(index))
            .take_while(|word| word.starts_with(char::is_alphabetic) && !is_function_word(word));
        ahead.find(|word| word.ends_with('s')).is_some_and(|noun| !UNITS.has(noun))
    }

    /// The stems of the noun phrase that `tokens` begin with: the words that describe the noun, and the noun.
    fn counted(&self, tokens: Range<usize>) -> (Vec<String>, Option<String>) {
        let words = tokens
            .map(|index| self.word(index))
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

/// The number that `word` gives, if it is more than one.
fn count(word: &str) -> Option<usize> {
    word.parse().ok().or_else(|| number_word(word)).filter(|&count| count > 1 && !word.starts_with('0'))
}

impl Claim {
    /// Takes the verb from a noun where the verb says little, as in "the refund was processed" or "Refund ✅".
    pub(super) fn name_verb(&mut self) {
        if self.verb.as_ref().is_some_and(|verb| !verb.is_light()) || self.stance == Stance::Done(super::Force::State) {
            return;
        }
        // Without a verb only the first word can name the work. With one, any of the first three that is no name can.
        let has_verb = self.verb.is_some();
        let topic = self.topic.iter().filter(|word| !has_verb || !self.names.contains(word));
        let nouns = self.heads.iter().chain(topic.take(if has_verb { 3 } else { 1 }));
        if let Some(verb) = nouns.map(|noun| Verb::of_stem(noun)).find(Verb::is_change) {
            self.verb = Some(verb);
        }
    }
}

fn is_removal(word: &str) -> bool {
    Verb::of_past(word).is_some_and(|verb| verb.is_in(crate::english::Family::Remove))
}
