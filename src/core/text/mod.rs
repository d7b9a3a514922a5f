//! One way to compare text. It knows nothing of catalogs, masking or verdicts.
//!
//! [`fold`] evens out characters, [`has_phrase`] looks for whole words and numbers, and [`amount`] reads a figure.

mod characters;
mod consent;
mod markdown;
mod numbers;
mod shorten;
mod words;

use std::borrow::Cow;

pub use self::characters::{composed, fold, normalize};
pub use self::consent::{Consent, tells_of_stopping, without_negated};
pub use self::markdown::without_markdown;
pub use self::numbers::amount;
pub use self::shorten::{shortened, without_middle};

/// Whether `text` has `phrase` as whole words and numbers, however either is typeset.
pub fn has_phrase(text: &str, phrase: &str) -> bool {
    readings(text).any(|reading| {
        numbers::spellings(&reading, phrase).any(|(text, phrase)| words::has_whole_words(&text, &phrase))
    })
}

/// Whether something in `text` begins with `phrase`, as "production" does with `prod` and "rm -rfv" with `rm -rf`.
pub fn has_beginning(text: &str, phrase: &str) -> bool {
    words::has_beginning(&fold(text), &fold(phrase))
}

/// The text as written and as a person reads it. Neither is enough alone: `__init__.py` is also valid Markdown.
fn readings(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let others = [without_markdown, words::with_identifiers_split].into_iter().filter_map(|read| read(text));
    std::iter::once(Cow::Borrowed(text)).chain(others.map(Cow::Owned))
}

#[cfg(test)]
mod tests;
