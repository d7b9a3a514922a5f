//! Compares known text with masked text, whichever detector made its pseudonyms.
//!
//! A pseudonym cannot be reversed. A reader with the key can still test a guess against it, and a hint can rule a
//! word out.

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
/// How many values are tried in one comparison before it is given up as undecided.
const MOST_GUESSES: usize = 10_000;

impl MaskView {
    /// `masked` with each pseudonym whose value stands in `known` replaced by that value.
    pub fn reveal<'a>(&self, masked: &'a str, known: &str) -> Cow<'a, str> {
        let Some(key) = self.key() else { return masked.into() };
        if pseudonym::find(masked).next().is_none() {
            return masked.into();
        }
        let labels: BTreeSet<_> =
            pseudonym::find(masked).map(|hidden| pseudonym::spelling_class(hidden.label)).collect();
        let mut values = HashMap::new();
        for guess in spans(known).take(MOST_GUESSES) {
            for label in labels.iter().filter(|label| pseudonym::could_be(label, guess)) {
                values.insert(pseudonym::value_digits(key, label, guess), guess);
            }
        }
        let mut revealed = String::new();
        let mut copied = 0;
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
        // Every position in `expected` at which the value behind the next pseudonym could start.
        let mut starts = BTreeSet::new();
        if expected.starts_with(&masked[..start]) {
            starts.insert(start);
        }
        let mut guesses = 0;
        for (index, pseudonym) in hidden.iter().enumerate() {
            let next = hidden.get(index + 1);
            let clear = &masked[pseudonym.range.end..next.map_or(masked.len(), |next| next.range.start)];
            let mut next_starts = BTreeSet::new();
            for start in starts {
                // The value can end only where `expected` goes on with the clear text that follows the pseudonym.
                for end in start + 1..=expected.len() {
                    let Some(rest) = expected.get(end..) else { continue };
                    let clear_follows = if next.is_some() { rest.starts_with(clear) } else { rest == clear };
                    if !clear_follows {
                        continue;
                    }
                    guesses += 1;
                    if guesses > MOST_GUESSES {
                        return None;
                    }
                    if self.may_be(pseudonym, &expected[start..end]) {
                        next_starts.insert(end + clear.len());
                    }
                }
            }
            starts = next_starts;
        }
        if !starts.contains(&expected.len()) {
            return Some(false);
        }
        // Without the key, a guess that fits a pseudonym is possible but not proven.
        if self.has_key() || hidden.is_empty() { Some(true) } else { None }
    }

    /// Whether `guess` is the value behind `hidden`, or, without the key, whether it could be.
    fn may_be(&self, hidden: &Pseudonym<'_>, guess: &str) -> bool {
        let Some(key) = self.key() else { return self.admits(hidden, &text::fold(guess), Bounds::of_phrase(guess)) };
        hidden.is_spelt(key, guess) || hidden.is_spelt(key, Decoded::new(guess).text())
    }

    /// Whether `phrase` could stand in the text that `masked` was made from, in or across a masked value.
    pub fn may_hide(&self, masked: &str, phrase: &str) -> bool {
        self.search(masked, phrase, Bounds::of_phrase(phrase))
    }

    /// Like [`may_hide`](Self::may_hide), for characters that may stand inside a word. Hints rule out far fewer of those.
    pub fn may_hide_fragment(&self, masked: &str, fragment: &str) -> bool {
        self.search(masked, fragment, Bounds::None)
    }

    /// Follows the words of `phrase` through the clear and the masked parts of `masked` in turn.
    ///
    /// In `write to [email:…] today`, the phrase "to ada" may begin in the clear and end inside the pseudonym.
    fn search(&self, masked: &str, phrase: &str, bounds: Bounds) -> bool {
        let hidden: Vec<_> = pseudonym::find(masked).collect();
        if hidden.is_empty() {
            return false;
        }
        let folded = text::fold(phrase);
        let wanted: Vec<_> = words(&folded).take(MOST_WORDS).collect();
        if wanted.is_empty() {
            return hidden.iter().any(|pseudonym| self.admits(pseudonym, &folded, bounds));
        }
        let whole_label = self.whole_label(phrase);
        let search = &Search { folded: &folded, wanted, bounds };
        // The partial matches that reach the end of the last pseudonym, each as its count of wanted words.
        let mut reached = BTreeSet::new();
        let mut copied = 0;
        for pseudonym in &hidden {
            let clear = text::fold(&masked[copied..pseudonym.range.start]);
            if search.ends_in(&reached, &clear) {
                return true;
            }
            let mut next_reached = BTreeSet::new();
            // A phrase that is one whole value, such as a card number, cannot be a part of another of its kind.
            if whole_label != Some(pseudonym.label) {
                for start in search.starts_after(&reached, &clear) {
                    for end in start + 1..=search.wanted.len() {
                        if self.admits(pseudonym, search.part(start, end), bounds) {
                            next_reached.insert(end);
                        }
                    }
                }
            }
            reached = next_reached;
            if reached.contains(&search.wanted.len()) || self.splits_a_word(masked, pseudonym, search) {
                return true;
            }
            copied = pseudonym.range.end;
        }
        search.ends_in(&reached, &text::fold(&masked[copied..]))
    }

    /// Whether a wanted word could be partly in the clear and partly behind `hidden`, as in `-pVALUE`.
    fn splits_a_word(&self, masked: &str, hidden: &Pseudonym<'_>, search: &Search<'_>) -> bool {
        let (before, after) = (&masked[..hidden.range.start], &masked[hidden.range.end..]);
        let head = text::fold(&before[before.trim_end_matches(char::is_alphanumeric).len()..]);
        let tail = text::fold(&after[..after.len() - after.trim_start_matches(char::is_alphanumeric).len()]);
        let head = words(&head).last();
        let tail = words(&tail).next();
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
        stem(found) == stem(wanted) || (self.bounds == Bounds::None && found.contains(wanted))
    }

    /// Whether the start of `clear` completes one of the partial matches in `reached`.
    fn ends_in(&self, reached: &BTreeSet<usize>, clear: &str) -> bool {
        reached.iter().any(|&count| {
            let mut found = words(clear);
            self.wanted[count..].iter().all(|word| found.next().is_some_and(|found| self.is_alike(found, word)))
        })
    }

    /// The partial matches that reach the end of `clear`, each as its count of wanted words.
    fn starts_after(&self, reached: &BTreeSet<usize>, clear: &str) -> BTreeSet<usize> {
        let found: Vec<_> = words(clear).collect();
        let alike = |found: &[&str], wanted: &[&str]| found.iter().zip(wanted).all(|(a, b)| self.is_alike(a, b));
        let mut counts = BTreeSet::new();
        // Matches that begin within `clear`. The empty match is always one of them.
        for count in 0..self.wanted.len().min(found.len() + 1) {
            if alike(&found[found.len() - count..], &self.wanted) {
                counts.insert(count);
            }
        }
        // Matches that began earlier and run through all of `clear`.
        for &count in reached {
            if count + found.len() < self.wanted.len() && alike(&found, &self.wanted[count..]) {
                counts.insert(count + found.len());
            }
        }
        counts
    }
}

/// The stretches of `text` that start and end at the edge of a word or a sign, the shortest at each start first.
fn spans(text: &str) -> impl Iterator<Item = &str> {
    let is_edge = |at: &usize| {
        let before = text[..*at].chars().next_back();
        let after = text[*at..].chars().next();
        !(before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric))
    };
    let edges: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).filter(is_edge).collect();
    let pairs = (0..edges.len()).flat_map(move |first| {
        let last = edges.len().min(first + 2 * MOST_WORDS_A_VALUE);
        edges[first + 1..last].iter().map(|&end| (edges[first], end)).collect::<Vec<_>>()
    });
    pairs.map(|(start, end)| &text[start..end]).filter(|span| span.trim() == *span)
}
