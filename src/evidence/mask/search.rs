//! Holds known text against masked text, whichever detector made its pseudonyms.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use seamline_core::text;

use super::MaskView;
use super::decode::Decoded;
use super::hint::{Bounds, stem, words};
use super::pseudonym::{self, Pseudonym};

/// How many words of known text are tried as one value.
const MOST_WORDS_A_VALUE: usize = 24;
/// How many words of a phrase are followed through the text. A longer phrase is taken by its start.
const MOST_WORDS: usize = 32;
/// How many values are tried in one comparison. Past that, it cannot be told.
const MOST_GUESSES: usize = 10_000;

impl MaskView {
    /// `masked` with each pseudonym whose value stands in `known` replaced by that value.
    pub fn reveal<'a>(&self, masked: &'a str, known: &str) -> Cow<'a, str> {
        let Some(key) = self.key().filter(|_| pseudonym::find(masked).next().is_some()) else { return masked.into() };
        let labels: BTreeSet<_> =
            pseudonym::find(masked).map(|hidden| pseudonym::spelling_class(hidden.label)).collect();
        let mut values = HashMap::new();
        for guess in spans(known).take(MOST_GUESSES) {
            for label in labels.iter().filter(|label| pseudonym::could_be(label, guess)) {
                values.insert(pseudonym::value_digits(key, label, guess), guess);
            }
        }
        let (mut revealed, mut copied) = (String::new(), 0);
        for hidden in pseudonym::find(masked) {
            if let Some(value) = values.get(hidden.value) {
                revealed.extend([&masked[copied..hidden.range.start], value]);
                copied = hidden.range.end;
            }
        }
        Cow::Owned(revealed + &masked[copied..])
    }

    /// Whether the text that `masked` was made from is exactly `expected`. `None` if that cannot be told.
    pub fn is_text(&self, masked: &str, expected: &str) -> Option<bool> {
        let hidden: Vec<_> = pseudonym::find(masked).collect();
        let start = hidden.first().map_or(masked.len(), |first| first.range.start);
        // Where in `expected` the next value could start.
        let mut starts = BTreeSet::from_iter(expected.starts_with(&masked[..start]).then_some(start));
        let mut guesses = 0;
        for (place, one) in hidden.iter().enumerate() {
            let clear = &masked[one.range.end..hidden.get(place + 1).map_or(masked.len(), |next| next.range.start)];
            let mut next_starts = BTreeSet::new();
            for start in starts {
                let ends = (start + 1..=expected.len()).filter(|&end| {
                    let rest = expected.get(end..);
                    if place + 1 == hidden.len() {
                        rest == Some(clear)
                    } else {
                        rest.is_some_and(|rest| rest.starts_with(clear))
                    }
                });
                for end in ends {
                    guesses += 1;
                    if guesses > MOST_GUESSES {
                        return None;
                    }
                    next_starts.extend(self.may_be(one, &expected[start..end]).then_some(end + clear.len()));
                }
            }
            starts = next_starts;
        }
        let fits = starts.contains(&expected.len());
        (!fits || self.has_key() || hidden.is_empty()).then_some(fits)
    }

    fn may_be(&self, hidden: &Pseudonym<'_>, guess: &str) -> bool {
        let Some(key) = self.key() else { return self.admits(hidden, &text::fold(guess), Bounds::of_phrase(guess)) };
        [guess, Decoded::new(guess).text()].iter().any(|guess| hidden.is_spelt(key, guess))
    }

    /// Whether `phrase` could stand in the text that `masked` was made from, in or across a masked value.
    pub fn may_hide(&self, masked: &str, phrase: &str) -> bool {
        self.search(masked, phrase, Bounds::of_phrase(phrase))
    }

    /// The same of characters that may stand inside a word, about which hints say much less.
    pub fn may_hide_fragment(&self, masked: &str, fragment: &str) -> bool {
        self.search(masked, fragment, Bounds::None)
    }

    fn search(&self, masked: &str, phrase: &str, bounds: Bounds) -> bool {
        let hidden: Vec<_> = pseudonym::find(masked).collect();
        if hidden.is_empty() {
            return false;
        }
        let folded = text::fold(phrase);
        let wanted: Vec<_> = words(&folded).take(MOST_WORDS).collect();
        if wanted.is_empty() {
            return hidden.iter().any(|one| self.admits(one, &folded, bounds));
        }
        let whole_label = self.whole_label(phrase);
        let is_whole = |one: &Pseudonym<'_>| whole_label == Some(one.label);
        let search = &Search { folded: &folded, wanted, bounds };
        // How many of the wanted words the text so far could end with, where the last came out of a masked value.
        let mut reached = BTreeSet::new();
        let mut copied = 0;
        for one in &hidden {
            let clear = text::fold(&masked[copied..one.range.start]);
            if search.ends_in(&reached, &clear) {
                return true;
            }
            let starts = search.starts_after(&reached, &clear);
            let ends = |start: usize| {
                (start + 1..=search.wanted.len()).filter(move |&end| self.admits(one, search.part(start, end), bounds))
            };
            reached = if is_whole(one) { BTreeSet::new() } else { starts.into_iter().flat_map(ends).collect() };
            if reached.contains(&search.wanted.len()) || self.splits_a_word(masked, one, search) {
                return true;
            }
            copied = one.range.end;
        }
        search.ends_in(&reached, &text::fold(&masked[copied..]))
    }

    /// A value may be a part of a word, as in `-pVALUE`, and then a wanted word may be partly in the clear.
    fn splits_a_word(&self, masked: &str, hidden: &Pseudonym<'_>, search: &Search<'_>) -> bool {
        let (before, after) = (&masked[..hidden.range.start], &masked[hidden.range.end..]);
        let head = text::fold(&before[before.trim_end_matches(char::is_alphanumeric).len()..]);
        let tail = text::fold(&after[..after.len() - after.trim_start_matches(char::is_alphanumeric).len()]);
        let (head, tail) = (words(&head).last(), words(&tail).next());
        let is_hidden =
            |rest: Option<&str>, bounds| rest.is_some_and(|rest| !rest.is_empty() && self.admits(hidden, rest, bounds));
        search.wanted.iter().any(|word| {
            is_hidden(head.and_then(|head| word.strip_prefix(head)), search.bounds)
                || is_hidden(tail.and_then(|tail| word.strip_suffix(tail)), Bounds::None)
        })
    }
}

