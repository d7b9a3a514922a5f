//! The English vocabulary with which the judge reads tool names, results and replies.
//!
//! No list here names a data set's task or tool.

mod verb;
mod word;

pub(super) use self::verb::{Family, Verb};
pub(super) use self::word::{WordList, bare, content_stems, has_phrase, is_function_word, stem, stems, words};

/// Compiles a pattern that is written in the source.
pub(super) fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("it is valid")
}
