//! The English vocabulary with which the judge reads tool names, results and replies.
//!
//! No list here names a data set's task or tool.

mod pattern;
mod verb;
mod word;

pub(super) use self::pattern::{Pattern, pattern};
pub(super) use self::verb::{Family, Verb};
pub(super) use self::word::{WordList, bare, content_stems, has_phrase, is_function_word, stem, stems, words};