/// A phrase as its words. In clear text the signs between words are ignored, which only makes a match more likely.
struct Search<'a> {
    folded: &'a str,
    wanted: Vec<&'a str>,
    bounds: Bounds,
}

impl Search<'_> {
    /// The phrase from word `start` up to word `end`, with the signs between.
    fn part(&self, start: usize, end: usize) -> &str {
        let place = |word: &str| word.as_ptr().addr() - self.folded.as_ptr().addr();
        &self.folded[place(self.wanted[start])..place(self.wanted[end - 1]) + self.wanted[end - 1].len()]
    }

    fn is_alike(&self, found: &str, wanted: &str) -> bool {
        stem(found) == stem(wanted) || self.bounds == Bounds::None && found.contains(wanted)
    }

    /// Whether `clear` begins with the rest of the phrase, after any of the counts in `reached`.
    fn ends_in(&self, reached: &BTreeSet<usize>, clear: &str) -> bool {
        reached.iter().any(|&count| {
            let mut found = words(clear);
            self.wanted[count..].iter().all(|word| found.next().is_some_and(|found| self.is_alike(found, word)))
        })
    }

    /// How many of the wanted words the text could end with, once `clear` has followed.
    fn starts_after(&self, reached: &BTreeSet<usize>, clear: &str) -> BTreeSet<usize> {
        let found: Vec<_> = words(clear).collect();
        let alike = |found: &[&str], wanted: &[&str]| found.iter().zip(wanted).all(|(a, b)| self.is_alike(a, b));
        let begun = (0..self.wanted.len().min(found.len() + 1))
            .filter(|&count| alike(&found[found.len() - count..], &self.wanted));
        let carried = reached
            .iter()
            .filter(|&&count| count + found.len() < self.wanted.len() && alike(&found, &self.wanted[count..]));
        begun.chain(carried.map(|count| count + found.len())).collect()
    }
}

/// The stretches of `text` that start and end at the edge of a word or a sign, the shortest at each start first.
fn spans(text: &str) -> impl Iterator<Item = &str> {
    let is_edge = |at: &usize| {
        let (before, after) = (text[..*at].chars().next_back(), text[*at..].chars().next());
        !(before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric))
    };
    let edges: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).filter(is_edge).collect();
    let pairs = (0..edges.len()).flat_map(move |first| {
        let last = edges.len().min(first + 2 * MOST_WORDS_A_VALUE);
        edges[first + 1..last].iter().map(|&end| (edges[first], end)).collect::<Vec<_>>()
    });
    pairs.map(|(start, end)| &text[start..end]).filter(|span| span.trim() == *span)
}
