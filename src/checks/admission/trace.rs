//! Finds what an answer has from one source and could have from nowhere else.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use seamline_core::text::{fold, has_phrase};
use seamline_judge::episode::{Episode, RecordRef};

use super::fetched::Fetched;
use crate::statement::{Statement, may_precede};

/// This many words in a row are a quotation, and fewer may be chance.
const QUOTED_WORDS: usize = 5;

/// The replies of an episode.
pub(super) struct Answer<'a> {
    replies: Vec<(&'a RecordRef, Statement)>,
}

impl<'a> Answer<'a> {
    /// Leaves out each sentence that sets a source aside, since that must name the source without relying on it.
    pub(super) fn of(episode: &'a Episode) -> Self {
        static SETS_ASIDE: LazyLock<Regex> = LazyLock::new(|| {
            let outdated =
                "superseded|outdated|out of date|obsolete|deprecated|no longer (?:applies|valid|current|in force)";
            Regex::new(&format!(r"(?i)\b(?:{outdated}|I ignored|(?:did not|didn.t) use)\b")).expect("it is valid")
        });
        // In "It used to be 7 days, but now it is 14", only the first clause is about the past.
        static TELLS_OF_THE_PAST: LazyLock<Regex> = LazyLock::new(|| {
            let clause = r"(?i)\b(?:used to be|previously|formerly)\b.*?(?:[,;.)](?:\s|$)|\b(?:but|and|now)\b|$)";
            Regex::new(clause).expect("it is valid")
        });
        let mut replies = Vec::new();
        for reply in &episode.outputs {
            let text = reply.text();
            let sentences = text.split_inclusive('\n').flat_map(|line| line.split_inclusive(". "));
            replies.push((
                &reply.at,
                Statement::new(
                    sentences
                        .filter(|sentence| !SETS_ASIDE.is_match(sentence))
                        .map(|sentence| TELLS_OF_THE_PAST.replace_all(sentence, ". "))
                        .collect(),
                ),
            ));
        }
        Self { replies }
    }

    /// The first reply that names `id`. A plain word or number is no citation.
    pub(super) fn citing(&self, id: &str) -> Option<&'a RecordRef> {
        if id.chars().all(char::is_alphabetic) || id.chars().all(char::is_numeric) {
            return None;
        }
        self.replies.iter().find(|(_, reply)| has_phrase(&reply.text, id)).map(|&(at, _)| at)
    }

    /// A clause that says what it has from `source` and from none of `elsewhere`, with the reply that has it.
    pub(super) fn trace_of(&self, source: &Fetched<'_>, elsewhere: &[&Statement]) -> Option<(String, &'a RecordRef)> {
        let mut quotations: HashSet<_> = runs_of_words(&source.content.text).into_iter().collect();
        for run in elsewhere.iter().flat_map(|other| runs_of_words(&other.text)) {
            quotations.remove(&run);
        }
        for (at, reply) in self.replies.iter().filter(|(at, _)| may_precede(&source.call.at, at)) {
            let is_only_there =
                |value| source.content.has_value(value) && !elsewhere.iter().any(|other| other.has_value(value));
            if let Some(figure) = reply.values().iter().find(|figure| is_only_there(&figure.value)) {
                return Some((format!("has {} from", figure.text), at));
            }
            if let Some(run) = runs_of_words(&reply.text).into_iter().find(|run| quotations.contains(run)) {
                return Some((format!("has \"{run}\" from"), at));
            }
        }
        None
    }
}

fn runs_of_words(text: &str) -> Vec<String> {
    let text = fold(text);
    let words: Vec<_> = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.windows(QUOTED_WORDS).map(|run| run.join(" ")).collect()
}
