//! Searches once for all keywords, and runs the detector that each one calls for.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::{Hit, column, command, key_block, mentioned};
use crate::mask::decode::Decoded;
use crate::mask::name::Name;

/// Parts of the names that [`mentioned`] reads. A keyword of fewer than four bytes would slow the search severalfold.
const NAMES: [&str; 17] = [
    "pass",
    "secret",
    "token",
    "ikey",
    "_key",
    "-key",
    ".key",
    " key",
    "phone",
    "pwd>",
    "contrase",
    "senha",
    "kennwort",
    "wachtwoord",
    "authoriz",
    "login",
    "credential",
];

/// The detector that a keyword calls for. The rules of [`command`] may run besides.
#[derive(Clone, Copy)]
enum Detector {
    Name,
    KeyBlock,
    Table,
    CommandOnly,
}

struct Keyword {
    text: &'static str,
    detector: Detector,
    has_command_rules: bool,
}

/// The searcher, and the keywords in the order of its patterns.
static KEYWORDS: LazyLock<(AhoCorasick, Vec<Keyword>)> = LazyLock::new(|| {
    let mut all: Vec<_> = NAMES.into_iter().map(|name| (name, Detector::Name)).collect();
    all.extend(key_block::KEYWORDS.map(|keyword| (keyword, Detector::KeyBlock)));
    all.extend(column::UNDERLINES.map(|underline| (underline, Detector::Table)));
    all.extend(command::RULES.iter().map(|rule| (rule.keyword, Detector::CommandOnly)));
    let mut keywords: Vec<Keyword> = Vec::new();
    for (text, detector) in all {
        if keywords.iter().all(|known| known.text != text) {
            let has_command_rules = command::RULES.iter().any(|rule| rule.keyword == text);
            keywords.push(Keyword { text, detector, has_command_rules });
        }
    }
    let texts = keywords.iter().map(|keyword| keyword.text);
    let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts);
    (searcher.expect("there are few keywords"), keywords)
});

/// Adds the hits that begin with a keyword.
pub(super) fn find(decoded: &Decoded<'_>, hits: &mut Vec<Hit<'_>>) {
    let text = decoded.text();
    let (searcher, keywords) = &*KEYWORDS;
    // The search is several times as fast when it need not ignore case itself.
    let lower = text.to_ascii_lowercase();
    // How far each detector has read, so that none reads any text twice.
    let mut names_end = 0;
    let mut blocks_end = 0;
    let mut tables_end = column::find_at_start(text, hits);
    let mut commands_run = Vec::new();
    for found in searcher.find_iter(&lower) {
        let keyword = &keywords[found.pattern()];
        let at = found.start();
        match keyword.detector {
            Detector::Name if at >= names_end => {
                // Some keywords begin with the sign before the word.
                let word = mentioned::word_at(text, at + 1);
                let name = Name::of(&text[word.clone()]);
                if name.is_some() && at >= tables_end && column::is_in_cell(text, &word) {
                    tables_end = column::find_around(text, at, hits);
                }
                names_end = mentioned::find(decoded, word, name, hits);
            }
            Detector::KeyBlock if at >= blocks_end => blocks_end = key_block::find(text, at, hits),
            Detector::Table if at >= tables_end => tables_end = column::find_above(text, at, hits),
            _ => {}
        }
        if keyword.has_command_rules && !commands_run.contains(&keyword.text) {
            commands_run.push(keyword.text);
            command::find(text, keyword.text, hits);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keywords_are_few_and_long_enough_for_the_vector_search() {
        let (_, keywords) = &*KEYWORDS;
        assert!(keywords.len() <= 64 && keywords.iter().all(|keyword| keyword.text.len() >= 4));
    }
}
