//! Cuts names and texts into words, and words down to their stems.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

/// Past forms that do not end in -ed, each with its verb.
const IRREGULAR: &str = "sent:send resent:send paid:pay made:make done:do undone:undo set:set reset:reset put:put \
    shut:shut bought:buy sold:sell wrote:write written:write rewrote:rewrite rewritten:rewrite built:build \
    rebuilt:rebuild gave:give given:give froze:freeze frozen:freeze withdrew:withdraw withdrawn:withdraw found:find \
    saw:see seen:see told:tell said:say chose:choose chosen:choose understood:understand took:take taken:take \
    ran:run reran:rerun split:split hid:hide hidden:hide lent:lend tried:try";

static PAST_FORMS: LazyLock<FxHashMap<&str, &str>> =
    LazyLock::new(|| IRREGULAR.split_whitespace().filter_map(|pair| pair.split_once(':')).collect());

static FUNCTION_WORDS: WordList = WordList::new(
    "a an the this that these those my your his her its our their i you he she it we they me him us them there here \
    is are was were be been being am has have had do does did will would can could should may might must shall 's s \
    and or but so if then than as of to in on at for from by with without into onto over under about up out off back \
    not no yes now also just already all both each every any some more very too well please thanks thank ok okay \
    what which who when where how why successfully new following requested per via again still only",
);

/// A set of words, written as one string with spaces between them. Its hash sets are built on first use.
pub(crate) struct WordList {
    written: &'static str,
    words: OnceLock<FxHashSet<&'static str>>,
    stems: OnceLock<FxHashSet<String>>,
}

impl WordList {
    pub(crate) const fn new(written: &'static str) -> Self {
        Self { written, words: OnceLock::new(), stems: OnceLock::new() }
    }

    /// Whether it has exactly this word.
    pub(crate) fn has(&self, word: &str) -> bool {
        self.words.get_or_init(|| self.written.split_whitespace().collect()).contains(word)
    }

    /// Whether it has a word with this stem.
    pub(crate) fn has_stem(&self, wanted: &str) -> bool {
        self.stems.get_or_init(|| self.written.split_whitespace().map(stem).collect()).contains(wanted)
    }

    /// Whether it has any of `words`.
    pub(crate) fn has_any(&self, words: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        words.into_iter().any(|word| self.has(word.as_ref()))
    }
}

/// Whether `word` is a past tense or a past participle.
pub(super) fn is_past_form(word: &str) -> bool {
    let is_regular = word.len() > 4 && word.ends_with("ed") && !word.ends_with("eed");
    is_regular || PAST_FORMS.contains_key(word)
}

/// What the forms of a word share: `cancel`, `canceled`, `cancelled` and `cancellation` have one stem.
pub(crate) fn stem(word: &str) -> String {
    let mut stem = PAST_FORMS.get(word).copied().unwrap_or(word).to_owned();
    // At most one ending of each row is replaced, and at least three letters must stay.
    let endings: [&[(&str, &str)]; 4] = [
        &[("ies", "y"), ("ss", "ss"), ("s", "")],
        &[("ication", "y"), ("ied", "y"), ("ion", ""), ("ment", ""), ("ing", ""), ("eed", "eed"), ("ed", "")],
        &[("e", "")],
        &[("at", "")],
    ];
    for choices in endings {
        let found = choices.iter().find_map(|(ending, new)| Some((stem.strip_suffix(ending)?.len(), new)));
        if let Some((length, new)) = found
            && length >= 3
        {
            stem.replace_range(length.., new);
        }
    }
    if matches!(stem.as_bytes(), [.., a, b] if a == b && a.is_ascii_alphabetic()) {
        stem.pop();
    }
    stem
}

/// The words of a name or a text in lower case: `getOrder`, `get_order` and "Get order" have the same.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut start = None;
    let mut after_lower = false;
    for (at, letter) in text.char_indices() {
        let is_in_word = letter.is_alphanumeric();
        let ends_word = !is_in_word || after_lower && letter.is_uppercase();
        if ends_word && let Some(start) = start.take() {
            words.push(lower_case(&text[start..at]));
        }
        if is_in_word {
            start.get_or_insert(at);
        }
        after_lower = letter.is_lowercase();
    }
    words.extend(start.map(|start| lower_case(&text[start..])));
    words
}

/// Unlike `str::to_lowercase`, this gives a letter the same form wherever it stands in the word.
fn lower_case(word: &str) -> String {
    if word.is_ascii() { word.to_ascii_lowercase() } else { word.chars().flat_map(char::to_lowercase).collect() }
}

/// The stems of the words of `text`.
pub(crate) fn stems(text: &str) -> impl Iterator<Item = String> + use<> {
    words(text).into_iter().map(|word| stem(&word))
}

/// The stems of the words of `text` that say what it is about.
pub(crate) fn content_stems(text: &str) -> impl Iterator<Item = String> + use<> {
    words(text).into_iter().filter(|word| word.len() > 1 && !is_function_word(word)).map(|word| stem(&word))
}

/// Whether `word` is an article, a pronoun, an auxiliary or their like.
pub(crate) fn is_function_word(word: &str) -> bool {
    FUNCTION_WORDS.has(word)
}

/// Whether `text` has the words of `phrase`, whole and in a row, in any case.
pub(crate) fn has_phrase(text: &str, phrase: &str) -> bool {
    let (text, phrase) = (text.to_lowercase(), words(&phrase.to_lowercase()));
    let Some(first) = phrase.first() else { return false };
    text.contains(first) && words(&text).windows(phrase.len()).any(|words| words == phrase)
}

/// `word` without the punctuation around it.
pub(crate) fn bare(word: &str) -> &str {
    word.trim_matches(|letter: char| !letter.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_of_a_word_share_a_stem_that_no_other_has() {
        let groups = [
            "cancel canceled cancelled cancellations",
            "modify modified modification",
            "create created creation",
            "pay paid payment",
            "address addresses",
            "refund refunded refunds",
            "refundable",
        ];
        let stems = groups.map(|group| group.split(' ').map(stem).collect::<std::collections::BTreeSet<_>>());
        assert!(stems.iter().all(|stems| stems.len() == 1), "{stems:?}");
        assert!(stems.windows(2).all(|pair| pair[0] != pair[1]));
    }
}
