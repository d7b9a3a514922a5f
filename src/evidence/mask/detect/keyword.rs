//! Finds the words that send a detector to look closer.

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

/// What a keyword calls for. One that begins a rule of [`command`] calls for that too.
#[derive(Clone, Copy)]
enum Lead {
    Name,
    KeyBlock,
    Table,
    Nothing,
}

struct Keyword {
    text: &'static str,
    lead: Lead,
    has_rules: bool,
}

static KEYWORDS: LazyLock<(AhoCorasick, Vec<Keyword>)> = LazyLock::new(|| {
    let mut leads: Vec<_> = NAMES.into_iter().map(|name| (name, Lead::Name)).collect();
    leads.extend(key_block::KEYWORDS.map(|keyword| (keyword, Lead::KeyBlock)));
    leads.extend(column::RULES.map(|rule| (rule, Lead::Table)));
    leads.extend(command::RULES.iter().map(|rule| (rule.keyword, Lead::Nothing)));
    let mut keywords: Vec<Keyword> = Vec::new();
    for (text, lead) in leads {
        if keywords.iter().all(|known| known.text != text) {
            keywords.push(Keyword { text, lead, has_rules: command::RULES.iter().any(|rule| rule.keyword == text) });
        }
    }
    let texts = keywords.iter().map(|keyword| keyword.text);
    let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts);
    (searcher.expect("there are few keywords"), keywords)
});

/// Adds the hits that begin with a keyword.
pub(super) fn find(decoded: &Decoded<'_>, hits: &mut Vec<Hit<'_>>) {
    let (text, (searcher, keywords)) = (decoded.text(), &*KEYWORDS);
    // The search is several times as fast when it need not ignore case itself.
    let lower = text.to_ascii_lowercase();
    // How far each kind of lead has been followed, so that no text is read twice for one.
    let (mut names, mut blocks, mut tables) = (0, 0, column::find_at_start(text, hits));
    let mut commands = Vec::new();
    for found in searcher.find_iter(&lower) {
        let (keyword, at) = (&keywords[found.pattern()], found.start());
        match keyword.lead {
            Lead::Name if at >= names => {
                // Some keywords begin with the sign before the word.
                let word = mentioned::word_at(text, at + 1);
                let name = Name::of(&text[word.clone()]);
                if name.is_some() && at >= tables && column::is_in_cell(text, &word) {
                    tables = column::find_around(text, at, hits);
                }
                names = mentioned::find(decoded, word, name, hits);
            }
            Lead::KeyBlock if at >= blocks => blocks = key_block::find(text, at, hits),
            Lead::Table if at >= tables => tables = column::find_above(text, at, hits),
            _ => {}
        }
        if keyword.has_rules && !commands.contains(&keyword.text) {
            commands.push(keyword.text);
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
